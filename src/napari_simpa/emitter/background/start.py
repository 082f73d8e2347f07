"""The first guess at the background, before any spot is fitted.

It should err on the high side. Spots fitted to missing background leave no residual, so they stay.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import grey_opening

from napari_simpa.emitter.background.bins import (
    BIN_WIDTHS,
    bin_residual,
    blur,
    smooth,
    smooth_steady,
)

_DARKEST, _LOW = 0.08, 0.3  # quantiles: of a bin without spots, and of one with few
_CALM = 2.5  # standard deviations between the two, up to which a bin is seldom lit
_STEADY_SPOT = 20.0  # and above its surroundings, from which it is always lit
_DARK = 3.0  # standard deviations above its darkest, up to which a bin holds no spot


class Guess(NamedTuple):
    """Indexed [frame, row, column] of bins."""

    level: np.ndarray
    light: np.ndarray  # above the level
    dark: np.ndarray  # whether the bin is as dark as it gets
    calm: np.ndarray  # in all frames: 1 where half of the bins nearby are seldom lit, down to 0
    noise: float  # of a typical dark pixel


def first_guess(pixels: np.ndarray, floor: np.ndarray, sigma_px: float) -> Guess:
    """The smooth surface that the bins without spots lie on."""
    side = BIN_WIDTHS * sigma_px
    rows, columns = (max(round(length / side), 1) for length in floor.shape)
    bins = bin_residual(pixels, (len(pixels), rows, columns))
    seen = (bins != 0) | ~bins.any()  # some bins have only bad pixels
    if not seen.all():
        bins[~seen] = np.quantile(bins[seen], _LOW)
    base = 1 + max(floor.mean(), -bins.min())  # on top of it, a bin's level is its pixels' variance
    few = bins[:, :: rows // 14 + 1, :: columns // 14 + 1] + base
    fading = _low(few / _low(few, 0), (1, 2))
    levelled = (bins + base) / fading
    ranked = np.sort(levelled[seen.any((1, 2))], 0)
    darkest, low = (ranked[int(share * (len(ranked) - 1))] for share in (_DARKEST, _LOW))
    noise = np.sqrt(darkest) / np.float32(side)
    seldom_lit = low - darkest < _CALM * noise  # otherwise even its darkest frames may hold light
    seldom_lit &= darkest - grey_opening(darkest, 3) < _STEADY_SPOT * noise
    calm = np.minimum(2 * blur(seldom_lit.astype(np.float32), 1, 0), 1)
    steady = np.where(seldom_lit, darkest, grey_opening(darkest, 4))
    for _ in range(4):  # Sink through the spots that never go out.
        steady = smooth_steady(np.minimum(darkest, steady + seldom_lit * noise), calm)
    level = fading * steady + noise - base
    for _ in range(2):
        level = smooth(np.where(seen & (bins < level + 2 * noise), bins, level), calm)
    dark = levelled < darkest + _DARK * noise
    return Guess(level, seen * (bins - level), dark, calm, float(np.sqrt(np.median(darkest))))


def _low(values: np.ndarray, axis: int | tuple[int, int]) -> np.ndarray:
    return np.quantile(values, _LOW, axis, keepdims=True, method="lower")
