"""`simpa export`: a run's table or map, in a format that other programs read."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, echo

from napari_simpa.cli.console import note, progress_bar
from napari_simpa.cli.options import PixelSize, ResultsPath
from napari_simpa.errors import SimpaError


def export(
    run: ResultsPath,
    out: Annotated[
        Path,
        Argument(
            metavar="OUT",
            help="A new file: .csv (ThunderSTORM), .hdf5 (Picasso) or .parquet; .tif or .png "
            "for a map.",
        ),
    ],
    every_candidate: Annotated[
        bool, Option("--all", help="Every candidate, with no threshold or filter.")
    ] = False,
    rows: Annotated[
        Literal["frames", "blinks", "molecules"],
        Option(help="One row per emitter and frame, per blink, or per molecule."),
    ] = "frames",
    pixel_size: PixelSize = None,
    map_name: Annotated[
        str | None, Option("--map", metavar="NAME", help="Write a map, such as posterior.")
    ] = None,
    frame: Annotated[
        int | None, Option(metavar="N", help="Only this frame of the map, counting from 0.")
    ] = None,
) -> None:
    """Write the localisations for ThunderSTORM, Picasso or pandas, or a map as an image."""
    from napari_simpa.run import open_results
    from napari_simpa.run.export import export_map, export_table

    if (every_candidate or rows != "frames") if map_name else frame is not None:
        raise SimpaError("--frame goes with --map, and --all and --rows go with a table.")
    results = open_results(run, pixel_size)
    if map_name:
        export_map(results, map_name, out, frame)
        echo(f"Wrote {out}.")
        return
    with progress_bar("Exporting") as checkpoint:
        count, notes = export_table(results, out, rows, every_candidate, checkpoint)
    note(*notes)
    echo(f"Wrote {count:,} rows to {out}.")
