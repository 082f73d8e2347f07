"""The molecules of a table, and their number in any region."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_simpa.analysis.blinks import POSITION
from napari_simpa.analysis.filters import Corners, inside
from napari_simpa.analysis.molecules.kinetics import Kinetics

_DRAWS = 4000
_UNSEEN_SHAPE = 3  # of the Gamma distribution that holds the doubt about the unseen share


class Count(NamedTuple):
    """The posterior median and its 95 % interval, and the number of blinks that they rest on."""

    molecules: int
    low: int
    high: int
    blinks: int

    def __str__(self) -> str:
        return (
            f"{self.molecules:,} molecules (95 %: {self.low:,} to {self.high:,}), "
            f"from {self.blinks:,} blinks."
        )


@dataclass(frozen=True, eq=False)
class Molecules:
    """`table` is the likeliest grouping, and `blinks` says which molecule each blink is of.

    If the data do not fix the count, `fixed` is False, and intervals widen to what is certain.
    `unseen` is the share of molecules, over those seen, whose every blink was too faint.
    """

    table: pd.DataFrame
    blinks: pd.DataFrame
    kinetics: Kinetics
    warning: str
    fixed: bool
    unseen: float
    _starts: np.ndarray = field(repr=False)  # [draw, blink], as bits
    _spread: np.ndarray = field(repr=False)

    def count(self, regions: Sequence[Corners] = ()) -> Count:
        """The molecules that shone in these polygons of (x, y) corners, or in the whole field."""
        within = np.ones(len(self.blinks), bool)
        if regions:  # A blink goes with its molecule, so that none is cut in two.
            number = self.blinks["molecule"].to_numpy()
            within = inside(self.blinks, regions)
            within[number >= 0] = inside(self.table, regions)[number[number >= 0]]
        rng = np.random.default_rng(0)
        seen = np.bitwise_count(self._starts & np.packbits(within)).sum(axis=1)
        seen = rng.choice(seen, _DRAWS) * rng.choice(self._spread, _DRAWS)
        unseen = rng.poisson(seen * rng.gamma(_UNSEEN_SHAPE, self.unseen / _UNSEEN_SHAPE, _DRAWS))
        molecules, low, high = np.quantile(seen + unseen, (0.5, 0.025, 0.975))
        if not self.fixed:  # from one molecule for each distinct place to one for each blink
            side = 7 * self.blinks["uncertainty_px"].median()
            places = (self.blinks.loc[within, POSITION] // side).drop_duplicates()
            low, high = min(low, len(places)), max(high, within.sum())
        return Count(round(molecules), int(low), int(np.ceil(high)), int(within.sum()))
