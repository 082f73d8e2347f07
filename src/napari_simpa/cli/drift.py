"""`simpa drift`: estimate the stage's drift and correct later exports."""

from typing import Annotated

from typer import Option, echo

from napari_simpa.cli.console import note, progress_bar
from napari_simpa.cli.options import PixelSize, ResultsPath


def drift(
    run: ResultsPath,
    fiducials: Annotated[
        bool, Option("--fiducials", help="Follow beads instead of the blinking molecules.")
    ] = False,
    undo: Annotated[bool, Option("--undo", help="Remove the correction.")] = False,
    pixel_size: PixelSize = None,
) -> None:
    """Estimate drift. Later exports, images and counts are corrected, until --undo."""
    from napari_simpa.analysis.drift import describe, estimate_drift
    from napari_simpa.run import open_results

    results = open_results(run, pixel_size)
    if undo:
        results.set_drift(None)
        echo("Positions are no longer corrected for drift.")
        return
    note(*results.notes)
    with progress_bar("Estimating drift") as checkpoint:
        found = estimate_drift(results.uncorrected, results.shape[0], fiducials, checkpoint)
    results.set_drift(found)
    echo(describe(found, results.uncorrected, results.pixel_size_nm))
    if found.blur_px > 0:
        echo("Later exports are corrected; --undo reverses that.")
