"""From a file's planes to movies: one for each channel and position."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from napari_simpa.errors import SimpaError
from napari_simpa.io.frames import ADDRESS, SOURCE, Frames, Source
from napari_simpa.io.movie import NO_FRAME, Metadata, Movie, check_frame_limit, check_layout

MAX_CHOICES = 10_000
_MOST_CHANNELS_OF_A_STILL = 4
POSITION, CHANNEL, Z, TIME = range(2, 6)  # The columns that follow SOURCE and ADDRESS.
_ROLES = {"P": POSITION, "C": CHANNEL, "Z": Z, "T": TIME}

Axes = list[tuple[str, int]]
"""A letter and a size for each axis but rows and columns, slowest first."""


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
            raise SimpaError(f"{path.name} {NO_FRAME}.")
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


def check_axis_order(name: str, letters: Sequence[str]) -> None:
    if {"X", "Y"} & set(letters[:-2]):
        raise SimpaError(
            f"{name} has its axes in the order {''.join(letters)}; save it with Y and X last."
        )


def _assign_roles(axes: Axes) -> list[tuple[int, int]]:
    """Axes with other letters stand in for time, then channels, then positions."""
    axes = [(letter, size) for letter, size in axes if size > 1]
    free = (_ROLES[role] for role in "TC" if role not in dict(axes))
    return [(_ROLES.get(letter) or next(free, POSITION), size) for letter, size in axes]


def numbered(path: Path, count: int) -> np.ndarray:
    """0 to `count`, refused before it is made if it is too long."""
    check_frame_limit(path.name, count)
    return np.arange(count)
