"""The steps from candidates to localisations, for a run and for an imported table alike."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from napari_simpa.analysis.drift import Drift, apply_drift
from napari_simpa.analysis.filters import apply_filters, narrow
from napari_simpa.analysis.selection import Selection
from napari_simpa.io.files import reading
from napari_simpa.io.store import replace_file
from napari_simpa.io.table import Table
from napari_simpa.settings import Section, Settings
from napari_simpa.settings.file import update
from napari_simpa.settings.filters import FilterSettings
from napari_simpa.settings.thresholds import ThresholdSettings

Value = TypeVar("Value")


class Results(ABC):
    """Candidates, then drift, thresholds and filters. Every table is in order of frame.

    Each step is computed on first use and kept until its inputs change. Any thread may read.
    """

    path: Path
    settings: Settings
    shape: tuple[int, int, int]
    drift: Drift | None
    _drift_path: Path

    def __init__(self) -> None:
        self._steps: dict[str, tuple[tuple[Any, ...], Any]] = {}
        self._computing = threading.RLock()  # Threads share a step rather than repeat it.

    @property
    @abstractmethod
    def pixel_size_nm(self) -> float | None: ...

    @property
    @abstractmethod
    def candidates(self) -> pd.DataFrame: ...

    @property
    @abstractmethod
    def notes(self) -> tuple[str, ...]:
        """What the user should know about any table from these results."""

    @staticmethod
    @abstractmethod
    def _passing(candidates: pd.DataFrame, settings: ThresholdSettings) -> np.ndarray: ...

    @property
    def thresholded(self) -> Selection:
        """The rows that pass the thresholds, with the drift taken out."""
        seen = self._seen()
        if self.drift is None:
            return seen
        return self._step("thresholded", Selection, self._corrected(seen.among), seen.kept)

    @property
    def selection(self) -> Selection:
        """Those of them that pass the filters."""
        return self._step("selection", narrow, self.thresholded, self.settings.filters)

    @property
    def unthresholded(self) -> Selection:
        """Like `selection`, corrected and filtered, but with no threshold."""
        every = self._step("every", Selection.whole, self._corrected(self.candidates))
        return self._step("unthresholded", narrow, every, self.settings.filters)

    @property
    def uncorrected(self) -> pd.DataFrame:
        """The rows that pass the thresholds, where the camera saw them."""
        return self._seen().table

    @property
    def unfiltered(self) -> pd.DataFrame:
        return self.thresholded.table

    @property
    def localizations(self) -> pd.DataFrame:
        return self.selection.table

    @property
    def table(self) -> Table:
        return Table(self.localizations, self.shape, self.pixel_size_nm, notes=self.notes)

    def rows(self, frame: int) -> pd.DataFrame:
        """One frame's localisations."""
        return self.selection.frame(frame)

    def set_thresholds(self, thresholds: ThresholdSettings) -> None:
        self._change(thresholds=thresholds)

    def set_filters(self, filters: FilterSettings) -> None:
        apply_filters(self.candidates.head(1), filters)  # Refuses a column that is not there.
        self._change(filters=filters)

    def set_pixel_size(self, pixel_size_nm: float | None) -> None:
        self._change(pixel_size_nm=pixel_size_nm)

    def set_drift(self, drift: Drift | None) -> None:
        """Correct later tables by this drift, or with None undo the correction."""
        self.drift = drift
        if drift is None:
            self._drift_path.unlink(missing_ok=True)
        else:
            replace_file(self._drift_path, self._drift_table(drift).to_parquet())

    def _drift_table(self, drift: Drift) -> pd.DataFrame:
        return drift.to_table()

    def _stored_drift(self) -> pd.DataFrame | None:
        if not self._drift_path.exists():
            return None
        with reading(self._drift_path, "a drift table"):
            return pd.read_parquet(self._drift_path)

    def _change(self, **choices: Any) -> None:
        self.settings = update(self.settings, choices)

    def _seen(self) -> Selection:
        rows = self.candidates
        kept = self._step("passing", self._passing, rows, self.settings.thresholds)
        return self._step("seen", Selection, rows, kept)

    def _corrected(self, candidates: pd.DataFrame) -> pd.DataFrame:
        return self._step("corrected", apply_drift, candidates, self.drift)

    def _step(self, name: str, compute: Callable[..., Value], *inputs: Any) -> Value:
        with self._computing:
            known = self._steps.get(name)
            if known is None or not all(map(_same, known[0], inputs)):
                known = self._steps[name] = inputs, compute(*inputs)
            return known[1]


def _same(old: Any, new: Any) -> bool:
    return old == new if isinstance(new, Section) else old is new
