"""A reconstruction at every zoom, of which only an overview and the part in view are drawn.

Values are localisations per camera pixel, so they mean the same at every level.
"""

import math
from typing import NamedTuple

import numpy as np

from napari_simpa.analysis.reconstruction import Reconstruction
from napari_simpa.analysis.render import Extent, refuse_huge

_FINEST_PIXEL_PX = 1 / 256
_OVERVIEW_SIDE = 1024
_COARSER_LEVELS = 2
_ROUNDING = 1e-3


class View(NamedTuple):
    """A part of one level. Level 0 is the finest, and each next one is half its size."""

    level: int
    rows: range
    columns: range

    def covers(self, other: "View") -> bool:
        axes = ((self.rows, other.rows), (self.columns, other.columns))
        inside = all(a.start <= b.start and b.stop <= a.stop for a, b in axes)
        return inside and self.level == other.level


class Pyramid:
    """Reading never draws: until `sharpen` has drawn a view, the overview stands in for it."""

    def __init__(self, reconstruction: Reconstruction, old: "Pyramid | None" = None) -> None:
        """What an `old` pyramid of the same table has drawn is amended, if few rows differ."""
        self.reconstruction = reconstruction
        continuous = reconstruction.is_continuous
        self.pixel_px = _FINEST_PIXEL_PX if continuous else reconstruction.pixel_px
        extent = reconstruction.extent
        sides = extent.shape(self.pixel_px)
        self._overview_level = max(math.ceil(math.log2(max(sides) / _OVERVIEW_SIDE)), 0)
        depth = self._overview_level + _COARSER_LEVELS
        height, width = extent.shape(self.pixel_px * 2**depth)
        self.shapes = [(height << k, width << k) for k in range(depth, -1, -1)]
        self._patch: tuple[View, np.ndarray] | None = None
        overview = self.whole(self._overview_level)
        if old and (change := reconstruction.change_from(old.reconstruction)) is not None:
            image = _amended(old.read(overview), self._draw(overview, change))
            if old._patch:
                view, patch = old._patch
                self._patch = view, _amended(patch, self._draw(view, change))
        else:
            image = self._draw(overview)
        self._drawn = {self._overview_level: image}
        for level in range(self._overview_level + 1, depth + 1):
            image = (image[::2, ::2] + image[1::2, ::2] + image[::2, 1::2] + image[1::2, 1::2]) / 4
            self._drawn[level] = image
        self.channels = image.shape[2:]

    def whole(self, level: int) -> View:
        return View(level, *map(range, self.shapes[level]))

    def is_sharp(self, view: View) -> bool:
        return view.level in self._drawn or bool(self._patch and self._patch[0].covers(view))

    def sharpen(self, view: View) -> None:
        """Draw a view, with a margin for panning."""
        if not self.is_sharp(view):
            margin = max(len(view.rows), len(view.columns)) // 8
            axes = zip((view.rows, view.columns), self.shapes[view.level], strict=True)
            spans = (range(max(a.start - margin, 0), min(a.stop + margin, n)) for a, n in axes)
            wider = View(view.level, *spans)
            self._patch = wider, self._draw(wider)

    def read(self, view: View) -> np.ndarray:
        if view.level in self._drawn:
            return _crop(self._drawn[view.level], self.whole(view.level), view)
        patch = self._patch
        if patch and patch[0].covers(view):
            return _crop(patch[1], patch[0], view)
        refuse_huge((len(view.rows), len(view.columns), *self.channels))
        coarser = self._overview_level - view.level
        rows, columns = (np.arange(a.start, a.stop) >> coarser for a in (view.rows, view.columns))
        return self._drawn[self._overview_level][rows][:, columns]

    def _draw(self, view: View, change: np.ndarray | None = None) -> np.ndarray:
        pixel = self.pixel_px * 2**view.level
        frame = self.reconstruction.extent
        left, top = frame.left + view.columns.start * pixel, frame.top + view.rows.start * pixel
        extent = Extent(left, top, len(view.columns) * pixel, len(view.rows) * pixel)
        return self.reconstruction.image(extent, pixel, change) / np.float32(pixel**2)


def _amended(image: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Where everything is taken away, rounding must not leave a trace."""
    total = image + change
    total[total < _ROUNDING * image] = 0
    return total


def _crop(image: np.ndarray, held: View, view: View) -> np.ndarray:
    top, left = view.rows.start - held.rows.start, view.columns.start - held.columns.start
    return image[top : top + len(view.rows), left : left + len(view.columns)]
