from itertools import product

import numpy as np
import pytest

from napari_simpa.psf import simpa
from napari_simpa.window import field, patterns, windows
from napari_simpa.window.parameters import Parameters, update

NOW = Parameters(8.0, 0.5, 0.6, 0.3, 0.5, 0.5)
ON = np.array([[[1, 0, 1], [0, 0, 1], [0, 0, 0]]], bool)
SUM = 33.0


def enumerated(grid):
    """The chance of a molecule at each offset, and of its realisations, from pixel images."""
    spots = simpa.spot(*grid.T, NOW.c)
    present, places, total = np.zeros(25), np.zeros((25, len(grid))), 0.0

    def light(offset, realisation):
        canvas = np.zeros((7, 7))
        canvas[offset // 5 :, offset % 5 :][:3, :3] = spots[realisation]
        return canvas[2:5, 2:5].sum()

    lights = np.array([[light(offset, k) for k in range(len(grid))] for offset in range(25)])
    for pattern, offsets in patterns.configurations():
        if pattern == np.sum(patterns.BITS * ON[0]):
            for choice in product(range(len(grid)), repeat=len(offsets)):
                mean = NOW.intensity * (6 * NOW.d + lights[offsets, choice].sum())
                weight = np.exp(-NOW.precision * (SUM - mean) ** 2 / 18) / len(grid) ** len(offsets)
                present[list(set(offsets))] += weight
                np.add.at(places, (offsets, choice), weight)
                total += weight
    return present / total, places / total


@pytest.mark.parametrize("grid", [(0, 0), (4, 2)])
def test_a_window_draws_from_its_full_conditional(grid):
    tables, rng, draws = patterns.tables(*grid), np.random.default_rng(0), 30_000
    moving, states = windows.start(np.full((1, 3, 3), SUM / 9), tables), field.start(ON)
    for _ in range(draws):
        windows.draw(moving, states.patterns, tables, NOW, True, rng)
    windows.settle(moving, tables)
    present, places = enumerated(patterns.realisations(*grid))
    assert moving.counters[1].ravel() / draws == pytest.approx(present, abs=0.012)
    assert np.array_equal(moving.counters[0].ravel(), draws * (present > 0))
    if grid[0]:
        assert moving.places.reshape(25, -1) / draws == pytest.approx(places, abs=0.012)
        # The realisations are far from equally likely, so the comparison can fail.
        assert np.abs(places - places.mean(axis=1, keepdims=True)).max() > 0.03


def test_without_windows_the_parameters_follow_their_priors(prior):
    prior, rng, now, drawn = prior._replace(d_weight=20.0), np.random.default_rng(0), NOW, []
    for _ in range(40_000):
        now = update(now, prior, np.zeros((4, 4)), 0, rng)
        drawn.append(now[:4])
    assert np.mean(drawn, axis=0) == pytest.approx([7.32, 6.25, 0.7071 * 4 / 5.75, 0.3], rel=0.04)
    assert np.std(drawn, axis=0) == pytest.approx([0.6, 4.42, 0.1252, 0.1], rel=0.08)
