"""Bayesian single-molecule localisation microscopy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from napari_simpa.camera import calibrate
    from napari_simpa.errors import SimpaError
    from napari_simpa.io import open_movie
    from napari_simpa.run import Run, localize, open_run
    from napari_simpa.settings import Settings

__all__ = ["Run", "Settings", "SimpaError", "calibrate", "localize", "open_movie", "open_run"]
__version__ = "0.1.0"

_HOMES = {
    "Run": "run",
    "Settings": "settings",
    "SimpaError": "errors",
    "calibrate": "camera",
    "localize": "run",
    "open_movie": "io",
    "open_run": "run",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that napari's start and `simpa --help` do not wait for numba."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
