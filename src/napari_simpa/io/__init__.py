"""Movies, tables and images on disk."""

from napari_simpa.io.movie import Movie
from napari_simpa.io.opening import open_movie, open_movies

__all__ = ["Movie", "open_movie", "open_movies"]
