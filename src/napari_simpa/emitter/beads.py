"""Fiducials: steady spots, far brighter than a molecule and with a shape of their own.

Left as they are, they would bend the learned spot shape, and be fitted as rings of molecules.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from napari_simpa import psf as shapes
from napari_simpa.psf import KNOTS, STEPS
from napari_simpa.settings.emitter import Psf

_FEWEST_FRAMES = 8  # to tell steady from blinking


def hide(signal: np.ndarray, floor: np.ndarray) -> None:
    """Mask the beads, before anything is known of the molecules but that they blink."""
    frames = np.nan_to_num(signal)
    steady, blinking = frames.min(0), np.quantile(np.ptp(frames, axis=0), 0.99)
    level = np.median(steady)
    if len(signal) >= _FEWEST_FRAMES and blinking > 12 * np.sqrt(max(level + floor.mean(), 1)):
        beads = ndimage.maximum_filter(steady - level > 1.5 * blinking, 11)
        signal[:, beads & (beads.mean() < 0.3)] = np.nan


def reshape(signal: np.ndarray, floor: np.ndarray, psf: Psf, brightest: float) -> None:
    """Swap each bead's steady image for one molecule's. Its changes, and other spots, remain."""
    lowest = np.nan_to_num(signal.min(0))
    excess = lowest - np.median(lowest) - brightest
    labels, count = ndimage.label(excess > 0)
    if len(signal) < _FEWEST_FRAMES or count == 0:
        return
    image, radius = psf.images[len(KNOTS) // 2], shapes.radius(psf)
    centres = np.array(ndimage.center_of_mass(excess, labels, range(1, count + 1)))
    pixels = np.indices(lowest.shape).reshape(2, -1).T
    distance, nearest = KDTree(centres).query(pixels, distance_upper_bound=radius + 1)
    for bead, centre in enumerate(centres):
        own = nearest == bead
        rows, columns = pixels[own].T
        # Molecules nearby may shine most of the time, so take the dark frames, plus their noise.
        steady, offset = np.quantile(signal[:, rows, columns], 0.16, 0), pixels[own] - centre
        steady += np.sqrt(np.maximum(steady + floor[rows, columns], 0))
        seen, rim = np.isfinite(steady), distance[own] > radius - 1
        plane = np.c_[offset, np.ones(len(offset))]
        light = steady - plane @ np.linalg.lstsq(plane[seen & rim], steady[seen & rim])[0]
        if seen.all():  # a finer centre than that of the bead's brightest pixels
            offset = offset - light**2 @ offset / np.sum(light**2)
        spot = ndimage.map_coordinates(image, (offset.T + radius) * STEPS, order=1)
        spot *= light[seen].sum() / (spot[seen].sum() + 1e-9)
        signal[:, rows, columns] -= np.where(seen & ~rim, light - spot, 0)
