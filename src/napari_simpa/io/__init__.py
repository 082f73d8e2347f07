"""Movies, tables and images on disk."""

from pathlib import Path

import tifffile

from napari_simpa.io.movie import Movie


def open_movie(path: str | Path, channel: str | None = None, position: str | None = None) -> Movie:
    return Movie(tifffile.imread(path), Path(path))
