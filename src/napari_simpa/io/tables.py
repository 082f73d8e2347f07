"""Localisation tables on disk, in the format that the suffix names."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from napari_simpa.errors import SimpaError
from napari_simpa.io.files import reading, refuse_existing
from napari_simpa.io.table import Table, check_pixel_size

FORMATS = {
    ".csv": "thunderstorm",
    ".hdf5": "picasso",
    ".h5": "picasso",
    ".parquet": "parquet",
}


def read_table(path: str | Path, pixel_size_nm: float | None = None) -> Table:
    """Read a table. A pixel size given here takes the place of the file's."""
    path = Path(path)
    check_pixel_size(pixel_size_nm)
    module = _format(path)
    with reading(path, "a localisation table"):
        return module.read(path, pixel_size_nm)


def write_table(table: Table, path: str | Path) -> tuple[str, ...]:
    """Write a new file, and return notes on what its readers should know."""
    check_target(path)
    check_pixel_size(table.pixel_size_nm)
    return _format(Path(path)).write(table, Path(path))


def check_target(path: str | Path) -> None:
    """Refuse a name that `write_table` would, before the rows are computed."""
    _format(Path(path))
    refuse_existing(path)


def _format(path: Path) -> ModuleType:
    if (name := FORMATS.get(path.suffix.lower())) is None:
        raise SimpaError(
            f"{path.name} is not the name of a table: it must end in .csv (ThunderSTORM), "
            ".hdf5 (Picasso) or .parquet."
        )
    return import_module(f"napari_simpa.io.{name}")
