"""Join the blinks that a boundary between blocks has cut in time.

A block owns whole frames, so that no molecule is lost or doubled at a boundary. Each of the two
blocks saw the other's part of a blink in its margin, so their positions agree closely.
"""

from collections.abc import Mapping

import numpy as np

from napari_simpa.analysis.blinks import POSITION, link

_LONGEST = 24  # rows; longer pieces, such as a fiducial's, stay apart and so follow the drift


def join_blinks(table: Mapping[str, np.ndarray], earlier: range, later: range) -> None:
    """Give both pieces of a blink one number and one position, in place.

    The table is in order of frame, and the blocks on either side own these frames.
    """
    frame = table["frame"]
    start, stop = frame.searchsorted(np.array([earlier.start, later.stop], frame.dtype))
    if start == stop:
        return
    rows = {name: column[start:stop] for name, column in table.items()}
    piece = rows["blink"] - rows["blink"].min()
    lengths = np.bincount(piece)
    near = np.flatnonzero((rows["frame"] == later.start - 1) | (rows["frame"] == later.start))
    # A piece that fills its block would have to be joined at both ends.
    room = np.where(rows["frame"][near] < later.start, len(earlier), len(later)) - 1
    short = lengths[piece[near]] <= room.clip(max=_LONGEST)
    near = near[short & (rows["probability"][near] > 0.5)]
    ends = {name: column[near] for name, column in rows.items()}

    track = link(ends)
    weight = ends["uncertainty_px"].astype(float) ** -2
    track_of = np.full(len(lengths), -1)
    track_of[piece[near]] = track
    touched = np.flatnonzero(track_of[piece] >= 0)
    tracks = track_of[piece[touched]]
    rows["blink"][touched] = ends["blink"][np.unique(track, return_index=True)[1]][tracks]
    for axis in POSITION:
        shared = np.bincount(track, weight * ends[axis]) / np.bincount(track, weight)
        rows[axis][touched] = shared[tracks]
