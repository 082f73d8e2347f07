"""The hidden field of On and Off pixels: autologistic in space, and optionally Markov in time."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_simpa.jit import kernel
from napari_simpa.window.patterns import BITS, PATTERNS

SURE = 16.0
"""Log odds beyond which the rarer outcome is never drawn."""

_CENTRE = 16
_NEIGHBOURS_ON = np.bitwise_count(np.arange(PATTERNS) & ~_CENTRE).astype(np.int64)


class Field(NamedTuple):
    """States are +1 and -1. `patterns` and `census` are kept up to date at every flip."""

    patterns: np.ndarray  # [frame, row, column]: the 3x3 states around each pixel, as bits
    neighbours: np.ndarray  # [row, column]: how many lie inside the frame
    census: np.ndarray  # [frame, is on, sum of the neighbours' states + 8]: numbers of pixels
    betas: np.ndarray  # [frame, (beta_0, beta_f)]


def start(on: np.ndarray) -> Field:
    patterns = ndimage.correlate(on.astype(np.int16), BITS[None], mode="constant")
    neighbours = ndimage.correlate(np.ones(on.shape[1:], int), np.ones((3, 3)), mode="constant") - 1
    cells = 17 * on + 2 * _NEIGHBOURS_ON[patterns] - neighbours + 8
    census = np.array([np.bincount(frame.ravel(), minlength=34) for frame in cells])
    return Field(patterns, neighbours, census.reshape(-1, 2, 17), np.zeros((len(on), 2)))


@kernel
def is_on(pattern: int) -> int:
    return (pattern >> 4) & 1


@kernel
def _flip(field: Field, frame: int, row: int, column: int) -> None:
    patterns, neighbours, census, _ = field
    for i in range(max(row - 1, 0), min(row + 2, patterns.shape[1])):
        for j in range(max(column - 1, 0), min(column + 2, patterns.shape[2])):
            old = patterns[frame, i, j]
            new = old ^ (1 << (3 * (row - i + 1) + column - j + 1))
            patterns[frame, i, j] = new
            census[frame, is_on(old), 2 * _NEIGHBOURS_ON[old] - neighbours[i, j] + 8] -= 1
            census[frame, is_on(new), 2 * _NEIGHBOURS_ON[new] - neighbours[i, j] + 8] += 1


@kernel
def sweep(
    field: Field, pixels: np.ndarray, slope: float, middle: float, rng: np.random.Generator
) -> None:
    """Equation 3.3.20 at every pixel. A value's log odds for On are slope * (value - middle)."""
    patterns, neighbours, _, betas = field
    for frame in range(len(pixels)):
        bias, coupling = 2 * betas[frame, 0] - slope * middle, 2 * betas[frame, 1]
        for row in range(pixels.shape[1]):
            for column in range(pixels.shape[2]):
                pattern = patterns[frame, row, column]
                around = 2 * _NEIGHBOURS_ON[pattern] - neighbours[row, column]
                log_odds = slope * pixels[frame, row, column] + bias + coupling * around
                to_stay = log_odds if is_on(pattern) else -log_odds
                if to_stay > SURE:
                    continue
                chance = rng.random()
                # The first test is implied by the second, and mostly spares its exponential.
                if (to_stay < 3 or chance < 0.05) and chance * (1 + math.exp(to_stay)) < 1:
                    _flip(field, frame, row, column)


@kernel
def sweep_through_time(
    field: Field,
    pixels: np.ndarray,
    slope: float,
    middle: float,
    stay_off: float,
    stay_on: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Redraw each pixel's whole history by forward filtering and backward sampling.

    The first frame starts from the stationary law. Returns transition counts [from, to].
    """
    patterns, neighbours, _, betas = field
    frames = len(pixels)
    turn_on, turn_off = 1 - stay_off, 1 - stay_on
    before_on, before_off = stay_on / turn_on, turn_off / stay_off
    most_from_time = max(turn_on / stay_off, stay_on / turn_off) * max(before_on, before_off, 1.0)
    surely_off = -SURE - math.log(most_from_time)
    filtered, transitions = np.zeros(frames), np.zeros((2, 2), np.int64)
    for row in range(pixels.shape[1]):
        for column in range(pixels.shape[2]):
            odds = turn_on / turn_off
            for frame in range(frames):
                around = 2 * _NEIGHBOURS_ON[patterns[frame, row, column]] - neighbours[row, column]
                log_odds = slope * (pixels[frame, row, column] - middle)
                log_odds += 2 * (betas[frame, 0] + betas[frame, 1] * around)
                if log_odds < surely_off:
                    odds = 0.0
                else:
                    predicted = (turn_on + stay_on * odds) / (stay_off + turn_off * odds)
                    odds = predicted * math.exp(min(log_odds, 100.0))
                filtered[frame] = odds
            later = -1
            for frame in range(frames - 1, -1, -1):
                odds = filtered[frame]
                if later >= 0:
                    odds *= before_on if later else before_off
                state = 1 if odds > 0 and rng.random() * (1 + odds) < odds else 0
                if state != is_on(patterns[frame, row, column]):
                    _flip(field, frame, row, column)
                if later >= 0 and (state or later):
                    transitions[state, later] += 1
                later = state
    others = transitions[0, 1] + transitions[1, 0] + transitions[1, 1]
    transitions[0, 0] = (frames - 1) * neighbours.size - others
    return transitions


@kernel
def _log_pseudo_posterior(census: np.ndarray, bias: float, coupling: float, sd: float) -> float:
    total = -0.5 * (bias**2 + coupling**2) / sd**2
    for cell in range(17):
        off, on = census[0, cell], census[1, cell]
        if off + on:
            log_odds = 2 * (bias + coupling * (cell - 8))
            total += on * log_odds - (off + on) * math.log(1 + math.exp(log_odds))
    return total


@kernel
def update_betas(field: Field, prior_sd: float, steps: int, rng: np.random.Generator) -> None:
    """Random-walk Metropolis on each frame's pseudo-likelihood (equation 3.3.21)."""
    for frame in range(len(field.betas)):
        census, bias, coupling = field.census[frame], field.betas[frame, 0], field.betas[frame, 1]
        current = _log_pseudo_posterior(census, bias, coupling, prior_sd)
        for _ in range(steps):
            # Most pixels have eight Off neighbours and pin bias - 8 * coupling: move along that.
            reach = 0.3 * rng.random() ** 2
            along = reach * (rng.random() - 0.5)
            new_bias, new_coupling = (
                bias + 8 * along + reach * (2 * rng.random() - 1),
                coupling + along,
            )
            proposed = _log_pseudo_posterior(census, new_bias, new_coupling, prior_sd)
            if math.log(rng.random()) < proposed - current:
                bias, coupling, current = new_bias, new_coupling, proposed
        field.betas[frame, 0], field.betas[frame, 1] = bias, coupling
