"""`simpa render`: the reconstruction as an image file."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, echo

from napari_simpa.cli.console import note
from napari_simpa.cli.options import Assignments, PixelSize, ResultsPath


def render(
    run: ResultsPath,
    output: Annotated[
        Path, Option("-o", "--output", metavar="IMAGE", help="A new .png or .tif (OME-TIFF).")
    ],
    method: Annotated[
        str | None, Option(metavar="gaussian|histogram|posterior", help="How to draw.")
    ] = None,
    image_pixel: Annotated[
        float | None, Option(metavar="NM", help="The image's pixel. By default, 10 a camera pixel.")
    ] = None,
    magnification: Annotated[
        float | None, Option(metavar="K", help="Image pixels per camera pixel.")
    ] = None,
    colour_by_time: Annotated[
        bool | None, Option("--colour-by-time/--one-colour", help="From blue to red.")
    ] = None,
    pixel_size: PixelSize = None,
    assignments: Assignments = None,
) -> None:
    """Write the super-resolved image. Thresholds and filters given with --set are not stored."""
    from napari_simpa.io.files import refuse_existing
    from napari_simpa.report.picture import reconstruct, save_picture
    from napari_simpa.run import open_results
    from napari_simpa.settings.file import parse_assignment, update

    refuse_existing(output)
    results = open_results(run, pixel_size)
    flags = {"method": method, "colour_by_time": colour_by_time}
    changes: dict[str, Any] = {f"render.{k}": v for k, v in flags.items() if v is not None}
    if image_pixel is not None or magnification is not None:
        changes |= {"render.pixel_nm": image_pixel, "render.magnification": magnification}
    changes |= dict(map(parse_assignment, assignments or []))
    results.settings = update(results.settings, changes)
    if magnification is not None:
        results.table.require_camera_pixels("A magnification")
    save_picture(reconstruct(results), output)
    for text in results.table.notes:
        note(text)
    echo(f"Wrote {output}.")
