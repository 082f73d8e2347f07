import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from napari_simpa.analysis.blinks import merge_blinks
from napari_simpa.analysis.quality import frc, frc_between, nena, per_frame, sub_pixel
from napari_simpa.errors import SimpaError


@pytest.mark.parametrize("error", [0.01, 0.05, 0.15])
def test_nena_finds_the_error(blinking, error):
    found = nena(blinking(1000, error=error))
    assert 0.75 * error < found.precision_px < 1.05 * error
    assert found.typical_px == pytest.approx(error, rel=0.06)
    assert found.stated_px == pytest.approx(error, rel=0.05)


def test_nena_s_typical_error_allows_for_faint_frames(blinking):
    rng, rows = np.random.default_rng(0), blinking(1000, error=1e-6)
    errors = 0.05 * rng.lognormal(0, 0.7, (len(rows), 1)) * rng.normal(size=(len(rows), 2))
    rows[["x_px", "y_px"]] += errors
    found, true = nena(rows), np.median(np.hypot(*errors.T)) / np.sqrt(np.log(4))
    assert found.typical_px == pytest.approx(true, rel=0.2)
    assert found.precision_px < 0.9 * found.typical_px


def test_nena_uses_each_frame_s_own_position(blinking):
    rows = blinking(1000)
    shared = rows.assign(**rows.groupby("molecule")[["x_px", "y_px"]].transform("mean"))
    with pytest.raises(SimpaError, match="own position"):
        nena(shared)
    both = shared.assign(frame_x_px=rows["x_px"], frame_y_px=rows["y_px"])
    assert nena(both).precision_px == nena(rows).precision_px
    with pytest.raises(SimpaError, match="Too few"):
        nena(rows[:10])


@pytest.mark.parametrize("field_px", [60, 2000])
def test_frc_matches_the_closed_form(field_px):
    """Sites seen n times a half, with error s, give n g / (1 + n g), g = exp(-(2 pi s q)²)."""
    rng, repeats, error = np.random.default_rng(0), 3, 0.1
    sites = rng.uniform(0, field_px, (10_000, 2))
    halves = (np.repeat(sites, rng.poisson(repeats, len(sites)), axis=0) for _ in range(2))
    tables = [pd.DataFrame(rng.normal(half, error), columns=["x_px", "y_px"]) for half in halves]
    cutoff = optimize.brentq(
        lambda q: repeats * np.exp(-((2 * np.pi * error * q) ** 2)) - 1 / 6, 0, 9
    )
    assert frc_between(*tables).resolution_px == pytest.approx(1 / cutoff, rel=0.05)


def test_repeated_blinks_do_not_flatter_the_resolution(blinking, filaments):
    places = filaments(1500)
    once, often = (blinking(places, blinks=blinks) for blinks in (1, 6))
    honest = frc(once).resolution_px
    assert frc(often).resolution_px == pytest.approx(honest, rel=0.25)
    blinks = merge_blinks(often)
    assert frc_between(blinks[::2], blinks[1::2]).resolution_px < honest / 3
    with pytest.raises(SimpaError, match="at least"):
        frc(once[:50])


def test_sub_pixel_bias_is_told_from_repeated_blinks(blinking):
    chances = [sub_pixel(blinking(150, blinks=12, seed=seed)).p_value for seed in range(20)]
    assert np.count_nonzero(np.less(chances, 0.05)) <= 3
    rows = blinking(3000, blinks=1)
    biased = sub_pixel(rows.assign(y_px=rows["y_px"] - 0.04 * np.sin(2 * np.pi * rows["y_px"])))
    assert not biased.uniform
    assert biased.ripple == pytest.approx(0.25, abs=0.07)
    assert biased.counts[1, 4:6].sum() > 1.3 * biased.counts[1, [0, -1]].sum()
    assert sub_pixel(rows[:0]).uniform


def test_per_frame_includes_empty_frames():
    assert per_frame(pd.DataFrame({"frame": [1, 1, 2]}), 4).tolist() == [0, 2, 1, 0]
