"""Showing stored results: a run's folder with its settings and movie, or a table."""

from pathlib import Path

from napari_simpa.gui.movies import is_movie, layer_data
from napari_simpa.gui.session import Session
from napari_simpa.io.movie import Movie
from napari_simpa.report.recording import find_movie
from napari_simpa.run import Results, Run, open_results


def load(path: Path, shown: Movie | None, size_nm: float | None) -> tuple[Results, Movie | None]:
    """The results, and the movie that belongs under them. This may be slow."""
    results = open_results(path)
    if not isinstance(results, Run):
        if results.table.nominal and size_nm and shown is not None:
            results.set_pixel_size(size_nm)
        agree = not results.table.nominal and size_nm in (None, results.pixel_size_nm)
        return results, shown if agree or not results.pixel_size_nm else None
    return results, find_movie(results, shown)


def show(session: Session, results: Results, movie: Movie | None) -> None:
    session.set_run(None)
    if movie is None:
        session.choose_movie(None)
    elif movie is not session.movie:
        show_movie(session, movie)
    if isinstance(results, Run):
        session.set_settings(results.settings)
    else:
        size_nm = results.settings.pixel_size_nm or session.settings.pixel_size_nm
        session.change({"filters": results.settings.filters, "pixel_size_nm": size_nm})
    session.set_run(results)


def show_movie(session: Session, movie: Movie) -> None:
    """Choose this movie, in a new layer unless one already holds it."""
    for layer in filter(is_movie, session.viewer.layers):
        if isinstance(layer.data, Movie) and _view(layer.data) == _view(movie):
            break
    else:
        layer = session.viewer.add_image(movie, **layer_data(movie)[1])
    if layer is not session.movie_layer:
        session.choose_movie(layer)


def _view(movie: Movie) -> tuple[object, ...]:
    return movie.path, movie.channel, movie.position, movie.fingerprint
