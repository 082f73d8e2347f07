"""The table of a block, from a fit or from samples, in the block's coordinates.

Both ways make `REFERENCE` rows in order of frame, with `count` turned into a probability, and
number their blinks.
"""

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from napari_simpa.emitter import caution
from napari_simpa.emitter.alone import each_frame_alone
from napari_simpa.emitter.maps import field_sums
from napari_simpa.emitter.matching import REFERENCE, match, stacked, successors, unroll
from napari_simpa.emitter.sampler import Sampler
from napari_simpa.emitter.state import Record
from napari_simpa.jit import kernel
from napari_simpa.priors.emitter import unlikeness
from napari_simpa.psf import KNOTS

Columns = dict[str, np.ndarray]

# In spot widths: how far apart two samples of one molecule can be, and where a neighbour ends
_GATE, _NEIGHBOURHOOD = 2.2, 3.5
_LEAST_PROBABILITY = 0.2
_FAINTEST = 5.0  # standard deviations of brightness, below which a spot gives no position
# Error bars, for the errors of the background, the weights and the spot's shape: alone, and not
_WIDEN, _WIDEN_CROWDED = 1.1, 1.14


def from_fit(sampler: Sampler) -> Columns:
    """Probabilities and uncertainties by Laplace's approximation around the fit."""
    fitted, _, blink = unroll(sampler.blinks, len(sampler.signal))
    rows = np.empty(len(fitted), REFERENCE)
    for name in ("frame", "x", "y", "shape", "amplitude"):
        rows[name] = fitted[name]
    significance = 0.5 * (rows["amplitude"] / (1.2 * sampler.chain["noise"])) ** 2 - 2
    rows["count"] = expit(np.minimum(sampler.blinks["odds"][blink], significance))
    rows["variance"] = sampler.blinks["variance"][blink] * _WIDEN**2
    rows["variance"] *= caution.fit_widening(
        rows, blink, sampler.signal.shape, sampler.priors.width_px
    )
    rows, blink = _worth_keeping(sampler, rows, blink)
    return _columns(sampler, rows, blink, _own_positions(sampler, rows))


def from_samples(sampler: Sampler, samples: list[tuple[np.ndarray, np.ndarray]]) -> Columns:
    """`samples` are the rows and bounds that `unroll` gives."""
    sigma_px = sampler.priors.width_px
    starts = np.cumsum([0, *(len(rows) for rows, _ in samples)])
    drawn = np.concatenate([rows for rows, _ in samples])
    bounds = np.array([bounds for _, bounds in samples]) + starts[:-1, None]
    rows, label = match(drawn, bounds, sampler.signal.shape[1:], _GATE * sigma_px)
    offset = np.repeat(starts[:-1], np.diff(starts))
    following = np.where(drawn["next"] < 0, -1, drawn["next"] + offset)
    count = np.maximum(rows["count"], 2)
    rows["variance"] *= (count + 3) / (count - 1)
    rows["variance"] += (0.5 / count) ** 4  # a few equal samples prove no precision
    blink = _join(rows, *successors(label, following, len(rows)))
    rows["count"] /= len(samples)
    present = np.zeros((len(samples), len(rows)), bool)
    present[np.repeat(np.arange(len(samples)), np.diff(starts)), label] = True
    rows, blink = _worth_keeping(sampler, rows, blink)

    weight = rows["count"] / rows["variance"]
    for axis in "xy":
        shared = _blink_mean(blink, rows[axis], weight)
        rows["variance"] += 0.5 * (shared - rows[axis]) ** 2
        rows[axis] = shared
    alone = _own_positions(sampler, rows)
    least_variance = _WIDEN_CROWDED**2 / np.bincount(blink, 1 / alone[:, 2])[blink]
    caution.allow_for(rows, least_variance, caution.slowness(present), sigma_px)
    pairs, distance = _neighbours(rows, _NEIGHBOURHOOD * sigma_px)
    _settle_isolated(rows, blink, alone, pairs, sigma_px)
    rivals = pairs[:, distance < _GATE * sigma_px]
    rows["count"] = caution.count_stand_ins(rows["count"], rivals, unlikeness(sampler.priors))
    return _columns(sampler, rows, blink, alone)


