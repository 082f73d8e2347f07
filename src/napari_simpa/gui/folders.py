"""Where a run goes when nobody says."""

import re
import uuid
from pathlib import Path

import platformdirs

from napari_simpa.io.files import unused
from napari_simpa.io.movie import Movie
from napari_simpa.run import fits
from napari_simpa.settings import Settings


def choose_folder(
    movie: Movie, settings: Settings, parent: Path | None = None, shown: Path | None = None
) -> Path:
    """A folder that holds this job unfinished, trying `shown` first, or else a new one."""
    parent = parent or _default_parent(movie)
    name = f"{movie.path.stem if movie.path else 'movie'}-run"
    pattern = re.compile(rf"{re.escape(name)}(-\d+)?")
    begun = sorted(path for path in parent.glob("*-run*") if pattern.fullmatch(path.name))
    for folder in filter(None, [shown, *begun]):
        if folder.is_dir() and fits(movie, settings, folder):
            return folder
    return unused(parent, name)


def _default_parent(movie: Movie) -> Path:
    if movie.path and _writable(movie.path.parent):
        return movie.path.parent
    return spare_folder()


def spare_folder() -> Path:
    """For runs that cannot lie beside their movie."""
    return platformdirs.user_data_path("napari-simpa", appauthor=False) / "runs"


def _writable(folder: Path) -> bool:
    """Only trying tells, on Windows and on network drives."""
    probe = folder / f".{uuid.uuid4().hex}"
    try:
        probe.mkdir()
        probe.rmdir()
    except OSError:
        return False
    return True
