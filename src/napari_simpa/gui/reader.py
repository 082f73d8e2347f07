"""What napari calls when a movie, a table or a run's folder is opened or dropped."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import napari
from napari.utils.notifications import show_error, show_warning

from napari_simpa.errors import SimpaError
from napari_simpa.gui.movies import layer_data
from napari_simpa.io.opening import looks_like_movie, open_movies
from napari_simpa.io.planes import listing

Reader = Callable[[str | list[str]], list[Any]]
_NO_LAYERS = [(None,)]


def get_reader(path: str | list[str]) -> Reader | None:
    """None leaves the path to other plugins, as it does a stack of chosen files."""
    if isinstance(path, list) and len(path) != 1:
        return None
    with suppress(OSError, SimpaError):
        if _holds_results(_only(path)):
            return _read_results
        if looks_like_movie(_only(path)):
            return _read_movie
    return None


def _only(path: str | list[str]) -> Path:
    return Path(path[0] if isinstance(path, list) else path)


def _holds_results(path: Path) -> bool:
    if path.is_dir():
        from napari_simpa.io.store import RECORD

        return (path / RECORD).is_file()
    if path.suffix.lower() == ".csv":
        from napari_simpa.io.thunderstorm import header_of

        return header_of(path) is not None
    return path.suffix.lower() in (".hdf5", ".parquet")


def _read_results(path: str | list[str]) -> list[Any]:
    """The workbench adds the layers, which follow its thresholds and filters."""
    from napari_simpa.gui.workbench import open_results

    if napari.current_viewer() is None:
        raise SimpaError("Results open in a napari window; in a script, use open_run.")
    open_results(_only(path))
    return _NO_LAYERS


def _read_movie(path: str | list[str]) -> list[Any]:
    """A layer for each channel of the first position, with the first channel on top."""
    try:
        movies = open_movies(_only(path))
        first = movies[0]
        layers = [layer_data(movie) for movie in movies if movie.position == first.position]
    except SimpaError as error:
        if napari.current_viewer() is None:
            raise
        show_error(str(error))  # If raised, it would be hidden behind napari's choice of readers.
        return _NO_LAYERS
    for text in first.notes:
        show_warning(f"{first.name}: {text}")
    if len(first.positions) > 1:
        show_warning(
            f"{first.name} has {len(first.positions)} positions ({listing(first.positions)}). "
            "The first is shown; choose another under Setup."
        )
    for _, style, _ in layers[1:]:
        style["visible"] = False
    return layers[::-1]
