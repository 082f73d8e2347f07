"""Spots on pixels: drawing them, and the weighted sums that the likelihood needs.

`pixels` is flat, and indexed [frame, row, (residual, weight), column] with `PAD` around each frame.
A stamp is one blink's spot and its derivatives, kept in one of the chain's slots.
"""

import math
from typing import Any

import numpy as np

from napari_simpa.emitter.lanes import LANES, fold, load, spread, store, total
from napari_simpa.emitter.state import PAD, STAMP, Record
from napari_simpa.jit import inner
from napari_simpa.psf import KNOTS, STEPS

_LAST_SEGMENT = len(KNOTS) - 2
_FIRST_KNOT = float(KNOTS[0])
_IMAGE = LANES * LANES
_NEXT_Y = (STEPS + 1) * _IMAGE
_NEXT_KNOT = (STEPS + 1) * _NEXT_Y
ROW = 4 * LANES
SPOT = 3 * LANES


def tabulate(images: np.ndarray) -> np.ndarray:
    """The pixels of a spot at each sub-pixel position, indexed [knot, y, x, row, column]."""
    radius = images.shape[-1] // (2 * STEPS)
    padded = np.pad(images, [(0, 0), (0, LANES * STEPS), (0, LANES * STEPS)])
    sample = (np.arange(LANES) + 1) * STEPS - np.arange(STEPS + 1)[:, None]
    table = padded[:, sample[:, None, :, None], sample[None, :, None, :]]
    table[..., 2 * radius :, :] = table[..., 2 * radius :] = 0
    return table


@inner
def stamp(chain: Record, slot: int, blink: Record) -> None:
    """Interpolate a blink's spot into a slot, unless it is there already."""
    key = chain.stamp_key
    if key[slot, 0] == blink.x and key[slot, 1] == blink.y and key[slot, 2] == blink.shape:
        return
    key[slot, 0], key[slot, 1], key[slot, 2] = blink.x, blink.y, blink.shape
    fine_x, fine_y = (blink.x + PAD) * STEPS, (blink.y + PAD) * STEPS
    i, j = int(fine_x), int(fine_y)
    knot = min(max(int(blink.shape - _FIRST_KNOT), 0), _LAST_SEGMENT)
    chain.stamp_corner[slot, 0] = j // STEPS + 1 - chain.radius
    chain.stamp_corner[slot, 1] = i // STEPS + 1 - chain.radius
    u, v, s = spread(fine_x - i), spread(fine_y - j), spread(blink.shape - _FIRST_KNOT - knot)
    table, stamps, steps = chain.table, chain.stamps, spread(STEPS)
    source = knot * _NEXT_KNOT + j % STEPS * _NEXT_Y + i % STEPS * _IMAGE
    for row in range(2 * chain.radius):
        at, to = source + row * LANES, slot * STAMP + row * ROW
        near, near_x, near_y = _bilinear(table, at, u, v)
        far, far_x, far_y = _bilinear(table, at + _NEXT_KNOT, u, v)
        store(stamps, to, steps * (near_x + s * (far_x - near_x)))
        store(stamps, to + LANES, steps * (near_y + s * (far_y - near_y)))
        store(stamps, to + 2 * LANES, far - near)
        store(stamps, to + SPOT, near + s * (far - near))


@inner
def _bilinear(table: np.ndarray, at: int, u: Any, v: Any) -> Any:
    """A row of the table between four sub-pixel positions, and its slopes in x and y."""
    top, bottom = load(table, at), load(table, at + _NEXT_Y)
    top_x, bottom_x = load(table, at + _IMAGE) - top, load(table, at + _NEXT_Y + _IMAGE) - bottom
    top += u * top_x
    slope_y = bottom + u * bottom_x - top
    return top + v * slope_y, top_x + v * (bottom_x - top_x), slope_y


@inner
def locate(chain: Record, slot: int, frame: int) -> tuple[int, int]:
    """The index of a stamp's first residual, and the distance from a residual to its weight."""
    width = chain.columns + 2 * PAD
    row = frame * (chain.rows + 2 * PAD) + chain.stamp_corner[slot, 0]
    return 2 * width * row + chain.stamp_corner[slot, 1], width


@inner
def paint(chain: Record, pixels: np.ndarray, slot: int, blink: Record, sign: float) -> None:
    """Add a blink's light to the residual, or with sign -1 take it away."""
    stamp(chain, slot, blink)
    stamps = chain.stamps
    for frame in range(blink.first, blink.last + 1):
        start, width = locate(chain, slot, frame)
        amplitude = spread(sign * blink.amplitude[frame])
        for row in range(2 * chain.radius):
            at, spot = start + 2 * width * row, load(stamps, slot * STAMP + row * ROW + SPOT)
            store(pixels, at, load(pixels, at) + amplitude * spot)


