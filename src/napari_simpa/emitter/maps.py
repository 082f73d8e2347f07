"""The three maps, derived from the candidates of a frame."""

import math

import numpy as np
import pandas as pd

from napari_simpa.blocks import MAPS
from napari_simpa.jit import kernel

_CORE = 1.5  # a spot's core reaches this many sigma


@kernel
def _cover(field: np.ndarray, x: float, y: float, sigma: float, probability: float) -> None:
    """Add one candidate to the chance that each pixel lies in some core."""
    radius = _CORE * sigma + 0.5
    for row in range(
        max(math.ceil(y - radius), 0), min(math.floor(y + radius) + 1, field.shape[0])
    ):
        for column in range(
            max(math.ceil(x - radius), 0), min(math.floor(x + radius) + 1, field.shape[1])
        ):
            inside = min(max(radius - math.sqrt((row - y) ** 2 + (column - x) ** 2), 0), 1)
            field[row, column] += (1 - field[row, column]) * inside * probability


@kernel
def _share(pixel: int, position: float, sd: float) -> float:
    scale = 1 / (math.sqrt(2) * max(sd, 1e-3))
    return 0.5 * (
        math.erf((pixel + 0.5 - position) * scale) - math.erf((pixel - 0.5 - position) * scale)
    )


@kernel
def _draw(maps: np.ndarray, candidates: np.ndarray) -> None:
    field, some, several = maps[0], maps[1], maps[2]
    for i in range(len(candidates)):
        x, y, sigma, probability, sd = candidates[i]
        _cover(field, x, y, sigma, probability)
        reach = 4 * sd + 0.5
        for row in range(
            max(math.ceil(y - reach), 0), min(math.floor(y + reach) + 1, field.shape[0])
        ):
            for column in range(
                max(math.ceil(x - reach), 0), min(math.floor(x + reach) + 1, field.shape[1])
            ):
                here = probability * _share(row, y, sd) * _share(column, x, sd)
                several[row, column] += (some[row, column] - several[row, column]) * here
                some[row, column] += (1 - some[row, column]) * here


def derive(candidates: pd.DataFrame, frame_shape: tuple[int, int]) -> dict[str, np.ndarray]:
    """Each pixel's chance to lie in a spot's core, to hold a molecule, and to hold two or more."""
    maps = np.zeros((3, *frame_shape), np.float32)
    columns = ["x_px", "y_px", "sigma_px", "probability", "uncertainty_px"]
    _draw(maps, np.array(candidates[columns], np.float64, order="C"))
    return dict(zip(MAPS, maps, strict=True))


@kernel
def field_sums(
    frame: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    sigma: np.ndarray,
    probability: np.ndarray,
    size: tuple[int, int],
) -> np.ndarray:
    """The average field summed over 5x5 pixels around each candidate, given in order of frame."""
    sums, field, start = np.zeros(len(frame), np.uint8), np.zeros(size, np.float32), 0
    while start < len(frame):
        stop = start
        field[:] = 0
        while stop < len(frame) and frame[stop] == frame[start]:
            _cover(field, x[stop], y[stop], sigma[stop], probability[stop])
            stop += 1
        for i in range(start, stop):
            total = 0.5
            for row in range(max(round(y[i]) - 2, 0), min(round(y[i]) + 3, size[0])):
                for column in range(max(round(x[i]) - 2, 0), min(round(x[i]) + 3, size[1])):
                    total += field[row, column]
            sums[i] = int(total)
        start = stop
    return sums
