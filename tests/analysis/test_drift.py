import numpy as np
import pandas as pd
import pytest

from napari_simpa.analysis.drift import Drift, apply_drift, blurs, describe, estimate_drift
from napari_simpa.analysis.drift.coarse import coarse_path
from napari_simpa.analysis.drift.prior import Evidence, PathPrior
from napari_simpa.errors import SimpaError
from napari_simpa.progress import Cancelled

FRAMES = 2000


def stage(scale=1.0, jump=0.3, frames=FRAMES):
    time = np.linspace(0, 1, frames)[:, None]
    walk = np.random.default_rng(5).normal(0, 0.1 / np.sqrt(frames), (frames, 2)).cumsum(0)
    return scale * (time * (1.0, -0.6) + 0.2 * np.sin(6 * time)) + walk + jump * (time > 0.6)


def errors(drift, path):
    error = np.column_stack([drift.x_px, drift.y_px]) - path
    return error - np.median(error, axis=0)


def rms(drift, path):
    return np.sqrt(np.mean(errors(drift, path) ** 2))


def beads(path, places=((5, 5), (30, 12))):
    noise = np.random.default_rng(1).normal(0, 0.02, (len(places), *path.shape))
    x, y = np.concatenate(np.array(places)[:, None] + path + noise).T
    frame = np.tile(np.arange(len(path)), len(places))
    return pd.DataFrame({"frame": frame, "x_px": x, "y_px": y, "uncertainty_px": 0.02})


def test_repeated_blinks_give_the_path_and_its_error(blinking):
    rows = blinking(1000, dark=200, path=stage())
    drift = estimate_drift(rows, FRAMES)
    assert rms(drift, stage()) < 0.015
    assert 0.5 < drift.error_px / rms(drift, stage()) < 2
    assert blurs(drift, rows)
    assert "unreliable" not in describe(drift, rows, 100)


def test_many_pixels_and_a_far_jump_are_followed_without_uncertainties(blinking, filaments):
    path = stage(scale=12, jump=6)
    rows = blinking(filaments(2000), path=path)[["frame", "x_px", "y_px"]]
    assert np.quantile(np.abs(errors(estimate_drift(rows, FRAMES), path)), 0.97) < 0.06


def test_structure_alone_gives_the_path(blinking, filaments):
    rows = blinking(filaments(5000), blinks=1, path=stage())
    assert rms(estimate_drift(rows, FRAMES), stage()) < 0.05


def test_millions_of_blinks_do_not_swamp_the_coarse_path():
    rng, path = np.random.default_rng(0), stage(scale=3, jump=0)
    frame = np.sort(rng.integers(FRAMES, size=3_000_000))
    positions = rng.uniform(0, 1500, (900_000, 2))[rng.integers(900_000, size=len(frame))]
    knots = np.arange(0, FRAMES, 4)
    error = coarse_path(frame * 1.0, positions + path[frame], knots) - path[knots]
    assert error.std(axis=0).max() < 0.25


def test_a_still_sample_is_not_moved(blinking, filaments):
    rows = blinking(filaments(800))
    drift = estimate_drift(rows, FRAMES + 50)
    assert len(drift.x_px) == FRAMES + 50
    assert drift.blur_px < 0.005
    assert not blurs(drift, rows)


@pytest.mark.parametrize(("molecules", "blinks"), [(1, 1), (10, 4), (2000, 1)])
def test_too_little_information_is_named(blinking, molecules, blinks):
    with pytest.raises(SimpaError, match="too few localisations"):
        estimate_drift(blinking(molecules, blinks=blinks, path=stage()))


def test_fiducials_are_followed_across_a_jump_and_dropped_frames(blinking):
    path = stage(jump=2, frames=400)
    rows = pd.concat([beads(path).drop([17, 18]), blinking(20, 400, path=path)], ignore_index=True)
    for asked in (True, False):  # With so few blinks, they are used unasked.
        assert rms(estimate_drift(rows, fiducials=asked), path) < 0.015
    with pytest.raises(SimpaError, match="No fiducial"):
        estimate_drift(blinking(200), fiducials=True)


def test_a_spot_fixed_to_the_camera_does_not_hold_the_path(blinking):
    stuck = beads(np.zeros((FRAMES, 2)), [(20, 20)])
    rows = pd.concat([blinking(1000, dark=200, path=stage()), stuck], ignore_index=True)
    assert rms(estimate_drift(rows), stage()) < 0.015


def test_it_can_be_cancelled(blinking):
    def stop(fraction):
        if fraction > 0.1:
            raise Cancelled

    with pytest.raises(Cancelled):
        estimate_drift(blinking(200), checkpoint=stop)


def test_the_prior_finds_a_jump_and_smooths_the_rest():
    path = stage(jump=0.5, frames=200)
    precision = (np.eye(200) - 1 / 200) / 0.05**2
    seen = path + np.random.default_rng(0).normal(0, 0.05, path.shape)
    prior = PathPrior(200)
    posterior = prior.fit(Evidence(precision, precision @ seen), rounds=20)
    assert np.flatnonzero(prior.jumps).tolist() == [119]
    error = posterior.path - path
    assert error.std(axis=0).max() < 0.02
    assert 0.7 < np.std((error - error.mean(0)) / posterior.uncertainty[:, None]) < 1.4


def test_correction_keeps_blinks_together_and_the_input_whole():
    drift = Drift(np.array([0.0, 1, 2]), np.array([0.0, 0, -2]), np.zeros(3))
    rows = pd.DataFrame({"frame": [0, 1, 2], "x_px": 5.0, "y_px": 5.0, "blink": [0, 1, 1]})
    rows = rows.assign(frame_x_px=5.0, frame_y_px=5.0)
    moved = apply_drift(rows, Drift.from_table(drift.to_table()))
    assert moved["x_px"].tolist() == [5, 3.5, 3.5]
    assert moved["y_px"].tolist() == [5, 6, 6]
    assert moved["frame_x_px"].tolist() == [5, 4, 3]
    assert (rows["x_px"] == 5).all()


def test_a_doubtful_path_is_called_unreliable():
    rows = pd.DataFrame({"uncertainty_px": [0.05]})
    drift = Drift(np.linspace(0, 1, 9), np.zeros(9), np.full(9, 0.3))
    assert "unreliable" in describe(drift, rows, None)
    assert not blurs(drift, rows)
