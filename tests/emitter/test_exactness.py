"""The sampler draws from the posterior that it claims to."""

import math

import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from scipy.special import logsumexp

from napari_simpa import psf as shapes
from napari_simpa.emitter import state
from napari_simpa.emitter.sampler import Sampler
from napari_simpa.emitter.sweep import sweep
from napari_simpa.priors import emitter as prior
from napari_simpa.psf.families import Formula
from napari_simpa.settings.emitter import EmitterPriors

PSF = shapes.from_images(Formula.near("gaussian", 1.0).images())
NOISE = 8.0
EDGE = state.OUTSIDE_PX


def make_sampler(shape, rng, **changes):
    priors = EmitterPriors(
        **{"photons": 400, "photons_spread": 0.3, "density": 4, "blink_frames": 2} | changes,
        width_px=shapes.width(PSF),
        width_spread_px=shapes.width_spread(PSF),
    )
    ones = np.ones(shape, np.float32)
    sampler = Sampler(ones, NOISE**2 * ones[0], 1.0, PSF, priors, rng)
    sampler.store = np.zeros(3000, state.BLINK)
    return sampler


def draw_from_prior(sampler, rng):
    """Blinks drawn straight from the prior, without the sampler's kernels."""
    priors, (frames, rows, columns) = sampler.priors, sampler.signal.shape
    light, chance = prior.brightness(priors), prior.lengths(priors)
    area = (rows - 1 + 2 * EDGE) * (columns - 1 + 2 * EDGE)
    edges = np.concatenate([[0], np.cumsum(prior.BIN_SIZE)])
    drawn = []
    for first in range(frames):
        for last in range(first, frames if priors.linked else first + 1):
            rate = priors.density / 100 * area
            if priors.linked:
                open_ends = (first == 0) + (last == frames - 1)
                rate *= chance[last - first + 1] * priors.blink_frames ** (open_ends - 1)
            for _ in range(rng.poisson(rate)):
                blink = np.zeros((), state.BLINK)
                blink["first"], blink["last"], blink["shape"] = first, last, rng.normal()
                blink["y"], blink["x"] = rng.uniform(-EDGE, np.array([rows, columns]) - 1 + EDGE)
                level = rng.choice(prior.CLASSES, p=light.class_share)
                for frame in range(first, last + 1):
                    role = prior.ONLY if first == last else int(frame in (first, last))
                    role = prior.ANY if frame in (0, frames - 1) or not priors.linked else role
                    mass = np.cumsum([0, *(light.density[role, :, level] * prior.BIN_SIZE)])
                    share = np.interp(rng.random() * mass[-1], mass, edges)
                    blink["amplitude"][frame] = priors.photons * share
                drawn.append(blink)
    return np.array(drawn, state.BLINK)


def run(sampler, shares, moves_per_pixel, seeds=()):
    seeds = np.array(list(seeds), state.SEED)
    shares = np.bincount(list(shares), list(shares.values()), 7) / sum(shares.values())
    chain = sampler.chains, sampler.pixels.ravel(), sampler.rng, sampler.store, sampler.count
    sampler.count = sweep(*chain, seeds, shares, (4, 9.0), moves_per_pixel)


def statistics(sampler):
    blinks = sampler.blinks
    length = blinks["last"] - blinks["first"] + 1
    frame = np.arange(prior.MAX_FRAMES)
    lit = (blinks["first"][:, None] <= frame) & (frame <= blinks["last"][:, None])
    amplitude = np.minimum(blinks["amplitude"][lit], 1000)
    distance = np.hypot(*(blinks[axis] - blinks[axis][:, None] for axis in "xy"))
    together = lit.astype(int) @ lit.T
    return [
        len(blinks),
        length.sum(),
        np.sum(length**2),
        amplitude.sum(),
        np.sum(amplitude**2),
        np.sum(blinks["shape"] ** 2),
        np.sum((distance < 1) * together),
        np.sum((distance < 2.5) * together),
        np.sum(distance < 1),
        np.sum(sampler.weight * sampler.residual**2),
    ]


def largest_drift(shares, *, likelihood=True, repeats=150, tamper=None, **changes):
    """Draw blinks from the prior and a movie from them: they are then a draw from the posterior.

    Correct moves keep them so (Geweke 2004). Returns the largest mean change of any statistic, in
    standard errors, and the number of accepted moves of each kind.
    """
    rng, changed = np.random.default_rng(1), []
    sampler = make_sampler((5, 14, 14), rng, **changes)
    sampler.weight[:] = likelihood / NOISE**2
    if tamper:
        tamper(sampler.chain)
    seeds = [(1, 3, 4.0, 5.0, 0.0, 0.0), (0, 0, 9.0, 8.0, 0.0, 0.0)]
    for _ in range(repeats):
        blinks = draw_from_prior(sampler, rng)
        sampler.store[: len(blinks)], sampler.count = blinks, len(blinks)
        sampler.residual[:] = rng.normal(0, NOISE, sampler.residual.shape)
        before = statistics(sampler)
        for _ in range(4):
            run(sampler, shares, 0.4, seeds)
        changed.append(np.subtract(statistics(sampler), before))
    error = np.std(changed, 0) / math.sqrt(repeats) + 1e-9
    return np.abs(np.mean(changed, 0) / error).max(), sampler.chain["accepted"]


