"""The multi-emitter fit: the sampler's moves, tried in a fixed order and kept when they help."""

import math

import numpy as np

from napari_simpa.emitter import moves
from napari_simpa.emitter.gaussian import position_variance
from napari_simpa.emitter.neighbours import gather, take
from napari_simpa.emitter.spots import elongation
from napari_simpa.emitter.state import GROUP, Record, Rng
from napari_simpa.jit import inner

_ELONGATED = 8.0  # chi-square above which a split is tried
_DOUBTFUL = 8.0  # standard deviations of brightness below which a removal is tried
_ALL, _NONE, _ONE = np.int64(GROUP), np.int64(0), np.int64(1)


@inner
def fit_cell(chain: Record, pixels: np.ndarray, rng: Rng) -> None:
    """Add a blink at each seed. Then improve those that start after the cell's first frame."""
    chain.stride, chain.looseness, chain.steps = 0.7 * chain.sigma, 2.0, 2
    for i in range(chain.seed_count):
        seed = chain.seeds[i]
        if seed.first > chain.cell_first:
            moves.birth_at(chain, pixels, rng, seed.first, seed.x, seed.y)
    index = 0
    while index < chain.count:
        before = chain.count
        if chain.blinks[index].first > chain.cell_first:
            _improve(chain, pixels, rng, index)
        index += chain.count >= before  # after a removal, another blink has taken this place


@inner
def _improve(chain: Record, pixels: np.ndarray, rng: Rng, index: int) -> None:
    blink, chain.steps = chain.blinks[index], 1
    moves.shift(chain, pixels, rng, index)
    blink.variance, blink.odds = position_variance(chain), math.inf
    crowded = chain.old_count > 1
    if crowded:
        moves.begin(chain, rng, index, _NONE, _ALL)
        if math.hypot(blink.x - chain.old[1].x, blink.y - chain.old[1].y) < 1.5 * chain.sigma:
            if moves.merge_chosen(chain, pixels, rng):
                return
            blink.odds = -chain.gain
    if blink.first == blink.last and blink.amplitude[blink.first] < _DOUBTFUL * chain.noise * (
        1 + crowded
    ):
        if moves.death(chain, pixels, rng, index):
            return
        blink.odds = min(blink.odds, -chain.gain)
    if _split(chain, pixels, rng, index) or chain.longest == 1:
        return
    if _link(chain, pixels, rng, index):
        return
    if crowded:
        _try_ends(chain, pixels, rng, index)


@inner
def _split(chain: Record, pixels: np.ndarray, rng: Rng, index: int) -> bool:
    """Split a blink in the frame where its spot looks most like two."""
    blink, strongest, frame, angle = chain.blinks[index], _ELONGATED, -1, 0.0
    for candidate in range(blink.first, blink.last + 1):
        evidence, direction = elongation(chain, pixels, blink, candidate)
        if evidence > strongest:
            strongest, frame, angle = evidence, candidate, direction
    if frame < 0:
        return False
    dx, dy, chain.steps = chain.sigma * math.cos(angle), chain.sigma * math.sin(angle), 3
    done = moves.split_as(
        chain, pixels, rng, index, (blink.first, blink.last, frame, frame), dx, dy
    )
    chain.steps = 1
    return done


@inner
def _link(chain: Record, pixels: np.ndarray, rng: Rng, index: int) -> bool:
    """Join a blink to the nearest one that ends just before it."""
    blink, nearest, reach = chain.blinks[index], -1, chain.sigma**2
    for other in range(chain.count):
        earlier = chain.blinks[other]
        squared = (earlier.x - blink.x) ** 2 + (earlier.y - blink.y) ** 2
        if earlier.last == blink.first - 1 and squared < reach:
            nearest, reach = other, squared
    if nearest < 0:
        return False
    chain.old_count = chain.reach = 0
    take(chain, nearest)
    take(chain, index)
    gather(chain, rng, blink, _ALL)
    return moves.merge_chosen(chain, pixels, rng)


@inner
def _try_ends(chain: Record, pixels: np.ndarray, rng: Rng, index: int) -> None:
    """Take a frame from a neighbour at either end, or leave one to it."""
    for way in range(4):
        blink, step, at_start = chain.blinks[index], way // 2 * 2 - 1, way % 2
        shrinks = (step == 1) == (at_start == 1)
        frame = (blink.first if at_start else blink.last) + (0 if shrinks else step)
        n, shared = moves.begin(chain, rng, index, _ONE, _ALL), False
        for i in range(1, n):
            other = chain.old[i]
            close = math.hypot(other.x - blink.x, other.y - blink.y) < 1.5 * chain.sigma
            shared |= close and other.first <= frame <= other.last
        if shared:
            moves.retime(chain, pixels, rng, (step * at_start, step * (1 - at_start), _NONE, _NONE))
