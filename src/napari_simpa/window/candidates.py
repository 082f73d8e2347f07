"""From one frame's maps to its rows: a row for each pixel that may hold a molecule."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from napari_simpa.settings.window import WindowPriors, WindowSettings
from napari_simpa.window.fitting import HEIGHT, WIDTH, Shape
from napari_simpa.window.maps import Maps
from napari_simpa.window.patterns import realisations
from napari_simpa.window.placing import place

LEAST_SCORE = 0.3  # of a row that is stored although the pixels do not confirm it
_LEAST_TRIED = 0.2
_LEAST_PEAK = 0.03
_DOUBLE_LEVEL = 0.5


def spot_shape(priors: WindowPriors) -> Shape:
    spots, hidden = priors.spots, priors.background - priors.baseline
    if spots.shape == "simpa":
        c = spots.slope * (1 - hidden / priors.intensity)
        return Shape(False, priors.intensity, spots.width_px, c, hidden, 0.0)
    return Shape(True, priors.intensity - hidden, spots.width_px, 0.0, 0.0, spots.noise_per_count)


def find(
    maps: Maps,
    light: np.ndarray,
    variance: np.ndarray,
    priors: WindowPriors,
    typed: WindowSettings,
    pause: Callable[[], None],
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """The columns of the rows, their best known (x, y), and the image of the confirmed ones."""
    score, binning, shape = maps.posterior, priors.binning, spot_shape(priors)
    peaks = (score == ndimage.maximum_filter(score, 3)) & (score > _LEAST_PEAK)
    chosen = peaks | (score > _LEAST_TRIED)
    doubled = (score > _LEAST_TRIED) & (maps.double_event > _DOUBLE_LEVEL)
    row, column = np.vstack([np.argwhere(chosen), np.argwhere(doubled)]).T
    second = np.arange(len(row)) >= chosen.sum()
    last = np.array(light.shape[::-1]) - 1
    centres = np.minimum((np.column_stack([column, row]) + 0.5) * binning - 0.5, last)

    # A real spot may outgrow 3x3 and then peaks off its centre in the map: the pixels know better.
    brightness = ndimage.uniform_filter(light, 3 * binning)[tuple(centres.T[::-1].astype(int))]
    order = np.lexsort((-(brightness if shape.gaussian else score[row, column]), second))
    row, column, centres = row[order], column[order], centres[order]
    # Few photons make a long tail, which Anscombe's 3/8 allows for.
    variance = np.maximum(variance + 3 / 8 * shape.noise_per_count**2, (shape.height / 100) ** 2)
    placed = place(light, variance, centres, shape, pause)
    confirmed = placed.signal_to_noise > 0
    best = np.clip(placed.spots[:, :HEIGHT], -0.499, last + 0.499)

    position, uncertainty = centres, np.full(len(row), binning / np.sqrt(12))
    if typed.scheme == "two_stage":
        position, uncertainty = best, np.where(confirmed, placed.uncertainty, uncertainty)
    elif typed.scheme == "localisation":
        grid = 0.998 * binning * realisations(typed.grid_angles, typed.grid_radii)
        shares = maps.places[row, column]
        offsets = grid[shares.argmax(axis=1)]
        scatter = np.sum(shares * np.mean((grid - offsets[:, None]) ** 2, axis=2), axis=1)
        cell = binning / (2 * typed.grid_radii + 1)
        position, uncertainty = centres + offsets, np.sqrt(scatter + cell**2 / 12)

    field_sum = 25 * ndimage.uniform_filter(maps.average_field, 5, mode="constant")
    columns = {
        "x_px": position[:, 0],
        "y_px": position[:, 1],
        "uncertainty_px": uncertainty,
        **({"sigma_px": placed.spots[:, WIDTH]} if shape.gaussian else {}),
        "score": np.rint(1024 * score[row, column]) / 1024,  # short, so that it compresses
        "field_sum": np.rint(field_sum[row, column]),
        "signal_to_noise": placed.signal_to_noise,
    }
    kept = confirmed | (columns["score"] > LEAST_SCORE)
    return {name: values[kept] for name, values in columns.items()}, best[kept], placed.fitted
