"""A camera in words."""

from math import floor, log10

from napari_simpa.camera.split import KIND_NAMES
from napari_simpa.settings.camera import Camera

_NUMBERS = {
    "gain": ("Gain", "ADU/e-"),
    "offset": ("Offset", "ADU"),
    "read_variance": ("Read variance", "ADU²"),
}
_SOURCES = {"file": "from the file", "maps": "from the maps"}


def describe(camera: Camera) -> list[str]:
    """One line for each value, with its error and where it came from."""

    def source(name: str) -> str:
        found = camera.sources.get(name, "typed")
        return _SOURCES.get(found, found)

    lines = [f"Camera type: {KIND_NAMES[camera.kind]} ({source('kind')})"]
    for name, (label, unit) in _NUMBERS.items():
        value = _rounded(getattr(camera, name), camera.errors.get(name))
        lines.append(f"{label}: {value} {unit} ({source(name)})")
    if source("offset") == "assumed":
        lines.append(
            "The movie fixes only a combination of offset and read variance, which is all that "
            "positions need. Give either one to get the other."
        )
    return lines


def _rounded(value: float, error: float | None) -> str:
    """To the second digit of the error, or else to four digits."""
    if not error:
        return f"{float(f'{value:.4g}'):g}"
    decimals = max(1 - floor(log10(error)), 0)
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"
