"""ThunderSTORM's CSV: frames count from 1, and positions from the first pixel's corner.

Ovesný, Křížek, Borkovec, Švindrych and Hagen, Bioinformatics 30, 2389 (2014).
A CSV with our own column names, such as a simulation's truth, is read in our own conventions.
"""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from napari_simpa.columns import COLUMNS
from napari_simpa.errors import SimpaError
from napari_simpa.io.files import unfinished_line, write_new
from napari_simpa.io.sidecar import beside, read_sidecar
from napari_simpa.io.spreadsheet import Header, find_header, read_numbers
from napari_simpa.io.table import (
    NOMINAL_PIXEL_NM,
    WHERE_PIXEL_SIZE,
    Table,
    conform,
    enclosing_shape,
)

# In ThunderSTORM's order. Our other columns follow under their own names.
NAMES = {
    "frame": "frame",
    "x_px": "x",
    "y_px": "y",
    "sigma_px": "sigma",
    "photons": "intensity",
    "background": "offset",
    "background_sd": "bkgstd",
    "uncertainty_px": "uncertainty_xy",
}
IN_PHOTONS = {"photons", "background", "background_sd"}
FRAME_NUMBERS = ["frame", "last_frame"]
POSITIONS = {"x_px", "y_px", "frame_x_px", "frame_y_px"}
# A row that lacks one of these is no localisation, but a total or the like.
ESSENTIAL = {"id", "frame", "x_px", "y_px"}
LINES_IN_A_SHEET = 2**20
NM_PER_UNIT = {"nm": 1.0, "um": 1e3, "µm": 1e3, "μm": 1e3}
_OURS = (
    {name.removesuffix("_px"): name for name in COLUMNS}
    | {theirs: ours for ours, theirs in NAMES.items()}
    | {"uncertainty": "uncertainty_px"}
)


def write(table: Table, path: Path) -> tuple[str, ...]:
    rows = table.rows.select_dtypes("number")
    scale, unit = (table.pixel_size_nm, "nm") if table.pixel_size_nm else (1.0, "px")
    columns = {"id": np.arange(1, len(rows) + 1)}
    for name in dict.fromkeys([*NAMES, *rows]):
        if name not in rows or (len(rows) and rows[name].isna().all()):
            continue
        values, title = rows[name].to_numpy(), NAMES.get(name, name.removesuffix("_px"))
        if name in POSITIONS:
            values = values + 0.5
        if name.endswith("_px"):
            values, title = (values * scale).astype("f4"), f"{title} [{unit}]"
        elif name in IN_PHOTONS:
            title += " [photon]"
        elif name in FRAME_NUMBERS:
            values = values + 1
        # An imported column's title must not reach a spreadsheet as a formula.
        columns[re.sub(r"^(?=\s*[=+@-])", "'", title)] = values
    with write_new(path) as temporary, temporary.open("wb") as file:
        pyarrow.csv.write_csv(pa.table(columns), file)
    note = f"Lengths are in pixels; for nm, give the pixel size ({WHERE_PIXEL_SIZE})."
    return () if unit == "nm" else (note,)


def header_of(path: Path) -> Header | None:
    """The header of a localisation table, or None for another kind of CSV."""
    return find_header(path, lambda titles: {"x_px", "y_px"} <= {_parse(t)[0] for t in titles})


def read(path: Path, pixel_size_nm: float | None) -> Table:
    if (header := header_of(path)) is None:
        raise SimpaError(
            f"{path.name} has no header with columns such as 'x [nm]' and 'y [nm]', or was not "
            "saved as 'CSV UTF-8'."
        )
    parsed = {title: _parse(title) for title in header.names if title}
    name, count = Counter(parsed[title][0] for title in header.names if title).most_common(1)[0]
    if count > 1:
        raise SimpaError(f"{path.name} has {count} columns for '{name}'; keep one of them.")
    known = {title for title, (name, _) in parsed.items() if name in {*COLUMNS, "id"}}
    units = dict(parsed.values())
    if "frame" not in units:
        raise SimpaError(
            f"{path.name} has no column titled 'frame'; give the frame numbers that title, or add "
            "a column of ones if all rows are from one frame."
        )
    cells = read_numbers(path, header, known)
    pixel_size_nm = pixel_size_nm or _recorded_pixel_size(path)
    nominal = not pixel_size_nm and units["x_px"] in NM_PER_UNIT
    pixel_size_nm = NOMINAL_PIXEL_NM if nominal else pixel_size_nm
    columns = {}
    for title, (name, unit) in parsed.items():
        values = cells.get(title, pd.Series(np.nan, cells.index))
        if name in ESSENTIAL and values.isna().any():
            line = values.isna().idxmax()
            raise SimpaError(f"Line {line} of {path.name} has no number under '{title}'.")
        if name in COLUMNS and name.endswith("_px") and unit != "ours":
            values = values * _pixels_per(unit, pixel_size_nm, f"'{title}' in {path.name}")
            values = values - 0.5 * (name in POSITIONS)
        if name != "id" and (title in cells or name in ESSENTIAL):
            columns[name] = values
    rows, notes = pd.DataFrame(columns).reset_index(drop=True), []
    if units["x_px"] != "ours":
        if (rows["frame"] == 0).any():
            notes.append(f"{path.name} has a frame 0, so its frames are taken to count from 0.")
        else:
            rows[rows.columns.intersection(FRAME_NUMBERS)] -= 1
    if cells.index.max() == LINES_IN_A_SHEET:
        notes.append(f"{path.name} ends at a spreadsheet's last line, so later rows may be lost.")
    notes += unfinished_line(path)
    rows = conform(path, rows)
    if outside := (rows[["x_px", "y_px"]] < -0.5).any(axis=1).sum():
        notes.append(f"{outside:,} rows have a negative x or y, so they lie outside any image.")
    return Table(rows, enclosing_shape(rows), pixel_size_nm, nominal, tuple(notes))


def _parse(title: str) -> tuple[str, str]:
    """Our name for a column, and its unit. A column that we do not know keeps its title."""
    text = title.lower()
    if text in COLUMNS:
        return text, "ours"
    match = re.fullmatch(r"(.*?) ?(?:[\[(] ?(.*?) ?[\])]|[ _](nm|um))?", text)
    assert match
    stem, unit = match[1].replace(" ", "_"), match[2] or match[3] or ""
    name = "id" if stem == "id" else _OURS.get(stem, title)
    return (title if name in IN_PHOTONS and not unit.startswith("photon") else name), unit


def _pixels_per(unit: str, pixel_size_nm: float | None, column: str) -> float:
    if unit in NM_PER_UNIT and pixel_size_nm:
        return NM_PER_UNIT[unit] / pixel_size_nm
    if unit in NM_PER_UNIT:
        raise SimpaError(
            f"{column} is in {unit} but x is not; give the pixel size ({WHERE_PIXEL_SIZE})."
        )
    if unit not in ("px", "pixel", "pixels"):
        raise SimpaError(f"{column} has no known unit; end its title with [nm], [um] or [px].")
    return 1.0


def _recorded_pixel_size(path: Path) -> float | None:
    """ThunderSTORM can save its camera settings beside the table."""
    protocol = read_sidecar(path, "-protocol.txt") if beside(path, "-protocol.txt") else ""
    match = re.search(r'"pixelSize":\s*(\d+\.?\d*)', protocol)
    return (match and float(match[1])) or None
