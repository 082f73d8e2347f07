"""`simpa demo`: analyse a simulated movie, in napari if there is a display."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

from napari_simpa.cli import options
from napari_simpa.cli.console import note
from napari_simpa.cli.gui import has_display
from napari_simpa.cli.localize import analyse


def demo(
    headless: Annotated[
        bool, Option("--headless", help="Write a table and a picture, even with a display.")
    ] = False,
    assignments: options.Assignments = None,
) -> None:
    """Analyse a simulated movie, in a new folder named simpa-demo. --set implies --headless."""
    from napari_simpa.io.files import unused
    from napari_simpa.io.images import write_image
    from napari_simpa.io.tables import write_table
    from napari_simpa.report.picture import reconstruct, save_picture
    from napari_simpa.simulate.catalogue import showcase

    settings = options.gather_settings(None, assignments)
    folder, (stack, _, size_nm) = unused(Path(), "simpa-demo"), showcase()
    folder.mkdir()
    write_image(stack, folder / "movie.tif", size_nm)
    echo("The first analysis after an install also compiles the samplers, so it takes longer.")
    if has_display() and not (headless or assignments):
        try:
            from napari_simpa.gui.app import launch
        except ImportError as error:
            note(f"There is no window, which the extra 'all' installs: {error}")
        else:
            launch(folder / "movie.tif", start=True)
            return
    run = analyse(folder / "movie.tif", settings, folder / "run")
    write_table(run.table, table := folder / "localizations.csv")
    save_picture(reconstruct(run), picture := folder / "reconstruction.png")
    echo(f"Wrote {table} and {picture}")
