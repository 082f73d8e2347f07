"""Localisations, with the size of the movie they came from."""

from dataclasses import dataclass
from math import ceil, inf
from pathlib import Path

import numpy as np
import pandas as pd

from napari_simpa.columns import COLUMNS
from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import MAX_FRAMES
from napari_simpa.settings import SMALLEST_PIXEL_NM

MAX_ROWS = 500_000_000
MAX_EXTENT_PX = 1_000_000
NOMINAL_PIXEL_NM = 100.0
WHERE_PIXEL_SIZE = "--pixel-size, or the Setup tab"


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` has the columns of `columns.py`; `shape` is the movie's (frames, rows, columns).

    A file in nanometres need not say how large the camera's pixels were. Its table is `nominal`:
    `pixel_size_nm` is then only the unit of the `_px` columns, so nanometres are right but the
    pixels are not the camera's.
    """

    rows: pd.DataFrame
    shape: tuple[int, int, int]
    pixel_size_nm: float | None = None
    nominal: bool = False
    notes: tuple[str, ...] = ()

    def require_camera_pixels(self, purpose: str) -> None:
        if self.nominal:
            raise SimpaError(
                f"{purpose} needs the camera's pixel size, which this table does not record; "
                f"give it in nm ({WHERE_PIXEL_SIZE})."
            )


def check_pixel_size(pixel_size_nm: float | None) -> None:
    if pixel_size_nm is not None and not SMALLEST_PIXEL_NM <= pixel_size_nm < inf:
        raise SimpaError(
            f"The pixel size is in nm and at least {SMALLEST_PIXEL_NM}, not {pixel_size_nm} "
            f"({WHERE_PIXEL_SIZE})."
        )


def check_length(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise SimpaError(f"{path.name} has {rows:,} rows, and the limit is {MAX_ROWS:,}.")


def conform(path: Path, rows: pd.DataFrame) -> pd.DataFrame:
    """Check the rows read from a file, and give the known columns their types and order."""
    for name in ("frame", "x_px", "y_px"):
        if name not in rows:
            raise SimpaError(f"{path.name} has no {name} column, so it is no localisation table.")
        limit = MAX_FRAMES if name == "frame" else MAX_EXTENT_PX
        lowest = 0 if name == "frame" else -limit
        if not (valid := rows[name].between(lowest, limit)).all():
            raise SimpaError(
                f"Row {valid.argmin() + 1} of {path.name} has {name} = "
                f"{rows[name].iloc[valid.argmin()]}, outside the limits {lowest:,} to {limit:,}."
            )
    types = {name: COLUMNS[name].dtype for name in COLUMNS if name in rows}
    for name, dtype in types.items():
        counts = np.dtype(dtype).kind != "f" and rows[name].dtype.kind == "f"
        if counts and not (whole := rows[name] % 1 == 0).all():
            raise SimpaError(
                f"Row {whole.argmin() + 1} of {path.name} has {name} = "
                f"{rows[name].iloc[whole.argmin()]}, which is not a whole number."
            )
    return rows[list(dict.fromkeys([*types, *rows]))].astype(types)


def enclosing_shape(rows: pd.DataFrame) -> tuple[int, int, int]:
    """The smallest movie that holds these rows."""
    frame, y, x = (rows[name].to_numpy().max(initial=0) for name in ("frame", "y_px", "x_px"))
    return int(frame) + 1, ceil(y + 0.5), ceil(x + 0.5)
