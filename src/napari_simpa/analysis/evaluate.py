"""Compare localisations with the truth.

Pixel counts follow Kiagias (2019), section 5.3.1. The Jaccard index and the RMSE follow the SMLM
Challenge (Sage et al. 2015), with an optimal one-to-one pairing.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from napari_simpa.errors import SimpaError
from napari_simpa.io.table import Table
from napari_simpa.io.tables import read_table

RADIUS_PX = 1.5
_MOST_RIVALS = 16


def _share(part: float, whole: float) -> float:
    return part / whole if whole else float("nan")


class Scores(NamedTuple):
    """From a one-to-one pairing. A figure that the tables cannot give is NaN."""

    found: int
    true: int
    paired: int
    recall: float
    precision: float
    jaccard: float
    rmse_px: float


class PixelCounts(NamedTuple):
    """Pixels of single frames, by whether they hold a localisation and a true molecule."""

    true_positive: int
    false_positive: int
    true_negative: int
    false_negative: int

    @property
    def percent(self) -> dict[str, float]:
        """As in the thesis: TN of the empty pixels, and the rest of the occupied ones."""
        tp, fp, tn, fn = self
        shares = _share(tp, tp + fn), _share(fp, tp + fn), _share(tn, tn + fp), _share(fn, tp + fn)
        return {
            name: 100 * share for name, share in zip(("TP", "FP", "TN", "FN"), shares, strict=True)
        }


def read_truth(path: str | Path, beside: Table) -> pd.DataFrame:
    """The truth in the pixels of the table `beside`."""
    truth = read_table(path, None if beside.nominal else beside.pixel_size_nm)
    if truth.nominal != beside.nominal:
        for table in (truth, beside):
            table.require_camera_pixels("Comparing nanometres with pixels")
    return truth.rows


def match(
    found: pd.DataFrame, truth: pd.DataFrame, radius_px: float = RADIUS_PX
) -> tuple[np.ndarray, np.ndarray]:
    """The row positions of the pairs: as many as can be, and of those pairings the closest."""
    if not 0 < radius_px < 1e4:
        raise SimpaError(f"The pairing radius must lie between 0 and 10,000 px, not {radius_px}.")

    def points(rows: pd.DataFrame) -> np.ndarray:
        return rows[["frame", "x_px", "y_px"]].to_numpy(float) * [2 * radius_px, 1, 1]

    gaps, rivals = KDTree(points(truth)).query(
        points(found), _MOST_RIVALS, distance_upper_bound=radius_px
    )
    row, rank = np.nonzero(np.isfinite(gaps))
    near = np.unique(row)
    # Each row also gets a partner of its own, at a price that any chain of real pairs beats.
    costs = np.append(1 + gaps[row, rank] / radius_px, np.full(len(near), 1e3))
    left = np.append(np.searchsorted(near, row), np.arange(len(near)))
    right = np.append(rivals[row, rank], len(truth) + np.arange(len(near)))
    graph = sparse.csr_array((costs, (left, right)), shape=(len(near), len(truth) + len(near)))
    pairs = [(np.empty(0, int), np.empty(0, int))]
    # The solver's time grows with the square of a graph's size, so it gets one frame at a time.
    frames = pd.Series(found["frame"].to_numpy()[near])
    for rows in frames.groupby(frames).indices.values():
        part = graph[rows]
        columns, inverse = np.unique(part.indices, return_inverse=True)
        first, second = min_weight_full_bipartite_matching(
            sparse.csr_array((part.data, inverse, part.indptr))
        )
        real = columns[second] < len(truth)
        pairs.append((near[rows[first[real]]], columns[second[real]]))
    mine, theirs = map(np.concatenate, zip(*pairs, strict=True))
    return mine, theirs


def scores(found: pd.DataFrame, truth: pd.DataFrame, radius_px: float = RADIUS_PX) -> Scores:
    mine, theirs = match(found, truth, radius_px)
    errors = (
        found[["x_px", "y_px"]].to_numpy(float)[mine] - truth[["x_px", "y_px"]].to_numpy()[theirs]
    )
    paired = len(mine)
    return Scores(
        found=len(found),
        true=len(truth),
        paired=paired,
        recall=_share(paired, len(truth)),
        precision=_share(paired, len(found)),
        jaccard=_share(paired, len(found) + len(truth) - paired),
        rmse_px=float(np.sqrt(_share(np.sum(errors**2), paired))),
    )


def _pixels(rows: pd.DataFrame) -> np.ndarray:
    """A number for each row's frame and pixel."""
    x, y = np.floor(rows[["x_px", "y_px"]].to_numpy(float) + 0.5).astype(np.int64).T
    return (rows["frame"].to_numpy(np.int64) << 36) + (y << 18) + x


def pixel_counts(found: pd.DataFrame, truth: pd.DataFrame, pixels: int) -> PixelCounts:
    """`pixels` is the number analysed, over all frames."""
    marked, occupied = np.unique(_pixels(found)), np.unique(_pixels(truth))
    hits = int(np.isin(marked, occupied, assume_unique=True).sum())
    empty = max(pixels - len(marked) - len(occupied) + hits, 0)
    return PixelCounts(hits, len(marked) - hits, empty, len(occupied) - hits)


def curves(candidates: pd.DataFrame, truth: pd.DataFrame, pixels: int) -> pd.DataFrame:
    """The precision-recall and ROC curves of the pixels, as a fixed threshold falls."""
    levels = np.arange(99, -1, -1) / 100
    value = candidates.get("probability", candidates.get("score"))
    if value is None:
        value, levels = pd.Series(0.0, candidates.index), levels[:0]
    best = value.groupby(_pixels(candidates)).max()
    occupied = np.unique(_pixels(truth))
    right = np.isin(best.index, occupied, assume_unique=True)
    hits, misses = (
        len(values) - np.searchsorted(np.sort(values), levels.astype(values.dtype), "right")
        for values in (best.to_numpy()[right], best.to_numpy()[~right])
    )
    table = pd.DataFrame(
        {"level": levels, "precision": hits, "recall": hits, "false_positive_rate": misses}
    )
    table["precision"] /= hits + misses
    table["recall"] /= len(occupied)
    table["false_positive_rate"] /= max(pixels - len(occupied), 1)
    return table.dropna()
