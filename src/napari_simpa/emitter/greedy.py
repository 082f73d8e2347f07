"""The multi-emitter fit: the sampler's moves, tried in a fixed order and kept when they help."""

import math

import numpy as np

from napari_simpa.emitter.moves import births, refits, splits
from napari_simpa.emitter.moves.groups import ALL, ONE, ZERO, begin, gather, take
from napari_simpa.emitter.replace import attempt
from napari_simpa.emitter.spots import elongation
from napari_simpa.emitter.state import BIRTH, Record, Rng
from napari_simpa.jit import inner

_ELONGATED = 8.0  # chi-square above which a split is tried
_BRIGHT = 2.5  # standard deviations of brightness from which it is tried in any case
_DOUBTFUL = 8.0  # standard deviations of brightness below which a removal is tried
_CLOSE = 1.5  # spot widths within which two blinks may be one, or may trade frames
_REFIT, _MERGE, _REMOVE, _SPLIT, _LINK, _ENDS, _STAGES = 0, 1, 2, 3, 4, 5, 9


@inner
def fit_cell(chain: Record, pixels: np.ndarray, rng: Rng) -> None:
    """Add a blink at each seed. Then improve those that start after the cell's first frame."""
    chain.stride, chain.looseness, chain.steps = 0.7 * chain.sigma, 2.0, 2
    chain.shape_damping = 0
    for i in range(chain.seed_count):
        seed = chain.seeds[i]
        if seed.first > chain.cell_first:
            births.birth_at(chain, rng, seed.first, seed.x, seed.y)
            attempt(chain, pixels, rng, BIRTH)
    index = 0
    while index < chain.count:
        blink, before, crowded = chain.blinks[index], chain.count, False
        for stage in range(_STAGES if blink.first > chain.cell_first else 0):
            if _set_up(chain, pixels, rng, index, stage, crowded):
                attempt(chain, pixels, rng, BIRTH)  # which move it is matters only to a sampler
                if chain.count != before:
                    break
                if stage == _REFIT:
                    blink.variance, blink.odds = chain.new[0].variance, math.inf
                    crowded = chain.old_count > 1
                elif stage <= _REMOVE:
                    blink.odds = min(blink.odds, -chain.gain)
        index += chain.count >= before  # after a removal, another blink has taken this place


@inner
def _set_up(
    chain: Record, pixels: np.ndarray, rng: Rng, index: int, stage: int, crowded: bool
) -> bool:
    """Set up one stage's move on a blink, if it is worth trying."""
    blink, chain.steps = chain.blinks[index], 3 if stage == _SPLIT else 1
    if stage == _REFIT:
        return refits.shift(chain, rng, index)
    if stage == _MERGE:
        if not crowded or begin(chain, rng, index, ZERO, ALL) < 2:
            return False
        return _distance(chain, blink, chain.old[1]) < _CLOSE and splits.merge_chosen(chain)
    if stage == _REMOVE:
        faint = blink.amplitude[blink.first] < _DOUBTFUL * chain.noise * (1 + crowded)
        return faint and births.death(chain, rng, index)
    if stage == _SPLIT:
        return _split(chain, pixels, rng, index)
    if chain.longest == 1:
        return False
    if stage == _LINK:
        return _link(chain, rng, index)
    return crowded and _trade(chain, rng, index, stage - _ENDS)


@inner
def _distance(chain: Record, a: Record, b: Record) -> float:
    return math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2) / chain.sigma


@inner
def _split(chain: Record, pixels: np.ndarray, rng: Rng, index: int) -> bool:
    """Split a blink in the frame where its spot looks most like two."""
    blink, strongest, frame, angle = chain.blinks[index], _ELONGATED, -1, 0.0
    for candidate in range(blink.first, blink.last + 1):
        evidence, direction = elongation(chain, pixels, blink, candidate)
        if blink.amplitude[candidate] > chain.typical * (1 + _BRIGHT * chain.spread):
            evidence += _ELONGATED
        if evidence > strongest:
            strongest, frame, angle = evidence, candidate, direction
    if frame < 0:
        return False
    chain.separation[0] = chain.sigma * math.cos(angle)
    chain.separation[1] = chain.sigma * math.sin(angle)
    return splits.split_as(chain, rng, index, (blink.first, blink.last, frame, frame))


@inner
def _link(chain: Record, rng: Rng, index: int) -> bool:
    """Join a blink to the nearest one that ends just before it."""
    blink, nearest, reach = chain.blinks[index], -1, 1.0
    for other in range(chain.count):
        earlier = chain.blinks[other]
        if earlier.last == blink.first - 1 and _distance(chain, blink, earlier) < reach:
            nearest, reach = other, _distance(chain, blink, earlier)
    if nearest < 0:
        return False
    chain.old_count = chain.reach = 0
    take(chain, nearest)
    take(chain, index)
    gather(chain, rng, blink, ALL)
    return splits.merge_chosen(chain)


@inner
def _trade(chain: Record, rng: Rng, index: int, way: int) -> bool:
    """In one of four ways, take a frame from a neighbour or leave one to it."""
    blink, step, at_start = chain.blinks[index], way // 2 * 2 - 1, way % 2
    shrinks = (step == 1) == (at_start == 1)
    frame = (blink.first if at_start else blink.last) + (0 if shrinks else step)
    for i in range(1, begin(chain, rng, index, ONE, ALL)):
        other = chain.old[i]
        if other.first <= frame <= other.last and _distance(chain, blink, other) < _CLOSE:
            return refits.retime(chain, (step * at_start, step * (1 - at_start), ZERO, ZERO))
    return False
