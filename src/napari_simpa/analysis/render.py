"""Draw localisations as an image whose values are localisations per image pixel.

A Gaussian is integrated over each pixel, not sampled at its centre. The image therefore sums to
the number of localisations, and binning a fine image gives the coarse one.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from napari_simpa.errors import SimpaError
from napari_simpa.jit import kernel
from napari_simpa.settings.render import Method

_MOST_VALUES = 2**28  # a gigabyte: 16,384 pixels square, in grey
_REACH = 3.5  # in standard deviations
_STEPS = 128  # of the tabulated normal distribution, per standard deviation
_CDF = ndtr(np.arange(-_REACH * _STEPS, _REACH * _STEPS + 1) / _STEPS)
_CDF = (_CDF - _CDF[0]) / (_CDF[-1] - _CDF[0])


class Extent(NamedTuple):
    """A rectangle, by its outer edges in camera pixels."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def of_frame(cls, shape: tuple[int, ...]) -> "Extent":
        """All of a frame, or of a movie, of this shape."""
        return cls(-0.5, -0.5, shape[-1], shape[-2])

    def shape(self, pixel_px: float) -> tuple[int, int]:
        """The rows and columns of the smallest image that covers it."""
        rows, columns = (math.ceil(side / pixel_px - 1e-6) for side in (self.height, self.width))
        return max(rows, 1), max(columns, 1)


def render(
    rows: pd.DataFrame,
    extent: Extent,
    pixel_px: float,
    method: Method = "gaussian",
    times: np.ndarray | None = None,
    colours: np.ndarray | None = None,
) -> np.ndarray:
    """A float32 image of `extent`, in which each row counts so many `times`: -1, 0 or 1.

    `colours`, indexed [frame, channel], give it a last axis of channels. A row without an
    uncertainty is a point. The posterior method weighs rows by their probability or score, so give
    it every candidate.
    """
    shape = extent.shape(pixel_px)
    channels = 1 if colours is None else colours.shape[1]
    refuse_huge((*shape, channels))
    blurred = method != "histogram" and "uncertainty_px" in rows
    belief = rows.get("probability", rows.get("score", [])) if method == "posterior" else []
    image = np.zeros((channels, *shape), np.float32)
    _splat(
        image,
        _fixed(rows["x_px"]),
        _fixed(rows["y_px"]),
        _fixed(rows["uncertainty_px"] if blurred else []),
        _fixed(belief),
        _fixed([] if times is None else times, np.int8),
        _fixed([] if colours is None else rows["frame"], np.int32),
        _fixed([[1]] if colours is None else colours),
        *map(float, (*extent[:2], pixel_px)),
    )
    return image[0] if colours is None else np.moveaxis(image, 0, -1)


def refuse_huge(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > _MOST_VALUES:
        raise SimpaError(
            f"An image of {shape[1]:,} by {shape[0]:,} pixels is too large: choose a coarser pixel."
        )


def _fixed(values: object, dtype: type = np.float32) -> np.ndarray:
    """One array type, whatever the table holds, so that the kernel is compiled once."""
    view: np.ndarray = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


@kernel
def _splat(
    image: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    sigma: np.ndarray,
    belief: np.ndarray,
    times: np.ndarray,
    frame: np.ndarray,
    colours: np.ndarray,
    left: float,
    top: float,
    pixel: float,
) -> None:
    """An empty `sigma` or `frame` stands for zeros, and an empty `belief` or `times` for ones."""
    channels, height, width = image.shape
    across = np.empty(width, np.float32)
    for i in range(len(x)):
        if len(times) and not times[i]:
            continue
        u, v = (x[i] - left) / pixel, (y[i] - top) / pixel
        sd = sigma[i] / pixel if len(sigma) and 0 < sigma[i] < np.inf else 0.0
        reach = _REACH * sd
        if not (-reach <= u < width + reach and -reach <= v < height + reach):
            continue
        weight = (belief[i] if len(belief) else 1) * (times[i] if len(times) else 1)
        colour = min(max(frame[i], 0), len(colours) - 1) if len(frame) else 0
        first, stop = int(max(u - reach, 0)), int(min(u + reach + 1, width))
        before = _share_below(first - u, sd)
        for k in range(stop - first):
            after = _share_below(first + k + 1 - u, sd)
            across[k], before = after - before, after
        first_row = int(max(v - reach, 0))
        before = _share_below(first_row - v, sd)
        for row in range(first_row, int(min(v + reach + 1, height))):
            after = _share_below(row + 1 - v, sd)
            share, before = (after - before) * weight, after
            for channel in range(channels):
                amount = np.float32(share * colours[colour, channel])
                for k in range(stop - first):  # unsigned indices let this loop vectorise
                    image[channel, row, np.uint64(first + k)] += amount * across[k]


@kernel
def _share_below(edge: float, sd: float) -> float:
    """The mass of a Gaussian at 0 that lies below `edge`."""
    if edge <= -_REACH * sd:
        return 0.0
    if edge >= _REACH * sd:
        return 1.0
    place = (edge / sd + _REACH) * _STEPS
    step = min(int(place), len(_CDF) - 2)
    return _CDF[step] + (place - step) * (_CDF[step + 1] - _CDF[step])
