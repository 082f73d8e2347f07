"""`simpa report`: one page that sums up a run."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

from napari_simpa.cli.console import progress_bar
from napari_simpa.cli.options import PixelSize, ResultsPath


def report(
    run: ResultsPath,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE.html", help="A new page.")],
    sensitivity: Annotated[
        bool, Option("--sensitivity", help="Also try wider and shifted priors.")
    ] = False,
    truth: Annotated[
        Path | None, Option(metavar="TABLE", help="Also compare with these true positions.")
    ] = None,
    pixel_size: PixelSize = None,
) -> None:
    """Write one self-contained page: image, quality, camera, diagnostics, methods and settings."""
    from napari_simpa.report.page import write_report
    from napari_simpa.run import open_results

    results = open_results(run, pixel_size)
    with progress_bar("Writing the report") as checkpoint:
        write_report(results, output, sensitivity=sensitivity, truth=truth, checkpoint=checkpoint)
    echo(f"Wrote {output}.")