def _worth_keeping(
    sampler: Sampler, rows: np.ndarray, blink: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Drop the unlikely and the faint. A long, dim blink stays if its frames are clear together."""
    light, faintest = rows["amplitude"], _FAINTEST * sampler.chain["noise"]
    usual = _blink_mean(blink, light, light)
    keep = (rows["count"] >= _LEAST_PROBABILITY) & (light > np.minimum(faintest, usual / 2))
    keep &= np.bincount(blink, light**2)[blink] > faintest**2
    return rows[keep], blink[keep]


def _blink_mean(blink: np.ndarray, values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return (np.bincount(blink, weight * values) / (np.bincount(blink, weight) + 1e-30))[blink]


@kernel
def _join(rows: Record, successor: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Number the blinks: a row follows another if most samples say so and their positions agree."""
    blink = np.arange(len(rows))
    for i in range(len(rows)):
        j = successor[i]
        if j >= 0 and blink[j] == j and 2 * votes[i] > min(rows[i].count, rows[j].count):
            squared = (rows[i].x - rows[j].x) ** 2 + (rows[i].y - rows[j].y) ** 2
            if squared < rows[i].variance + rows[j].variance:
                blink[j] = blink[i]
    return blink


def _own_positions(sampler: Sampler, rows: np.ndarray) -> np.ndarray:
    """Each row's x, y and variance, from its own frame if it is likely."""
    alone, likely = np.stack([rows["x"], rows["y"], rows["variance"]], 1), rows["count"] > 0.5
    alone[likely] = each_frame_alone(sampler, rows[likely])
    return alone


def _neighbours(rows: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row, and under it each of its neighbours; and their distances."""
    points = stacked(rows)
    pairs = KDTree(points, balanced_tree=False).query_pairs(reach, output_type="ndarray").T
    pairs = np.concatenate([pairs, pairs[::-1]], 1)
    return pairs, np.linalg.norm(np.subtract(*points[pairs]), axis=1)


def _settle_isolated(
    rows: np.ndarray, blink: np.ndarray, alone: np.ndarray, pairs: np.ndarray, sigma_px: float
) -> None:
    """A clear blink with no neighbour has a Gaussian posterior, which needs no samples."""
    neighbours = np.bincount(pairs[0], rows["count"][pairs[1]], len(rows))
    weight = (rows["count"] > 0.5) / alone[:, 2]
    precision = np.bincount(blink, weight)[blink]
    clear = _blink_mean(blink, np.minimum(neighbours, 1), weight) < 0.3
    clear &= precision * (0.2 * sigma_px) ** 2 > 1
    rows["variance"][clear] = _WIDEN**2 / precision[clear]
    for axis, own in zip("xy", alone.T, strict=False):
        rows[axis][clear] = _blink_mean(blink, own, weight)[clear]


def _columns(sampler: Sampler, rows: np.ndarray, blink: np.ndarray, alone: np.ndarray) -> Columns:
    frame, size = rows["frame"].astype(np.int64), sampler.signal.shape[1:]
    x, y, probability = (np.ascontiguousarray(rows[name]) for name in ("x", "y", "count"))
    pixel = tuple(np.clip(np.round([y, x]).astype(int), 0, np.array(size)[:, None] - 1))
    background = sampler.background.image[frame, *pixel]
    sigma = np.interp(rows["shape"], KNOTS, sampler.psf.sigma_px)
    length = np.bincount(blink)[blink]
    wander = sampler.priors.step_px**2 * (length**2 - 1) / (6 * length)  # around a walk's mean
    misshapen = (0.5 * sampler.priors.shape_error * sigma) ** 2  # does not average out over frames
    return {
        "frame": frame,
        "x_px": x,
        "y_px": y,
        "uncertainty_px": np.sqrt(rows["variance"] + wander + misshapen),
        "sigma_px": sigma,
        "photons": rows["amplitude"] * sampler.excess,
        "background": background * sampler.excess,
        "background_sd": np.sqrt((background + sampler.floor[pixel]).clip(0)) * sampler.excess,
        "probability": probability,
        "blink": blink,
        "frame_x_px": alone[:, 0],
        "frame_y_px": alone[:, 1],
        "frame_uncertainty_px": np.sqrt(alone[:, 2]),
        "field_sum": field_sums(frame, x, y, sigma, probability, size),
    }
