"""The whole model, from a movie to its table, against simulated truth."""

from dataclasses import replace

import numpy as np
import pytest

import napari_simpa as simpa
from napari_simpa.analysis.evaluate import match
from napari_simpa.emitter.inspect import inspect_frame
from napari_simpa.io.movie import as_movie
from napari_simpa.priors.emitter import curves
from napari_simpa.run import measure
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update
from napari_simpa.simulate.blinking import Scene, simulate

SCENE = Scene(shape=(150, 40, 40), density=0.6)


def compare(found, truth):
    """Recall of all but the faintest, precision, and each pair's error over its stated sd."""
    mine, theirs = match(found, truth, 2.5)
    bright = truth["photons"].to_numpy() > truth["photons"].quantile(0.25)
    error = np.hypot(
        *(
            found[axis].to_numpy()[mine] - truth[axis].to_numpy()[theirs]
            for axis in ("x_px", "y_px")
        )
    )
    scaled = error / found["uncertainty_px"].to_numpy()[mine]
    return bright[theirs].sum() / bright.sum(), len(mine) / len(found), scaled


@pytest.fixture(scope="module")
def sample():
    movie, truth = simulate(SCENE, seed=5)
    return movie, truth, simpa.localize(movie)


def test_finds_the_molecules_with_true_error_bars(sample):
    _, truth, run = sample
    recall, precision, scaled = compare(run.localizations, truth)
    assert recall > 0.95 and precision > 0.97
    assert 0.9 < np.mean(scaled**2 < 5.991) < 0.99
    assert 0.42 < np.mean(scaled**2 < 1.386) < 0.65
    assert np.mean((2 * scaled) ** 2 < 5.991) < 0.8  # bars half as wide would not do


def test_doubtful_candidates_are_real_about_as_often_as_stated(sample):
    _, truth, run = sample
    real = np.zeros(len(run.candidates))
    real[match(run.candidates, truth, 2.5)[0]] = 1
    stated = run.candidates["probability"].to_numpy()
    for chosen in (stated < 0.9, stated >= 0.9):
        assert chosen.sum() > 50
        assert real[chosen].mean() == pytest.approx(stated[chosen].mean(), abs=0.12)


def test_learns_the_priors(sample):
    priors = sample[2].settings.measured.emitter
    assert priors.linked and priors.step_px == 0
    assert priors.photons == pytest.approx(SCENE.photons, rel=0.15)
    assert priors.photons_spread == pytest.approx(SCENE.photons_spread, abs=0.1)
    assert priors.blink_frames == pytest.approx(1 + SCENE.on_frames, rel=0.15)
    assert priors.width_px == pytest.approx(1.3, abs=0.06)


def test_a_blink_has_one_position_and_each_frame_its_own(sample):
    blinks = sample[2].candidates.groupby("blink")
    assert blinks["x_px"].nunique().max() == 1
    assert (blinks["frame"].nunique() == blinks.size()).all()
    assert (blinks["frame_x_px"].nunique()[blinks.size() > 2] > 1).mean() > 0.9


def test_time_helps(sample):
    movie, truth, run = sample
    single = simpa.localize(movie, update(run.settings, {"emitter.frame_by_frame": True}))
    assert single.candidates["blink"].is_unique
    assert compare(single.localizations, truth)[0] < compare(run.localizations, truth)[0]


def test_the_fit_alone_is_good(sample):
    movie, truth, run = sample
    fast = simpa.localize(movie, update(run.settings, {"effort": "fast"}))
    recall, precision, scaled = compare(fast.localizations, truth)
    assert recall > 0.88 and precision > 0.97
    assert 0.88 < np.mean(scaled**2 < 5.991) < 0.99


def test_the_maps_follow_the_candidates(sample):
    run = sample[2]
    rows = run.rows(60)
    pixels = np.round(rows["y_px"]).astype(int), np.round(rows["x_px"]).astype(int)
    assert run.map("average_field")[60][pixels].min() > 0.5
    expected = run.candidates.query("frame == 60")["probability"].sum()
    counted = run.map("posterior")[60].sum() + run.map("double_event")[60].sum()
    assert counted == pytest.approx(expected, rel=0.08)


def test_typed_priors_replace_the_learned(sample):
    typed = update(sample[2].settings, {"emitter.width_px": 2.0, "emitter.blink_frames": 8})
    width, length = (
        next(c for c in curves(typed) if c.name == n) for n in ("width_px", "blink_frames")
    )
    assert width.x[width.density.argmax()] == pytest.approx(2.0)
    assert length.x @ length.density == pytest.approx(8, rel=0.1)
    run = simpa.localize(sample[0], update(typed, {"effort": "fast", "frames.stop": 10}))
    assert run.localizations["sigma_px"].median() > 1.6


