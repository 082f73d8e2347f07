"""napari's own reader also claims TIFF files and folders, so a drop asks which one to use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from napari.settings import get_settings

PLUGIN = "napari-simpa"
_TIFFS = ("*.tif", "*.tiff", "*.TIF", "*.TIFF")
_RUN_FOLDERS = (f"*-run{os.sep}", f"*-run-[0-9]*{os.sep}")


def is_preferred() -> bool:
    return get_settings().plugins.extension2reader.get(_TIFFS[0]) == PLUGIN


def prefer_our_reader(*more: str) -> None:
    """napari remembers this."""
    plugins, patterns = get_settings().plugins, _TIFFS + _RUN_FOLDERS + more
    plugins.extension2reader = plugins.extension2reader | dict.fromkeys(patterns, PLUGIN)


@contextmanager
def our_reader_preferred() -> Iterator[None]:
    """Also for every folder and table, and then give the user's own preferences back."""
    plugins = get_settings().plugins
    before = dict(plugins.extension2reader)
    prefer_our_reader(f"*{os.sep}", "*.csv")
    try:
        yield
    finally:
        plugins.extension2reader = before
