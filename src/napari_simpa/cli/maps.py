"""`simpa maps`: per-pixel maps of an sCMOS camera."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from napari_simpa.cli.console import note, progress_bar


def maps(
    dark: Annotated[Path, Argument(metavar="DARK", help="A series recorded in the dark.")],
    output: Annotated[Path, Option("-o", "--output", metavar="FILE.tif", help="A new file.")],
    lit: Annotated[
        list[Path] | None,
        Argument(metavar="[LIT]...", help="Series in steady light, for the gain."),
    ] = None,
) -> None:
    """Compute each pixel's offset, variance and gain, for the setting camera.maps."""
    from napari_simpa.camera.maps import check_destination, compute_maps, save_maps
    from napari_simpa.io.movie import as_movie

    check_destination(output)
    movies = [as_movie(path) for path in (dark, *(lit or []))]
    for movie in movies:
        note(*movie.notes)
    with progress_bar("Computing maps") as bar:
        save_maps(compute_maps(movies[0], movies[1:], bar), output)
    typer.echo(output)
