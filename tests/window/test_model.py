import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import ndimage
from scipy.spatial import KDTree

from napari_simpa import localize
from napari_simpa.analysis.evaluate import match, pixel_counts, scores
from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import as_movie
from napari_simpa.run import measure
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update
from napari_simpa.simulate import blinking, thesis
from napari_simpa.window.inspect import inspect_frame

CONVENTIONAL = {"thresholds.scheme": "conventional"}


def window(changes=None):
    return update(Settings(model="window"), changes or {})


def sparse(frames=12, side=64, density=0.15, **scene):
    shape = (frames, side, side)
    return blinking.simulate(blinking.Scene(shape, layout="uniform", density=density, **scene))


def test_circle_within_circle_scores_as_in_the_thesis():
    counts = 0
    for seed in range(3):
        stack, truth = thesis.circle_within_circle(seed=seed)
        rows = localize(stack, window(CONVENTIONAL | {"window.d": 0.3})).localizations
        counts += np.array(pixel_counts(rows, truth, stack.size))
    hits, false, _, misses = counts
    assert hits / (hits + misses) > 0.94 and false / (hits + misses) < 0.04


def test_each_stage_places_molecules_better():
    stack, truth = thesis.independent_frames(12, 8)
    errors = []
    for scheme in ("counting", "localisation", "two_stage"):
        run = localize(stack, window({"window.scheme": scheme}))
        result = scores(run.localizations, truth)
        assert result.jaccard > 0.95
        assert ("sub_pixel" in run.map_names) == (scheme == "localisation")
        errors.append(result.rmse_px)
    assert errors[0] > 0.35 > 0.3 > errors[1] > 0.15 > errors[2]


def test_the_sub_pixel_map_peaks_on_the_molecules_side():
    truth = pd.DataFrame({"frame": 0, "x_px": [8.3, 20.0, 30.0], "y_px": [9.7, 20.0, 8.0]})
    stack = thesis.draw(truth, 1, thesis.Imaging(precision=100), np.random.default_rng(0))
    run = localize(stack, window({"window.scheme": "localisation", "window.iterations": 4000}))
    cells = run.map("sub_pixel")[0][30:33, 24:27]
    assert cells[0, 2] == cells.max() > cells[2, 0]
    assert cells.sum() == pytest.approx(run.map("posterior")[0][10, 8], abs=0.1)


def test_switching_streams_in_blocks_with_frozen_parameters():
    stack, truth = thesis.circle_within_circle(60)
    run = localize(stack, window(CONVENTIONAL | {"window.switching": True}))
    percent = pixel_counts(run.localizations, truth, stack.size).percent
    assert len(run.plan) > 1 and percent["TP"] > 92 and percent["FP"] < 5
    assert set(run.traces(30)) == {"beta_0", "beta_f"}
    assert run.settings.measured.window.shared.intensity == pytest.approx(8, abs=0.2)
    assert "stay_on" in localize(stack[:9], window({"window.switching": True})).traces(3)


@pytest.mark.parametrize(("sigma_nm", "binning"), [(70, 1), (120, 1), (200, 2), (280, 3)])
def test_spots_of_any_width_are_reported_once(sigma_nm, binning):
    stack, truth = sparse(sigma_nm=sigma_nm, photons=5000, density=0.1)
    run = localize(stack, window())
    assert run.settings.measured.window.binning == binning
    assert run.settings.measured.camera is None
    assert scores(run.localizations, truth, 1.0 + binning).precision > 0.93
    assert scores(run.localizations, truth[truth.photons > 2000], 1.0 + binning).recall > 0.93


@pytest.mark.parametrize("crowded", [False, True])
def test_error_bars_cover_the_truth(crowded):
    stack, truth = thesis.circle_within_circle(seed=7) if crowded else sparse(40)
    rows = localize(stack, window({"effort": "fast"})).localizations
    mine, theirs = match(rows, truth)
    errors = rows[["x_px", "y_px"]].to_numpy()[mine] - truth[["x_px", "y_px"]].to_numpy()[theirs]
    z = np.hypot(*errors.T) / rows.uncertainty_px.to_numpy()[mine]
    assert np.mean(z < 2.45) > 0.915 and 0.42 < np.mean(z < 1.18) < 0.62


@pytest.mark.parametrize(("true", "typed"), [(0.3, 0.1), (0.15, 0.7)])
def test_a_sampled_d_recovers_from_a_far_prior(true, typed):
    stack, truth = thesis.independent_frames(6, 20, thesis.Imaging(d=true))
    prior = {"sample_d": True, "d": typed, "d_weight": 10, "baseline": 0}
    run = localize(stack, window({"window": prior}))
    assert np.mean([run.traces(f)["d"] for f in range(6)]) == pytest.approx(true, abs=0.02)
    assert scores(run.localizations, truth).jaccard > 0.97


