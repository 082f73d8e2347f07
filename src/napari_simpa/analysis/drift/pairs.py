"""What blinks say about the path: each should lie where others do, above all its own molecule's.

A blink's position is predicted from all the others by a mixture of Gaussians around them. The
narrowest holds only the two uncertainties (the same molecule); wider ones stand for the same
structure. Their weights depend on the time between the blinks and are learned by EM.
"""

import math

import numpy as np
import pandas as pd
from scipy import linalg

from napari_simpa.analysis.blinks import POSITION
from napari_simpa.analysis.drift.path import nearest_knot
from napari_simpa.analysis.drift.prior import Evidence
from napari_simpa.jit import inner, kernel

_WIDTHS_PX = np.array([0.0, 0.05, 0.15, 0.45])
_LEAST_SHARE = 0.02
_REACH_SIGMAS = 3.5
_MOST_PARTNERS = 48  # for each blink and width; in a crowd they stand for the rest
_BUCKETS_PER_BLINK = 2
_SCRAMBLE = 2654435761  # spreads the rows of cells over the buckets


class Pairing:
    """The mixture's weights, and the evidence under them."""

    def __init__(self, blinks: pd.DataFrame, time: np.ndarray, knots: np.ndarray) -> None:
        self.positions = blinks[POSITION].to_numpy(float)
        self.variance = blinks["uncertainty_px"].to_numpy(float) ** 2
        self.first = blinks["frame"].to_numpy(np.int64)
        self.last = self.first + blinks["frames"].to_numpy(np.int64) - 1
        self.knot = nearest_knot(time, knots)
        place = np.interp(time, knots, np.arange(len(knots)))
        self.previous = place.astype(np.int64).clip(max=len(knots) - 2)
        self.onward = (place - self.previous)[:, None]  # the way from that knot to the next
        self.usual_variance = np.quantile(self.variance, 0.75)

        counts = np.bincount(self.knot, minlength=len(knots)).astype(float)
        self.octave = np.log2(np.arange(len(knots)).clip(1)).astype(np.int64)
        pairs_at_lag = 2 * np.correlate(counts, counts, "full")[len(knots) :]
        self.pairs = np.bincount(self.octave[1:], pairs_at_lag).clip(1)
        self.weights = np.full((len(_WIDTHS_PX), len(self.pairs)), 0.2 / len(time))
        self.area = np.prod(np.ptp(self.positions, axis=0) + 1)
        self.unpaired = 0.2

    def learn(self, path: np.ndarray, blur_px: float, targets: np.ndarray) -> None:
        """Update the weights from the pairs that the `targets` find along the path."""
        shares = self._pair(path, blur_px, targets)[2]
        self.weights = (shares + 0.5) / self.pairs * len(self.knot) / len(targets)
        self.unpaired = max(1 - shares.sum() / len(targets), 0.01)

    def evidence(self, path: np.ndarray, blur_px: float, targets: np.ndarray) -> Evidence:
        """Linearise the likelihood of the `targets` about a path that may be off by `blur_px`."""
        links, score, _, curvature, scatter, _ = self._pair(path, blur_px, targets)
        # Doubtful pairs hold less than EM's weights claim. Scale those at each lag to the true
        # curvature, and all by the sandwich estimate.
        octave = linalg.toeplitz(self.octave)
        claimed = np.bincount(octave.ravel(), links.ravel()) + 1e-9
        trust = np.clip(curvature.sum() / (scatter + 1e-9), 0, 1)
        links = (links + links.T) / 2 * trust * (curvature / claimed).clip(_LEAST_SHARE)[octave]
        precision = np.diag(links.sum(0)) - links
        return Evidence(precision, trust * score + precision @ path)

    def log_likelihood(self, path: np.ndarray, targets: np.ndarray) -> float:
        return self._pair(path, 0.0, targets)[-1]

    def _pair(self, path: np.ndarray, blur_px: float, targets: np.ndarray) -> tuple:
        steps = np.diff(path, axis=0).take(self.previous, axis=0)
        positions = self.positions - path.take(self.previous, axis=0) - self.onward * steps
        widths = _WIDTHS_PX**2 + blur_px**2
        reach = _REACH_SIGMAS * np.sqrt(widths + 2 * self.usual_variance)
        return _pair(
            targets, positions, self.variance, self.first, self.last, self.knot, self.octave,
            widths, reach, self.weights, self.unpaired / self.area,
        )  # fmt: skip


