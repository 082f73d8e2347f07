"""Hide localisations by the value of a column, by region and by local density."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_simpa.analysis.selection import Selection
from napari_simpa.errors import SimpaError
from napari_simpa.jit import kernel
from napari_simpa.settings.filters import FilterSettings

Corners = Sequence[Sequence[float]]  # of a polygon, as (x, y)

_MOST_CELLS_PER_SIDE = 2048


def apply_filters(rows: pd.DataFrame, filters: FilterSettings) -> pd.DataFrame:
    """The rows that pass, with their index."""
    return narrow(Selection.whole(rows), filters).table


def narrow(selection: Selection, filters: FilterSettings) -> Selection:
    """Those of the selected rows that pass. Neighbours are counted among those in range."""
    if not (len(selection) and (filters.ranges or filters.regions or filters.neighbours)):
        return selection
    rows, keep = selection.among, selection.kept.copy()
    for name, limits in filters.ranges.items():
        if name not in rows:
            raise SimpaError(f"Cannot filter by {name!r}: the table has {', '.join(rows)}.")
        if limits.low is not None:
            keep &= rows[name].to_numpy() >= limits.low
        if limits.high is not None:
            keep &= rows[name].to_numpy() <= limits.high
    if filters.neighbours and keep.any():
        in_range = Selection(rows, keep).columns("x_px", "y_px", "blink")
        keep[keep] = _well_surrounded(in_range, filters.neighbours, filters.radius_px)
    if filters.regions:
        keep &= inside(rows, filters.regions)
    return Selection(rows, keep)


def inside(rows: pd.DataFrame, regions: Sequence[Corners]) -> np.ndarray:
    """Which rows lie in any of these polygons."""
    from matplotlib.path import Path  # slow to import, and seldom needed

    x, y = rows["x_px"].to_numpy(), rows["y_px"].to_numpy()
    within = np.zeros(len(rows), bool)
    for corners in regions:
        (left, top), (right, bottom) = np.min(corners, axis=0), np.max(corners, axis=0)
        near = np.flatnonzero((left <= x) & (x <= right) & (top <= y) & (y <= bottom))
        within[near] |= Path(corners).contains_points(np.column_stack([x[near], y[near]]))
    return within


def _well_surrounded(rows: pd.DataFrame, fewest: int, radius: float) -> np.ndarray:
    """A blink counts once, or a lone one that lasts several frames would vouch for itself."""
    blink = pd.factorize(rows["blink"])[0] if "blink" in rows else np.arange(len(rows))
    size = np.bincount(blink)
    x, y = (np.bincount(blink, rows[axis]) / size for axis in ("x_px", "y_px"))
    side = max(radius, np.ptp(x) / _MOST_CELLS_PER_SIDE, np.ptp(y) / _MOST_CELLS_PER_SIDE)
    # A grid with an empty border, so that every occupied cell has eight cells around it.
    column, row = (((axis - axis.min()) / side).astype(np.int64) + 1 for axis in (x, y))
    stride = column.max() + 2
    cell = row * stride + column
    order = np.argsort(cell)
    starts = np.cumsum(np.bincount(cell + 1, minlength=(row.max() + 2) * stride + 1))
    passed = np.empty(len(cell), bool)
    passed[order] = _have_neighbours(
        x[order], y[order], cell[order], starts, stride, fewest, radius
    )
    return passed[blink]


@kernel
def _have_neighbours(
    x: np.ndarray,
    y: np.ndarray,
    cell: np.ndarray,
    starts: np.ndarray,
    stride: int,
    fewest: int,
    radius: float,
) -> np.ndarray:
    """Points are sorted by cell; those of cell c run from starts[c] to starts[c + 1]."""
    passed = np.empty(len(x), np.bool_)
    for i in range(len(x)):
        missing = fewest + 1  # the point finds itself too
        for middle in (cell[i], cell[i] - stride, cell[i] + stride):
            for j in range(starts[middle - 1], starts[middle + 2]):
                if missing == 0:
                    break
                missing -= (x[j] - x[i]) ** 2 + (y[j] - y[i]) ** 2 <= radius**2
        passed[i] = missing == 0
    return passed
