"""The one routine behind every move: replace up to three blinks by up to three others.

The new blinks are drawn from a Gaussian approximation around the move's guess, and accepted by
the Metropolis-Hastings rule. A greedy chain goes to the mode instead of drawing, and keeps
whatever raises the evidence.
"""

import math

import numpy as np

from napari_simpa.emitter.gaussian import (
    DRAW,
    EVALUATE,
    MODE,
    advance,
    approximate,
    confine,
    find_mode,
    position_variance,
    substitute,
)
from napari_simpa.emitter.hope import information, log_hope
from napari_simpa.emitter.moves import reverse
from napari_simpa.emitter.prior import LOG_ROOT_TWO_PI, log_prior
from napari_simpa.emitter.spots import log_likelihood, paint
from napari_simpa.emitter.state import CELL_BLINKS, GROUP, Record, Rng
from napari_simpa.jit import inner, typed

_OLD_BANK, _NEW_BANK = typed(0, GROUP)
_CAP_MARGIN = 4.0  # log, by which the cap on a proposal density exceeds the usual value
_LARGEST_FACTOR = 20.0  # log, of a move's reverse being chosen rather than the move


@inner
def _search(
    chain: Record, pixels: np.ndarray, rng: Rng, bank: int, guess: Record, n: int, task: int
) -> float:
    """Improve a guess by Gauss-Newton steps, of which the last carries out the task."""
    if n == 0:
        return 0.0
    for i in range(n):
        confine(chain, guess[i])
    for step in range(chain.steps, 0, -1):
        approximate(chain, pixels, bank, guess, n)
        if step == 1 and task != MODE:
            break
        find_mode(chain, guess)
        advance(chain, guess, n)
    return 0.0 if task == MODE else substitute(chain, rng, guess, n, task)


@inner
def _log_volume(chain: Record, group: Record, n: int) -> float:
    """Roughly, the volume that a group's posterior fills."""
    volume = 0.0
    for i in range(n):
        seen, frames = 1.0, group[i].last - group[i].first + 1
        for frame in range(group[i].first, group[i].last + 1):
            seen += information(chain, group[i].amplitude[frame])
        volume += frames * math.log(1.5 * chain.noise) + math.log(chain.sigma**2 / seen)
        volume += (frames + 2) * LOG_ROOT_TWO_PI
    return volume


@inner
def _log_cap(chain: Record, group: Record, n: int) -> float:
    """A little more than the density at which a group is usually drawn."""
    unknowns = 0
    for i in range(n):
        unknowns += group[i].last - group[i].first + 4
    margin = _CAP_MARGIN + 1.5 * max(unknowns - 20, 0)  # the errors of many frames add up
    return margin - 0.5 * unknowns - _log_volume(chain, group, n)


@inner
def attempt(chain: Record, pixels: np.ndarray, rng: Rng, move: int) -> bool:
    """Carry out the move that has been set up, or leave everything as it was."""
    old, new, n_old, n_new = chain.old, chain.new, chain.old_count, chain.new_count
    ratio = 0.0
    if not chain.greedy:
        ratio = -log_hope(chain, old, n_old, new, n_new)
        if ratio > 0 and ratio > rng.standard_exponential():
            return False
    for i in range(n_old):
        paint(chain, pixels, _OLD_BANK + i, old[i], 1.0)
        ratio -= log_prior(chain, old[i])

    ratio -= log_likelihood(chain, pixels, _OLD_BANK, old, n_old)
    forward = _search(chain, pixels, rng, _OLD_BANK, new, n_new, MODE if chain.greedy else DRAW)
    for i in range(n_new):
        ratio += log_prior(chain, new[i]) if chain.greedy or _in_cell(chain, new[i]) else -math.inf

    if ratio > -math.inf and chain.count + n_new - n_old <= CELL_BLINKS:
        ratio += log_likelihood(chain, pixels, _NEW_BANK, new, n_new)
    else:
        ratio = -math.inf
    if chain.greedy:
        chain.gain = ratio + _log_volume(chain, new, n_new) - _log_volume(chain, old, n_old)
        accepted = chain.gain > 0
        new[0].variance = position_variance(chain) if n_new else 0.0
    else:
        # The reverse density is the costly term. Proposal densities are capped, in both directions,
        # so that it can be skipped whenever its cap would not save the move.
        luck, cap = rng.standard_exponential(), _log_cap(chain, old, n_old)
        ratio += luck - forward
        accepted = ratio + cap + _LARGEST_FACTOR > 0 and forward - luck < _log_cap(
            chain, new, n_new
        )
        if accepted:
            ratio += reverse(chain, rng, move) + log_hope(chain, new, n_new, chain.back, n_old)
            accepted = ratio + cap > 0
        if accepted:
            ratio += _search(chain, pixels, rng, _NEW_BANK, chain.back, n_old, EVALUATE)
            accepted = ratio > 0
    kept, bank = (new, _NEW_BANK) if accepted else (old, _OLD_BANK)
    for i in range(n_new if accepted else n_old):
        paint(chain, pixels, bank + i, kept[i], -1.0)
    if accepted:
        _commit(chain)
    return accepted


@inner
def _commit(chain: Record) -> None:
    for i in range(chain.new_count):
        if i == chain.old_count:
            chain.chosen[i], chain.count = chain.count, chain.count + 1
        chain.blinks[chain.chosen[i]] = chain.new[i]
    if chain.new_count < chain.old_count:
        chain.count -= 1
        chain.blinks[chain.chosen[chain.new_count]] = chain.blinks[chain.count]


@inner
def _in_cell(chain: Record, blink: Record) -> bool:
    return (
        chain.cell_x[0] <= blink.x < chain.cell_x[1]
        and chain.cell_y[0] <= blink.y < chain.cell_y[1]
        and blink.first <= chain.cell_last
        and blink.last >= chain.cell_first
    )
