"""From unlabelled samples to candidates.

In each frame, every sample's emitters are paired one to one with a list of references, by auction
(Bertsekas 1988). An emitter that finds no partner becomes a reference. A reference's probability is
the share of samples that pair with it; its position and uncertainty are its partners' mean and
spread.
"""

import math

import numpy as np

from napari_simpa.emitter.state import PAD, Record
from napari_simpa.jit import inner, kernel

# One emitter in one frame of one sample. `next` is the same blink in the following frame, or -1.
ROW = np.dtype(
    [
        ("frame", "i4"),
        ("next", "i4"),
        ("x", "f4"),
        ("y", "f4"),
        ("shape", "f4"),
        ("amplitude", "f4"),
    ]
)
# The means over a reference's partners. `variance` is on one axis.
REFERENCE = np.dtype(
    [
        (name, "f8")
        for name in ("frame", "count", "x", "y", "shape", "amplitude", "variance", "weight")
    ]
)
_PASSES = 2
# Costs, against 1 for a pair at the gate or for a new reference
_LOYALTY = 0.5  # saved by pairing with a sure reference
_LIKENESS = 0.5  # of pairing very unequal brightnesses
_RAISE = 0.01  # the least that a bid adds


def stacked(rows: np.ndarray) -> np.ndarray:
    """Rows as points in space, with each frame far from the others."""
    return np.stack([rows["x"], rows["y"], 100.0 * rows["frame"]], 1)


@kernel
def unroll(blinks: Record, frames: int) -> tuple[Record, np.ndarray, np.ndarray]:
    """A row per blink and frame, in order of frame; each frame's first row; each row's blink."""
    bounds = np.zeros(frames + 2, np.int64)
    for blink in blinks:
        for frame in range(blink.first, blink.last + 1):
            bounds[frame + 2] += 1
    for frame in range(frames):
        bounds[frame + 2] += bounds[frame + 1]
    rows, owner = np.empty(bounds[-1], ROW), np.empty(bounds[-1], np.int64)
    for i in range(len(blinks)):
        blink = blinks[i]
        for frame in range(blink.first, blink.last + 1):
            row, owner[bounds[frame + 1]] = rows[bounds[frame + 1]], i
            bounds[frame + 1] += 1
            row.frame, row.next = frame, bounds[frame + 2] if frame < blink.last else -1
            row.x, row.y, row.shape = blink.x, blink.y, blink.shape
            row.amplitude = blink.amplitude[frame]
    return rows, bounds[:-1], owner


@kernel
def match(
    rows: Record, bounds: np.ndarray, size: tuple[int, int], gate: float
) -> tuple[Record, np.ndarray]:
    """The references, and each row's. `bounds[s, t]` is sample s's first row in frame t."""
    samples, frames, most = bounds.shape[0], bounds.shape[1] - 1, _PASSES * len(rows)
    references, updated = np.zeros(most, REFERENCE), np.zeros(most, REFERENCE)
    label, links = np.empty(len(rows), np.int64), np.empty(most, np.int64)
    holder, price = np.empty(most, np.int64), np.empty(most)
    cells = int((size[0] + 2 * PAD) / gate) + 2, int((size[1] + 2 * PAD) / gate) + 2
    heads, count = np.empty(cells, np.int64), 0
    for frame in range(frames):
        first = count
        for turn in range(_PASSES):
            heads[:] = -1
            for k in range(first, count):
                _enlist(references, k, gate, heads, links)
            for sample in range(samples):
                start, stop = bounds[sample, frame], bounds[sample, frame + 1]
                for k in range(first, count):
                    holder[k] = -1
                    price[k] = -_LOYALTY * references[k].count / (samples if turn else sample)
                for i in range(start, stop):
                    while i >= 0:  # a row that is outbid looks again
                        k = _bid(rows[i], references, gate, heads, links, price)
                        if k < 0:
                            k, holder[count], price[count], count = count, -1, math.inf, count + 1
                            _add(references[k], rows[i])
                            _enlist(references, k, gate, heads, links)
                        label[i] = k
                        i, holder[k] = holder[k], i
                for i in range(start, stop):
                    _add(updated[label[i]], rows[i])
                    if turn == 0:
                        references[label[i]] = updated[label[i]]
            for k in range(first, count):
                references[k] = updated[k]
                updated[k].count = 0
    return references[:count], label


@inner
def _add(reference: Record, row: Record) -> None:
    """Update running means with one more partner. A bright one says more about the position."""
    weight = row.amplitude**2
    reference.frame, reference.count = row.frame, reference.count + 1
    reference.weight = weight + (reference.weight if reference.count > 1 else 0.0)
    share, pull = 1 / reference.count, weight / reference.weight
    dx, dy = row.x - reference.x, row.y - reference.y
    reference.x, reference.y = reference.x + pull * dx, reference.y + pull * dy
    reference.variance = (1 - pull) * (reference.variance + pull * 0.5 * (dx * dx + dy * dy))
    reference.shape += share * (row.shape - reference.shape)
    reference.amplitude += share * (row.amplitude - reference.amplitude)


@inner
def _enlist(references: Record, k: int, gate: float, heads: np.ndarray, links: np.ndarray) -> None:
    cell = int((references[k].y + PAD) / gate), int((references[k].x + PAD) / gate)
    links[k], heads[cell] = heads[cell], k


@inner
def _bid(
    row: Record,
    references: Record,
    gate: float,
    heads: np.ndarray,
    links: np.ndarray,
    price: np.ndarray,
) -> int:
    """The row's cheapest reference, or -1 for a new one. Its price rises to the next cheapest."""
    best, lowest, second = -1, 1.0, 1.0
    i, j = int((row.y + PAD) / gate), int((row.x + PAD) / gate)
    for down in range(i - 1, i + 2):
        for across in range(j - 1, j + 2):
            k = heads[down, across]
            while k >= 0:
                other = references[k]
                squared = ((row.x - other.x) ** 2 + (row.y - other.y) ** 2) / gate**2
                unlike = (row.amplitude - other.amplitude) / (row.amplitude + other.amplitude)
                if squared < 1 and other.count > 0:
                    cost = squared + _LIKENESS * unlike**2 + price[k]
                    second = min(second, max(cost, lowest))
                    if cost < lowest:
                        best, lowest = k, cost
                k = links[k]
    if best >= 0:
        price[best] += second - lowest + _RAISE
    return best


@kernel
def successors(label: np.ndarray, following: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """For each reference, the one that most of its rows go on to (Boyer-Moore), and how many do."""
    successor, lead, votes = np.full(n, -1), np.zeros(n, np.int64), np.zeros(n, np.int64)
    for i in range(len(label)):
        if following[i] >= 0:
            k, onward = label[i], label[following[i]]
            if lead[k] == 0:
                successor[k] = onward
            lead[k] += 1 if successor[k] == onward else -1
    for i in range(len(label)):
        if following[i] >= 0 and successor[label[i]] == label[following[i]]:
            votes[label[i]] += 1
    return successor, votes
