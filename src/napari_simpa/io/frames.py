"""A movie's planes as an array that reads them on demand."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from secrets import token_hex
from typing import Any, Protocol

import numpy as np

from napari_simpa.errors import SimpaError
from napari_simpa.io.files import reading

SOURCE, ADDRESS = range(2)
Layout = tuple[tuple[int, int], np.dtype]


class Source(Protocol):
    """A file, in which an integer addresses each plane. Safe to read from several threads."""

    path: Path

    def layout(self, address: int) -> Layout: ...

    def read(self, addresses: list[int], top: int, left: int, out: np.ndarray) -> None:
        """Fill `out` with the same tile of each plane."""


class Frames:
    """An array that reads only what is asked for, and is pickled as a reference to its file."""

    reference: tuple[Path, str | None, str | None]

    def __init__(self, sources: Sequence[Source], planes: np.ndarray) -> None:
        self._sources, self._planes, self._token = sources, planes, token_hex(8)
        self.layout = sources[planes[0, SOURCE]].layout(int(planes[0, ADDRESS]))
        self.shape, self.dtype = (len(planes), *self.layout[0]), self.layout[1].newbyteorder("=")

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.reference, self.shape, self._token)

    def __getitem__(self, key: Any) -> np.ndarray:
        keys = list(key) if isinstance(key, tuple) else [key]
        gap = next((i for i, part in enumerate(keys) if part is Ellipsis), len(keys))
        known = keys[:gap], keys[gap + 1 :]
        parts = [*known[0], *[slice(None)] * (3 - sum(map(len, known))), *known[1]]
        if len(parts) != 3 or any(part is None for part in parts):
            raise IndexError("A movie has three axes: frame, row and column.")
        (frames, t), (rows, y), (columns, x) = map(_needed, parts, self.shape)
        planes = self._planes[frames]
        (top, height), (left, width) = _span(rows), _span(columns)
        out = np.empty((len(planes), height, width), self.dtype)
        edges = np.flatnonzero(np.diff(planes[:, SOURCE], prepend=-1, append=-1))
        for start, stop in pairwise(edges if out.size else ()):
            source = self._sources[planes[start, SOURCE]]
            addresses = planes[start:stop, ADDRESS].tolist()
            with reading(source.path, "the file that was opened"):
                if any(source.layout(address) != self.layout for address in addresses):
                    raise SimpaError(f"{source.path.name} has frames of different sizes or types.")
                source.read(addresses, top, left, out[start:stop])
        if not out.size or (np.diff(rows) != 1).any() or (np.diff(columns) != 1).any():
            out = out[:, rows - top][:, :, columns - left]
        return out[t, y, x]


def _needed(key: Any, size: int) -> tuple[np.ndarray, Any]:
    """The indices that a key touches on one axis, and the key that picks the result from them."""
    if isinstance(key, slice):
        return np.arange(*key.indices(size)), slice(None)
    key = np.asarray(key)
    wanted = np.flatnonzero(key) if key.dtype == bool else key.astype(np.intp)
    if np.any((wanted < -size) | (wanted >= size)):
        raise IndexError(f"An index is out of range for an axis of size {size}.")
    needed, pick = np.unique(wanted % size, return_inverse=True)
    return needed, pick if wanted.ndim else 0


def _span(indices: np.ndarray) -> tuple[int, int]:
    return (int(indices.min()), int(np.ptp(indices)) + 1) if len(indices) else (0, 0)


@lru_cache(maxsize=4)
def _reopen(reference: tuple[Path, str | None, str | None], shape: tuple, token: str) -> Frames:
    """The token lets a worker index the file once for each time that the user opened it."""
    from napari_simpa.io import open_movie

    frames = open_movie(*reference).data
    if frames.shape != shape:
        raise SimpaError(f"{reference[0].name} has changed since it was opened.")
    return frames
