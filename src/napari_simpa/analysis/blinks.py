"""Blinks: the rows that one molecule leaves in consecutive frames, taken as one observation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from napari_simpa.analysis.nena import nena
from napari_simpa.errors import SimpaError
from napari_simpa.jit import kernel

POSITION = ["x_px", "y_px"]
_GUESSED_UNCERTAINTY_PX = 0.2
_LEAST_UNCERTAINTY_PX = 1e-3
_LINK_REACH_PX = 1.5
_LINK_SIGMAS = 4.0
_BAND_PX = 4
_POOLING = {
    "frame": "min",
    "frames": "sum",
    "photons": "sum",
    "probability": "max",
    "score": "max",
    "sigma_px": "mean",
    "background": "mean",
    "background_sd": "mean",
    "last_frame": "max",
}


def with_uncertainty(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with missing uncertainties estimated by NeNA and scaled by brightness."""
    stated = rows.get("uncertainty_px", pd.Series(np.nan, rows.index, "float32"))
    known = stated.between(0, np.inf, inclusive="neither")
    if known.all():
        return rows.assign(uncertainty_px=stated)
    try:
        typical = stated[known].median() if known.any() else nena(rows).typical_px
    except SimpaError:
        typical = _GUESSED_UNCERTAINTY_PX
    photons = rows.get("photons", pd.Series(1.0, rows.index))
    scale = np.sqrt(photons.median() / photons.where(photons > 0)).fillna(1).clip(0.3, 5)
    return rows.assign(uncertainty_px=stated.where(known, (typical * scale).astype(stated.dtype)))


def link(
    rows: pd.DataFrame | Mapping[str, np.ndarray], gap: int = 0, slack_px: float = 0.0
) -> np.ndarray:
    """Number the tracks of rows that follow one another with at most `gap` dark frames between.

    Rows are linked if their distance is explained by their uncertainties, plus `slack_px`.
    """
    frame = np.asarray(rows["frame"], np.int32)
    x, y, sd = (np.asarray(rows[name], np.float32) for name in (*POSITION, "uncertainty_px"))
    order = _by_band(frame, x)
    track = np.empty(len(frame), np.int64)
    track[order] = _link(
        frame[order], x[order], y[order], sd[order], gap, slack_px, _LINK_REACH_PX + slack_px
    )
    return track


@kernel
def _link(
    frame: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    sd: np.ndarray,
    gap: int,
    slack: float,
    reach: float,
) -> np.ndarray:
    """Each row, sorted by frame and x, continues the nearest track that is still open."""
    track = np.empty(len(frame), np.int64)
    continued = np.zeros(len(frame), np.bool_)
    cursors = np.zeros(gap + 1, np.int64)
    tracks = 0
    for j in range(len(frame)):
        best, least = -1, reach**2
        for back in range(gap + 1):
            earlier, i = frame[j] - 1 - back, cursors[back]
            while frame[i] < earlier or (frame[i] == earlier and x[i] < x[j] - reach):
                i += 1
            cursors[back] = i
            while frame[i] == earlier and x[i] <= x[j] + reach:
                squared = (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2
                allowed = _LINK_SIGMAS**2 * (sd[i] ** 2 + sd[j] ** 2) + slack**2
                if not continued[i] and squared < min(least, allowed):
                    best, least = i, squared
                i += 1
        if best < 0:
            track[j] = tracks
            tracks += 1
        else:
            track[j], continued[best] = track[best], True
    return track


def with_blinks(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with `uncertainty_px` and `blink`, made for tables that lack them."""
    rows = with_uncertainty(rows)
    return rows if "blink" in rows else rows.assign(blink=link(rows))


def merge_blinks(rows: pd.DataFrame) -> pd.DataFrame:
    """One row per blink, in order of time: `frame` is its first, and `frames` its length.

    Photons add up. Positions that differ are averaged by their precision; a shared position
    counts once. `probability` and `score` are the highest, and other columns the mean.
    """
    rows = with_blinks(rows)
    number, names = pd.factorize(rows["blink"])
    blinks = pool(rows, number)
    blinks["frames"] = blinks.pop("last_frame") - blinks["frame"] + 1

    weight = rows["uncertainty_px"].to_numpy(float).clip(_LEAST_UNCERTAINTY_PX) ** -2
    total = np.bincount(number, weight)
    for axis in POSITION:
        blinks[axis] = (np.bincount(number, weight * rows[axis]) / total).astype("float32")
    shared = "frame_x_px" in rows or (x := rows["x_px"].groupby(number)).min() == x.max()
    precision = np.where(shared, total / np.bincount(number), total)
    blinks["uncertainty_px"] = (precision**-0.5).astype("float32")
    blinks["blink"] = names
    return leading(blinks).sort_values("frame", kind="stable", ignore_index=True)


def pool(rows: pd.DataFrame, number: np.ndarray) -> pd.DataFrame:
    """All but the position of each numbered group of rows or blinks, with its `last_frame`."""
    rows = rows.assign(last_frame=rows["frame"] + rows.get("frames", 1) - 1)
    return rows.groupby(number).agg({name: _POOLING[name] for name in _POOLING if name in rows})


def leading(table: pd.DataFrame) -> pd.DataFrame:
    """The table with time and position as its first columns."""
    first = ["frame", *POSITION, "uncertainty_px"]
    return table[first + [name for name in table if name not in first]]


def central(positions: np.ndarray, most: int) -> np.ndarray:
    """Mark at most `most` positions, in a square at the middle, so that molecules stay whole."""
    chosen = np.full(len(positions), len(positions) <= most)
    if len(positions) > most:
        distance = np.abs(positions - np.median(positions, axis=0)).max(axis=1)
        chosen[np.argpartition(distance, most)[:most]] = True
    return chosen


def nearby_first(positions: np.ndarray) -> np.ndarray:
    """An order that keeps neighbours close in memory: in bands of y, and by x within each."""
    return _by_band(positions[:, 1] // _BAND_PX, positions[:, 0])


def _by_band(band: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The order of whole-numbered bands, and of x within each. One key sorts faster than two."""
    key = band * (float(x.max(initial=0)) - float(x.min(initial=0)) + np.float64(1))
    key += x
    return np.argsort(key, kind="stable")
