"""Estimate the stage's path from blinks or from fiducials."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import ndimage

from napari_simpa.analysis.blinks import (
    POSITION,
    central,
    merge_blinks,
    nearby_first,
    with_uncertainty,
)
from napari_simpa.analysis.drift.coarse import coarse_path
from napari_simpa.analysis.drift.fiducials import fiducial_evidence, find_fiducials
from napari_simpa.analysis.drift.pairs import Pairing
from napari_simpa.analysis.drift.path import Drift, along
from napari_simpa.analysis.drift.prior import Evidence, PathPrior, Posterior
from napari_simpa.errors import SimpaError
from napari_simpa.progress import Checkpoint, carry_on

_COLUMNS = ("frame", *POSITION, "uncertainty_px", "blink", "frame_x_px")
_MOST_KNOTS = 500
_FEWEST_BLINKS = 100
_MOST_BLINKS = 100_000
_BLURS_PX = np.concatenate([np.geomspace(0.4, 0.015, 16), np.zeros(6)])
# While the path is vague, a sample of each half's blinks does as well as all of them.
_TARGETS = np.concatenate([np.full(13, 5000), np.geomspace(6000, _MOST_BLINKS / 2, 9)])
_LEARNING_TARGETS, _JUDGING_TARGETS = 2500, 15_000
_FINAL_BLURS_PX = (0.05, 0.02, 0.0, 0.0)
_CONVINCING_LOG_ODDS = 3.0
_INFORMATIVE_LOG_ODDS = 30.0


def estimate_drift(
    rows: pd.DataFrame,
    frames: int | None = None,
    fiducials: bool = False,
    checkpoint: Checkpoint = carry_on,
) -> Drift:
    """The drift in uncorrected rows from a movie of so many frames; zero if there is no sign of it.

    Blinks are used unless `fiducials` is set or the table holds little else. Raises `SimpaError`
    if the data are too few.
    """
    if rows["frame"].nunique() < 3:
        raise SimpaError("There are too few localisations to estimate drift: it needs 3 frames.")
    checkpoint(0)
    rows = with_uncertainty(rows)
    first, last = rows["frame"].min(), rows["frame"].max()
    knots = np.linspace(first, last, min(last - first + 1, _MOST_KNOTS))
    fiducial = find_fiducials(rows)
    on_bead = fiducial >= 0
    checkpoint(0.05)
    if fiducials and not on_bead.any():
        raise SimpaError("No fiducial was found: no spot shines steadily through many frames.")
    blinks = merge_blinks(rows.filter(_COLUMNS)[~on_bead])
    checkpoint(0.08)
    if fiducials or (on_bead.any() and len(blinks) < on_bead.sum() / 10):
        evidence = fiducial_evidence(rows[on_bead], fiducial[on_bead], knots)
        posterior = PathPrior(len(knots)).fit(evidence, rounds=20)
    elif len(blinks) >= _FEWEST_BLINKS:
        posterior = _from_blinks(blinks, knots, checkpoint)
    else:
        raise SimpaError(
            f"There are too few localisations to estimate drift: {len(blinks)} blinks, "
            f"where at least {_FEWEST_BLINKS} are needed."
        )
    path = posterior.path * (posterior.log_odds > _CONVINCING_LOG_ODDS)
    # Between knots, it is not known when a sudden turn or a jump happened.
    turns = np.pad(np.mean(np.diff(path, 2, axis=0) ** 2, axis=1), 1) * (knots[1] - knots[0] > 1)
    uncertainty = np.sqrt(posterior.uncertainty**2 + turns / 8)
    every_frame = np.arange(frames or last + 1)
    return Drift(*along(np.column_stack([path, uncertainty]), knots, every_frame).T)


def _from_blinks(blinks: pd.DataFrame, knots: np.ndarray, checkpoint: Checkpoint) -> Posterior:
    """Start coarsely, then alternate between pairing the blinks and fitting the path.

    A path can be bent until chance neighbours coincide, and they would then confirm it. So each
    half of the field has its own path at first, and the other half judges how well that fits.
    """
    time = (blinks["frame"] + (blinks["frames"] - 1) / 2).to_numpy(float)
    positions = blinks[POSITION].to_numpy(float)
    start = coarse_path(time, positions, knots)
    positions = positions - along(start, knots, time)
    chosen = np.flatnonzero(central(positions, _MOST_BLINKS))
    chosen = chosen[nearby_first(positions[chosen])]
    across = positions[chosen, np.argmax(positions[chosen].std(axis=0))]
    halves = [np.sort(half) for half in np.array_split(np.argsort(across), 2)]
    pairing, prior = Pairing(blinks.iloc[chosen], time[chosen], knots), PathPrior(len(knots))
    paths = [start, start]
    for step, (blur_px, most) in enumerate(zip(_BLURS_PX, _TARGETS, strict=True)):
        checkpoint(0.1 + 0.8 * step / len(_BLURS_PX))
        evidence = []
        for own, other, half in zip(paths, paths[::-1], halves, strict=True):
            pairing.learn(other, blur_px, _spread(half, _LEARNING_TARGETS))
            evidence.append(pairing.evidence(own, blur_px, _spread(half, most)))
        posterior = prior.fit(Evidence(*map(np.add, *evidence)))
        paths = [prior.path(half) for half in evidence]

    judges = [_spread(half, _JUDGING_TARGETS) for half in halves[::-1]]

    def held_out(paths: Iterable[np.ndarray]) -> float:
        return sum(map(pairing.log_likelihood, paths, judges))

    moving, still = held_out(paths), held_out(np.zeros_like(paths))
    shaken = held_out(paths + np.random.default_rng(0).normal(0, 0.5, start.shape))
    if max(moving, still) - shaken < _INFORMATIVE_LOG_ODDS + sum(map(len, judges)) / 50:
        raise SimpaError(
            "There are too few localisations to estimate drift: too few molecules blink again, "
            "and they form no sharp structure."
        )
    for blur_px in _FINAL_BLURS_PX:
        checkpoint(0.9)
        posterior = prior.fit(pairing.evidence(posterior.path, blur_px, np.concatenate(halves)))
    # The halves' disagreement shows errors that the likelihood does not know of.
    disagreement = (paths[0] - paths[1] - np.mean(paths[0] - paths[1], axis=0)) / 2
    variance = ndimage.uniform_filter1d(np.mean(disagreement**2, axis=1), len(knots) // 8 + 1)
    uncertainty = np.sqrt(np.maximum(posterior.uncertainty**2, variance))
    return Posterior(posterior.path, uncertainty, min(posterior.log_odds, moving - still))


def _spread(blinks: np.ndarray, most: float) -> np.ndarray:
    return blinks[np.linspace(0, len(blinks) - 1, min(len(blinks), int(most))).astype(int)]
