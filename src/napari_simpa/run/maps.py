"""A run's map as a lazy (frame, row, column) array of values from 0 to 1."""

from typing import Any

import numpy as np

from napari_simpa.io.store import Store
from napari_simpa.run.plan import Plan


class Map:
    """Zero outside the job and where no block is finished. It may be finer than the movie."""

    ndim = 3
    dtype = np.dtype(np.float32)

    def __init__(self, name: str, zoom: int, store: Store, plan: Plan) -> None:
        self._name, self.zoom, self._store, self._plan = name, zoom, store, plan
        frames, rows, columns = plan.shape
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
            images[index] = self._frame(int(frame))[within]
        return images.reshape(frames.shape + part.shape)

    def _frame(self, frame: int) -> np.ndarray:
        image = np.zeros(self.shape[1:], self.dtype)
        blocks = [each for each in self._plan.reading(frame) if self._store.has_block(each.number)]
        for number, (frames, rows, columns), _ in blocks:
            if frame not in frames:
                continue
            stored = self._store.read_arrays(number, f"maps/{frame - frames.start}/{self._name}")
            if not stored:
                return self._derive(frame, [block.number for block in blocks])
            tile = tuple(slice(a.start * self.zoom, a.stop * self.zoom) for a in (rows, columns))
            image[tile] = stored[""] / 255
        return image

    def _derive(self, frame: int, numbers: list[int]) -> np.ndarray:
        from napari_simpa.emitter.maps import derive

        candidates = self._store.read_candidates(numbers)
        return derive(candidates[candidates["frame"] == frame], self._plan.shape[1:])[self._name]