@inner
def _overlap(chain: Record, slot: int, other: int) -> Any:
    """The rows of a stamp that another covers, the index that aligns it, and its column mask."""
    down = chain.stamp_corner[slot, 0] - chain.stamp_corner[other, 0]
    right = min(max(chain.stamp_corner[slot, 1] - chain.stamp_corner[other, 1], -LANES), LANES)
    rows = range(max(-down, 0), 2 * chain.radius - max(down, 0))
    return rows, other * STAMP + down * ROW + right, load(chain.edge, LANES + right)


@inner
def log_likelihood(chain: Record, pixels: np.ndarray, bank: int, group: Record, n: int) -> float:
    """What a group, absent from the residual, would add to the log likelihood."""
    stamps, result = chain.stamps, 0.0
    for i in range(n):
        blink, mine = group[i], (bank + i) * STAMP + SPOT
        stamp(chain, bank + i, blink)
        for frame in range(blink.first, blink.last + 1):
            start, width = locate(chain, bank + i, frame)
            half, sums = spread(0.5 * blink.amplitude[frame]), spread(0)
            for row in range(2 * chain.radius):
                at, spot = start + 2 * width * row, load(stamps, mine + row * ROW)
                sums += load(pixels, at + width) * spot * (load(pixels, at) - half * spot)
            for j in range(i):
                if group[j].first <= frame <= group[j].last:
                    rows, theirs, mask = _overlap(chain, bank + i, bank + j)
                    mask *= spread(group[j].amplitude[frame])
                    for row in rows:
                        both = load(stamps, mine + row * ROW) * load(
                            stamps, theirs + row * ROW + SPOT
                        )
                        sums -= load(pixels, start + (2 * row + 1) * width) * mask * both
            result += blink.amplitude[frame] * total(sums)
    return result


@inner
def _accumulate(sums: Any, factor: Any, stamps: np.ndarray, at: int) -> Any:
    return (
        sums[0] + factor * load(stamps, at),
        sums[1] + factor * load(stamps, at + LANES),
        sums[2] + factor * load(stamps, at + 2 * LANES),
        sums[3] + factor * load(stamps, at + SPOT),
    )


@inner
def _fold_four(sums: Any) -> Any:
    return fold(fold(sums[0], sums[1]), fold(sums[2], sums[3]))


@inner
def products(chain: Record, pixels: np.ndarray, slot: int, other: int, frame: int) -> None:
    """Put the 4x4 weighted products of two stamps' planes in `chain.sums`."""
    start, width = locate(chain, slot, frame)
    rows, theirs, mask = _overlap(chain, slot, other)
    stamps, zero = chain.stamps, spread(0)
    x = y = shape = spot = (zero, zero, zero, zero)
    for row in rows:
        weight = load(pixels, start + (2 * row + 1) * width) * mask
        mine, at = slot * STAMP + row * ROW, theirs + row * ROW
        x = _accumulate(x, weight * load(stamps, mine), stamps, at)
        y = _accumulate(y, weight * load(stamps, mine + LANES), stamps, at)
        shape = _accumulate(shape, weight * load(stamps, mine + 2 * LANES), stamps, at)
        spot = _accumulate(spot, weight * load(stamps, mine + SPOT), stamps, at)
    planes = _fold_four(x), _fold_four(y), _fold_four(shape), _fold_four(spot)
    store(chain.sums, 0, _fold_four(planes))


@inner
def projections(chain: Record, pixels: np.ndarray, slot: int, frame: int) -> Any:
    """The weighted products of a stamp's four planes with the residual."""
    start, width = locate(chain, slot, frame)
    zero = spread(0)
    sums = (zero, zero, zero, zero)
    for row in range(2 * chain.radius):
        at = start + 2 * width * row
        weighted = load(pixels, at) * load(pixels, at + width)
        sums = _accumulate(sums, weighted, chain.stamps, slot * STAMP + row * ROW)
    return total(sums[0]), total(sums[1]), total(sums[2]), total(sums[3])


@inner
def elongation(chain: Record, pixels: np.ndarray, blink: Record, frame: int) -> tuple[float, float]:
    """How strongly the residual says that a spot is two (a chi-square), and along what angle."""
    stamp(chain, 0, blink)
    start, width = locate(chain, 0, frame)
    for column in range(LANES):
        chain.sums[column] = chain.stamp_corner[0, 1] + column - PAD - blink.x
    x = load(chain.sums, 0)
    straight = oblique = norm = spread(0)
    for row in range(2 * chain.radius):
        at, y = start + 2 * width * row, spread(chain.stamp_corner[0, 0] + row - PAD - blink.y)
        slope_x, slope_y = load(chain.stamps, row * ROW), load(chain.stamps, row * ROW + LANES)
        plus, cross = x * slope_x - y * slope_y, x * slope_y + y * slope_x
        weight = load(pixels, at + width)
        straight += weight * plus * load(pixels, at)
        oblique += weight * cross * load(pixels, at)
        norm += weight * (plus * plus + cross * cross)
    a, b = total(straight), total(oblique)
    return 2 * (a * a + b * b) / (total(norm) + 1e-20), 0.5 * math.atan2(b, a)
