"""Settings as the command line that makes the same choices."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

import tomli_w

from napari_simpa.settings import Settings
from napari_simpa.settings.file import differences, parse_assignment

_FLAGS = ("model", "effort", "seed", "workers", "channel", "position")


def command_line(settings: Settings, movie: str | Path, folder: str | Path | None = None) -> str:
    """The `simpa localize` command that makes the same choices, quoted for this system's shell."""
    movie = Path(movie).absolute()
    folder = Path(folder or f"{movie.with_suffix('')}-run").absolute()
    words = ["simpa", "localize", str(movie), "-o", str(folder)]
    for key, value in differences(settings, Settings()).items():
        if key in _FLAGS:
            words += [f"--{key}", str(value)]
        else:
            words += ["--set", f"{key}={_typed(value)}"]
    if settings.scheduler:
        words += ["--scheduler", settings.scheduler]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _typed(value: Any) -> str:
    """The text that `parse_assignment` reads as this value."""
    if value is None:
        return "auto"
    if isinstance(value, list):
        return f"[{','.join(map(_typed, value))}]"
    if isinstance(value, str) and parse_assignment(f"={value}")[1] == value:
        return value
    return tomli_w.dumps({"value": value}).removeprefix("value = ").strip()
