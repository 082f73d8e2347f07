"""Each pixel's own noise, seen at the moments when its eight neighbours show no blinking.

Light always spreads to the neighbours and noise does not, so choosing those moments leaves the
pixel's noise as it is.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from napari_simpa.camera.line import NoiseLine
from napari_simpa.progress import Checkpoint

CHUNK_PIXELS = 250_000
FEWEST_PAIRS = 4
LEAST_QUIET = 1 / 3


@dataclass(frozen=True)
class QuietNoise:
    """`ratio` is each pixel's variance over the line's `expected` one, from `count` samples.

    `third` is the third cumulant over the variance, with its error. It equals the line's slope for
    Poisson noise, and one and a half times that after electron multiplication.
    """

    ratio: np.ndarray
    expected: np.ndarray
    count: np.ndarray
    third: float
    third_error: float

    def noisy(self, chance: float) -> np.ndarray:
        """Pixels that are noisier than the line, by more than has this chance."""
        # Differences of a short movie share frames, which leaves two thirds of the freedom.
        freedom = np.maximum(self.count, 1) * 2 / 3
        found = self.ratio > 1.5
        found[found] = special.chdtrc(freedom[found], (freedom * self.ratio)[found]) < chance
        # A place where molecules keep blinking raises the neighbours too.
        return found & (self.ratio - 1 > 4 * (_ring(self.ratio) - 1))


def measure_quiet_noise(
    pairs: np.ndarray, line: NoiseLine, checkpoint: Checkpoint
) -> QuietNoise | None:
    """None for a movie that is too short."""
    if len(pairs) < FEWEST_PAIRS:
        return None
    slope = max(line.slope, 0)
    darkest = max(line.variance(line.darkest), 0.2 * line.level_variance)
    sums = np.zeros((8, *pairs.shape[2:]), np.float32)
    step = max(CHUNK_PIXELS // sums[0].size, 1)
    for start in range(0, len(pairs), step):
        checkpoint(start / len(pairs))
        first, second = pairs[start : start + step].swapaxes(0, 1)
        change, level = (first - second) * 0.5**0.5, (first + second) / 2
        near_level, power, detail = _ring(level), change**2, _detail(level)
        near = darkest + slope * np.maximum(near_level - line.darkest, 0)
        quiet = (_ring(power) < 2 * near) & (_ring(change) ** 2 < 0.4 * near) & np.isfinite(detail)
        near = np.where(quiet, near, darkest)
        power, rise, detail = (np.where(quiet, x, 0) for x in (power, level - near_level, detail))
        rise *= slope
        # In a pair, the covariance of power and level is half the third cumulant.
        weight = quiet * (darkest / near) ** 2
        surplus = weight * np.clip((power - rise) / near - 1, -60, 60)
        detail = np.clip(detail, -10 * near**0.5, 10 * near**0.5)
        ratio = power / (near + np.maximum(rise, 0))
        terms = quiet, ratio, quiet * near, weight, weight * power / near, surplus
        for total, term in zip(sums, (*terms, weight * detail, surplus * detail), strict=True):
            total += term.sum(0)

    count, ratio, expected, weight, power, surplus, detail, product = sums
    ratio, expected = np.where(count > 0, [ratio, expected] / np.maximum(count, 1), 1)
    used = (count >= 2) & (ratio < 1.5 + 8 / np.maximum(count, 1) ** 0.5)
    freedom = (power[used] * (1 - 1 / count[used])).sum()
    if used.sum() < 20 or not freedom > 0:
        return None
    # Taken about each pixel's own mean, so that a fixed pattern drops out.
    covariance = product[used] - surplus[used] * detail[used] / weight[used]
    third = slope + 2 * covariance.sum() / freedom
    error = 2 * covariance.std() * used.sum() ** 0.5 / freedom
    if count.mean() < LEAST_QUIET * len(pairs):
        error = np.inf  # in a crowd, the quiet moments hold blinks that cancel
    # Pixels that are darker than their neighbours expect too much noise to set the standard.
    standard = used & (detail >= np.median(detail[used]))
    typical = np.average(ratio[standard], weights=count[standard])
    ratio[expected < slope**2] = typical  # single photons give too long a tail to judge by
    return QuietNoise(ratio / typical, expected * typical, count, float(third), float(error))


def _detail(images: np.ndarray) -> np.ndarray:
    """Each pixel's departure from what its surroundings predict, nearly free of spots."""
    for axis in (-1, -2):
        images = ndimage.correlate1d(images, np.array([1, -4, 6, -4, 1]) / 6, axis, mode="mirror")
    return images


def _ring(images: np.ndarray) -> np.ndarray:
    """The mean of each pixel's eight neighbours, mirrored at the edge of the frame."""
    wide = np.pad(images, [(0, 0)] * (images.ndim - 2) + [(1, 1)] * 2, "reflect")
    sides = wide[..., :-2, :] + wide[..., 2:, :]
    full = sides + wide[..., 1:-1, :]
    return (full[..., :-2] + sides[..., 1:-1] + full[..., 2:]) / 8