def test_tiles_neither_lose_nor_repeat_molecules_and_workers_do_not_matter():
    stack, truth = thesis.independent_frames(2, 250, thesis.Imaging((140, 270)))
    one, two = (localize(stack, window({"workers": n, "effort": "fast"})) for n in (1, 2))
    assert len(one.plan) == 6
    pd.testing.assert_frame_equal(one.candidates, two.candidates)
    assert scores(one.localizations, truth, 1.0).jaccard > 0.98


def test_gain_and_offset_do_not_matter():
    stack, _ = thesis.circle_within_circle(20)
    plain, raw = (localize(movie, window()).localizations for movie in (stack, 300 * stack + 5000))
    assert scores(raw, plain, 0.3).jaccard > 0.95


def test_the_mask_keeps_scores_whole():
    stack, _ = thesis.circle_within_circle(5, thesis.Imaging(precision=1))
    run = localize(stack, window({"window.mask_level": 0.7}))
    field, posterior = run.map("average_field")[:], run.map("posterior")[:]
    assert not posterior[field < 0.68].any() and posterior[field > 0.72].any()


def test_noise_holds_no_molecules_and_blank_or_broken_frames_do_no_harm():
    noise = np.random.default_rng(0).normal(100, 5, (8, 32, 32)).astype(np.float32)
    noise[2], noise[3, :9], noise[4, 20, 20] = 0, np.nan, 400
    assert localize(noise, window()).localizations.empty
    with pytest.raises(SimpaError):
        localize(np.ones((4, 8, 8)) * np.arange(4)[:, None, None], window())


def test_a_margin_of_zeros_holds_no_molecules():
    stack, truth = sparse()
    stack[:, :, :6] = 0
    result = scores(localize(stack, window()).localizations, truth)
    assert result.precision > 0.9 and result.recall > 0.7


def test_the_smallest_frame_runs():
    stack = np.random.default_rng(0).normal(10, 1, (3, 3, 3))
    assert localize(stack, window({"window.binning": 2})).map("posterior").shape == (3, 3, 3)


def test_inspection_leaves_only_noise():
    stack, truth = thesis.independent_frames(5, 10)
    roi = {"x_px": 5, "y_px": 8, "width_px": 30, "height_px": 25}
    settings = measure(as_movie(stack), window({"roi": roi}))
    seen = inspect_frame(as_movie(stack), settings, 2)
    assert seen.fitted + seen.residual == pytest.approx(stack[2, 8:33, 5:35], abs=1e-4)
    assert seen.residual.std() < 0.4 < 0.8 < seen.fitted.std()
    confirmed = seen.candidates[seen.candidates.signal_to_noise > 0]
    assert scores(confirmed, truth, 0.5).precision == 1


def test_inspection_tells_a_double_event():
    truth = pd.DataFrame({"frame": 0, "x_px": [8, 30, 10, 22, 22], "y_px": [8, 9, 30, 20, 20]})
    movie = as_movie(thesis.draw(truth, 1, thesis.THESIS, np.random.default_rng(0)))
    roi = {"x_px": 5, "y_px": 3, "width_px": 30, "height_px": 32}
    rows = inspect_frame(movie, measure(movie, window({"roi": roi})), 0).candidates
    assert rows[rows.double_event > 0.5].x_px.round().tolist() == [22, 22]


@pytest.mark.parametrize("name", ["surface-emccd", "dstorm-sparse"])
def test_plain_spots_of_real_movies_get_one_point(shared, name):
    stack = tifffile.imread(shared / f"data/real/{name}.tif")[:: 1 if "dstorm" in name else 20][:10]
    run, points = localize(stack, window()), []
    for frame, image in enumerate(stack.astype(float)):
        sharp = ndimage.gaussian_filter(image, 1) - ndimage.gaussian_filter(image, 4)
        tops = (sharp == ndimage.maximum_filter(sharp, 7)) & (sharp > 10 * np.median(abs(sharp)))
        found = KDTree(run.rows(frame)[["y_px", "x_px"]])
        points += list(found.query_ball_point(np.argwhere(tops), 2, return_length=True))
    assert len(points) > 10 and np.mean(np.equal(points, 1)) > 0.85


@pytest.mark.parametrize(
    "scene",
    [
        {"background": 0.05, "photons": 100, "read_noise": 0.1, "gain": 1},
        {"background": 1, "photons": 400, "camera": "emccd", "gain": 30},
    ],
)
def test_stray_photons_on_a_dark_background_are_no_molecules(scene):
    stack, truth = sparse(20, **scene)
    result = scores(localize(stack, window()).localizations, truth)
    assert result.precision > 0.85 and result.recall > 0.75
