"""The second stage: check each candidate against the pixel values, and place it.

Candidates are tried one at a time. Each is fitted together with the nearest confirmed ones, and is
confirmed if the fit improves enough. Then each must show that the fit still needs it. Where light
is left unexplained, SiMPa spots try the pixels around them, and error bars widen.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_simpa.jit import kernel
from napari_simpa.window.fitting import HEIGHT, MISFIT, WIDTH, Shape, X, Y, fit, gain, paint

LEAST_SIGNAL_TO_NOISE = 4.0
_MOST_RIVALS = 3
_BATCH = 64
_ADD, _REPLACE, _REMOVE, _HOP = range(4)
_HOPS = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]
_HOP_ROUNDS = 3
_COORDINATES_AT_FAULT = 6  # unexplained light is blamed on the places of about three spots


class Placed(NamedTuple):
    spots: np.ndarray  # [candidate, (x, y, height, width)]
    uncertainty: np.ndarray
    signal_to_noise: np.ndarray  # 0 unless confirmed
    fitted: np.ndarray  # the confirmed spots' light above the background


def place(
    light: np.ndarray,
    variance: np.ndarray,
    starts: np.ndarray,
    shape: Shape,
    pause: Callable[[], None] = lambda: None,
) -> Placed:
    """Try the candidates at `starts` [candidate, (x, y)] in this order, pausing now and then."""
    spots = np.column_stack([starts, np.tile([shape.height, shape.width], (len(starts), 1))])
    (uncertainty, clarity), total = np.zeros((2, len(starts))), np.zeros(light.shape)
    light, variance = light.astype(float), variance.astype(float)

    def offer(move: int, to: np.ndarray, hop: tuple[int, int] = (0, 0)) -> None:
        order = np.flatnonzero(to)[:: -1 if move == _REMOVE else 1].copy()
        for batch in np.split(order, range(_BATCH, len(order), _BATCH)):
            pause()
            _revise(light, variance, shape, spots, uncertainty, clarity, total, move, hop, batch)

    def fitted() -> np.ndarray:
        return total - shape.hidden * (total > 1e-6 * shape.height)

    # A Gaussian moves freely. A SiMPa spot in the wrong pixel must give way to a better candidate.
    for move in [_ADD, _REMOVE] if shape.gaussian else [_ADD, _REPLACE, _REMOVE] * 2:
        offer(move, np.ones(len(spots)))
    for _ in range(0 if shape.gaussian else _HOP_ROUNDS):
        if not (poor := _unexplained(light, variance, fitted(), spots, shape)).any():
            break
        for hop in _HOPS:
            offer(_HOP, poor, hop)
        for move in (_REMOVE, _ADD, _REMOVE):
            offer(move, poor)
    misfit = _unexplained(light, variance, fitted(), spots, shape)
    uncertainty *= np.sqrt(1 + misfit / _COORDINATES_AT_FAULT)
    return Placed(spots, uncertainty, clarity, fitted())


def _unexplained(
    light: np.ndarray, variance: np.ndarray, fitted: np.ndarray, spots: np.ndarray, shape: Shape
) -> np.ndarray:
    """The chi-square around each spot, beyond what noise can reach."""
    if shape.gaussian:
        variance = variance + shape.noise_per_count * fitted + (MISFIT * fitted) ** 2
    side = 2 * round(2 * shape.width) + 1 if shape.gaussian else 5
    means = ndimage.uniform_filter((light - fitted) ** 2 / variance, side)
    around = ndimage.map_coordinates(means, spots[:, [Y, X]].T, order=0, mode="nearest")
    return np.maximum(side**2 * (around - 1) - 3 * math.sqrt(2) * side, 0)


@kernel
def _plausible(group: np.ndarray, light: np.ndarray, shape: Shape) -> bool:
    """Whether Gaussians are molecules, not a hot pixel, a glow, or one spot's core and halo."""
    for k in range(len(group)):
        inside = -1 < group[k, X] < light.shape[1] and -1 < group[k, Y] < light.shape[0]
        if not (inside and 0.5 < group[k, WIDTH] / shape.width < 3):
            return False
        for other in range(k):
            gap = math.hypot(group[k, X] - group[other, X], group[k, Y] - group[other, Y])
            gap /= max(group[k, WIDTH], group[other, WIDTH])
            unequal = abs(math.log(group[k, HEIGHT] / group[other, HEIGHT])) > math.log(6)
            if gap < 1.3 or (gap < 3.5 and unequal):
                return False
    return True


