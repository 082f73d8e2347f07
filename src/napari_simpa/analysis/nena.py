"""Precision from the distances between localisations in consecutive frames (NeNA).

Endesfelder, Malkusch, Fricke and Heilemann (2014), Histochemistry and Cell Biology 141, 629.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, spatial, stats

from napari_simpa.errors import SimpaError

_REACH_PX = 1.0
_NEIGHBOURS = 4
_FITTED_BINS = 1000
_SHOWN_BINS = 60
_FEWEST_PAIRS = 30
_MOST_ROWS = 500_000


class Nena(NamedTuple):
    """Errors of one frame's position, on one axis.

    `precision_px` is the published fit, which assumes that all frames are equally precise and so
    follows the bright ones. `typical_px` comes from the median distance, and `stated_px` is what
    the table says of that. `counts` is the histogram of the distances, and `fit` its fitted height.
    """

    precision_px: float
    typical_px: float
    stated_px: float | None
    edges_px: np.ndarray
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
    distance, earlier, later = next_frame_neighbours(rows)
    first = np.unique(earlier, return_index=True)[1]
    nearest = distance[first]
    if np.count_nonzero(nearest == 0) > len(nearest) / 2:
        raise SimpaError("NeNA needs each frame's own position, but this table repeats positions.")
    if len(nearest) < _FEWEST_PAIRS:
        raise SimpaError("Too few molecules show in consecutive frames to measure the precision.")
    median = float(np.median(nearest))
    precision, density = _fit(distance[distance > 0], median)
    same = first[nearest < 4 * median]  # leaves out most other molecules
    typical = float(np.median(distance[same]) / np.sqrt(4 * np.log(2)))
    stated = None
    if "uncertainty_px" in rows:
        variance = rows["uncertainty_px"].to_numpy(float) ** 2
        stated = float(np.sqrt(np.median((variance[earlier] + variance[later])[same]) / 2))
    counts, edges = np.histogram(distance, _SHOWN_BINS, (0, min(_REACH_PX, 6 * median)))
    fit = density(edges[1:] - edges[1] / 2) * edges[1]
    return Nena(precision, typical, stated, edges, counts, fit)


def next_frame_neighbours(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's distances to nearby rows of the next frame, nearest first, and the two rows."""
    spacing = 2 * _REACH_PX  # keeps other frames out of reach
    points = rows[["x_px", "y_px", "frame"]].to_numpy(float) * (1, 1, spacing)
    distance, later = spatial.KDTree(points).query(
        np.add(points, (0, 0, spacing)), _NEIGHBOURS, distance_upper_bound=_REACH_PX
    )
    near = np.isfinite(distance)
    return distance[near], np.nonzero(near)[0], later[near]


def _fit(distance: np.ndarray, median: float) -> tuple[float, Callable[[np.ndarray], np.ndarray]]:
    """The precision and the pairs per pixel: one molecule's law, plus a smaller bump for others."""
    counts, edges = np.histogram(distance, _FITTED_BINS, (0, _REACH_PX))
    step = edges[1]

    def density(at: np.ndarray, values: np.ndarray) -> np.ndarray:
        precision, pairs, share, centre, width = values
        same = stats.rayleigh.pdf(at, scale=np.sqrt(2) * precision)
        return pairs * (same + share * stats.norm.pdf(at, centre, width))

    fits = [
        optimize.least_squares(
            lambda values: density(edges[1:] - step / 2, values) * step - counts,
            (max(precision, step), 0.7 * len(distance), 0.3, centre, centre / 2 + step),
            bounds=((step / 2, 0, 0, 0, step), (np.inf, np.inf, 1, np.inf, np.inf)),
            x_scale="jac",
        )
        for precision, centre in ((median / 2, 2 * median), (median / 5, 0.7 * _REACH_PX))
    ]
    best = min(fits, key=lambda fit: fit.cost).x
    return float(best[0]), lambda at: density(at, best)
