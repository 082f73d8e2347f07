"""`simpa calibrate`: measure the camera from a movie."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_simpa.cli.console import note, progress_bar
from napari_simpa.cli.options import (
    Assignments,
    Channel,
    Json,
    MoviePath,
    Position,
    SettingsFile,
    gather_settings,
)
from napari_simpa.errors import SimpaError

Method = StrEnum("Method", ["auto", "blinking", "bleaching"])
REPORTED = {"gain", "offset", "read_variance", "kind", "excess", "errors", "sources", "saturation"}


def calibrate(
    movie: MoviePath,
    method: Annotated[
        Method, Option(help="By default, bleaching if the movie fades without blinking.")
    ] = Method.auto,
    profile: Annotated[
        str | None, Option(metavar="NAME", help="Start from this saved camera profile.")
    ] = None,
    save_as: Annotated[
        str | None, Option("--save-profile", metavar="NAME", help="Save the result as a profile.")
    ] = None,
    images: Annotated[
        Path | None,
        Option(metavar="FILE.tif", help="Write a bleaching fit's images to FILE-u and FILE-k."),
    ] = None,
    settings_file: SettingsFile = None,
    assignments: Assignments = None,
    channel: Channel = None,
    position: Position = None,
    as_json: Json = False,
) -> None:
    """Measure the camera's gain, offset and read variance from a movie."""
    from napari_simpa.camera import study_camera
    from napari_simpa.camera.profiles import load_profile, save_profile
    from napari_simpa.camera.summary import describe
    from napari_simpa.io.files import refuse_existing
    from napari_simpa.io.images import write_image
    from napari_simpa.io.movie import as_movie

    stated = load_profile(profile) if profile else None
    settings = gather_settings(
        settings_file, assignments, camera=stated, channel=channel, position=position
    )
    paths = {name: images.with_stem(f"{images.stem}-{name}") for name in "uk"} if images else {}
    for path in paths.values():
        refuse_existing(path)
    if images and method == Method.blinking:
        raise SimpaError("Only the bleaching method makes images; leave out --method blinking.")
    opened = as_movie(movie, settings.channel, settings.position)
    with progress_bar("Calibrating") as bar:
        study = study_camera(opened, settings.camera, "bleaching" if images else method.value, bar)
    camera, notes = study.camera, [*opened.notes, *study.camera.notes]

    if as_json:
        bad = 0 if camera.bad_pixels is None else int(camera.bad_pixels.sum())
        extra = {"method": study.method, "bad_pixels": bad, "notes": notes}
        typer.echo(json.dumps(camera.model_dump(include=REPORTED) | extra))
    else:
        typer.echo("\n".join([f"Method: {study.method}", *describe(camera)]))
    note(*notes)
    for name, path in paths.items():
        size = settings.pixel_size_nm or opened.metadata.pixel_size_nm
        write_image(getattr(study.bleaching, name), path, size)
    if save_as:
        note(f"Saved {save_profile(save_as, camera, settings.camera)}; use it with --settings.")
