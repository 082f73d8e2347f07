"""The table of a block, from a fit or from samples, in the block's coordinates.

Both ways make `REFERENCE` rows in order of frame, with `count` turned into a probability, and
number their blinks.
"""

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from napari_simpa.emitter.gaussian import MODE, approximate, position_variance, substitute
from napari_simpa.emitter.maps import field_sums
from napari_simpa.emitter.matching import REFERENCE, match, stacked, successors, unroll
from napari_simpa.emitter.moves.groups import ONE, ZERO
from napari_simpa.emitter.sampler import Sampler
from napari_simpa.emitter.spots import paint
from napari_simpa.emitter.state import BLINK, Record, Rng
from napari_simpa.jit import kernel
from napari_simpa.psf import KNOTS

Columns = dict[str, np.ndarray]

# In spot widths: how far apart two samples of one molecule can be, and where a neighbour ends
_GATE, _NEIGHBOURHOOD = 2.2, 3.5
_LEAST_PROBABILITY = 0.2
_FAINTEST = 5.0  # standard deviations of brightness, below which a spot gives no position
# Error bars are widened for what they leave out: in crowds, the arrangements that a short chain
# does not reach; everywhere, the errors of the background, the weights and the spot's shape.
_WIDEN_CROWDED, _WIDEN_ISOLATED = 1.25, 1.1


def from_fit(sampler: Sampler) -> Columns:
    """Probabilities and uncertainties by Laplace's approximation around the fit."""
    fitted, _, blink = unroll(sampler.blinks, len(sampler.signal))
    rows = np.empty(len(fitted), REFERENCE)
    for name in ("frame", "x", "y", "shape", "amplitude"):
        rows[name] = fitted[name]
    significance = 0.5 * (rows["amplitude"] / (1.2 * sampler.chain["noise"])) ** 2 - 2
    rows["count"] = expit(np.minimum(sampler.blinks["odds"][blink], significance))
    rows["variance"] = sampler.blinks["variance"][blink] * _WIDEN_ISOLATED**2
    rows, blink = _worth_keeping(sampler, rows, blink)
    return _columns(sampler, rows, blink, _each_frame_alone(sampler, rows))


def from_samples(sampler: Sampler, samples: list[tuple[np.ndarray, np.ndarray]]) -> Columns:
    """`samples` are the rows and bounds that `unroll` gives."""
    starts = np.cumsum([0, *(len(rows) for rows, _ in samples)])
    drawn = np.concatenate([rows for rows, _ in samples])
    bounds = np.array([bounds for _, bounds in samples]) + starts[:-1, None]
    rows, label = match(drawn, bounds, sampler.signal.shape[1:], _GATE * sampler.priors.width_px)
    offset = np.repeat(starts[:-1], np.diff(starts))
    following = np.where(drawn["next"] < 0, -1, drawn["next"] + offset)
    count = np.maximum(rows["count"], 2)
    rows["variance"] *= (count + 3) / (count - 1)
    rows["variance"] += (0.5 / count) ** 4  # a few equal samples prove no precision
    blink = _join(rows, *successors(label, following, len(rows)))
    rows["count"] /= len(samples)
    rows, blink = _worth_keeping(sampler, rows, blink)

    weight = rows["count"] / rows["variance"]
    for axis in "xy":
        shared = _blink_mean(blink, rows[axis], weight)
        rows["variance"] += 0.5 * (shared - rows[axis]) ** 2
        rows[axis] = shared
    rows["variance"] *= _WIDEN_CROWDED**2
    alone = _each_frame_alone(sampler, rows)
    _settle_isolated(rows, blink, alone, sampler.priors.width_px)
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


def _each_frame_alone(sampler: Sampler, rows: np.ndarray) -> np.ndarray:
    """Each row's x, y and variance from its own frame. The sampler then holds the likely rows."""
    likely = rows["count"] > 0.5
    spots = np.empty(likely.sum(), BLINK)
    spots["first"] = spots["last"] = rows["frame"][likely]
    spots["amplitude"][np.arange(len(spots)), spots["first"]] = rows["amplitude"][likely]
    for name in ("x", "y", "shape"):
        spots[name] = rows[name][likely]
    sampler.hold(spots)
    alone = np.stack([rows["x"], rows["y"], rows["variance"]], 1)
    alone[likely] = _refit(sampler.chains, sampler.pixels.ravel(), sampler.rng, spots)
    return alone


@kernel
def _refit(chains: Record, pixels: np.ndarray, rng: Rng, spots: Record) -> np.ndarray:
    """One Gauss-Newton step for each spot, with the others held fixed."""
    chain, alone = chains[0], np.empty((len(spots), 3))
    chain.stride, chain.looseness = chain.sigma, 4.0
    for i in range(len(spots)):
        chain.new[0] = spots[i]
        paint(chain, pixels, ZERO, spots[i], 1.0)
        approximate(chain, pixels, ZERO, chain.new, ONE)
        substitute(chain, rng, chain.new, ONE, MODE)
        paint(chain, pixels, ZERO, spots[i], -1.0)
        alone[i, 0], alone[i, 1] = chain.new[0].x, chain.new[0].y
        alone[i, 2] = position_variance(chain)
    return alone


def _settle_isolated(
    rows: np.ndarray, blink: np.ndarray, alone: np.ndarray, sigma_px: float
) -> None:
    """A clear blink with no neighbour has a Gaussian posterior, which needs no samples."""
    tree = KDTree(stacked(rows), balanced_tree=False)
    pairs = tree.query_pairs(_NEIGHBOURHOOD * sigma_px, output_type="ndarray")
    neighbours = np.bincount(pairs.ravel(), rows["count"][pairs[:, ::-1]].ravel(), len(rows))
    weight = (rows["count"] > 0.5) / alone[:, 2]
    precision = np.bincount(blink, weight)[blink]
    clear = _blink_mean(blink, np.minimum(neighbours, 1), weight) < 0.3
    clear &= precision * (0.2 * sigma_px) ** 2 > 1
    rows["variance"][clear] = _WIDEN_ISOLATED**2 / precision[clear]
    for axis, own in zip("xy", alone.T, strict=False):
        rows[axis][clear] = _blink_mean(blink, own, weight)[clear]


def _columns(sampler: Sampler, rows: np.ndarray, blink: np.ndarray, alone: np.ndarray) -> Columns:
    frame, size = rows["frame"].astype(np.int64), sampler.signal.shape[1:]
    x, y, probability = (np.ascontiguousarray(rows[name]) for name in ("x", "y", "count"))
    pixel = tuple(np.clip(np.round([y, x]).astype(int), 0, np.array(size)[:, None] - 1))
    background = sampler.background[frame, *pixel]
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
