"""Saturated, hot, dead and padded pixels, in frames indexed [pair, 1 or 2, row, column]."""

import numpy as np
from scipy import ndimage

NEAR = np.array([(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])
SHARPER_THAN_LIGHT = 4.0  # spike over shoulder; a spot with a sigma of 0.6 px reaches 3
SIGNIFICANT = 6.0
MOST_CANDIDATES = 20_000
SHORTEST_PADDING_PX = 9
LIT_PER_BORDER = 8  # spots and single photons on black have fewer


def find_saturation(pairs: np.ndarray, dtype: np.dtype) -> float | None:
    """The value at which the counts pile up, or else the largest that the data type holds."""
    top = np.nanmax(pairs)
    at_top = (pairs == top).sum((0, 1))
    piled = at_top[at_top < pairs.shape[0] * pairs.shape[1]].sum()  # stuck pixels do not count
    if 2 * np.count_nonzero(at_top) > at_top.size or piled >= 6:
        _, counts = np.unique(
            pairs[pairs > top - 0.1 * (top - np.nanmin(pairs))], return_counts=True
        )
        if at_top.sum() > 4 * counts[-6:-1].max(initial=1):
            return float(top)
    return float(np.iinfo(dtype).max) if dtype.kind in "ui" else None


def find_padding(frames: np.ndarray) -> np.ndarray:
    """Zeros that no camera recorded: unwritten frames, and margins from aligning or masking.

    The pixels next to them are included, as a shift by part of a pixel blends zeros into those.
    The frames may have any leading axes.
    """
    zero = frames == 0
    padding = np.zeros_like(zero)
    if np.count_nonzero(zero) < SHORTEST_PADDING_PX or _fades_to_zero(frames, zero):
        return padding
    for axis in (-2, -1):
        runs = ndimage.minimum_filter1d(zero, SHORTEST_PADDING_PX, axis, mode="constant")
        padding |= ndimage.maximum_filter1d(runs, SHORTEST_PADDING_PX, axis)
    return ndimage.maximum_filter(padding, 3, axes=(-2, -1))


def _fades_to_zero(frames: np.ndarray, zero: np.ndarray) -> bool:
    """Whether zeros are real darkness, which has many borders along the rows, or dim ones."""
    border = np.diff(zero)
    if not border.any():
        return False
    if LIT_PER_BORDER * np.count_nonzero(border) > np.count_nonzero(~zero):
        return True
    values = np.nan_to_num(frames.astype(np.float32), posinf=0, neginf=0)
    beside = ndimage.maximum_filter1d(values, 5)[..., 1:][border]
    return bool(np.median(beside) < np.median(values[~zero]) / 4)


def find_bad_pixels(pairs: np.ndarray) -> np.ndarray:
    """Pixels that never change, or that stand out from their neighbours as no light can."""
    frames = pairs.reshape(-1, *pairs.shape[2:])
    return _stuck(frames) | _spikes(frames)


def _stuck(frames: np.ndarray) -> np.ndarray:
    """Constant for too long to be chance, and not merely at the level where counts are clipped."""
    constant = (frames == frames[0]).all(0)
    others = frames[:: max(len(frames) // 4, 1), ~constant].ravel()[:1_000_000]
    if not (constant.any() and (others := np.sort(others[np.isfinite(others)])).size):
        return np.zeros_like(constant)
    values = frames[0, constant]
    share = (
        np.searchsorted(others, values, "right") - np.searchsorted(others, values)
    ) / others.size
    by_chance = np.maximum(share, 0.01) ** (len(frames) // 2)
    constant[constant] = (by_chance * constant.size < 0.1) & (share < 0.2) & (values != others[0])
    return constant


def _spikes(frames: np.ndarray) -> np.ndarray:
    image = frames.mean(0)
    rough = np.nan_to_num(np.abs(image - ndimage.uniform_filter(np.nan_to_num(image), 3)))
    scatter = np.median(rough[::2, ::2]) / 0.675  # holds the fixed pattern too
    limit = max(4 * scatter, np.quantile(rough, max(1 - MOST_CANDIDATES / rough.size, 0)))
    rows, columns = np.nonzero(rough > limit)

    def around(steps: np.ndarray) -> np.ndarray:
        """The candidates' neighbours, indexed [frame, step, candidate] and mirrored at edges."""
        y, x = (
            np.abs(np.where(at + step[:, None] < side, at + step[:, None], at - step[:, None]))
            for at, step, side in zip((rows, columns), steps.T, image.shape, strict=True)
        )
        return frames[:: max(len(frames) // 64, 1), y, x]

    series = around(np.vstack([(0, 0), NEAR, 2 * NEAR[:4]]))
    # The median ignores a cosmic ray, and molecules that merely return often.
    typical = np.median(series, 0)
    own, near, far = typical[0], typical[1:9], typical[9:]
    shoulder = np.abs(np.median(near[:4], 0) - np.median(far, 0))
    # Second most extreme, since a neighbour may be bad as well.
    ranked = np.sort(near, 0)
    spike = np.maximum(own - ranked[-2], ranked[1] - own)
    noise = np.median(series[:, 1:9].std(0), 0)
    error = np.maximum(scatter, np.maximum(noise, series[:, 0].std(0)) / len(series) ** 0.5)
    error *= 1 + 2 / len(frames)  # one bright sample of an EMCCD's noise is no hot pixel
    least = np.maximum(SIGNIFICANT * error, SHARPER_THAN_LIGHT * (shoulder + error))
    bad = np.zeros(image.shape, bool)
    bad[rows, columns] = spike > np.maximum(least, noise)
    return bad
