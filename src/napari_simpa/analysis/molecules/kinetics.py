"""How molecules switch: dark times of any distribution, and bleaching as one without end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd


class DarkTimes(NamedTuple):
    """`chance[t]` is that of returning after t dark frames; `survival[t]` that of no sooner."""

    chance: np.ndarray
    survival: np.ndarray


class Estimate(NamedTuple):
    """A posterior median and its 95 % interval."""

    value: float
    low: float
    high: float


class Kinetics(NamedTuple):
    """Times are in frames. The `observed` arrays are those of the likeliest grouping.

    `on_frames` is the mean number of frames that a blink shows in, and `dark_frames` the median
    dark time. `blinks` is the mean number until bleaching, even if the movie ends before that.
    """

    on_frames: float
    dark_frames: Estimate
    blinks: Estimate
    observed_on_frames: np.ndarray
    observed_dark_frames: np.ndarray
    observed_blinks: np.ndarray

    def __str__(self) -> str:
        on = f"A blink shows in {self.on_frames:.1f} frames on average."
        if not self.observed_dark_frames.size:
            return f"{on} No molecule was seen to blink again."
        dark = "The median dark time is {:.0f} frames ({:.0f} to {:.0f}).".format(*self.dark_frames)
        blinks = "{:.1f} times ({:.1f} to {:.1f})".format(*self.blinks)
        if self.blinks.high > 10 * self.observed_blinks.mean():
            blinks = "more often than this movie shows"
        return f"{on} {dark} A molecule blinks {blinks} before it bleaches."


def draw_dark_times(
    ended: np.ndarray, cut_off: np.ndarray, frames: int, rng: np.random.Generator
) -> DarkTimes:
    """Draw from the posterior, given dark times that ended and those that outlasted the movie.

    The chance per frame of coming back is constant in bins that grow by half, with a Beta prior.
    """
    edges = np.unique(np.append(1.5 ** np.arange(-1, np.log(frames) / np.log(1.5)) // 1, frames))
    starts, widths = edges[:-1].astype(int), np.diff(edges).astype(int)
    returns = np.bincount(ended.clip(0), minlength=frames)
    leaving = returns + np.bincount(cut_off, minlength=frames)
    stays = leaving.sum() - np.cumsum(leaving)
    returns, stays = np.add.reduceat(returns, starts), np.add.reduceat(stays, starts)
    hazard = np.repeat(rng.beta(returns + 0.3, stays + 5 * widths).clip(1e-12), widths)
    survival = np.cumprod(np.append(1, 1 - hazard)).clip(1e-100)
    return DarkTimes(hazard * survival[:-1], survival)


def summarise(blinks: pd.DataFrame, draws: Sequence[tuple[float, float]]) -> Kinetics:
    """From blinks with their `molecule`, and draws of `typical`. Pieces that touch are one."""
    blinks = blinks[blinks["molecule"] >= 0].sort_values("molecule", kind="stable")
    molecule, first, frames = blinks[["molecule", "frame", "frames"]].to_numpy(np.int64).T
    dark = first - np.roll(first + frames, 1)
    returns = np.diff(molecule, prepend=-1) == 0
    begins = ~returns | (dark > 0)
    on = np.bincount(np.cumsum(begins) - 1, frames).astype(int)
    dark_frames, number = np.quantile(draws, (0.5, 0.025, 0.975), axis=0).T.tolist()
    return Kinetics(
        float(on.sum() / max(len(on), 1)),
        Estimate(*dark_frames),
        Estimate(*number),
        on,
        dark[returns & begins],
        np.bincount(molecule[begins]),
    )


def typical(dark: DarkTimes) -> tuple[float, float]:
    """The median dark time and the mean number of blinks."""
    returned = np.cumsum(dark.chance[1:])
    median = 1 + int(np.searchsorted(returned, returned[-1] / 2))
    return median, dark.survival[1] / dark.survival[-1]


def missed_share(photons: np.ndarray) -> float:
    """The share of blinks too brief to be seen.

    A molecule switches off at random, so faint blinks are spread evenly down to no light at all:
    as many lie below the faintest ones seen as just above. That fails if none is faint.
    """
    limit, median = np.quantile(photons, (0.005, 0.5))
    if not 0 < limit < median / 4:
        return 0.0
    above = np.mean((photons > 2 * limit) & (photons <= 3 * limit))
    return float(max(2 * above - np.mean(photons <= 2 * limit), 0))
