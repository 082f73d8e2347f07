"""What a model is given and what it returns: the interface between `run` and the samplers."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from napari_simpa.progress import Checkpoint
from napari_simpa.settings import Region

MAPS = ("average_field", "posterior", "double_event")


class Box(NamedTuple):
    """A part of the movie, in the coordinates of the whole."""

    frames: range
    rows: range
    columns: range

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(slice(axis.start, axis.stop) for axis in self)

    def within(self, outer: "Box") -> tuple[slice, ...]:
        """Where this box lies in an array that holds `outer`."""
        pairs = zip(self, outer, strict=True)
        return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in pairs)


class Block(NamedTuple):
    """A unit of work. The `owned` boxes tile the job; `read` adds a margin around each."""

    number: int
    owned: Box
    read: Box


class Tiling(NamedTuple):
    """The largest block that a model wants to own, and the margins it needs."""

    frames: int
    side_px: int
    margin_frames: int
    margin_px: int
    short_ends: bool = False  # a short first block shows early, and a short last one evens the load


@dataclass(frozen=True)
class BlockResult:
    """A block's answer, in the coordinates of the whole movie.

    `candidates` has the columns of `columns.py`, with blinks numbered from 0 within the block.
    `maps` cover the owned box, with 255 for 1; a map k times finer is k times larger each way.
    Maps that are left out are derived from the candidates on demand.
    `traces` are indexed [chain, iteration], where a chain is a frame or the whole block.
    """

    candidates: pd.DataFrame
    maps: dict[str, np.ndarray] = field(default_factory=dict)
    traces: dict[str, np.ndarray] = field(default_factory=dict)


class Inspection(NamedTuple):
    """One frame in detail. Images are in camera counts. `samples` are the sampled emitters."""

    fitted: np.ndarray
    residual: np.ndarray
    candidates: pd.DataFrame
    samples: pd.DataFrame = pd.DataFrame()
    n_samples: int = 0


def block_of_frame(
    shape: tuple[int, int, int], frame: int, roi: Region | None, tiling: Tiling
) -> Block:
    """The block that owns just one frame, or a region of it."""
    spans = [(frame, 1), (0, shape[1]), (0, shape[2])]
    if roi:
        spans[1:] = (roi.y_px, roi.height_px), (roi.x_px, roi.width_px)

    def box(*margins: int) -> Box:
        axes = zip(shape, spans, margins, strict=True)
        return Box(*(range(n)[max(at - m, 0) : at + size + m] for n, (at, size), m in axes))

    return Block(0, box(0, 0, 0), box(tiling.margin_frames, tiling.margin_px, tiling.margin_px))


class Model(Protocol):
    """A sampler, built from `Settings` whose `measured` part is filled in. It can be pickled."""

    def tiling(self, shape: tuple[int, int, int]) -> Tiling:
        """How to cut a job of this many frames, rows and columns."""

    def sample(
        self, pixels: np.ndarray, block: Block, rng: np.random.Generator, checkpoint: Checkpoint
    ) -> BlockResult:
        """Analyse the raw camera counts of `block.read`."""
