"""Which part of a movie is analysed, and how it is cut into blocks."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from napari_simpa.blocks import Block, Box, Tiling
from napari_simpa.errors import SimpaError
from napari_simpa.settings import Settings


def job_box(shape: tuple[int, int, int], settings: Settings) -> Box:
    """The chosen frames and region, cut to the movie."""
    n_frames, height, width = shape
    frames = range(n_frames)[settings.frames.start : settings.frames.stop]
    if not frames:
        raise SimpaError(
            f"No frame lies in {settings.frames.start}:{settings.frames.stop or ''}, as the "
            f"movie's frames are 0:{n_frames}."
        )
    rows, columns = range(height), range(width)
    if roi := settings.roi:
        rows = rows[roi.y_px : roi.y_px + roi.height_px]
        columns = columns[roi.x_px : roi.x_px + roi.width_px]
        if min(len(rows), len(columns)) < 3:
            raise SimpaError(
                f"The region covers less than 3x3 of the movie's {width}x{height} pixels."
            )
    return Box(frames, rows, columns)


@dataclass(frozen=True)
class Plan:
    """Blocks of near-equal size, numbered in order of time, row and column.

    Margins reach past the job into the rest of the movie, so a region's border is no edge.
    """

    shape: tuple[int, int, int]
    job: Box
    tiling: Tiling

    @cached_property
    def _spans(self) -> list[list[tuple[range, range]]]:
        """For each axis, the parts that blocks own and read."""
        frames, side, margin_frames, margin, short_ends = self.tiling
        edges = list(map(_cut, self.job, (frames, side, side)))
        if short_ends:
            edges[0] = _shorten_ends(edges[0])
        return list(map(_with_margin, edges, (margin_frames, margin, margin), self.shape))

    def __len__(self) -> int:
        return math.prod(map(len, self._spans))

    def __iter__(self) -> Iterator[Block]:
        return self._blocks(range(len(self._spans[0])))

    def reading(self, frame: int) -> list[Block]:
        """The blocks that own this frame or have it in their margin."""
        slabs = [slab for slab, (_, read) in enumerate(self._spans[0]) if frame in read]
        return list(self._blocks(range(slabs[0], slabs[-1] + 1))) if slabs else []

    def _blocks(self, slabs: range) -> Iterator[Block]:
        times, rows, columns = self._spans
        spans = itertools.product(times[slabs.start : slabs.stop], rows, columns)
        for number, axes in enumerate(spans, slabs.start * len(rows) * len(columns)):
            owned, read = zip(*axes, strict=True)
            yield Block(number, Box(*owned), Box(*read))


def _cut(axis: range, longest: int) -> list[int]:
    count = math.ceil(len(axis) / longest)
    return [axis.start + index * len(axis) // count for index in range(count + 1)]


def _shorten_ends(edges: list[int]) -> list[int]:
    """Cut a quarter off the first part and off the last, if there are several."""
    quarter = (edges[1] - edges[0]) // 4
    return sorted({*edges, edges[0] + quarter, edges[-1] - quarter}) if len(edges) > 2 else edges


def _with_margin(edges: list[int], margin: int, limit: int) -> list[tuple[range, range]]:
    return [
        (range(start, stop), range(max(start - margin, 0), min(stop + margin, limit)))
        for start, stop in itertools.pairwise(edges)
    ]
