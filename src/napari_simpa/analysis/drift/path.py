"""The stage's path over a movie, and its removal from a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Drift:
    """Where the sample was in each frame of the movie, relative to the first.

    `uncertainty_px` is the standard deviation on one axis, about the path's mean.
    """

    x_px: np.ndarray
    y_px: np.ndarray
    uncertainty_px: np.ndarray

    def to_table(self) -> pd.DataFrame:
        """One row per frame."""
        return pd.DataFrame(vars(self))

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> "Drift":
        return cls(*(table[name].to_numpy(float) for name in ("x_px", "y_px", "uncertainty_px")))

    @property
    def blur_px(self) -> float:
        """How much the path smears a point: its standard deviation on one axis."""
        return float(np.sqrt((self.x_px.var() + self.y_px.var()) / 2))

    @property
    def error_px(self) -> float:
        """The smear that is expected to remain after correction."""
        return float(np.sqrt(np.mean(self.uncertainty_px**2)))


def apply_drift(rows: pd.DataFrame, drift: Drift | None) -> pd.DataFrame:
    """A copy of the rows with the drift taken out. A position that a blink shares stays shared."""
    if drift is None:
        return rows
    frame = rows["frame"].to_numpy()
    moved, blink = {}, pd.factorize(rows["blink"])[0] if "blink" in rows else None
    for axis, path in (("x_px", drift.x_px), ("y_px", drift.y_px)):
        shift = path.astype(rows[axis].dtype).take(frame, mode="clip")
        if f"frame_{axis}" in rows:
            moved[f"frame_{axis}"] = rows[f"frame_{axis}"] - shift
        if blink is not None:
            shift = (np.bincount(blink, shift) / np.bincount(blink)).astype(shift.dtype)[blink]
        moved[axis] = rows[axis] - shift
    return rows.assign(**moved)


def nearest_knot(time: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return np.rint(np.interp(time, knots, np.arange(len(knots)))).astype(np.int64)


def along(path: np.ndarray, knots: np.ndarray, time: np.ndarray) -> np.ndarray:
    """The path between its knots."""
    return np.stack([np.interp(time, knots, axis) for axis in path.T], axis=1)
