"""Join the blinks that the boundaries between blocks have cut in time.

A block owns whole frames, so that no molecule is lost or doubled at a boundary. Each of the two
blocks saw the other's part of a blink in its margin, so their positions agree closely.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_simpa.analysis.blinks import POSITION, link

_LONGEST = 24  # rows; longer pieces, such as a fiducial's, stay apart and so follow the drift


def join_blinks(candidates: pd.DataFrame, starts: Sequence[int]) -> pd.DataFrame:
    """Give both pieces of a blink one number and one position. Blocks begin at frames `starts`."""
    frame, blink = candidates["frame"].to_numpy(), candidates["blink"].to_numpy()
    spans = np.searchsorted(frame, np.array([(t - 1, t + 1) for t in starts], frame.dtype))
    lengths = np.bincount(blink)
    near = candidates.iloc[[row for span in spans for row in range(*span)]]
    near = near[(near["probability"] > 0.5) & (lengths[near["blink"]] <= _LONGEST)]
    if near.empty:
        return candidates
    track, piece = link(near), near["blink"].to_numpy()
    number = np.arange(len(lengths))
    number[piece] = piece[np.unique(track, return_index=True)[1]][track]
    touched = np.zeros(len(lengths), bool)
    touched[piece] = True
    rows = np.flatnonzero(touched[blink])
    weight, joined = near["uncertainty_px"].to_numpy(float) ** -2, {"blink": number[blink]}
    for axis in POSITION:
        shared = np.empty(len(lengths), np.float32)
        shared[piece] = (np.bincount(track, weight * near[axis]) / np.bincount(track, weight))[
            track
        ]
        joined[axis] = candidates[axis].to_numpy(copy=True)
        joined[axis][rows] = shared[blink[rows]]
    return candidates.assign(**joined)
