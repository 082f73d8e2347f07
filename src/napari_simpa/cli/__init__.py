"""The `simpa` command. Each command imports what it needs when it runs, so help comes at once."""

import functools
import io
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated, Any

import typer

from napari_simpa import __version__
from napari_simpa.cli.console import complain
from napari_simpa.errors import SimpaError

# Each is the function of that name in the module of that name.
COMMANDS = [
    "gui",
    "info",
    "demo",
    "calibrate",
    "maps",
    "localize",
    "adjust",
    "drift",
    "count",
    "export",
    "render",
    "report",
    "simulate",
    "evaluate",
    "durations",
]

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"napari-simpa {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Bayesian single-molecule localisation microscopy."""


def _without_traceback(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(**arguments: Any) -> None:
        try:
            command(**arguments)
        except (SimpaError, OSError) as error:
            complain(error)
            raise typer.Exit(1) from None

    return guarded


for _name in COMMANDS:
    app.command()(_without_traceback(getattr(import_module(f"{__name__}.{_name}"), _name)))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name may not fit a log's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="simpa")
