"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from napari_simpa.settings import Settings

MoviePath = Annotated[Path, Argument(metavar="MOVIE", help="A movie, or a folder of frames.")]
ResultsPath = Annotated[
    Path, Argument(metavar="RUN", help="A run's folder, or a table of localisations.")
]
PixelSize = Annotated[
    float | None,
    Option("--pixel-size", metavar="NM", help="A camera pixel's size in the sample, in nm."),
]
Channel = Annotated[str | None, Option(metavar="NAME", help="For a file with several channels.")]
Position = Annotated[
    str | None, Option(metavar="NAME", help="For a file with several stage positions.")
]
SettingsFile = Annotated[
    Path | None, Option("--settings", metavar="FILE", help="A settings file, or a run's folder.")
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any setting, such as window.d=0.3. Repeatable."),
]
Thresholds = Annotated[
    str | None, Option(metavar="SCHEME", help="adaptive, conventional, or a level from 0 to 1.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def threshold_flags(text: str | None) -> dict[str, Any]:
    """The settings that `--thresholds` stands for."""
    try:
        return {"thresholds.scheme": "fixed", "thresholds.level": float(text or "")}
    except ValueError:
        return {"thresholds.scheme": text}


def gather_settings(file: Path | None, assignments: list[str] | None, **flags: Any) -> "Settings":
    """The file's settings, or the defaults, overridden."""
    from napari_simpa.settings import Settings
    from napari_simpa.settings.file import load

    return override(load(file) if file else Settings(), assignments, **flags)


def override(settings: "Settings", assignments: list[str] | None, **flags: Any) -> "Settings":
    """Apply the flags that were given, and then `--set`."""
    from napari_simpa.settings.file import parse_assignment, update

    given = {key: value for key, value in flags.items() if value is not None}
    return update(settings, given | dict(map(parse_assignment, assignments or [])))
