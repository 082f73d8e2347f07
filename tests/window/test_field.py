from itertools import product

import numpy as np
import pytest
from scipy import ndimage

from napari_simpa.window import field

VALUES = np.random.default_rng(0).normal(size=(3, 2, 2)).astype(np.float32)
BETAS = np.array([[-0.2, 0.3], [0.1, 0.1], [0.3, 0.4]])
SLOPE, MIDDLE = 1.5, 0.2


def exact(stay_off, stay_on, betas=BETAS):
    """Each state's probability, in the order of its bits. All pixels of a 2x2 are neighbours."""
    on = np.array(list(product((0, 1), repeat=VALUES.size))).reshape(-1, 3, 4)
    total = (2 * on - 1).sum(axis=2)
    log = (on * SLOPE * (VALUES.reshape(3, 4) - MIDDLE)).sum(axis=(1, 2))
    log += (betas[:, 0] * total + betas[:, 1] * (total**2 - 4) / 2).sum(axis=1)
    transitions = np.array([[stay_off, 1 - stay_off], [1 - stay_on, stay_on]])
    log += np.log(transitions[on[:, :-1], on[:, 1:]]).sum(axis=(1, 2))
    log += np.log(np.array([1 - stay_on, 1 - stay_off])[on[:, 0]]).sum(axis=1)
    return on.reshape(len(on), -1), np.exp(log) / np.exp(log).sum()


def worst_error(step, states, probabilities):
    """Over the chances that two pixels are On together."""
    now, rng, drawn = field.start(VALUES > 0), np.random.default_rng(1), []
    now.betas[:] = BETAS
    for _ in range(30_000):
        step(now, rng)
        drawn.append((now.patterns >> 4 & 1).ravel())
    drawn = np.array(drawn, float)
    return np.abs(drawn.T @ drawn / len(drawn) - (states.T * probabilities) @ states).max()


def through_time(now, rng):
    field.sweep_through_time(now, VALUES, SLOPE, MIDDLE, 0.85, 0.6, rng)


def test_the_sweep_matches_enumeration():
    def step(now, rng):
        field.sweep(now, VALUES, SLOPE, MIDDLE, rng)

    assert worst_error(step, *exact(0.5, 0.5)) < 0.02


def test_forward_filtering_and_backward_sampling_match_enumeration():
    assert worst_error(through_time, *exact(0.85, 0.6)) < 0.02


@pytest.mark.parametrize("wrong", [(0.6, 0.85, BETAS), (0.85, 0.6, BETAS * [[1], [1], [0]])])
def test_the_comparison_notices_swapped_rates_or_a_last_frame_without_its_field(wrong):
    assert worst_error(through_time, *exact(*wrong)) > 0.08


def test_flips_keep_the_books_and_transitions_are_counted():
    rng = np.random.default_rng(2)
    values = rng.normal(size=(5, 6, 7)).astype(np.float32)
    now = field.start(values > 0)
    counts = field.sweep_through_time(now, values, 1.0, 0.0, 0.7, 0.6, rng)
    on = now.patterns >> 4 & 1
    fresh = field.start(on > 0)
    assert np.array_equal(now.patterns, fresh.patterns) and np.array_equal(now.census, fresh.census)
    assert counts.ravel().tolist() == np.bincount((2 * on[:-1] + on[1:]).ravel()).tolist()


def test_betas_follow_the_pseudo_posterior():
    rng = np.random.default_rng(3)
    on = ndimage.gaussian_filter(rng.normal(size=(1, 14, 14)), 0.7) > 0.2
    signs = 2.0 * on[0] - 1
    around = ndimage.correlate(signs, np.ones((3, 3)), mode="constant") - signs
    grid = np.stack(np.meshgrid(np.linspace(-1, 1, 81), np.linspace(-0.2, 1, 81)), -1).reshape(
        -1, 2
    )
    log_odds = 2 * signs.ravel() * (grid[:, :1] + grid[:, 1:] * around.ravel())
    weights = np.exp(-np.logaddexp(0, -log_odds).sum(axis=1) - 4.5 * (grid**2).sum(axis=1))
    mean = np.average(grid, axis=0, weights=weights)
    sd = np.sqrt(np.average((grid - mean) ** 2, axis=0, weights=weights))
    now, drawn = field.start(on), []
    for _ in range(3000):
        field.update_betas(now, 1 / 3, 30, rng)
        drawn.append(now.betas[0].copy())
    assert np.all(np.abs(np.mean(drawn, axis=0) - mean) < 0.15 * sd)
    assert np.std(drawn, axis=0) == pytest.approx(sd, rel=0.1)
