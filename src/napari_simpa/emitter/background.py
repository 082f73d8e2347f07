"""The background and the pixels' weights, both estimated from the current fit.

The background lives on a grid of bins about three spot widths wide. It is a steady part that may
vary from bin to bin, and a changing part that is smoother.
"""

from functools import cache

import numpy as np
from scipy.ndimage import grey_opening

from napari_simpa.emitter.state import PAD
from napari_simpa.jit import kernel

_STEADY_BINS, _CHANGING_BINS = 1.0, 2.5  # the smoothers' widths
LEAST_VARIANCE = 0.5  # below about one count, noise is far from Gaussian


@cache
def _smoother(n: int, width: float) -> np.ndarray:
    """The matrix of local linear regression, which keeps a slope right up to the edge."""
    distance = np.arange(n) - np.arange(n)[:, None]
    weight = np.exp(-0.5 * (distance / width) ** 2) * (np.abs(distance) < 5 * width)
    first, second = ((weight * distance**power).sum(1, keepdims=True) for power in (1, 2))
    weight *= second + 1e-6 - distance * first
    return (weight / weight.sum(1, keepdims=True)).astype(np.float32)


def _blur(bins: np.ndarray, width: float) -> np.ndarray:
    return _smoother(bins.shape[-2], width) @ bins @ _smoother(bins.shape[-1], width).T


def smooth(bins: np.ndarray) -> np.ndarray:
    steady = _blur(bins.mean(0), _STEADY_BINS if len(bins) >= 8 else 2 * _STEADY_BINS)
    return steady + _blur(bins - steady, _CHANGING_BINS)


def first_guess(pixels: np.ndarray, floor: np.ndarray, sigma_px: float) -> np.ndarray:
    """The smooth surface that the bins without spots lie on, before anything is fitted."""
    side = 3.2 * sigma_px
    rows, columns = (max(round(length / side), 1) for length in floor.shape)
    bins = bin_residual(pixels, (len(pixels), rows, columns))
    bins[bins == 0] = low = np.quantile(
        bins[:: max(len(bins) // 4, 1)], 0.2
    )  # if all pixels are bad
    noise = np.float32(np.sqrt(max(low + floor.mean(), 1)) / side)
    trend = np.quantile(bins[:, ::2, ::2], 0.2, axis=(1, 2), keepdims=True, method="lower")
    darkest = np.quantile(bins - trend, 0.08, axis=0, method="lower")
    level = trend + _blur(grey_opening(darkest, 4), _STEADY_BINS) + noise
    for _ in range(3):
        level = smooth(np.where(bins < level + 2 * noise, bins, level))
    return level


@kernel
def bin_residual(pixels: np.ndarray, shape: tuple[int, int, int]) -> np.ndarray:
    """The weighted mean residual in each bin, shrunk where spots or bad pixels hide the rest."""
    rows, columns = pixels.shape[1] - 2 * PAD, pixels.shape[3] - 2 * PAD
    bins = np.zeros(shape, np.float32)
    sums, weights = np.empty(columns, np.float32), np.empty(columns, np.float32)
    edges = np.arange(shape[2] + 1) * columns // shape[2]
    for frame in range(shape[0]):
        for i in range(shape[1]):
            sums[:] = weights[:] = 0
            for row in range(i * rows // shape[1], (i + 1) * rows // shape[1]):
                residual, weight = (
                    pixels[frame, PAD + row, 0, PAD:],
                    pixels[frame, PAD + row, 1, PAD:],
                )
                for column in range(columns):
                    sums[column] += residual[column] * weight[column]
                    weights[column] += weight[column]
            for j in range(shape[2]):
                above = below = np.float32(1e-20)
                for column in range(edges[j], edges[j + 1]):
                    above, below = above + sums[column], below + weights[column]
                bins[frame, i, j] = above / below if below > 1e-19 else 0
    return bins


@kernel
def _between(length: int, bins: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two bins that each pixel is interpolated from, and the share of the second."""
    low, high = np.empty(length, np.uint32), np.empty(length, np.uint32)
    share = np.empty(length, np.float32)
    for index in range(length):
        place = (index + 0.5) * bins / length - 0.5
        first = max(min(int(place), bins - 2), 0)
        low[index], high[index], share[index] = first, min(first + 1, bins - 1), place - first
    return low, high, share


@kernel
def reweigh(
    pixels: np.ndarray,
    signal: np.ndarray,
    floor: np.ndarray,
    background: np.ndarray,
    bins: np.ndarray,
    shape_error: float,
    fitted: bool,
) -> None:
    """Put the background of `bins` in place of the old one, and set the weights to match.

    Before anything is `fitted`, the data stand in for the spots.
    """
    frames, rows, columns = signal.shape
    wide, error = np.empty((bins.shape[1], columns), np.float32), np.float32(shape_error**2)
    zero, least = np.float32(0), np.float32(LEAST_VARIANCE)
    left, right, across = _between(columns, bins.shape[2])
    top, bottom, downward = _between(rows, bins.shape[1])
    for frame in range(frames):
        for i in range(len(wide)):
            coarse, fine = bins[frame, i], wide[i]
            for column in range(columns):
                start = coarse[left[column]]
                fine[column] = start + across[column] * (coarse[right[column]] - start)
        for row in range(rows):
            residual, weight = pixels[frame, PAD + row, 0, PAD:], pixels[frame, PAD + row, 1, PAD:]
            seen, level, dark = signal[frame, row], background[frame, row], floor[row]
            above, below, down = wide[top[row]], wide[bottom[row]], downward[row]
            for column in range(columns):
                new = above[column] + down * (below[column] - above[column])
                spots = seen[column] - (level[column] + residual[column] if fitted else new)
                residual[column] += level[column] - new
                level[column], spots = new, max(spots, zero)
                variance = max(new + dark[column], least) + spots + error * spots * spots
                weight[column] = np.float32(1) / variance if weight[column] > 0 else zero
