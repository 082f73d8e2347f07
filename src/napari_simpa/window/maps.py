"""A frame's posterior maps, and the form in which they are stored."""

from typing import NamedTuple

import numpy as np

from napari_simpa.blocks import MAPS
from napari_simpa.settings.window import WindowSettings
from napari_simpa.window.patterns import realisations
from napari_simpa.window.sampler import Posterior

# Finer steps (of 255) and fainter values would store only the sampler's noise.
_STEP = 5
_LEAST_STORED = 0.035


class Maps(NamedTuple):
    """One frame, on the binned pixels. `places` has each realisation's share of a pixel."""

    average_field: np.ndarray
    posterior: np.ndarray
    double_event: np.ndarray
    places: np.ndarray


def filtered(result: Posterior, index: int, mask_level: float | None) -> Maps:
    """Molecules lie on On pixels, so the maps are weighted by the field or by its mask."""
    field = result.average_field[index]
    weight = field if mask_level is None else field > mask_level
    molecule, double = weight * result.molecule[index], weight * result.double[index]
    return Maps(field, molecule, double, result.places[index])


def stored(
    maps: Maps, typed: WindowSettings, binning: int, rows: slice, columns: slice
) -> dict[str, np.ndarray]:
    """The maps as bytes, on these camera pixels."""
    images = dict(zip(MAPS, maps[:3], strict=True))
    if typed.scheme == "localisation":
        images["sub_pixel"] = _sub_pixel(maps, typed)
    result = {}
    for name, image in images.items():
        k = len(image) // len(maps.posterior)
        steps = np.rint(image * (255 / _STEP)) * (image >= _LEAST_STORED / k)
        whole = (_STEP * steps.astype(np.uint8)).repeat(binning, axis=0).repeat(binning, axis=1)
        result[name] = whole[k * rows.start : k * rows.stop, k * columns.start : k * columns.stop]
    return result


def _sub_pixel(maps: Maps, typed: WindowSettings) -> np.ndarray:
    """The posterior map, with each pixel's value shared among its realisations' cells."""
    k = 2 * typed.grid_radii + 1
    grid = realisations(typed.grid_angles, typed.grid_radii)
    column, row = np.clip(np.rint(grid * k).astype(int) + k // 2, 0, k - 1).T
    cells = (maps.places * maps.posterior[..., None]) @ np.eye(k * k)[row * k + column]
    height, width = maps.posterior.shape
    return cells.reshape(height, width, k, k).swapaxes(1, 2).reshape(height * k, width * k)
