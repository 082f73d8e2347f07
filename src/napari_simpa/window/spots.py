"""A first look at the plainest spots: how high they are, and what shape they have."""

import numpy as np
from scipy import ndimage

from napari_simpa.psf import simpa
from napari_simpa.settings.window import Spots, SpotShape

_REACH = 3
_MOST_SPOTS = 500
_SMOOTHED_NOISE = 1 / (2 * np.sqrt(np.pi))  # of unit noise under a Gaussian of one pixel
_OFFSETS = np.linspace(-0.5, 0.5, 9)
_WIDTHS = np.geomspace(0.5, 5, 41)
_SLOPES = np.linspace(0, 1, 41)


def find(light: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Which pixels of a frame are the tops of spots that stand well out of the noise."""
    smooth = ndimage.gaussian_filter(light, 1.0)
    floor = np.maximum(6 * _SMOOTHED_NOISE * np.sqrt(np.abs(variance)), smooth.max() / 100)
    # A hot pixel or a stray photon has nothing around it.
    around = 9 * ndimage.uniform_filter(light, 3) - ndimage.maximum_filter(light, 3)
    return (smooth == ndimage.maximum_filter(smooth, 5)) & (smooth > floor) & (around > 8 * floor)


def describe(light: np.ndarray, tops: np.ndarray, shape: SpotShape | None) -> Spots:
    """Match the spots with both shapes. SiMPa must win with one brightness for them all."""
    where = np.argwhere(tops)
    if not len(where):
        return Spots(shape=shape or "gaussian", slope=0.5, width_px=1.0, noise_per_count=0)
    frame, row, column = where[:: -(-len(where) // _MOST_SPOTS)].T
    side = 2 * _REACH + 1
    padded = np.pad(light, ((0, 0), (_REACH, _REACH), (_REACH, _REACH)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), axis=(1, 2))
    patches = windows[frame, row, column].reshape(len(frame), -1).astype(float)

    gaussians = np.array([_gaussians(width) for width in _WIDTHS])
    heights = gaussians.reshape(-1, side**2) @ patches.T
    best = heights.argmax(axis=0)
    fits = heights.max(axis=0)[:, None] * gaussians.reshape(-1, side**2)[best]
    height = np.median(light[tops])
    gains = np.array([_simpa_gain(patches, height, slope) for slope in _SLOPES])
    slope = int(np.median(gains.argmax(axis=0)))
    simpa_wins = np.mean(gains[slope] > np.sum(fits**2, axis=1)) > 0.4
    return Spots(
        shape=shape or ("simpa" if simpa_wins else "gaussian"),
        slope=_SLOPES[slope],
        # Neighbours only ever make a spot look wider.
        width_px=np.quantile(_WIDTHS[best // gaussians.shape[1]], 0.4),
        noise_per_count=_noise_per_count(fits, (patches - fits) ** 2, light),
    )


def _gaussians(width: float) -> np.ndarray:
    """Patches [sub-pixel position, pixel] whose squares sum to 1."""
    profiles = np.exp(-0.5 * ((np.arange(-_REACH, _REACH + 1) - _OFFSETS[:, None]) / width) ** 2)
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
    return np.kron(profiles, profiles)


def _simpa_gain(patches: np.ndarray, height: float, slope: float) -> np.ndarray:
    """The squares that the best placed SiMPa spot takes from each patch."""
    images = height * simpa.spot(*np.meshgrid(_OFFSETS, _OFFSETS), slope).reshape(-1, 3, 3)
    margin = (_REACH - 1, _REACH - 1)
    templates = np.pad(images, ((0, 0), margin, margin)).reshape(len(images), -1)
    return np.max(2 * patches @ templates.T - np.sum(templates**2, axis=1), axis=1)


def _noise_per_count(fits: np.ndarray, squared_errors: np.ndarray, light: np.ndarray) -> float:
    """How the fits' errors grow with their light. A fit absorbs about a third of that noise."""
    variance = np.mean(np.minimum(light, 0) ** 2) * 2
    slopes = np.sum(fits * (1.5 * squared_errors - variance), axis=1) / np.sum(fits**2, axis=1)
    return max(float(np.nanmedian(slopes)), 0.0)
