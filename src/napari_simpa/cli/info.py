"""`simpa info`: what a movie's file holds."""

import json
from dataclasses import asdict

import typer

from napari_simpa.cli.console import note
from napari_simpa.cli.options import Channel, Json, MoviePath, Position

LINES = {
    "pixel_size_nm": "Pixel size: {:g} nm",
    "frame_time_s": "Frame time: {:g} s",
    "camera_kind": "Camera: {}",
    "gain": "Gain: {:.4g} ADU per photoelectron",
    "offset": "Offset: {:g} ADU",
}


def info(
    movie: MoviePath, channel: Channel = None, position: Position = None, as_json: Json = False
) -> None:
    """Show a movie's size, pixel size, channels and positions."""
    from napari_simpa.io.opening import open_movies, select

    shown = select(open_movies(movie), channel, position)[0]
    stated = asdict(shown.metadata)
    if as_json:
        about = {"shape": shown.shape, "dtype": shown.dtype.name, **stated}
        keys = "channel", "position", "channels", "positions", "notes"
        typer.echo(json.dumps(about | {key: getattr(shown, key) for key in keys}))
    else:
        frames, rows, columns = shown.shape
        typer.echo(f"Frames: {frames:,} of {rows} rows and {columns} columns, {shown.dtype.name}")
        if not stated["pixel_size_nm"]:
            typer.echo("Pixel size: not in the file")
        for key, line in LINES.items():
            if stated[key] is not None:
                typer.echo(line.format(stated[key]))
        for label, choices in (("Channels", shown.channels), ("Positions", shown.positions)):
            if choices:
                typer.echo(f"{label}: {', '.join(choices)}")
    note(*shown.notes)
