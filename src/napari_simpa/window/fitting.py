"""Weighted least squares for a few overlapping spots.

SiMPa spots keep their pixel and the common intensity. Gaussians have their own height and width.
Spots are rows of (x, y, height, width), and `rest` is the light of all the other spots.
"""

import math
from typing import NamedTuple

import numpy as np

from napari_simpa.jit import kernel

X, Y, HEIGHT, WIDTH = range(4)
MISFIT = 0.08  # the share of a pixel's light that a wrong shape may leave


class Shape(NamedTuple):
    """A SiMPa spot is height * (1 - c * distance), and hides a background of `hidden`."""

    gaussian: bool
    height: float
    width: float
    c: float
    hidden: float
    noise_per_count: float


@kernel
def _reach(shape: Shape) -> int:
    return int(3 * shape.width + 1.5) if shape.gaussian else 1


@kernel
def _value(
    spots: np.ndarray, k: int, row: int, column: int, shape: Shape
) -> tuple[float, float, float, float, float]:
    """A spot's light at a pixel, and its derivatives by x, y, log height and log width."""
    x, y, height, width = spots[k, X], spots[k, Y], spots[k, HEIGHT], spots[k, WIDTH]
    dx, dy = column - x, row - y
    if max(abs(dx), abs(dy)) > _reach(shape) + 0.5:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    if shape.gaussian:
        square = (dx * dx + dy * dy) / width**2
        value = height * math.exp(-0.5 * square)
        return value, value * dx / width**2, value * dy / width**2, value, value * square
    dx, dy = dx - min(max(dx, -0.5), 0.5), dy - min(max(dy, -0.5), 0.5)
    distance = math.sqrt(dx * dx + dy * dy)
    slope = height * shape.c / max(distance, 1e-9)
    return height * (1 - shape.c * distance), slope * dx, slope * dy, 0.0, 0.0


@kernel
def _box(spots: np.ndarray, image: np.ndarray, shape: Shape) -> tuple[int, int, int, int]:
    top, bottom, left, right, reach = image.shape[0], 0, image.shape[1], 0, _reach(shape)
    for k in range(len(spots)):
        row, column = math.floor(spots[k, Y] + 0.5), math.floor(spots[k, X] + 0.5)
        top, bottom = min(top, row - reach), max(bottom, row + reach + 1)
        left, right = min(left, column - reach), max(right, column + reach + 1)
    return max(top, 0), min(bottom, image.shape[0]), max(left, 0), min(right, image.shape[1])


@kernel
def paint(image: np.ndarray, spots: np.ndarray, sign: float, shape: Shape) -> None:
    top, bottom, left, right = _box(spots, image, shape)
    for row in range(top, bottom):
        for column in range(left, right):
            for k in range(len(spots)):
                image[row, column] += sign * _value(spots, k, row, column, shape)[0]


@kernel
def _residual(light: float, total: float, shape: Shape) -> float:
    return light - total + (shape.hidden if total > 1e-6 * shape.height else 0.0)


@kernel
def _invert(matrix: np.ndarray, size: int) -> None:
    """Gauss-Jordan, in place, for a positive definite matrix."""
    for k in range(size):
        pivot, matrix[k, k] = 1 / matrix[k, k], 1.0
        for j in range(size):
            matrix[k, j] *= pivot
        for i in range(size):
            if i != k:
                factor, matrix[i, k] = matrix[i, k], 0.0
                for j in range(size):
                    matrix[i, j] -= factor * matrix[k, j]


@kernel
def fit(
    light: np.ndarray, variance: np.ndarray, rest: np.ndarray, group: np.ndarray, shape: Shape
) -> np.ndarray:
    """Move a group of spots by Gauss-Newton steps. Returns their parameters' covariance."""
    count, size, homes = len(group), 4 * len(group), group.copy()
    matrix, pull, slopes = np.zeros((size, size)), np.zeros(size), np.zeros(size)
    roam = 2.5 * shape.width if shape.gaussian else 0.499
    for _ in range(20):
        for i in range(size):
            # Weak priors hold a spot near its start, and its width near the usual one.
            prior = (1 / roam**2, 1 / roam**2, 1.0, 25.0)[i % 4]
            pull[i] = -prior * math.log(group[i // 4, WIDTH] / shape.width) if i % 4 == WIDTH else 0
            for j in range(size):
                matrix[i, j] = prior if i == j else 0.0
        top, bottom, left, right = _box(group, light, shape)
        for row in range(top, bottom):
            for column in range(left, right):
                total = rest[row, column]
                for k in range(count):
                    terms = _value(group, k, row, column, shape)
                    total += terms[0]
                    for i in range(4):
                        slopes[4 * k + i] = terms[1 + i]
                weight = 1 / (variance[row, column] + shape.noise_per_count * total)
                error = _residual(light[row, column], total, shape)
                for i in range(size):
                    if slopes[i]:
                        pull[i] += weight * slopes[i] * error
                        for j in range(size):
                            matrix[i, j] += weight * slopes[i] * slopes[j]
        _invert(matrix, size)
        moved = 0.0
        for i in range(size):
            k, kind, step = i // 4, i % 4, 0.0
            for j in range(size):
                step += matrix[i, j] * pull[j]
            old = group[k, kind]
            if kind < HEIGHT:
                home, step = (
                    math.floor(homes[k, kind] + 0.5),
                    min(max(step, -0.25 * roam), 0.25 * roam),
                )
                group[k, kind] = min(max(old + step, home - roam), home + roam)
                moved = max(moved, abs(group[k, kind] - old))
            else:
                group[k, kind] = old * (1 + min(max(step, -0.3), 0.4))
                moved = max(moved, abs(step))
        if moved < 0.005:
            break
    return matrix


@kernel
def gain(
    light: np.ndarray,
    variance: np.ndarray,
    rest: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    shape: Shape,
) -> float:
    """The fall in chi-square from one group of spots to another, under the former's noise."""
    fall, (top, bottom, left, right) = 0.0, _box(after, light, shape)
    for row in range(max(top - 1, 0), min(bottom + 1, light.shape[0])):
        for column in range(max(left - 1, 0), min(right + 1, light.shape[1])):
            old = new = rest[row, column]
            for k in range(len(before)):
                old += _value(before, k, row, column, shape)[0]
            for k in range(len(after)):
                new += _value(after, k, row, column, shape)[0]
            noise = variance[row, column]
            if shape.gaussian:
                noise += shape.noise_per_count * old + (MISFIT * old) ** 2
            fall += _residual(light[row, column], old, shape) ** 2 / noise
            fall -= _residual(light[row, column], new, shape) ** 2 / noise
    return fall
