"""Light that belongs to no molecule's core is not reported as molecules."""

from dataclasses import replace

import numpy as np
import pytest

import napari_simpa as simpa
from napari_simpa.analysis.evaluate import match
from napari_simpa.emitter.background import bins, texture, weights
from napari_simpa.settings import Settings
from napari_simpa.simulate.blinking import Scene, simulate

SCENE = Scene(shape=(120, 40, 40), density=0.5)
FAST = Settings(effort="fast")


def false_share(movie, truth, settings=FAST):
    found = simpa.localize(movie, settings).localizations
    paired = len(match(found, truth, 2.5)[0])
    assert paired > 0.65 * len(truth)
    return 1 - paired / len(found)


def test_far_halos_are_not_molecules(monkeypatch):
    sample = simulate(replace(SCENE, photons=60_000, far_halo=True), seed=1)
    assert false_share(*sample) < 0.03
    monkeypatch.setattr(weights, "_BEYOND", 0)
    monkeypatch.setattr(weights, "_WITHIN", 0)
    assert false_share(*sample) > 0.15


def test_a_cells_edge_is_not_molecules(monkeypatch):
    sample = simulate(replace(SCENE, cell=120), seed=1)
    assert false_share(*sample) < 0.03
    monkeypatch.setattr(texture, "_BLINKS", np.inf)
    assert false_share(*sample) > 0.1


def test_a_bright_background_may_fade():
    sample = simulate(replace(SCENE, background=200, cell=100, fading=0.8), seed=1)
    assert false_share(*sample) < 0.03


def test_a_steady_molecule_is_not_background():
    movie = simulate(replace(SCENE, cell=60), seed=1)[0]
    y, x = np.indices(movie.shape[1:])
    spot = np.exp(-((x - 33.3) ** 2 + (y - 6.6) ** 2) / (2 * 1.3**2))
    light = np.random.default_rng(0).poisson(SCENE.photons * spot / spot.sum(), movie.shape)
    found = simpa.localize(movie + (SCENE.gain * light).astype("u2"), FAST).localizations
    there = found[np.hypot(found["x_px"] - 33.3, found["y_px"] - 6.6) < 0.3]
    assert there["frame"].nunique() > 0.9 * len(movie)
    assert there["photons"].median() == pytest.approx(SCENE.photons, rel=0.2)


@pytest.mark.parametrize("hidden", [np.s_[50:65], np.s_[:, :, 22:]])
def test_blank_frames_and_margins_add_no_molecules(hidden):
    movie, truth = simulate(SCENE, seed=1)
    movie[hidden] = 0
    pixel = np.rint(truth[["frame", "y_px", "x_px"]]).astype(int).to_numpy().T
    found = simpa.localize(movie, FAST).localizations
    paired = len(match(found, truth, 2.5)[0])
    assert paired > 0.75 * np.count_nonzero(movie[*pixel]) and paired > 0.97 * len(found)


@pytest.mark.parametrize("size", [(1, 1), (2, 9), (12, 15)])
def test_smoothing_keeps_a_curved_surface_that_fades(size):
    y, x = np.indices(size)
    surface = 50 + 3 * x + 0.8 * (y - 4) ** 2 - 0.5 * x * y
    fading = (surface * np.linspace(1, 0.5, 10)[:, None, None]).astype(np.float32)
    assert bins.smooth(fading, np.ones(size)) == pytest.approx(fading, abs=0.5)
