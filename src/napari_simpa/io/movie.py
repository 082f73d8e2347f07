"""A lazy (frame, row, column) array with what its file says about the acquisition."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any, Literal

import numpy as np

from napari_simpa.errors import SimpaError

MAX_FRAMES = 10_000_000
MAX_SIDE_PX = 16_384
MIN_SIDE_PX = 3
NO_FRAME = "holds no complete frame: it is empty or cut short"
COLOUR = "is a colour (RGB) image; open the camera's own greyscale recording instead"


@dataclass(frozen=True)
class Metadata:
    """None stands for what the file does not say. The gain is in ADU per photoelectron."""

    pixel_size_nm: float | None = None
    frame_time_s: float | None = None
    camera_kind: Literal["emccd", "scmos"] | None = None
    gain: float | None = None
    offset: float | None = None


@dataclass(frozen=True, eq=False)
class Movie:
    """Safe to read from several threads. `notes` tell the user what was odd about the file.

    Where the file holds several `channels` or `positions`, `channel` and `position` name this one.
    """

    data: Any
    path: Path | None = None
    metadata: Metadata = Metadata()
    notes: tuple[str, ...] = ()
    channel: str | None = None
    position: str | None = None
    channels: tuple[str, ...] = ()
    positions: tuple[str, ...] = ()
    ndim = 3

    @property
    def name(self) -> str:
        return self.path.name if self.path else "The movie"

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.data.shape

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.data.dtype).newbyteorder("=")

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        return np.asarray(self.data[key], self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self[:], dtype, copy=copy)

    def spread(self, count: int) -> list[int]:
        """Up to `count` frame numbers, evenly spaced from the first to the last."""
        return np.unique(np.linspace(0, len(self) - 1, count).astype(int)).tolist()

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the movie wherever it is stored, from its shape and a sample of frames."""
        digest = hashlib.sha256(repr(self.shape).encode())
        for frame in self.spread(16):
            digest.update(self[frame].astype("<f4").tobytes())
        return digest.hexdigest()[:32]


def as_movie(source: Any, channel: str | None = None, position: str | None = None) -> Movie:
    """A movie fit for analysis, from a path, a `Movie`, or a numpy, dask or zarr array."""
    if isinstance(source, str | Path):
        from napari_simpa.io import open_movie

        source = open_movie(source, channel, position)
    movie = source if isinstance(source, Movie) else Movie(_three_axes(source))
    check_layout(movie.name, movie.shape, movie.dtype)
    return _check_values(movie)


def check_layout(name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
    frames, rows, columns = shape
    if dtype.kind not in "uif":
        raise SimpaError(f"{name} holds {dtype.name} values, not camera counts.")
    if not frames:
        raise SimpaError(f"{name} {NO_FRAME}.")
    check_frame_limit(name, frames)
    if min(rows, columns) < MIN_SIDE_PX or max(rows, columns) > MAX_SIDE_PX:
        raise SimpaError(
            f"{name} has frames of {rows}x{columns} pixels, but they must be at least "
            f"{MIN_SIDE_PX}x{MIN_SIDE_PX} and at most {MAX_SIDE_PX}x{MAX_SIDE_PX}."
        )


def check_frame_limit(name: str, frames: int) -> None:
    if frames > MAX_FRAMES:
        raise SimpaError(f"{name} has {frames:,} frames, and the limit is {MAX_FRAMES:,}.")


def _three_axes(array: Any) -> Any:
    if not hasattr(array, "shape"):
        array = np.asarray(array)
    elif isinstance(array, Sequence):  # napari's pyramid, finest level first
        array = array[0]
    shape = tuple(array.shape)
    if len(shape) < 2:
        raise SimpaError(f"A movie needs rows and columns, but this array's shape is {shape}.")
    picture = len(shape) > 3 or (len(shape) == 3 and array.dtype == np.uint8)
    if picture and shape[-1] in (3, 4) and shape[-2] > 4:
        raise SimpaError(f"The movie {COLOUR}.")
    if len(shape) == 3:
        return array
    if sum(size > 1 for size in shape[:-2]) > 1:
        raise SimpaError(
            f"The movie has the shape {shape}; split it into its channels or positions, and "
            "choose one with only frames, rows and columns."
        )
    if not isinstance(array, np.ndarray):
        import dask.array

        array = dask.array.asarray(array)
    return array.reshape(prod(shape[:-2]), *shape[-2:])


def _check_values(movie: Movie) -> Movie:
    """Look at a few frames, and at more for as long as all are blank."""
    blank, finite, notes = True, False, list(movie.notes)
    for looked, frame in enumerate(dict.fromkeys(movie.spread(3) + movie.spread(64))):
        if looked >= 3 and not blank:
            break
        pixels = movie[frame]
        values = pixels[np.isfinite(pixels)] if pixels.dtype.kind == "f" else pixels
        finite |= values.size > 0
        if values.size < pixels.size:
            notes.append("Some pixels are NaN or infinite; the analysis leaves them out.")
        if not pixels.any():
            notes.append("Some frames hold only zeros; the analysis leaves them out.")
        blank &= not values.size or values.min() == values.max()
    if not finite:
        raise SimpaError(f"{movie.name} holds only NaN or infinite values, not camera counts.")
    if blank:
        raise SimpaError(f"{movie.name} is constant: all pixels of a frame have the same value.")
    distinct = tuple(dict.fromkeys(notes))
    return movie if distinct == movie.notes else replace(movie, notes=distinct)
