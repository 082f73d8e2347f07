"""Precision from the distances between localisations in consecutive frames (NeNA).

Endesfelder, Malkusch, Fricke and Heilemann (2014), Histochemistry and Cell Biology 141, 629.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, spatial

from napari_simpa.errors import SimpaError

_REACH_PX = 1.0
_BINS = 200
_FEWEST_PAIRS = 30
_MOST_ROWS = 500_000


class Nena(NamedTuple):
    """Errors of one frame's position, on one axis.

    `precision_px` is the published fit, which follows the histogram's peak and so the brightest
    frames. `typical_px` comes from the median distance, and `stated_px` is what the table says of
    that. `counts` is the histogram of the distances at `distance_px`, and `fit` the fitted curve.
    """

    precision_px: float
    typical_px: float
    stated_px: float | None
    distance_px: np.ndarray
    counts: np.ndarray
    fit: np.ndarray


def own_positions(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with each frame's own estimate in place of the one that its blink shares."""
    names = [name for name in ("x_px", "y_px", "uncertainty_px") if f"frame_{name}" in rows]
    return rows.assign(**{name: rows[f"frame_{name}"].fillna(rows[name]) for name in names})


def nena(rows: pd.DataFrame) -> Nena:
    """Measure the single-frame precision. Raises `SimpaError` if too few molecules last a frame."""
    if len(rows) > _MOST_ROWS:  # pairs of consecutive frames, spread over the movie
        rows = rows[rows["frame"] // 16 % -(-len(rows) // _MOST_ROWS) == 0]
    rows = own_positions(rows)
    distance, earlier, later = _next_frame_neighbours(rows)
    if np.count_nonzero(distance == 0) > len(distance) / 2:
        raise SimpaError("NeNA needs each frame's own position, but this table repeats positions.")
    if len(distance) < _FEWEST_PAIRS:
        raise SimpaError("Too few molecules show in consecutive frames to measure the precision.")
    reach = min(_REACH_PX, 8 * np.median(distance))
    bins = min(_BINS, len(distance) // 3)
    counts, edges = np.histogram(distance[distance > 0], bins, (0, reach))
    centres = (edges[:-1] + edges[1:]) / 2
    precision, fit = _fit(centres, counts)
    same = distance < 4 * np.median(distance)  # leaves out most other molecules
    typical = float(np.median(distance[same]) / np.sqrt(4 * np.log(2)))
    stated = None
    if "uncertainty_px" in rows:
        variance = rows["uncertainty_px"].to_numpy(float) ** 2
        stated = float(np.sqrt(np.median((variance[earlier] + variance[later])[same]) / 2))
    return Nena(precision, typical, stated, centres, counts, fit)


def _next_frame_neighbours(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Distance to the nearest row of the next frame, and the two rows, wherever there is one."""
    spacing = 2 * _REACH_PX  # keeps other frames out of reach
    points = rows[["x_px", "y_px", "frame"]].to_numpy(float) * (1, 1, spacing)
    tree = spatial.KDTree(points)
    distance, later = tree.query(np.add(points, (0, 0, spacing)), distance_upper_bound=_REACH_PX)
    earlier = np.flatnonzero(np.isfinite(distance))
    return distance[earlier], earlier, later[earlier]


def _fit(distance: np.ndarray, counts: np.ndarray) -> tuple[float, np.ndarray]:
    """Fit the law of one molecule's two positions, plus a broad bump for other molecules."""

    def curve(values: np.ndarray) -> np.ndarray:
        precision, height, share, centre, width = values
        scaled = distance / (np.sqrt(2) * precision)
        same = scaled * np.exp(0.5 - scaled**2 / 2)
        return height * (same + share * np.exp(-(((scaled - centre) / width) ** 2) / 2))

    half_way = distance[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]
    fits = [
        optimize.least_squares(
            lambda values: curve(values) - counts,
            (precision, counts.max(), 0.1, 3, 1.5),
            bounds=((distance[0] / 4, 0, 0, 2, 0.5), (np.inf, np.inf, 1, np.inf, np.inf)),
            x_scale="jac",
        )
        for precision in (half_way / 2, max(half_way / 5, distance[0]))
    ]
    best = min(fits, key=lambda fit: fit.cost).x
    return float(best[0]), curve(best)