def test_the_residual_of_a_frame_is_noise(sample):
    movie, _, run = sample
    seen = inspect_frame(as_movie(movie), run.settings, 70)
    camera = run.settings.measured.camera
    variance = camera.gain * (seen.fitted - camera.offset) + camera.read_variance
    assert np.std(seen.residual / np.sqrt(variance)) == pytest.approx(1, abs=0.12)
    assert seen.samples["sample"].nunique() == seen.n_samples > 5


def test_no_seam_shows_in_space_or_in_the_sub_pixel_positions():
    scene = Scene(shape=(100, 100, 100), layout="uniform", density=2.5, on_frames=1)
    movie, truth = simulate(scene, seed=2)
    run = simpa.localize(movie, Settings(effort="fast"))
    assert len(run.plan) == 8
    found = run.localizations
    hit = np.zeros(len(truth))
    hit[match(found, truth, 1.0)[1]] = 1
    at_seam = (truth["x_px"] - 49.5).abs().lt(1.5) | (truth["y_px"] - 49.5).abs().lt(1.5)
    assert hit[at_seam].mean() == pytest.approx(hit.mean(), abs=0.035)
    blinks = found.drop_duplicates("blink")
    counts = np.histogram(np.r_[blinks["x_px"], blinks["y_px"]] % 1, 16, (0, 1))[0]
    assert np.sum((counts - counts.mean()) ** 2) / counts.mean() < 40


@pytest.mark.parametrize("hot", [0, 900])
def test_a_blank_movie_gives_nothing(hot):
    movie = simulate(replace(SCENE, density=0), seed=1)[0]
    movie[:, 12, 30] += hot
    assert len(simpa.localize(movie).localizations) <= 1


def test_moving_molecules_are_fitted_frame_by_frame():
    movie = simulate(replace(SCENE, density=0.3, step_nm=40), seed=1)[0]
    priors = measure(as_movie(movie), Settings()).measured.emitter
    assert not priors.linked


def test_long_blinks_that_stray_are_fitted_frame_by_frame():
    scene = replace(SCENE, shape=(200, 40, 40), on_frames=12, step_nm=7)
    priors = measure(as_movie(simulate(scene, seed=1)[0]), Settings()).measured.emitter
    assert priors.step_px > 0 and not priors.linked


def test_a_small_step_between_frames_is_measured():
    movie = simulate(replace(SCENE, step_nm=7), seed=1)[0]
    priors = measure(as_movie(movie), Settings()).measured.emitter
    assert priors.linked and priors.step_px == pytest.approx(0.07, rel=0.35)


def test_a_bright_bead_is_one_localisation(sample):
    movie, _, run = sample
    y, x = np.indices(movie.shape[1:])
    bead = 12_000 * np.exp(-((x - 6.3) ** 2 + (y - 33.6) ** 2) / (2 * 1.5**2))
    movie = movie + (2.5 * np.random.default_rng(0).poisson(bead / 2.5, movie.shape)).astype("u2")
    found = simpa.localize(movie, Settings(effort="fast")).localizations
    before, after = (
        np.hypot(t["x_px"] - 6.3, t["y_px"] - 33.6) for t in (run.localizations, found)
    )
    assert (after < 0.1).sum() == pytest.approx(len(movie), abs=3)
    assert (after < 5).sum() < (before < 5).sum() + 1.1 * len(movie)


@pytest.mark.parametrize("shape", ["gaussian", "simpa", "simpa_x"])
def test_each_formula_finds_spots(shape):
    movie, truth = simulate(
        replace(SCENE, shape=(48, 32, 32), density=0.1, sigma_nm=85, photons=600), seed=3
    )
    run = simpa.localize(movie, update(Settings(effort="fast"), {"psf.shape": shape}))
    recall, precision, _ = compare(run.localizations, truth)
    assert recall > 0.85 and precision > 0.85


@pytest.mark.parametrize("shape", [(1, 40, 40), (60, 12, 12), (30, 7, 60)])
def test_tiny_movies_run(shape):
    movie = simulate(replace(SCENE, shape=shape, layout="uniform"), seed=1)[0]
    found = simpa.localize(movie).candidates
    assert np.isfinite(found.to_numpy(float)).all()
    assert found["x_px"].between(-0.5, shape[2] - 0.5).all()
