"""A run's maps, as lazy (frame, row, column) arrays of values from 0 to 1."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from napari_simpa.analysis.selection import Selection
from napari_simpa.blocks import MAPS, Block
from napari_simpa.errors import SimpaError
from napari_simpa.io.store import Store
from napari_simpa.run.plan import Plan


class Map:
    """Zero outside the job and where no block is finished. It may be finer than the movie."""

    ndim = 3
    dtype = np.dtype(np.float32)

    def __init__(
        self, read: Callable[[int], np.ndarray], movie_shape: tuple[int, int, int], zoom: int
    ) -> None:
        self._read, self.zoom = read, zoom
        frames, rows, columns = movie_shape
        self.shape = (frames, rows * zoom, columns * zoom)
        self.size = frames * rows * columns * zoom**2

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        first, *rest = key if isinstance(key, tuple) else (key,)
        if first is Ellipsis:
            first, rest = slice(None), [Ellipsis, *rest]
        frames = np.arange(len(self))[first]
        within = tuple(rest)
        part = np.broadcast_to(self.dtype.type(0), self.shape[1:])[within]
        images = np.empty((frames.size, *part.shape), self.dtype)
        for index, frame in enumerate(frames.flat):
            images[index] = self._read(int(frame))[within]
        return images.reshape(frames.shape + part.shape)


class Maps:
    """Reads the maps that blocks stored, and derives the others from their candidates."""

    def __init__(self, store: Store, plan: Plan) -> None:
        self._store, self._plan = store, plan
        # A viewer asks for each map of a frame, and then for the next frame's.
        self._candidates = lru_cache(2)(
            lambda numbers: Selection.whole(pd.DataFrame(store.read_candidates(numbers)))
        )
        self._derived = lru_cache(1)(self._derive)

    def zooms(self) -> dict[str, int]:
        """How much finer than the movie each map is."""
        zooms = dict.fromkeys(MAPS, 1)
        if block := next((each for each in self._plan if self._store.has_block(each.number)), None):
            images = self._store.read_arrays(block.number, "maps/0/")
            zooms |= {name: len(image) // len(block.owned.rows) for name, image in images.items()}
        return zooms

    def open(self, name: str) -> Map:
        if name not in (zooms := self.zooms()):
            raise SimpaError(f"This run has no map {name!r}, only {', '.join(zooms)}.")
        return Map(partial(self._read, name, zooms[name]), self._plan.shape, zooms[name])

    def _read(self, name: str, zoom: int, frame: int) -> np.ndarray:
        image = np.zeros(np.multiply(self._plan.shape[1:], zoom), np.float32)
        blocks = finished_owners(self._store, self._plan, frame)
        for number, (frames, rows, columns), _ in blocks:
            stored = self._store.read_arrays(number, f"maps/{frame - frames.start}/")
            if name not in stored:
                return self._derived(frame, tuple(block.number for block in blocks))[name]
            tile = tuple(slice(axis.start * zoom, axis.stop * zoom) for axis in (rows, columns))
            image[tile] = stored[name] / 255
        return image

    def _derive(self, frame: int, numbers: tuple[int, ...]) -> dict[str, np.ndarray]:
        from napari_simpa.emitter.maps import derive

        return derive(self._candidates(numbers).frame(frame), self._plan.shape[1:])


def finished_owners(store: Store, plan: Plan, frame: int) -> list[Block]:
    """The stored blocks that own a part of this frame."""
    owners = (block for block in plan.reading(frame) if frame in block.owned.frames)
    return [block for block in owners if store.has_block(block.number)]
