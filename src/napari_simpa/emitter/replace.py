"""The one routine behind every move: replace up to three blinks by up to three others.

A move picks `chain.old`, and writes a guess in `chain.new`. `propose` turns the guess into a
draw. The move then writes the reverse move's guess in `chain.back`, and calls `settle` with its
own part of the Metropolis-Hastings ratio. A greedy chain goes to the mode instead of drawing,
and keeps whatever raises the evidence.
"""

import math

import numpy as np

from napari_simpa.emitter.gaussian import DRAW, EVALUATE, MODE, approximate, confine, substitute
from napari_simpa.emitter.prior import LOG_ROOT_TWO_PI, log_prior
from napari_simpa.emitter.spots import log_likelihood, paint
from napari_simpa.emitter.state import CELL_BLINKS, GROUP, Record, Rng
from napari_simpa.jit import inner

_OLD_BANK, _NEW_BANK = np.int64(0), np.int64(GROUP)
_HOPELESS = 12.0  # log odds that the terms not yet computed do not make up


@inner
def _search(
    chain: Record, pixels: np.ndarray, rng: Rng, bank: int, guess: Record, n: int, task: int
) -> float:
    """Improve a guess by Gauss-Newton steps, of which the last carries out the task."""
    log_density = 0.0
    for i in range(n):
        confine(chain, guess[i])
    for step in range(chain.steps if n else 0, 0, -1):
        approximate(chain, pixels, bank, guess, n)
        log_density = substitute(chain, rng, guess, n, task if step == 1 else MODE)
    return log_density


@inner
def _log_volume(chain: Record, blink: Record) -> float:
    """Roughly, the volume that a blink's posterior fills."""
    information, frames = 0.0, blink.last - blink.first + 1
    for frame in range(blink.first, blink.last + 1):
        amplitude = blink.amplitude[frame]
        information += amplitude**2 / (2 * chain.noise**2 + amplitude)
    widths = frames * math.log(1.5 * chain.noise) + math.log(chain.sigma**2 / (1 + information))
    return (frames + 2) * LOG_ROOT_TWO_PI + widths


@inner
def propose(chain: Record, pixels: np.ndarray, rng: Rng, n: int) -> float:
    """Draw `n` new blinks. Returns the log ratio so far, or -inf if the move is lost."""
    chain.new_count, chain.gain = n, -math.inf
    chain.threshold = 0.0 if chain.greedy else -rng.standard_exponential()
    ratio = volume = 0.0
    for i in range(chain.old_count):
        paint(chain, pixels, _OLD_BANK + i, chain.old[i], 1.0)
        ratio -= log_prior(chain, chain.old[i])
        volume -= _log_volume(chain, chain.old[i])
    ratio -= log_likelihood(chain, pixels, _OLD_BANK, chain.old, chain.old_count)
    forward = _search(chain, pixels, rng, _OLD_BANK, chain.new, n, MODE if chain.greedy else DRAW)
    for i in range(n):
        blink = chain.new[i]
        ratio += log_prior(chain, blink)
        if not (chain.greedy or in_cell(chain, blink)) or not ratio > -math.inf:
            return -math.inf
        volume += _log_volume(chain, blink)
    if chain.count + n - chain.old_count > CELL_BLINKS:
        return -math.inf
    ratio += log_likelihood(chain, pixels, _NEW_BANK, chain.new, n)
    chain.gain = ratio + volume
    if chain.greedy or chain.gain + _HOPELESS < chain.threshold:
        return -math.inf
    return ratio - forward


@inner
def settle(chain: Record, pixels: np.ndarray, rng: Rng, ratio: float) -> bool:
    """Accept or reject what was proposed."""
    if ratio > -math.inf:
        ratio += _search(chain, pixels, rng, _NEW_BANK, chain.back, chain.old_count, EVALUATE)
    if not (chain.gain if chain.greedy else ratio) > chain.threshold:
        for i in range(chain.old_count):
            paint(chain, pixels, _OLD_BANK + i, chain.old[i], -1.0)
        return False
    for i in range(chain.new_count):
        paint(chain, pixels, _NEW_BANK + i, chain.new[i], -1.0)
        if i < chain.old_count:
            chain.blinks[chain.chosen[i]] = chain.new[i]
        else:
            chain.blinks[chain.count] = chain.new[i]
            chain.count += 1
    if chain.new_count < chain.old_count:
        chain.count -= 1
        chain.blinks[chain.chosen[chain.new_count]] = chain.blinks[chain.count]
    return True


@inner
def in_cell(chain: Record, blink: Record) -> bool:
    return (
        chain.cell_x[0] <= blink.x < chain.cell_x[1]
        and chain.cell_y[0] <= blink.y < chain.cell_y[1]
        and blink.first <= chain.cell_last
        and blink.last >= chain.cell_first
    )