@inner
def _bucket(x: float, y: float, side: float, down: int, buckets: int) -> int:
    """Of the square cell at this place, or of one above or below. A row's cells lie in a row."""
    return (math.floor(x / side) + (math.floor(y / side) + down) * _SCRAMBLE) & (buckets - 1)


@kernel
def _sorted_by_bucket(positions: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each size of cell, the blinks in order, and where each bucket's begin.

    The first two buckets come again at the end, so that any three in a row are one stretch.
    """
    size, buckets = len(positions), 4
    while buckets < _BUCKETS_PER_BLINK * size:
        buckets *= 2
    order = np.empty((len(sides), 2 * size), np.int32)
    starts = np.zeros((len(sides), buckets + 3), np.int32)
    own = np.empty(size, np.int64)
    for w in range(len(sides)):
        for i in range(size):
            own[i] = _bucket(positions[i, 0], positions[i, 1], sides[w], 0, buckets)
            starts[w, own[i]] += 1
        for bucket in range(buckets):
            starts[w, bucket + 1] += starts[w, bucket]
        for i in range(size):
            starts[w, own[i]] -= 1
            order[w, starts[w, own[i]]] = i
        starts[w, buckets + 1], starts[w, buckets + 2] = size + starts[w, 1], size + starts[w, 2]
        for place in range(starts[w, 2]):
            order[w, size + place] = order[w, place]
    return order, starts


@kernel
def _pair(
    targets: np.ndarray,
    positions: np.ndarray,
    variance: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    knot: np.ndarray,
    octave: np.ndarray,
    widths: np.ndarray,
    reach: np.ndarray,
    weights: np.ndarray,
    unpaired: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float, float]:
    """The E step. Sums the pairs' precisions between knots, their pull on each knot, their shares
    by width and lag, and the log-density's curvature, squared slope and value."""
    order, starts = _sorted_by_bucket(positions, reach)
    buckets = starts.shape[1] - 3
    links = np.zeros((len(octave), len(octave)))
    score = np.zeros((len(octave), 2))
    shares = np.zeros(weights.shape)
    curvature = np.zeros(weights.shape[1])
    scatter = log_likelihood = 0.0
    room = len(widths) * _MOST_PARTNERS
    partners, terms = np.empty((room, 3), np.int64), np.empty((room, 4))
    for j in targets:
        x, y = positions[j, 0], positions[j, 1]
        found, total, slope_x, slope_y = 0, unpaired, 0.0, 0.0
        for w in range(len(widths)):
            for down in range(-1, 2):
                left = (_bucket(x, y, reach[w], down, buckets) - 1) & (buckets - 1)
                start, stop = starts[w, left], starts[w, left + 3]
                skip = (stop - start) // (_MOST_PARTNERS // 3) + 1
                for place in range(start + j % skip, stop, skip):
                    i = order[w, place]
                    dx, dy = x - positions[i, 0], y - positions[i, 1]
                    squared = dx * dx + dy * dy
                    if squared > reach[w] ** 2 or knot[i] == knot[j]:
                        continue
                    if first[i] <= last[j] + 1 and first[j] <= last[i] + 1:
                        continue
                    lag = octave[abs(knot[i] - knot[j])]
                    tight = 1 / (variance[i] + variance[j] + widths[w])
                    height = skip * weights[w, lag] * tight / (2 * np.pi)
                    density = height * np.exp(np.float32(-squared * tight / 2))
                    partners[found, 0], partners[found, 1], partners[found, 2] = knot[i], w, lag
                    terms[found, 0], terms[found, 1] = density, tight
                    terms[found, 2], terms[found, 3] = dx, dy
                    total += density
                    slope_x += density * dx * tight
                    slope_y += density * dy * tight
                    found += 1
        log_likelihood += np.log(total)
        slope_x, slope_y = slope_x / total, slope_y / total
        for k in range(found):
            other, w, lag = partners[k, 0], partners[k, 1], partners[k, 2]
            share, tight, dx, dy = terms[k, 0] / total, terms[k, 1], terms[k, 2], terms[k, 3]
            precision = share * tight
            shares[w, lag] += share
            links[knot[j], other] += precision
            score[other, 0] -= precision * dx / 2
            score[other, 1] -= precision * dy / 2
            spread = dx * (dx * tight - slope_x) + dy * (dy * tight - slope_y)
            curvature[lag] += precision * (1 - spread / 2)
        score[knot[j], 0] += slope_x / 2
        score[knot[j], 1] += slope_y / 2
        scatter += (slope_x**2 + slope_y**2) / 2
    return links, score, shares, curvature, scatter, log_likelihood
