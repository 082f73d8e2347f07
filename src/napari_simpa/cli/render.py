"""`simpa render`: the reconstruction as an image file."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

from napari_simpa.cli.console import note
from napari_simpa.cli.options import Assignments, PixelSize, ResultsPath, override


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
    from napari_simpa.settings.file import update

    refuse_existing(output)
    results = open_results(run, pixel_size)
    flags = {"render.method": method, "render.colour_by_time": colour_by_time}
    if image_pixel is not None or magnification is not None:  # Either replaces the stored choice.
        sizes = {"render.pixel_nm": image_pixel, "render.magnification": magnification}
        results.settings = update(results.settings, sizes)
    results.settings = override(results.settings, assignments, **flags)
    if magnification is not None:
        results.table.require_camera_pixels("A magnification")
    save_picture(reconstruct(results), output)
    note(*results.notes)
    echo(f"Wrote {output}.")
