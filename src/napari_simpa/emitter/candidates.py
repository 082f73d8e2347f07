"""The table of a block: from a fit or from samples, to candidates joined into blinks."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import expit

from napari_simpa.emitter.gaussian import MODE, approximate, position_variance, substitute
from napari_simpa.emitter.maps import field_sums
from napari_simpa.emitter.matching import REFERENCE, match, successors, unroll
from napari_simpa.emitter.sampler import Sampler
from napari_simpa.emitter.spots import paint
from napari_simpa.emitter.state import BLINK, Record, Rng
from napari_simpa.jit import kernel
from napari_simpa.psf import KNOTS

_GATE = 2.2  # spot widths within which two samples can be the same molecule
_LEAST_PROBABILITY = 0.1
_FAINTEST = 4.0  # standard deviations of brightness, below which a spot gives no position


class Estimates(NamedTuple):
    """`REFERENCE` rows in order of frame, whose `count` is a probability, and each one's blink."""

    rows: np.ndarray
    blink: np.ndarray


def from_fit(sampler: Sampler) -> Estimates:
    """Probabilities and uncertainties by Laplace's approximation around the fit."""
    fitted, _, blink = unroll(sampler.blinks, len(sampler.signal))
    rows = np.empty(len(fitted), REFERENCE)
    for name in ("frame", "x", "y", "shape", "amplitude"):
        rows[name] = fitted[name]
    significance = 0.5 * (rows["amplitude"] / (1.2 * sampler.chain["noise"])) ** 2 - 2
    rows["count"] = expit(np.minimum(sampler.blinks["odds"][blink], significance))
    rows["variance"] = sampler.blinks["variance"][blink]
    return Estimates(rows, blink)


def from_samples(sampler: Sampler, samples: list[tuple[np.ndarray, np.ndarray]]) -> Estimates:
    """`samples` are the rows and bounds that `unroll` gives."""
    starts = np.cumsum([0, *(len(rows) for rows, _ in samples)])
    drawn = np.concatenate([rows for rows, _ in samples])
    bounds = np.array([bounds for _, bounds in samples]) + starts[:-1, None]
    rows, label = match(drawn, bounds, sampler.signal.shape[1:], _GATE * sampler.priors.width_px)
    following = np.where(
        drawn["next"] < 0, -1, drawn["next"] + np.repeat(starts[:-1], np.diff(starts))
    )
    successor, votes = successors(label, following, len(rows))
    count = np.maximum(rows["count"], 2)
    rows["variance"] = rows["variance"] * (count + 3) / (count - 1) + (0.5 / count) ** 4
    blink = _join(rows, successor, votes)
    rows["count"] /= len(samples)
    likely = (rows["count"] >= _LEAST_PROBABILITY) & (
        rows["amplitude"] > _FAINTEST * sampler.chain["noise"]
    )
    return Estimates(_share_positions(rows[likely], blink[likely]), blink[likely])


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


def _share_positions(rows: np.ndarray, blink: np.ndarray) -> np.ndarray:
    weight = rows["count"] / rows["variance"]
    total = np.bincount(blink, weight)[blink]
    for axis in ("x", "y"):
        shared = np.bincount(blink, weight * rows[axis])[blink] / total
        rows["variance"] += 0.5 * (shared - rows[axis]) ** 2
        rows[axis] = shared
    return rows


@kernel
def _refit_alone(chains: Record, pixels: np.ndarray, rng: Rng, spots: Record) -> np.ndarray:
    """Each spot's x, y and variance from its own frame, with the others held fixed."""
    chain, alone, bank = chains[0], np.empty((len(spots), 3)), np.int64(0)
    chain.stride, chain.looseness = chain.sigma, 4.0
    for i in range(len(spots)):
        chain.new[0] = spots[i]
        paint(chain, pixels, bank, spots[i], 1.0)
        approximate(chain, pixels, bank, chain.new, bank + 1)
        substitute(chain, rng, chain.new, bank + 1, MODE)
        paint(chain, pixels, bank, spots[i], -1.0)
        alone[i, 0], alone[i, 1], alone[i, 2] = (
            chain.new[0].x,
            chain.new[0].y,
            position_variance(chain),
        )
    return alone


def _settle_isolated(
    sampler: Sampler, rows: np.ndarray, blink: np.ndarray, alone: np.ndarray
) -> None:
    """A bright blink with no neighbour has a Gaussian posterior, which needs no samples."""
    points = np.stack([rows["x"], rows["y"], 100 * rows["frame"]], 1)
    pairs = KDTree(points, balanced_tree=False).query_pairs(
        3.5 * sampler.priors.width_px, output_type="ndarray"
    )
    crowding = np.bincount(pairs.ravel(), rows["count"][pairs[:, ::-1]].ravel(), len(rows))
    weight = (rows["count"] > 0.5) / alone[:, 2]
    total = np.bincount(blink, weight)[blink] + 1e-20
    clear = np.bincount(blink, weight * np.minimum(crowding, 1))[blink] < 0.3 * total
    clear &= total * (0.2 * sampler.priors.width_px) ** 2 > 1
    rows["variance"] *= 1.2**2
    rows["variance"][clear] = 1.05**2 / total[clear]
    for axis, own in zip("xy", alone.T, strict=False):
        rows[axis][clear] = (np.bincount(blink, weight * own)[blink] / total)[clear]


def table(sampler: Sampler, estimates: Estimates, sampled: bool) -> pd.DataFrame:
    """The candidates, in the block's coordinates. The sampler is left holding the likely ones."""
    rows, blink = estimates
    frame, likely = rows["frame"].astype(np.int64), rows["count"] > 0.5
    spots = np.empty(likely.sum(), BLINK)
    spots["first"] = spots["last"] = frame[likely]
    spots["amplitude"][np.arange(len(spots)), frame[likely]] = rows["amplitude"][likely]
    for name in ("x", "y", "shape"):
        spots[name] = rows[name][likely]
    sampler.hold(spots)
    length = np.bincount(blink, likely)[blink]
    alone = np.stack([rows["x"], rows["y"], rows["variance"]], 1)
    alone[likely] = _refit_alone(sampler.chains, sampler.pixels.ravel(), sampler.rng, spots)
    if sampled:
        _settle_isolated(sampler, rows, blink, alone)

    size = sampler.signal.shape[1:]
    pixel = tuple(
        np.clip(np.round(rows[axis]).astype(int), 0, n - 1)
        for axis, n in zip("yx", size, strict=True)
    )
    background = sampler.background[frame, *pixel]
    sigma = np.interp(rows["shape"], KNOTS, sampler.psf.sigma_px)
    wander = sampler.priors.step_px**2 * (length**2 - 1).clip(0) / (6 * length.clip(1))
    x, y, probability = (np.ascontiguousarray(rows[name]) for name in ("x", "y", "count"))
    return pd.DataFrame(
        {
            "frame": frame,
            "x_px": x,
            "y_px": y,
            "uncertainty_px": np.sqrt(rows["variance"] + wander),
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
    )
