"""The posterior of the grouping, together with the kinetics and the true size of the errors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_simpa.analysis.blinks import POSITION
from napari_simpa.analysis.molecules.crowding import estimate_crowding, search_tree
from napari_simpa.analysis.molecules.kinetics import DarkTimes, draw_dark_times
from napari_simpa.analysis.molecules.moves import (
    NONE,
    Blinks,
    Grouping,
    Weights,
    prune_neighbours,
    sweep,
    tally,
)
from napari_simpa.jit import kernel
from napari_simpa.progress import Checkpoint

# A blink's variance is its stated one and the typical one, times these. The first class is usual.
_ERROR_CLASSES = np.array([[1.0, 0.1], [2.5, 0.5], [6.0, 1.0]])
_CLASS_PRIOR = np.array([40.0, 2.0, 0.5])
_STRAYS = 0.004  # prior mean share of blinks that are false beyond what their probabilities say
_MOST_STRAYS = 0.03
_NEAREST = 14
_NEAREST_IN_TIME = 6
_BIRTH_PERIODS = 20
_FEWEST_FOR_CROWDING = 20
_CHUNK = 100_000


class Learned(NamedTuple):
    """The parameters that hold for the whole field."""

    dark: DarkTimes
    classes: np.ndarray
    variance_scale: float
    strays: float


class Sampler:
    """A Markov chain over the groupings of a table of blinks.

    It is fastest if blinks that lie close together also do so in the table.
    """

    def __init__(self, table: pd.DataFrame, checkpoint: Checkpoint, learned: Learned | None = None):
        self.rng = np.random.default_rng(0)
        self.positions = table[POSITION].to_numpy(float)
        first = table["frame"].to_numpy(np.int64) - table["frame"].min()
        last = first + table["frames"].to_numpy(np.int64) - 1
        self.frames = max(int(last.max()) + 1, 2)
        stated = table["uncertainty_px"].to_numpy(float) ** 2
        self.precision_px = float(np.sqrt(np.median(stated)))
        variance = np.outer(stated, _ERROR_CLASSES[:, 0]) + np.median(stated) * _ERROR_CLASSES[:, 1]
        time = first * 30 * self.precision_px / self.frames
        neighbours = np.hstack(
            [
                _nearest(self.positions, _NEAREST, checkpoint),
                _nearest(np.column_stack([self.positions, time]), _NEAREST_IN_TIME, checkpoint),
            ]
        )
        x, y = self.positions.T.copy()
        self.blinks = Blinks(x, y, first, last, variance, neighbours)
        prune_neighbours(self.blinks)
        self.grouping = Grouping.apart(self.blinks)

        probability = table.get("probability", pd.Series(1.0, table.index)).fillna(1)
        self.false_odds = 1 / probability.to_numpy(float).clip(0.01, 1) - 1
        edges = np.unique([*np.quantile(first, np.arange(_BIRTH_PERIODS) / _BIRTH_PERIODS) // 1])
        self.period = np.searchsorted(edges, first, "right") - 1
        self.period_frames = np.diff(edges, append=self.frames)
        self.blink_rate = np.bincount(self.period, minlength=len(edges)) / self.period_frames
        self.birth_rate = self.blink_rate / 3
        self.place = np.full(len(table), 1 / np.prod(np.ptp(self.positions, axis=0) + 1))
        self.doubt = 0.0
        if learned is None:
            ended = np.geomspace(1, self.frames - 1, 3000).astype(int)
            dark = draw_dark_times(ended, np.full(1000, self.frames - 1), self.frames, self.rng)
            learned = Learned(dark, _CLASS_PRIOR / _CLASS_PRIOR.sum(), 1.0, _STRAYS)
        longer = max(self.frames + 1 - len(learned.dark.survival), 0)  # than where it was learned
        self.learned = learned._replace(
            dark=DarkTimes(*(np.pad(law, (0, longer), "edge") for law in learned.dark))
        )

    @property
    def starts(self) -> np.ndarray:
        """Which blinks are a molecule's first."""
        return (self.grouping.before == NONE) & ~self.grouping.stray

    def regroup(self, checkpoint: Checkpoint, crowding: float = 1.0, greedy: bool = False) -> None:
        """One sweep of both moves. `crowding` scales the chance that two molecules coincide."""
        dark, classes, scale, strays = self.learned
        place = self.place * crowding
        weights = Weights(
            birth=place * self.birth_rate[self.period],
            end=dark.survival[self.frames - 1 - self.blinks.last],
            stray=place * self.blink_rate[self.period] * (strays + self.false_odds),
            dark=dark.chance,
            classes=classes,
            variance_scale=scale,
        )
        for whole_tail in (False, True):
            for chosen in _chunks(np.arange(len(place)), checkpoint):
                sweep(self.blinks, weights, self.grouping, chosen, whole_tail, greedy, self.rng)

    def learn(self) -> None:
        """Draw the parameters, given the grouping."""
        rng, (before, after, stray, error_class, _, _) = self.rng, self.grouping
        births = np.bincount(self.period[self.starts], minlength=len(self.period_frames))
        self.birth_rate = rng.gamma(births + 0.5) / self.period_frames
        ended = (self.blinks.first[after] - self.blinks.last - 1)[after != NONE]
        dark = draw_dark_times(ended, self.cut_off_times(), self.frames, rng)

        linked = (before != NONE) | (after != NONE)
        counts = np.bincount(error_class[linked], minlength=len(_CLASS_PRIOR))
        misfit = _misfit(self.blinks, self.grouping)
        scale = (misfit / 2 + 10) / rng.gamma(np.count_nonzero(after != NONE) + 10)

        share = self.learned.strays / (self.learned.strays + self.false_odds[stray])
        strays = rng.gamma(1 + rng.binomial(1, share).sum()) / (1 / _STRAYS + len(stray))
        classes = rng.dirichlet(counts + _CLASS_PRIOR)
        self.learned = Learned(dark, classes, scale, float(np.clip(strays, 1e-6, _MOST_STRAYS)))
        # The classes of lone blinks were integrated out above, so they are drawn again.
        error_class[~linked] = rng.choice(len(classes), np.count_nonzero(~linked), p=classes)
        tally(self.blinks, self.grouping)

    def learn_crowding(self) -> None:
        heads, centres, variance = self.molecules()
        if len(heads) < _FEWEST_FOR_CROWDING:
            return
        uncertainty = np.sqrt(self.blinks.variance[:, 0] * self.learned.variance_scale)
        owner, stray = self.numbers(), self.grouping.stray
        owner[stray] = search_tree(centres).query(self.positions[stray])[1]
        density, self.doubt = estimate_crowding(centres, variance, owner, uncertainty)
        self.place = density / len(heads)

    def fuse_twins(self) -> None:
        """Join molecules of several blinks that lie in one place. For the warm-up only.

        One molecule may start out as two that take turns, which the moves are slow to undo.
        """
        head, (heads, centres, variance) = self.grouping.head, self.molecules()
        busy = np.bincount(head)[heads] > 2
        heads, centres, variance = heads[busy], centres[busy], variance[busy]
        if len(heads) < 2:
            return
        distance, twin = (found[:, 0] for found in search_tree(centres).query(centres, [2]))
        target = np.arange(len(head))
        fuse = (distance**2 < 12 * (variance + variance[twin])) & (heads[twin] < heads)
        target[heads[fuse]] = heads[twin[fuse]]
        self.grouping.chain(self.blinks, target[head])

    def cut_off_times(self) -> np.ndarray:
        """How long each molecule has been dark when the movie ends."""
        is_last = (self.grouping.after == NONE) & ~self.grouping.stray
        return self.frames - 1 - self.blinks.last[is_last]

    def numbers(self) -> np.ndarray:
        """Each blink's place in `molecules`, or -1 for a stray."""
        return np.where(self.grouping.stray, NONE, np.cumsum(self.starts)[self.grouping.head] - 1)

    def molecules(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each molecule's first blink, its position, and the variance of that."""
        heads = np.flatnonzero(self.starts)
        sums = self.grouping.sums[heads]
        return heads, sums[:, 1:] / sums[:, :1], self.learned.variance_scale / sums[:, 0]


@kernel
def _misfit(blinks: Blinks, grouping: Grouping) -> float:
    """The squared distances of blinks from their molecules, over their variances."""
    misfit = 0.0
    for j in range(len(blinks.x)):
        total, sum_x, sum_y = grouping.sums[grouping.head[j]]
        squared = (blinks.x[j] - sum_x / total) ** 2 + (blinks.y[j] - sum_y / total) ** 2
        misfit += squared / blinks.variance[j, grouping.error_class[j]]
    return misfit


def _chunks(values: np.ndarray, checkpoint: Checkpoint) -> Iterator[np.ndarray]:
    for start in range(0, len(values), _CHUNK):
        checkpoint(start / len(values))
        yield values[start : start + _CHUNK]


def _nearest(points: np.ndarray, count: int, checkpoint: Checkpoint) -> np.ndarray:
    tree, ranks = search_tree(points), range(1, min(count + 1, len(points)) + 1)
    parts = _chunks(points, checkpoint)
    return np.concatenate([tree.query(part, ranks)[1].astype(np.int32) for part in parts])
