"""The first guess at the background, before any spot is fitted.

It should err on the high side. Spots fitted to missing background leave no residual, so they stay.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import grey_opening

from napari_simpa.emitter.background.bins import BIN_WIDTHS, STEADY_BINS, bin_residual, blur, smooth

_DARKEST, _LOW = 0.08, 0.3  # quantiles: of a bin without spots, and of one with few
_DARK = 3.0  # standard deviations above its darkest, up to which a bin holds no spot


class Guess(NamedTuple):
    """Indexed [frame, row, column] of bins."""

    level: np.ndarray
    light: np.ndarray  # above the level
    dark: np.ndarray  # whether the bin is as dark as it gets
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
    few = bins[:, ::3, ::3] + base
    fading = _low(few / _low(few, 0), (1, 2))
    levelled = (bins + base) / fading
    ranked = np.sort(levelled[seen.any((1, 2))], 0)
    darkest, low = (ranked[int(share * (len(ranked) - 1))] for share in (_DARKEST, _LOW))
    noise = np.sqrt(darkest) / np.float32(side)
    # In a crowd even the darkest frames hold light, the more so the less they agree.
    crowd = np.clip(low - darkest - noise, 0, darkest - grey_opening(darkest, 4))
    steady = darkest - crowd
    for _ in range(4):  # Sink through the spots that never go out.
        steady = blur(np.minimum(darkest - crowd, steady + noise), STEADY_BINS, 2)
    level = fading * steady + noise - base
    for _ in range(2):
        level = smooth(np.where(seen & (bins < level + 2 * noise), bins, level))
    dark = levelled < darkest + _DARK * noise
    return Guess(level, seen * (bins - level), dark, float(np.sqrt(np.median(darkest))))


def _low(values: np.ndarray, axis: int | tuple[int, int]) -> np.ndarray:
    return np.quantile(values, _LOW, axis, keepdims=True, method="lower")
