import numpy as np
import pandas as pd
import pytest

from napari_simpa.analysis.profile import line_profile
from napari_simpa.errors import SimpaError

FWHM = 2.3548


def filaments(seed, centres, sd=0.15, n=300, floor=60):
    """Vertical filaments on a uniform floor."""
    rng = np.random.default_rng(seed)
    x = np.r_[rng.normal(np.repeat(centres, n), sd), rng.uniform(0, 6, floor)]
    return pd.DataFrame({"x_px": x, "y_px": rng.uniform(4, 6, len(x))})


def across(rows):
    return line_profile(rows, (0, 5), (6, 5), 2)


def test_the_width_is_unbiased_and_its_error_is_true():
    profiles = [across(filaments(seed, [2.7])) for seed in range(60)]
    single = np.array([profile.peaks[0] for profile in profiles if len(profile.peaks) == 1])
    assert len(single) >= 58
    z = (single[:, 1] - 0.15 * FWHM) / single[:, 2]
    assert abs(z.mean()) < 0.4
    assert 0.75 < z.std() < 1.3


@pytest.mark.parametrize("gap", [0.5, 3])
def test_two_filaments_are_told_apart(gap):
    first, second = across(filaments(0, [1.5, 1.5 + gap])).peaks
    assert second.centre_px - first.centre_px == pytest.approx(gap, abs=0.05)


def test_repeated_blinks_make_no_second_peak_and_widen_the_error():
    z = []
    for seed in range(20):
        rng, molecules = np.random.default_rng(seed), filaments(seed, [3], 0.2, n=50, floor=0)
        blinks = molecules.loc[molecules.index.repeat(rng.geometric(0.25, len(molecules)))]
        peaks = across(blinks + rng.normal(0, 0.03, blinks.shape)).peaks
        z += [(peak.fwhm_px - 0.2 * FWHM) / peak.fwhm_error_px for peak in peaks if len(peaks) == 1]
    assert len(z) >= 18
    assert np.mean(np.abs(z) < 2) >= 0.75


def test_a_flat_profile_has_no_peak():
    assert sum(len(across(filaments(seed, [], floor=300)).peaks) for seed in range(20)) <= 1


def test_three_blinks_together_are_no_peak():
    assert not across(filaments(0, [3], sd=0.003, n=3, floor=14)).peaks


def test_the_direction_does_not_matter_and_a_blink_counts_once():
    rows = filaments(0, [2.7])
    x, y = rows.x_px, rows.y_px - 5
    turned = pd.DataFrame({"x_px": 0.6 * x - 0.8 * y, "y_px": 0.8 * x + 0.6 * y, "blink": x.index})
    profile = line_profile(pd.concat([turned] * 3, ignore_index=True), (0, 0), (3.6, 4.8), 2)
    assert profile.peaks[0] == pytest.approx(across(rows).peaks[0], rel=1e-3)
    assert profile.counts.sum() == 360 == pytest.approx(profile.fit.sum(), rel=0.01)


def test_positions_on_a_grid_give_finite_numbers():
    profile = across(filaments(0, [3]).round())
    assert profile.peaks
    assert np.isfinite(profile.peaks).all()


def test_a_useless_line_is_explained():
    with pytest.raises(SimpaError, match="has 0"):
        line_profile(filaments(0, [3]), (0, 50), (6, 50), 2)
    with pytest.raises(SimpaError, match="no length"):
        line_profile(filaments(0, [3]), (1, 1), (1, 1), 2)
