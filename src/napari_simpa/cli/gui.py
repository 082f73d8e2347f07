"""`simpa gui`: napari with the workbench docked."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from napari_simpa.errors import SimpaError


def gui(
    path: Annotated[
        Path | None, Argument(metavar="[MOVIE]", help="A movie, a run's folder or a table.")
    ] = None,
) -> None:
    """Open napari with the workbench docked."""
    if path is not None and not path.exists():
        raise SimpaError(f"{path} does not exist.")
    if not has_display():
        raise SimpaError("There is no display to open a window on; `simpa localize` needs none.")
    try:
        from napari_simpa.gui.app import launch
    except ImportError as error:
        raise SimpaError(
            f"{error}; install the window with: pip install 'napari-simpa[all]'"
        ) from None
    launch(path)


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
