"""The small text files that lie beside a movie or a table and describe it."""

from pathlib import Path
from typing import Any

from napari_simpa.errors import SimpaError
from napari_simpa.io.files import reading

MAX_BYTES = 64 * 2**20


def beside(path: Path, ending: str) -> Path | None:
    """The file with the same stem and this ending, in any letter case."""
    wanted = path.with_name(path.stem + ending)
    if wanted.is_file():
        return wanted
    return next((p for p in path.parent.iterdir() if p.name.lower() == wanted.name.lower()), None)


def sidecar_of(path: Path, ending: str) -> Path:
    if (sidecar := beside(path, ending)) is None:
        raise SimpaError(f"{path.name} needs {path.stem}{ending} beside it, which is missing.")
    return sidecar


def read_sidecar(path: Path, ending: str) -> str:
    sidecar = sidecar_of(path, ending)
    if sidecar.stat().st_size > MAX_BYTES:
        raise SimpaError(f"{sidecar.name} is larger than the limit of {MAX_BYTES // 2**20} MB.")
    return sidecar.read_text("utf-8-sig", "replace")


def picasso_info(path: Path) -> dict[str, Any]:
    """Picasso appends a YAML document at each step; later ones take precedence."""
    import yaml

    class Loader(yaml.SafeLoader):
        """Skips the Python objects that some versions of Picasso dump."""

    Loader.add_multi_constructor("", lambda *_: None)
    text = read_sidecar(path, ".yaml")
    with reading(path.with_suffix(".yaml"), "Picasso's YAML"):
        documents = filter(None, yaml.load_all(text, Loader))
        info = {key: value for document in documents for key, value in document.items()}
    for key in ("Frames", "Height", "Width"):
        if not isinstance(info.get(key), int) or info[key] < 1:
            raise SimpaError(f"{path.stem}.yaml does not give '{key}' as a positive whole number.")
    if not isinstance(size := info.get("Pixelsize") or 0, int | float):
        raise SimpaError(f"{path.stem}.yaml gives 'Pixelsize' as {size!r}, not as a plain number.")
    return info
