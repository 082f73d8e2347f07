"""How long pixels stay On and Off, and a count that merges reappearances (Kiagias 2019, 4.4)."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from napari_simpa.progress import Checkpoint, carry_on

ON_LEVEL = 0.75


class Durations(NamedTuple):
    """Numbers of spells, indexed by their length in frames.

    As in the thesis, an On spell counts once it has ended, and an Off spell only between two On.
    """

    on: np.ndarray
    off: np.ndarray

    @property
    def expected_on(self) -> float:
        return _mean_length(self.on)

    @property
    def expected_off(self) -> float:
        return _mean_length(self.off)

    @property
    def reappearance_frames(self) -> int:
        """How soon a pixel must shine again to be taken for the same molecule: a mean cycle."""
        return int(np.nansum(np.round([self.expected_on, self.expected_off])))


def _mean_length(spells: np.ndarray) -> float:
    return float(np.average(np.arange(len(spells)), weights=spells)) if spells.any() else np.nan


def durations(
    average_field: Any, frames: range | None = None, checkpoint: Checkpoint = carry_on
) -> Durations:
    """Read the field, which may be lazy, one frame at a time."""
    frames = range(len(average_field)) if frames is None else frames
    spells = np.zeros((2, len(frames) + 1), np.int64)
    was_on = np.zeros(np.prod(average_field.shape[1:]), bool)
    since = np.full(len(was_on), -1)
    for step, frame in enumerate(frames):
        checkpoint(step / len(frames))
        on = np.ravel(average_field[frame]) > ON_LEVEL
        changed = np.flatnonzero(on != was_on)
        ended = changed[since[changed] >= 0]
        np.add.at(spells, (was_on[ended].astype(int), step - since[ended]), 1)
        since[changed], was_on = step, on
    return Durations(*(np.trim_zeros(counts, "b") for counts in spells[::-1]))


def merged_count(rows: pd.DataFrame, within_frames: int) -> int:
    """Molecules, if one that shines in a pixel again this soon is the same one."""
    keys = np.floor(rows[["x_px", "y_px"]] + 0.5).assign(frame=rows["frame"])
    # The second row of a double event continues only an earlier double event.
    keys["rank"] = keys.groupby(["x_px", "y_px", "frame"]).cumcount()
    waits = keys.sort_values("frame").groupby(["x_px", "y_px", "rank"])["frame"].diff()
    return len(rows) - int((waits <= within_frames).sum())
