"""From a file's planes to movies: one for each channel and position, read on demand."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from secrets import token_hex
from typing import Any, Protocol

import numpy as np

from napari_simpa.errors import SimpaError
from napari_simpa.io.files import reading
from napari_simpa.io.movie import MAX_FRAMES, Metadata, Movie, check_layout

MAX_CHOICES = 10_000
_MOST_CHANNELS_OF_A_STILL = 4
SOURCE, ADDRESS, POSITION, CHANNEL, Z, TIME = range(6)
_ROLES = {"P": POSITION, "C": CHANNEL, "Z": Z, "T": TIME}

Layout = tuple[tuple[int, int], np.dtype]
Axes = list[tuple[str, int]]
"""A letter and a size for each axis but rows and columns, slowest first."""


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


@dataclass
class Recording:
    """The complete planes that were found, one a row, with the columns SOURCE to TIME.

    `sizes` are the numbers of steps that the file promises along CHANNEL, Z and TIME.
    """

    sources: list[Source]
    planes: np.ndarray
    sizes: dict[int, int] = field(default_factory=dict)
    channels: Sequence[str | None] = ()
    positions: Sequence[str | None] = ()
    metadata: Metadata = field(default_factory=Metadata)
    notes: list[str] = field(default_factory=list)

    def size(self, axis: int) -> int:
        return max(self.sizes.get(axis, 1), int(self.planes[:, axis].max(initial=0)) + 1)

    def time_axis(self) -> int:
        """Programs often call a stack's only axis Z, and some call it C."""
        if self.size(TIME) == 1 and self.size(Z) > 1:
            return Z
        many = self.size(TIME) == 1 and self.size(CHANNEL) > _MOST_CHANNELS_OF_A_STILL
        return CHANNEL if many else TIME

    def movies(self, path: Path) -> list[Movie]:
        if not len(self.planes):
            raise SimpaError(f"{path.name} holds no complete frame: it is empty or cut short.")
        time = self.time_axis()
        others = [axis for axis in (POSITION, Z, CHANNEL) if axis != time]
        planes = self.planes[np.lexsort(self.planes[:, [time, *others[::-1]]].T)]
        starts = np.flatnonzero(np.diff(planes[:, others], axis=0).any(axis=1)) + 1
        if len(starts) >= MAX_CHOICES:
            raise SimpaError(f"{path.name} has more than {MAX_CHOICES:,} channels and positions.")
        names = {
            POSITION: _names(self.positions, self.size(POSITION)),
            CHANNEL: _names(self.channels, self.size(CHANNEL)),
            Z: _names((), self.size(Z)),
        }
        movies, common = [], list(self.notes)
        absent = sorted(set(range(len(self.channels))) - set(planes[:, CHANNEL].tolist()))
        if absent and time != CHANNEL:
            lost = listing(self.channels[i] or i + 1 for i in absent)
            common.append(f"Channels that are missing altogether: {lost}.")
        for group in np.split(planes, starts):
            if not np.diff(group[:, time]).all():
                raise SimpaError(f"{path.name} holds the same frame twice; is a part duplicated?")
            frames = Frames(self.sources, group[:, [SOURCE, ADDRESS]])
            check_layout(path.name, frames.shape, frames.dtype)
            label = {axis: names[axis](int(group[0, axis])) for axis in others}
            place = [label[POSITION], label.get(Z) and f"z{label[Z]}"]
            notes = [*common, *_missing(group[:, time], self.size(time))]
            if time == CHANNEL:
                notes.append(f"The file's {self.size(time):,} channels are taken to be frames.")
            position = " ".join(filter(None, place)) or None
            movies.append(
                Movie(frames, path, self.metadata, tuple(notes), label.get(CHANNEL), position)
            )
        return movies


def _names(given: Sequence[str | None], size: int) -> Callable[[int], str | None]:
    """Names an axis's steps as the file does, or else from 1. A single step needs no name."""
    usable = len(given) >= size and all(given) and len(set(given)) == len(given)
    return lambda i: None if size == 1 else given[i] if usable else str(i + 1)


def _missing(present: np.ndarray, size: int) -> list[str]:
    edges = np.concatenate([[-1], present, [size]])
    gaps = [(edges[i] + 1, edges[i + 1] - 1) for i in np.flatnonzero(np.diff(edges) > 1)[:11]]
    if not gaps:
        return []
    spans = listing((f"{a}" if a == b else f"{a} to {b}" for a, b in gaps))
    shifted = ", numbered without gaps" if gaps[0][0] < present[-1] else ""
    return [
        f"Frames missing or cut short: {spans} (counting from 0). "
        f"The other {len(present):,} of {size:,} are used{shifted}."
    ]


def listing(names: Iterable[Any], most: int = 10) -> str:
    words = [str(name) for name in names]
    return ", ".join(words[:most]) + (" and more" if len(words) > most else "")


def regular(source: Source, addresses: np.ndarray, axes: Axes, **about: Any) -> Recording:
    """A recording whose planes run through `axes`, as far as there are addresses."""
    sizes = dict.fromkeys(_ROLES.values(), 1)
    planes = np.zeros((len(addresses), 6), np.int64)
    planes[:, ADDRESS] = addresses
    rest = np.arange(len(addresses))
    for role, size in reversed(_assign_roles(axes)):
        rest, step = np.divmod(rest, size)
        planes[:, role] += step * sizes[role]
        sizes[role] *= size
    return Recording([source], planes[addresses >= 0], sizes, **about)


def _assign_roles(axes: Axes) -> list[tuple[int, int]]:
    """Axes with other letters stand in for time, then channels, then positions."""
    axes = [(letter, size) for letter, size in axes if size > 1]
    free = (_ROLES[role] for role in "TC" if role not in dict(axes))
    return [(_ROLES.get(letter) or next(free, POSITION), size) for letter, size in axes]


def numbered(path: Path, count: int) -> np.ndarray:
    """0 to `count`, refused before it is made if it is too long."""
    if count > MAX_FRAMES:
        raise SimpaError(f"{path.name} has {count:,} frames, and the limit is {MAX_FRAMES:,}.")
    return np.arange(count)
