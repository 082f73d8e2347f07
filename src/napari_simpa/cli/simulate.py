"""`simpa simulate`: a movie with known truth."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, echo

from napari_simpa.errors import SimpaError


def simulate(
    out: Annotated[
        Path, Argument(metavar="OUT", help="A new .tif. The truth goes beside it, as .truth.csv.")
    ],
    kind: Annotated[
        Literal["blinking", "circles", "frames", "switching"],
        Option(
            help="A realistic movie; or the thesis's Circle within circle, its independent "
            "frames, or its switching molecules at random places."
        ),
    ] = "blinking",
    frames: Annotated[int | None, Option(metavar="N", min=1, help="The movie's length.")] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Gives the same movie again.")] = 0,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A parameter, such as density=2. Repeatable."),
    ] = None,
) -> None:
    """Write a simulated movie and the true positions of its molecules."""
    from napari_simpa.io.files import refuse_existing, write_new
    from napari_simpa.io.images import write_image
    from napari_simpa.settings.file import parse_assignment
    from napari_simpa.simulate import catalogue

    if out.suffix.lower() not in (".tif", ".tiff"):
        raise SimpaError(f"{out} must end in .tif; choose the simulator with --kind.")
    truth_path = out.with_suffix(".truth.csv")
    refuse_existing(out)
    refuse_existing(truth_path)
    parameters = dict(map(parse_assignment, assignments or []))
    stack, truth, pixel_size_nm = catalogue.simulate(kind, frames, seed, parameters)
    write_image(stack, out, pixel_size_nm)
    with write_new(truth_path) as temporary:
        truth.to_csv(temporary, index=False)
    echo(f"Wrote {len(stack):,} frames to {out} and {len(truth):,} true rows to {truth_path}.")
