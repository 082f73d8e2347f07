"""Some rows of a table, marked rather than copied, so that ten million are chosen in an instant."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Selection:
    """The rows of `among` for which `kept` is True. They keep their order and their index."""

    among: pd.DataFrame
    kept: np.ndarray

    @classmethod
    def whole(cls, rows: pd.DataFrame) -> "Selection":
        return cls(rows, np.ones(len(rows), bool))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.kept))

    def __getitem__(self, name: str) -> pd.Series:
        return self.columns(name)[name]

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.among if self.kept.all() else self.among[self.kept]

    def columns(self, *names: str) -> pd.DataFrame:
        """A copy of those of these columns that the table has."""
        return self.among.filter(names)[self.kept]

    def frame(self, frame: int) -> pd.DataFrame:
        """One frame, if the table is in order of frame."""
        frames = self.among["frame"].to_numpy()
        return self._part(slice(*frames.searchsorted(np.array([frame, frame + 1], frames.dtype))))

    def sample(self, most: int) -> pd.DataFrame:
        """About so many rows at most, spread over the table."""
        return self._part(slice(None, None, len(self) // most + 1))

    def _part(self, rows: slice) -> pd.DataFrame:
        return self.among.iloc[rows][self.kept[rows]]