@kernel
def _rivals(
    spots: np.ndarray, clarity: np.ndarray, new: int, near: float, found: np.ndarray
) -> int:
    """Put the nearest confirmed spots in `found`, the nearest first, and return their number."""
    passed = -1.0
    for count in range(_MOST_RIVALS):
        least = near**2
        for other in range(len(spots)):
            if clarity[other] and other != new:
                gap = (spots[other, X] - spots[new, X]) ** 2 + 1e-9 * other
                gap += (spots[other, Y] - spots[new, Y]) ** 2
                if passed < gap < least:
                    found[count], least = other, gap
        if least == near**2:
            return count
        passed = least
    return _MOST_RIVALS


@kernel
def _usurped(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether a spot dimmer than the last one moved far once that was taken away."""
    for k in range(len(after)):
        moved = math.hypot(after[k, X] - before[k, X], after[k, Y] - before[k, Y])
        if before[k, HEIGHT] < before[-1, HEIGHT] and moved > before[-1, WIDTH] / 2:
            return True
    return False


@kernel
def _revise(
    light: np.ndarray,
    variance: np.ndarray,
    shape: Shape,
    spots: np.ndarray,
    uncertainty: np.ndarray,
    clarity: np.ndarray,
    total: np.ndarray,
    move: int,
    hop: tuple[int, int],
    batch: np.ndarray,
) -> None:
    """Offer the move to each candidate of a batch. `total` is the sum of the confirmed spots."""
    members = np.zeros(1 + _MOST_RIVALS, np.int64)
    old_group, new_group = np.zeros((len(members), 4)), np.zeros((len(members), 4))
    for me in batch:
        confirmed = clarity[me] > 0
        if confirmed != (move in (_REMOVE, _HOP)):
            continue
        count = _rivals(spots, clarity, me, 4.5 * shape.width if shape.gaussian else 3.5, members)
        members[count], nearest = me, members[0]
        gap = max(abs(spots[nearest, X] - spots[me, X]), abs(spots[nearest, Y] - spots[me, Y]))
        if move == _REPLACE and (count == 0 or gap > 1.5):
            continue
        for k in range(count + 1):
            for i in range(4):
                old_group[k, i] = new_group[k, i] = spots[members[k], i]
        first = 1 if move == _REPLACE else 0
        before = old_group[: count + confirmed]
        after = new_group[first : count + (move != _REMOVE)]
        if shape.gaussian and move == _ADD:
            row, column = int(spots[me, Y] + 0.5), int(spots[me, X] + 0.5)
            after[-1, HEIGHT] = max(light[row, column] - total[row, column], 0.2 * shape.height)
        if move == _HOP:
            for axis in (X, Y):
                if hop[axis]:
                    after[-1, axis] = math.floor(after[-1, axis] + 0.5) + 0.75 * hop[axis]

        paint(total, before, -1.0, shape)
        covariance = fit(light, variance, total, after, shape)
        if move == _REMOVE:
            # If a dimmer rival slid into my place, the fit lost that rival, not me.
            after = before[:count] if _usurped(before, after) else after
            worth = gain(light, variance, total, after, before, shape)
            accepted = worth < LEAST_SIGNAL_TO_NOISE**2
            clarity[me] = 0.0 if accepted else math.sqrt(worth)
        else:
            worth = gain(light, variance, total, before, after, shape)
            accepted = worth > (LEAST_SIGNAL_TO_NOISE**2 if move == _ADD else 0)
            accepted = accepted and (not shape.gaussian or _plausible(after, light, shape))
            if accepted and move == _REPLACE:
                clarity[me], clarity[nearest] = clarity[nearest], 0.0
            elif accepted and move == _ADD:
                clarity[me] = math.sqrt(worth)
        paint(total, after if accepted else before, 1.0, shape)
        for k in range(len(after) if accepted else 0):
            spread = covariance[4 * k + X, 4 * k + X] + covariance[4 * k + Y, 4 * k + Y]
            uncertainty[members[first + k]] = math.sqrt(spread / 2)
            for i in range(4):
                spots[members[first + k], i] = after[k, i]
