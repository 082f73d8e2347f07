"""The grid that the smooth background lives on, with bins about three spot widths wide."""

from functools import cache

import numpy as np

from napari_simpa.emitter.state import PAD
from napari_simpa.jit import kernel

BIN_WIDTHS = 3.2  # a bin's side, in spot widths
_CALM_BINS, _CROWDED_BINS, _CHANGING_BINS = 1.0, 1.3, 2.5  # the smoothers' widths


@cache
def _smoother(n: int, width: float, degree: int) -> np.ndarray:
    """The matrix of local polynomial regression, which stays right up to the edge."""
    distance = (np.arange(n) - np.arange(n)[:, None]) / width
    weight = np.exp(-0.5 * distance**2) * (np.abs(distance) < 5)
    powers = distance[:, None] ** np.arange(min(degree + 1, n))[:, None]
    weighted = powers * weight[:, None]
    return np.linalg.solve(weighted @ powers.mT, weighted)[:, 0].astype(np.float32)


def blur(bins: np.ndarray, width: float, degree: int) -> np.ndarray:
    down, across = (_smoother(n, width, degree) for n in bins.shape[-2:])
    return down @ bins @ across.T


def smooth_steady(image: np.ndarray, calm: np.ndarray) -> np.ndarray:
    """Follow the image closely where it is `calm`, from 0 to 1, and stiffly under a crowd.

    There the background cannot be told from the spots, and is better guessed from around it.
    """
    return calm * blur(image, _CALM_BINS, 2) + (1 - calm) * blur(image, _CROWDED_BINS, 1)


def smooth(bins: np.ndarray, calm: np.ndarray) -> np.ndarray:
    """A steady image, a smoother part that changes freely, and the fading of what is finer."""
    steady = smooth_steady(bins.mean(0), calm) if len(bins) >= 8 else blur(bins.mean(0), 2, 1)
    change = blur(bins - steady, _CHANGING_BINS, 1)
    rest, detail = bins - steady - change, steady - blur(steady, _CHANGING_BINS, 1)
    doubt = 100 * np.vdot(rest, rest) / rest.size + 1e-9  # so that faint detail stays put
    fading = np.tensordot(rest, detail) / (np.vdot(detail, detail) + doubt)
    return steady + change + fading[:, None, None] * detail


def bin_image(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The mean of each bin."""
    for length, bins in zip(image.shape, shape, strict=True):
        edges = np.arange(bins + 1) * length // bins
        image = np.add.reduceat(image, edges[:-1]).T / np.diff(edges).astype(np.float32)
    return image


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