MOVES = {
    "shift": {state.SHIFT: 1},
    "resize": {state.RESIZE: 1},
    "exchange": {state.EXCHANGE: 1},
    "split and merge": {state.SPLIT: 1, state.MERGE: 1},
    "birth and death": {state.BIRTH: 1, state.DEATH: 1},
}
EVERY_MOVE = dict.fromkeys(range(7), 1)


@pytest.mark.parametrize("likelihood", [True, False])
@pytest.mark.parametrize("name", MOVES)
def test_each_move_keeps_the_posterior(name, likelihood):
    drift, accepted = largest_drift(MOVES[name], likelihood=likelihood)
    assert accepted[list(MOVES[name])].min() > 300
    assert drift < 3.8


def test_frame_by_frame_keeps_the_posterior():
    assert largest_drift(EVERY_MOVE, linked=False, repeats=80)[0] < 3.8


@pytest.mark.parametrize(
    "shares", [{state.SPLIT: 1.5, state.MERGE: 1}, {state.BIRTH: 1, state.DEATH: 1.5}]
)
def test_a_wrong_ratio_fails(shares):
    """Trying a move more often than its reverse is the same as leaving a factor out."""
    assert largest_drift(shares)[0] > 6


def test_a_wrong_prior_fails():
    def favour_long_blinks(chain):
        chain["log_length"] += 0.3 * np.arange(len(chain["log_length"]))

    assert largest_drift(MOVES["resize"], tamper=favour_long_blinks)[0] > 6


def test_without_data_the_chain_finds_the_prior_from_nothing():
    rng = np.random.default_rng(2)
    sampler = make_sampler((4, 8, 8), rng, density=2)
    sampler.weight[:] = 0
    sampled = []
    for _ in range(1500):
        for _ in range(3):
            run(sampler, EVERY_MOVE, 1.0)
        sampled.append(statistics(sampler)[:6])
    direct = []
    for _ in range(5000):
        blinks = draw_from_prior(sampler, rng)
        sampler.store[: len(blinks)], sampler.count = blinks, len(blinks)
        direct.append(statistics(sampler)[:6])
    np.testing.assert_allclose(np.mean(sampled[50:], 0), np.mean(direct, 0), rtol=0.06)
    counts = np.array(sampled)[50:, 0]
    assert counts.var() == pytest.approx(counts.mean(), rel=0.15)  # Poisson


def test_the_number_of_molecules_matches_direct_integration():
    rng, side, draws = np.random.default_rng(3), 5, 60_000
    sampler = make_sampler((1, side, side), rng, photons=150, density=1, linked=False)

    def spots(x, y, shape):
        rows, columns = np.indices((side, side)).reshape(2, -1)
        centre = PSF.images.shape[-1] // 2
        place = np.broadcast_arrays(
            np.clip(shape - shapes.KNOTS[0], 0, 4),
            centre + shapes.STEPS * (rows - y),
            centre + shapes.STEPS * (columns - x),
        )
        return map_coordinates(PSF.images, place, order=1)

    data = 160 * spots(2.3, 1.8, 0.0) + rng.normal(0, NOISE, side * side)
    light = prior.brightness(sampler.priors)
    mass = np.cumsum([0, *(light.density[prior.ANY] @ light.class_share * prior.BIN_SIZE)])
    edges = 150 * np.cumsum([0, *prior.BIN_SIZE])
    expected, image, log_mass = (side - 1 + 2 * EDGE) ** 2 / 100, np.zeros((draws, side * side)), []
    for n in range(7):
        log_likelihood = -0.5 * np.sum((data - image) ** 2, 1) / NOISE**2
        log_mass.append(logsumexp(log_likelihood) + n * math.log(expected) - math.lgamma(n + 1))
        x, y = rng.uniform(-EDGE, side - 1 + EDGE, (2, draws, 1))
        amplitude = np.interp(rng.random((draws, 1)), mass, edges)
        image += amplitude * spots(x, y, rng.normal(size=(draws, 1)))
    exact = np.exp(log_mass - logsumexp(log_mass))

    sampler.weight[:], sampler.residual[:] = 1 / NOISE**2, data.reshape(side, side)
    counts = []
    for _ in range(8000):
        run(sampler, EVERY_MOVE, 0.3)
        counts.append(sampler.count)
    assert 0.2 < exact[1] < 0.8
    np.testing.assert_allclose(np.bincount(counts, minlength=7)[:7] / len(counts), exact, atol=0.03)
