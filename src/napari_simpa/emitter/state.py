"""The records that the kernels work on.

Everything a move touches, the pixels apart, lies in one `CHAIN` record, so that it passes between
kernels as one pointer. Positions are in the pixels of the block, and amplitudes in the units of
`camera.standardize`.
"""

from typing import Any

import numpy as np

from napari_simpa.emitter.lanes import LANES
from napari_simpa.jit import typed
from napari_simpa.priors.emitter import AMPLITUDE_BINS, CLASSES, MAX_FRAMES, ROLES
from napari_simpa.psf import KNOTS, STEPS

Record = Any  # a numpy record, or an array of them, inside a kernel
Rng = np.random.Generator

SHIFT, RESIZE, EXCHANGE, SPLIT, MERGE, BIRTH, DEATH = typed(*range(7))
GROUP = 3  # most blinks that one move changes
CELL_BLINKS = 256  # most blinks, and most seeds, that one cell works with
OUTSIDE_PX = 3.0  # molecules this far beyond the last pixel's centre still light the frame
PAD = 12  # pixels of no weight around each frame, so that no spot leaves the array
RATE_MAP = 320
STAMP = 4 * LANES * LANES  # values in a stamp: rows x (d/dx, d/dy, d/dshape, spot) x columns

BLINK = np.dtype(
    [
        ("first", "i8"),
        ("last", "i8"),
        ("x", "f8"),
        ("y", "f8"),
        ("shape", "f8"),
        ("variance", "f8"),  # of the position on one axis, from the fit
        ("odds", "f8"),  # log, of the fit with this blink against the best one without it
        ("amplitude", "f4", MAX_FRAMES),  # indexed by frame
    ],
    align=True,
)

# A place that deserves moves, and near which births are proposed.
SEED = np.dtype(
    [
        ("first", "i8"),
        ("last", "i8"),
        ("x", "f8"),
        ("y", "f8"),
        ("effort", "f8"),
        ("suspicion", "f8"),  # that it is two molecules, from 0 to 1; it counts as crowding
    ],
    align=True,
)

_UNKNOWNS = GROUP * (MAX_FRAMES + 4)
CHAIN = np.dtype(
    [
        # Arrays of whole vectors come first, to stay aligned.
        ("table", "f4", (len(KNOTS), STEPS + 1, STEPS + 1, LANES, LANES)),
        ("stamps", "f4", 2 * GROUP * STAMP),
        ("edge", "f4", 3 * LANES),  # zeros, ones, zeros: masks a shifted row
        ("equations", "f4", (LANES, LANES)),
        ("pairs", "f4", (GROUP, GROUP, 4, 4)),  # terms of the equations that add up over frames
        ("all_but", "f4", (LANES, LANES)),  # one minus the identity
        ("pivot_rows", "f4", (_UNKNOWNS, LANES)),
        ("values", "f4", LANES),
        ("sums", "f4", LANES),
        ("class_share", "f4", CLASSES),
        ("amplitude_density", "f4", (ROLES, AMPLITUDE_BINS, CLASSES)),
        # The rest of the prior
        ("log_length", "f8", MAX_FRAMES + 1),
        ("log_open_end", "f8"),
        ("log_birth_rate", "f4", (RATE_MAP, RATE_MAP)),  # per pixel and frame, by place
        ("rate_zoom", "f8"),  # that map's points per pixel
        ("typical", "f8"),  # amplitude of a full frame
        ("spread", "f8"),
        ("role_mean", "f8", ROLES),
        ("role_sd", "f8", ROLES),
        ("shape_sd", "f8"),
        ("longest", "i8"),  # frames in a blink
        # The block
        ("frames", "i8"),
        ("rows", "i8"),
        ("columns", "i8"),
        ("radius", "i8"),
        ("sigma", "f8"),
        ("noise", "f8"),  # sd of a faint spot's amplitude
        # The cell being visited
        ("cell_first", "i8"),
        ("cell_last", "i8"),
        ("cell_x", "f8", 2),
        ("cell_y", "f8", 2),
        ("crowd_effort", "f8"),  # how many times its effort a seed gains in a crowd
        ("count", "i8"),
        ("blinks", BLINK, CELL_BLINKS),
        ("seed_count", "i8"),
        ("seeds", SEED, CELL_BLINKS),
        # The move being made
        ("greedy", "i8"),
        ("reach", "i8"),  # 1 if blinks that merely touch in time count as neighbours
        ("steps", "i8"),  # of Gauss-Newton
        ("stride", "f8"),  # how far a position is trusted to move in one step
        ("shape_damping", "f8"),  # the same for its shape, as a precision
        ("looseness", "f8"),  # widens the Gaussian stand-in for the brightness prior
        ("chosen", "i8", GROUP),
        ("old_count", "i8"),
        ("new_count", "i8"),
        ("old", BLINK, GROUP),
        ("new", BLINK, GROUP),
        ("back", BLINK, GROUP),  # where the reverse move would start its search
        ("separation", "f8", 2),  # guessed for a split
        ("scale", "f8", GROUP),  # of each guess's brightness
        ("level", "f8", GROUP),  # the same, from its middle frames,
        ("pivot_count", "i8"),
        ("pivot_lane", "i8", _UNKNOWNS),
        ("pivot_frame", "i8", _UNKNOWNS),
        ("stamp_key", "f8", (2 * GROUP, 3)),
        ("stamp_corner", "i8", (2 * GROUP, 2)),
        ("gain", "f8"),
        ("accepted", "i8", DEATH + 1),  # moves of each kind, so far
    ],
    align=True,
)


def empty_chain() -> np.ndarray:
    """An array of one zeroed `CHAIN`, on a cache line's boundary."""
    memory = np.zeros(CHAIN.itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64
    chain = memory[start : start + CHAIN.itemsize].view(CHAIN)
    chain["edge"][0, LANES : 2 * LANES] = 1
    chain["all_but"] = 1 - np.eye(LANES)

    return chain
