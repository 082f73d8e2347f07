"""Fiducials: beads that shine through much of the movie."""

import numpy as np
import pandas as pd

from napari_simpa.analysis.blinks import POSITION, link
from napari_simpa.analysis.drift.path import nearest_knot
from napari_simpa.analysis.drift.prior import Evidence
from napari_simpa.analysis.nena import own_positions

_FEWEST_FRAMES = 100
_TIMES_TYPICAL = 25  # no ordinary blink lasts this many times the typical one
_GAP_FRAMES = 3
_LARGEST_JUMP_PX = 5.0


def find_fiducials(rows: pd.DataFrame) -> np.ndarray:
    """Each row's fiducial, numbered from 0, or -1. The rows need `uncertainty_px`."""
    fiducial = np.full(len(rows), -1)
    if rows.empty:
        return fiducial
    rows = own_positions(rows)
    track = link(rows, _GAP_FRAMES, slack_px=0.1)
    length = np.bincount(track)
    span = np.ptp(rows["frame"].to_numpy()) + 1
    needed = max(_FEWEST_FRAMES, min(_TIMES_TYPICAL * np.median(length), span / 2))
    steady = length[track] >= needed
    # A jump of the stage breaks every bead's track, so join them again more loosely.
    fiducial[steady] = link(rows[steady], _GAP_FRAMES, _LARGEST_JUMP_PX)
    return fiducial


def fiducial_evidence(rows: pd.DataFrame, fiducial: np.ndarray, knots: np.ndarray) -> Evidence:
    """What the beads say about the path, with each one's own position integrated out."""
    precision, pull = np.zeros((len(knots), len(knots))), np.zeros((len(knots), 2))
    for _, bead in own_positions(rows).assign(bead=fiducial).sort_values("frame").groupby("bead"):
        positions = bead[POSITION].to_numpy(float)
        # Bright beads shake more than their photons imply; second differences ignore the drift.
        shake = np.mean(np.diff(positions, 2, axis=0).clip(-1, 1) ** 2) / 6
        weight = 1 / np.maximum(bead["uncertainty_px"].to_numpy(float) ** 2, shake)
        knot = nearest_knot(bead["frame"].to_numpy(), knots)
        total = np.bincount(knot, weight, len(knots))
        precision += np.diag(total) - np.outer(total, total) / total.sum()
        offsets = positions - np.average(positions, 0, weight)
        np.add.at(pull, knot, weight[:, None] * offsets)
    return Evidence(precision, pull)
