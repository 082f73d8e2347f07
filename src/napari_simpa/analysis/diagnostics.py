"""Whether independent chains agree, on their parameters and on their localisations.

R-hat and the effective sample size are ArviZ's rank-normalised ones: Vehtari, Gelman, Simpson,
Carpenter and Bürkner (2021), Bayesian Analysis 16, 667.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_simpa.analysis.evaluate import match

SAME_WITHIN_PX = 0.5
MOST_R_HAT = 1.05
FEWEST_EFFECTIVE = 100


class Mixing(NamedTuple):
    r_hat: float
    effective_samples: float

    @property
    def converged(self) -> bool:
        return self.r_hat <= MOST_R_HAT and self.effective_samples >= FEWEST_EFFECTIVE


def mixing(draws: np.ndarray) -> Mixing | None:
    """Of draws indexed [chain, iteration]; None for a parameter that is held fixed."""
    from arviz_stats.base import array_stats  # slow to import

    draws = draws[:, np.isfinite(draws).all(axis=0)].astype(float)
    if draws.size and not np.ptp(draws):
        return None
    if draws.shape[1] < 4 or not np.ptp(draws, axis=1).any():
        return Mixing(np.inf, 0.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return Mixing(float(array_stats.rhat(draws)), float(array_stats.ess(draws)))


def agreement(first: pd.DataFrame, second: pd.DataFrame) -> float:
    """The share of both tables' rows that have a partner of their own in the other's same frame."""
    rows = len(first) + len(second)
    return 2 * len(match(first, second, SAME_WITHIN_PX)[0]) / rows if rows else 1.0
