"""From camera counts to the flat background and 3x3 spots that the window model assumes."""

import numpy as np
from scipy import ndimage

from napari_simpa.camera.defects import find_padding

_SPAN_PX = 17


def level(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The light above a smooth background, that background, and the noise's local variance.

    Both are averages over the pixels away from spots. Padded and non-finite pixels have no light.
    """
    known = np.isfinite(frame) & ~find_padding(frame)
    typical = np.median(frame[known]) if known.any() else 0.0
    counts = np.where(known, frame - np.float64(typical), 0).astype(np.float32)
    quiet, background = known, np.zeros_like(counts)
    noise = _noise(counts, known)
    for _ in range(3):
        background = _average(counts, quiet, background)
        light = np.where(known, counts - background, 0)
        quiet = known & ~ndimage.maximum_filter(ndimage.uniform_filter(light, 3) > noise, 3)
    background = _average(counts, quiet, background)
    for _ in range(2):  # Averaging flattens a glow; averaging what is left restores it.
        background += _average(counts - background, quiet, 0.0)
    light = np.where(known, counts - background, 0)
    return light, background + typical, _average(light**2, quiet, noise**2)


def _noise(counts: np.ndarray, known: np.ndarray) -> float:
    """The standard deviation, from differences between neighbours, which spots barely touch."""
    steps = np.abs(np.diff(counts))[known[:, 1:] & known[:, :-1]]
    if not steps.any():
        return 0.0
    # Where most pixels count no photon, the median is 0, and one count sets the scale.
    return float(max(1.048 * np.median(steps), steps[steps > 0].min() / 3))


def _average(values: np.ndarray, among: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
    def blur(image: np.ndarray) -> np.ndarray:
        once = ndimage.uniform_filter(image, _SPAN_PX, np.float32)
        return ndimage.uniform_filter(once, _SPAN_PX)

    return (blur(values * among) + 1e-3 * otherwise) / (blur(among.astype(np.float32)) + 1e-3)


def binned(images: np.ndarray, binning: int) -> np.ndarray:
    """Means over squares of pixels, with zeros added to fill them and to make at least 3x3."""
    rows, columns = (max(-(-length // binning), 3) for length in images.shape[1:])
    padded = np.zeros((len(images), rows * binning, columns * binning), np.float32)
    padded[:, : images.shape[1], : images.shape[2]] = images
    return padded.reshape(-1, rows, binning, columns, binning).mean(axis=(2, 4))
