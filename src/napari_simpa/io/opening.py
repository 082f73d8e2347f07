"""Finds the reader for a file or a folder, and the channel and position that were asked for."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

from napari_simpa.errors import SimpaError
from napari_simpa.io import micromanager, tiff
from napari_simpa.io.extras import read_czi, read_nd2
from napari_simpa.io.files import natural, reading
from napari_simpa.io.movie import Movie
from napari_simpa.io.ome_zarr import is_zarr, read_zarr
from napari_simpa.io.planes import Recording, listing
from napari_simpa.io.raw import read_dax, read_raw
from napari_simpa.io.sequence import micromanager_frames, numbered_frames, read_sequence

READERS = {".raw": read_raw, ".dax": read_dax, ".nd2": read_nd2, ".czi": read_czi}


def open_movie(path: str | Path, channel: str | None = None, position: str | None = None) -> Movie:
    """A lazy (frame, row, column) array, with its metadata.

    If the file holds several channels or positions, one must be chosen by name.
    """
    movies = select(open_movies(path), channel, position)
    for axis in ("channel", "position"):
        if len(names := _names(movies, axis)) > 1:
            raise SimpaError(
                f"{movies[0].name} has {len(names)} {axis}s ({listing(names)}); "
                f"choose one by name (--{axis})."
            )
    return movies[0]


def open_movies(path: str | Path) -> list[Movie]:
    """One movie for each channel and position."""
    path = Path(path).expanduser().absolute()
    with reading(path, "a movie"):
        path.stat()
        movies = _open_folder(path) if path.is_dir() else _read_file(path).movies(path)
    channels, positions = _names(movies, "channel"), _names(movies, "position")
    for movie in movies:
        movie.data.reference = path, movie.channel, movie.position
    return [replace(m, path=path, channels=channels, positions=positions) for m in movies]


def select(movies: list[Movie], channel: str | None, position: str | None) -> list[Movie]:
    """Those with these names, in any letter case. None matches all."""
    for axis, wanted in (("position", position), ("channel", channel)):
        if wanted is None:
            continue
        names, text = _names(movies, axis), str(wanted)
        if not (alike := [name for name in names if name.casefold() == text.casefold()]):
            has = f"it has {listing(names)}" if names else f"it has only one {axis}"
            raise SimpaError(f"{movies[0].name} has no {axis} called '{text}': {has}.")
        movies = [m for m in movies if getattr(m, axis) == (text if text in names else alike[0])]
    return movies


def looks_like_movie(path: Path) -> bool:
    """By names alone."""
    if path.is_dir():
        return is_zarr(path) or bool(_tiffs(path) or _position_folders(path))
    return path.suffix.lower() in (*tiff.SUFFIXES, *READERS)


def _names(movies: list[Movie], axis: str) -> tuple[str, ...]:
    return tuple(filter(None, dict.fromkeys(getattr(movie, axis) for movie in movies)))


def _read_file(path: Path) -> Recording:
    if reader := READERS.get(path.suffix.lower()):
        return reader(path)
    if part := micromanager.part_of(path):
        parts = micromanager.parts_in(path.parent)
        return micromanager.read_parts(
            [p for p in parts if (p.run, p.position) == (part.run, part.position)]
        )
    if micromanager_frames([path]):
        return read_sequence(micromanager_frames(path.parent.iterdir()))
    if micromanager.has_summary(path):  # It has been renamed.
        return micromanager.read_parts([micromanager.Part(path, path.name, "", 0)])
    return tiff.read_tiff(path)


def _open_folder(folder: Path) -> list[Movie]:
    if is_zarr(folder):
        return read_zarr(folder).movies(folder)
    if files := _tiffs(folder):
        return _read_tiffs(folder, files).movies(folder)
    if not (inner := _position_folders(folder)):
        raise SimpaError(f"{folder.name} holds no TIFF files; open the movie's own file.")
    if len(inner) == 1:
        return _open_folder(inner[0])
    return [
        replace(movie, position=" ".join(filter(None, [place.name, movie.position])))
        for place in inner
        for movie in _open_folder(place)
    ]


def _read_tiffs(folder: Path, files: list[Path]) -> Recording:
    parts = micromanager.parts_in(folder)
    if len({part.run for part in parts}) == 1:
        return micromanager.read_parts(parts)
    if len(files) == 1:
        return _read_file(files[0])
    if frames := micromanager_frames(files):
        return read_sequence(frames)
    if parts or not (frames := numbered_frames(files)):
        names = listing((file.name for file in files), 3)
        raise SimpaError(f"{folder.name} holds several movies ({names}); open one of them.")
    if ".ome." in frames[0].path.name.lower():
        linked = tiff.read_tiff(frames[0].path)
        if len(linked.sources) > 1:
            return linked
    recording = read_sequence(frames)
    if strays := sorted(set(files) - {frame.path for frame in frames}):
        recording.notes.append(f"Not part of the movie: {listing(s.name for s in strays)}.")
    return recording


def _visible(folder: Path) -> list[Path]:
    paths = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(paths, key=lambda path: natural(path.name))


def _tiffs(folder: Path) -> list[Path]:
    return [path for path in _visible(folder) if path.suffix.lower() in tiff.SUFFIXES]


def _position_folders(folder: Path) -> list[Path]:
    """Micro-Manager gives each position's frames a folder; NDTiff 2 has one too."""
    return [
        inner
        for inner in _visible(folder)
        if inner.is_dir()
        and (inner.name == "Full resolution" or micromanager_frames(islice(inner.iterdir(), 20)))
    ]
