"""What blinks say about the path: each should lie where others do, above all its own molecule's.

A blink's position is predicted from all the others by a mixture of Gaussians around them. The
narrowest holds only the two uncertainties (the same molecule); wider ones stand for the same
structure. Their weights depend on the time between the blinks and are learned by EM.
"""

import numpy as np
import pandas as pd
from scipy import linalg

from napari_simpa.analysis.blinks import POSITION
from napari_simpa.analysis.drift.path import along, nearest_knot
from napari_simpa.analysis.drift.prior import Evidence
from napari_simpa.jit import kernel

_WIDTHS_PX = np.array([0.0, 0.05, 0.15, 0.45])
_LEAST_SHARE = 0.02
_REACH_SIGMAS = 3.5
_MOST_PARTNERS = 48  # for each blink and width; in a crowd they stand for the rest


class Pairing:
    """The mixture's weights, and the evidence under them."""

    def __init__(self, blinks: pd.DataFrame, time: np.ndarray, knots: np.ndarray) -> None:
        self.positions = blinks[POSITION].to_numpy(float)
        self.variance = blinks["uncertainty_px"].to_numpy(float) ** 2
        self.first = blinks["frame"].to_numpy(np.int64)
        self.last = self.first + blinks["frames"].to_numpy(np.int64) - 1
        self.time, self.knots = time, knots
        self.knot = nearest_knot(time, knots)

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
        self.weights = (shares + 0.5) / self.pairs * len(self.time) / len(targets)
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
        positions = self.positions - along(path, self.knots, self.time)
        widths = _WIDTHS_PX**2 + blur_px**2
        reach = _REACH_SIGMAS * np.sqrt(widths + 2 * np.quantile(self.variance, 0.75))
        cells = np.floor((positions - positions.min(0)) / reach[:, None, None]).astype(np.int64)
        stride = cells[..., 0].max() + 3
        keys = cells[..., 1] * stride + cells[..., 0]
        order = np.argsort(keys, axis=1)
        return _pair(
            targets, positions, self.variance, self.first, self.last, self.knot, self.octave,
            keys, np.take_along_axis(keys, order, 1), order, stride,
            widths, reach, self.weights, self.unpaired / self.area,
        )  # fmt: skip


@kernel
def _pair(
    targets: np.ndarray,
    positions: np.ndarray,
    variance: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    knot: np.ndarray,
    octave: np.ndarray,
    keys: np.ndarray,
    sorted_keys: np.ndarray,
    order: np.ndarray,
    stride: int,
    widths: np.ndarray,
    reach: np.ndarray,
    weights: np.ndarray,
    unpaired: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float, float]:
    """The E step. Sums the pairs' precisions between knots, their pull on each knot, their shares
    by width and lag, and the log-density's curvature, squared slope and value."""
    links = np.zeros((len(octave), len(octave)))
    score = np.zeros((len(octave), 2))
    shares = np.zeros(weights.shape)
    curvature = np.zeros(weights.shape[1])
    scatter = log_likelihood = 0.0
    room = len(widths) * _MOST_PARTNERS
    partner, width, density = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    for j in targets:
        found, total, slope_x, slope_y = 0, unpaired, 0.0, 0.0
        for w in range(len(widths)):
            for row in range(-1, 2):
                key = keys[w, j] + row * stride
                start = np.searchsorted(sorted_keys[w], key - 1)
                stop = np.searchsorted(sorted_keys[w], key + 2)
                skip = (stop - start) // (_MOST_PARTNERS // 3) + 1
                for place in range(start + j % skip, stop, skip):
                    i = order[w, place]
                    dx, dy = positions[j, 0] - positions[i, 0], positions[j, 1] - positions[i, 1]
                    squared, lag = dx * dx + dy * dy, abs(knot[i] - knot[j])
                    touching = first[i] <= last[j] + 1 and first[j] <= last[i] + 1
                    if squared > reach[w] ** 2 or lag == 0 or touching:
                        continue
                    v = variance[i] + variance[j] + widths[w]
                    height = skip * weights[w, octave[lag]] / (2 * np.pi * v)
                    partner[found], width[found] = i, w
                    density[found] = height * np.exp(-squared / (2 * v))
                    total += density[found]
                    slope_x += density[found] * dx / v
                    slope_y += density[found] * dy / v
                    found += 1
        log_likelihood += np.log(total)
        slope_x, slope_y = slope_x / total, slope_y / total
        for k in range(found):
            i, share = partner[k], density[k] / total
            dx, dy = positions[j, 0] - positions[i, 0], positions[j, 1] - positions[i, 1]
            v = variance[i] + variance[j] + widths[width[k]]
            precision, lag = share / v, octave[abs(knot[i] - knot[j])]
            shares[width[k], lag] += share
            links[knot[j], knot[i]] += precision
            score[knot[i], 0] -= precision * dx / 2
            score[knot[i], 1] -= precision * dy / 2
            spread = dx * (dx / v - slope_x) + dy * (dy / v - slope_y)
            curvature[lag] += precision * (1 - spread / 2)
        score[knot[j], 0] += slope_x / 2
        score[knot[j], 1] += slope_y / 2
        scatter += (slope_x**2 + slope_y**2) / 2
    return links, score, shares, curvature, scatter, log_likelihood
