"""A first path, to about a pixel, from the cross-correlation of stretches of the movie."""

from functools import cache

import numpy as np
from scipy import fft

from napari_simpa.analysis.blinks import central
from napari_simpa.analysis.drift.path import along

_STEP_PX = 0.5
_SIDE = 256  # the field is wrapped around this grid, which leaves the correlation's peak in place
_MOST_BLINKS = 200_000  # more would fill the grid
_SEGMENT_BLINKS = 60
_SEGMENTS = (12, 48, 160)
_MEMORY = 0.9


def coarse_path(time: np.ndarray, positions: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Long stretches find slow drift in poor data; short ones then follow jumps and fast drift."""
    chosen = central(positions, _MOST_BLINKS)
    time, positions = time[chosen], positions[chosen]
    order = np.argsort(time, kind="stable")
    path = np.zeros((len(knots), 2))
    for count in np.clip(len(time) // _SEGMENT_BLINKS, 1, _SEGMENTS):
        segments = np.array_split(order, count)
        shifts = _follow([positions[s] - along(path, knots, time[s]) for s in segments])
        path += along(shifts, np.array([time[s].mean() for s in segments]), knots)
    return path


def _follow(segments: list[np.ndarray]) -> np.ndarray:
    """Align each stretch with those before it. Without clear evidence, it stays where they were."""
    offsets = fft.fftfreq(_SIDE, 1 / _SIDE)
    cost = 3 + 6 * np.log1p(np.hypot(offsets[:, None], offsets))  # log odds against each shift
    cost[0, 0] = 0
    shifts = np.zeros((len(segments), 2))
    settled = len(segments) // 40 + 1
    reference = np.sum([_occupied(segment) for segment in segments[:settled]], axis=0)
    for k in range(settled, len(segments)):
        image = _occupied(segments[k] - shifts[k - 1])
        gain = _significance(image, reference).clip(0) ** 2 / 2 - cost
        row, column = np.unravel_index(np.argmax(gain), cost.shape)
        shifts[k] = shifts[k - 1] + _STEP_PX * offsets[[column, row]]
        reference = _MEMORY * reference + np.roll(image, (-row, -column), (0, 1))
    return shifts


def _occupied(positions: np.ndarray) -> np.ndarray:
    """A place counts once, so that one busy molecule cannot decide alone."""
    column, row = (np.floor(positions / _STEP_PX).astype(np.int64) % _SIDE).T
    image = np.zeros((_SIDE, _SIDE), np.float32)
    image[row, column] = 1
    return image


def _significance(image: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """How well the two match at every shift, in standard deviations of a chance match."""
    spectrum, seen = fft.rfft2(reference), fft.rfft2(image)
    sharp, broad = (fft.irfft2(spectrum * _blur(sigma)).clip(0) for sigma in (0.8, 4))
    contrast = fft.rfft2(np.log1p(sharp / (broad + reference.mean()))) * (1 - _blur(4))
    power = fft.irfft2(contrast) ** 2
    variance = max(np.vdot(fft.irfft2(seen * _blur(4)), power), image.sum() * power.mean(), 1e-9)
    return fft.irfft2(seen * contrast.conj()) / np.sqrt(variance)


@cache
def _blur(sigma: float) -> np.ndarray:
    """The spectrum of a Gaussian filter."""
    squared = fft.fftfreq(_SIDE)[:, None] ** 2 + fft.rfftfreq(_SIDE) ** 2
    return np.exp(-2 * (np.pi * sigma) ** 2 * squared).astype(np.float32)
