"""The line of noise variance against mean count, from a movie whose molecules blink.

Subtracting consecutive frames removes whatever stands still. A filter that passes only the corners
of the spatial spectrum, beyond the optics' cut-off, then removes the blinking. What is left is
noise, and its square is regressed on the local mean. Narrow spots still leak into the corners,
but they leak far more into the spectrum's edges: that energy is a second regressor, and samples
with much of it get little weight.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from napari_simpa.errors import SimpaError
from napari_simpa.progress import Checkpoint, carry_on

SIDE_PX = 7
OUTLIER = 20.0  # a squared residual this many times its expectation is cut down to that
LEAK_DISTRUST = 4.0  # the leak is known only to within a few times its size
FEWEST_SAMPLES = 40
TINY_PIXELS = 2000
CHUNKS = 50
ROUNDS = 8

_SMOOTH = special.binom(SIDE_PX - 1, np.arange(SIDE_PX))
_SMOOTH /= np.linalg.norm(_SMOOTH)
_ROUGH = _SMOOTH * (-1) ** np.arange(SIDE_PX)
_BROAD = np.array([1, 2, 2, 2, 2, 2, 1]) / 12


@dataclass(frozen=True)
class NoiseLine:
    """variance = level_variance + slope * (mean - level), where the two terms err independently.

    `darkest` is the lowest mean in the movie. `sloped` says whether the movie has the range of
    brightness to fix the slope, and `white` whether neighbouring pixels have independent noise.
    `points` are rows of mean, variance and its error, for plots.
    """

    slope: float
    slope_error: float
    level: float
    level_variance: float
    level_error: float
    darkest: float
    sloped: bool
    white: bool
    points: np.ndarray

    def variance(self, mean: float) -> float:
        return self.level_variance + self.slope * (mean - self.level)

    def error(self, mean: float) -> float:
        return float(np.hypot(self.level_error, self.slope_error * (mean - self.level)))


def fit_line(pairs: np.ndarray, checkpoint: Checkpoint = carry_on) -> NoiseLine:
    """Fit frames indexed [pair, 1 or 2, row, column], which are NaN where unusable."""
    power, mean, broad, edges, *one_axis = _samples(pairs)
    centre, unit = float(np.median(broad)), float(np.median(power)) / 0.455
    if not unit > 0:
        raise SimpaError("Most of the movie is constant, so it shows no noise to calibrate.")
    power, edges = power / unit, edges / unit
    mean, broad = (mean - centre) / unit**0.5, (broad - centre) / unit**0.5
    ones, low = np.ones_like(mean), np.quantile(broad, 0.02)
    # Weights and instruments must not share the noise of `power`, so they come from the broad mean,
    # flattened where it is within its own noise of the median.
    own_noise = (_BROAD**2).sum() / pairs.shape[1] ** 0.5
    guide = broad - np.clip(broad, -2 * own_noise, 2 * own_noise) * 0.9

    base, slope, leak_share = 1.0, 0.0, 0.0
    for done in range(ROUNDS):
        checkpoint(done / ROUNDS)
        noise = np.maximum(base + max(slope, 0) * np.maximum(guide, low), 0.02)
        leak = edges - (base + slope * mean)
        leaked = max(leak_share, 1e-3) * np.maximum(edges - 2 * noise, 0)
        weight = (noise + LEAK_DISTRUST * leaked) ** -2
        expected = np.maximum(noise, base + slope * mean) + leaked
        seen = np.minimum(power, OUTLIER * expected)
        design = np.stack([ones, mean, leak])
        instruments = np.stack([ones, guide, np.maximum(edges - 4 * noise, 0)]) * weight
        if np.count_nonzero(instruments[2]) < FEWEST_SAMPLES:
            design, instruments = design[:2], instruments[:2]
        inverse = np.linalg.pinv(instruments @ design.T)
        fitted = inverse @ (instruments @ seen)
        base, slope, leak_share = (*fitted, 0.0)[:3]

    residual = seen - fitted @ design
    starts = np.linspace(0, len(mean), min(CHUNKS, len(mean) // 4), endpoint=False).astype(int)
    influence = (inverse @ np.add.reduceat(instruments * residual, starts, axis=1))[:2]
    covariance = influence @ influence.T
    pivot = np.clip(-covariance[0, 1] / covariance[1, 1], low, np.median(broad) + 1)
    level_error = np.linalg.norm(influence[0] + pivot * influence[1])
    level_variance = base + slope * pivot
    if not level_variance > 0:
        raise SimpaError("The movie's noise does not look like a camera's, so it cannot be fitted.")

    slope_error = covariance[1, 1] ** 0.5
    dark = broad <= 0
    colour = _colour(np.array([power * unit, *one_axis])[:, dark] / (unit * noise[dark]))
    scale = np.array([unit**0.5, colour * unit, colour * unit])
    varied = (broad > 6 * own_noise).sum() >= FEWEST_SAMPLES or broad.std() > 2 * own_noise
    return NoiseLine(
        slope=float(slope * scale[1] / scale[0]),
        slope_error=float(slope_error * scale[1] / scale[0]),
        level=float(centre + pivot * scale[0]),
        level_variance=float(level_variance * scale[1]),
        level_error=float(level_error * scale[1]),
        darkest=float(centre + low * scale[0]),
        sloped=bool(slope > 3 * slope_error and varied and pairs[:, 0].size > TINY_PIXELS),
        white=colour == 1,
        points=_binned(broad, mean, base + slope * mean + residual, weight) * scale
        + [centre, 0, 0],
    )


def _colour(powers: np.ndarray) -> float:
    """A pixel's variance over the power in the corners: 1 unless the readout mixes neighbours.

    The readout does so along one axis. A filter along that axis then agrees with the corners, and
    one across it sees the true variance. Blinking raises both alike.
    """
    corner, *axes = np.minimum(powers, OUTLIER).mean(1)
    along, across = sorted(axes, key=lambda axis: abs(axis - corner))
    noticeable = 0.03 + 10 / powers.shape[1] ** 0.5
    if abs(across - along) < max(noticeable * corner, 3 * abs(along - corner)):
        return 1.0
    return float(np.clip(1 + (across - along) / corner, 0.5, 2))


def _samples(pairs: np.ndarray) -> np.ndarray:
    """Rows of corner power, its mean count, a broader mean, edge power and each axis's power."""
    if min(pairs.shape[2:]) < SIDE_PX:
        raise SimpaError(f"Frames under {SIDE_PX} pixels across are too small to calibrate.")
    # Neighbouring places say nearly the same, so only a tiny movie needs them all.
    step = 2 if pairs[:, 0].size > TINY_PIXELS else 1
    along, inner = partial(_along, step=step), slice(SIDE_PX // 2, -(SIDE_PX // 2), step)
    level = pairs.mean(1)
    change = level if pairs.shape[1] == 1 else (pairs[:, 0] - pairs[:, 1]) * np.float32(0.5**0.5)
    rough, smooth = along(change, _ROUGH, 1), along(change, _SMOOTH, 1)
    samples = np.stack(
        [
            along(rough, _ROUGH, 2) ** 2,
            along(along(level, _ROUGH**2, 1), _ROUGH**2, 2),
            along(along(level, _BROAD, 1), _BROAD, 2),
            (along(rough, _SMOOTH, 2) ** 2 + along(smooth, _ROUGH, 2) ** 2) / 2,
            rough[:, :, inner] ** 2,
            along(change[:, inner], _ROUGH, 2) ** 2,
        ]
    ).reshape(6, -1)
    samples = samples[:, np.isfinite(samples).all(0) & (samples[0] + samples[3] > 0)]
    if samples.shape[1] < FEWEST_SAMPLES:
        raise SimpaError("The movie is too short, constant or saturated to calibrate.")
    return samples.astype(np.float64)


def _along(images: np.ndarray, taps: np.ndarray, axis: int, step: int) -> np.ndarray:
    """Filter one axis, at every `step`th place where all the taps fit."""
    stop = images.shape[axis] - len(taps) + 1
    lead = (slice(None),) * axis
    return sum(  # type: ignore[return-value]
        np.float32(tap) * images[*lead, shift : stop + shift : step]
        for shift, tap in enumerate(taps)
    )


def _binned(by: np.ndarray, mean: np.ndarray, power: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Mean, variance and the variance's error, in bins that widen towards the bright end."""
    low, high = np.quantile(by, [0.001, 0.9995])
    bins = (np.sqrt(np.clip((by - low) / (high - low + 1e-9), 0, 1)) * 23.99).astype(int)
    full = np.bincount(bins) >= 10
    total, *sums = (np.bincount(bins, weight * value)[full] for value in (1, mean, power))
    return np.stack([sums[0] / total, sums[1] / total, np.sqrt(3 / total)], 1)
