"""A table from another program, opened like a run."""

import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_simpa.analysis.drift import Drift
from napari_simpa.io.table import Table
from napari_simpa.io.tables import read_table
from napari_simpa.run.results import Results
from napari_simpa.run.stored import Run
from napari_simpa.settings import Settings, ThresholdSettings
from napari_simpa.settings.file import update


class ImportedTable(Results):
    """Taken as thresholded, and never changed. Its drift is kept in a file beside it."""

    def __init__(self, path: str | Path, pixel_size_nm: float | None = None) -> None:
        super().__init__()
        self.path = Path(path).absolute()
        self.settings = Settings()
        self._drift_path = self.path.with_name(f"{self.path.name}.drift.parquet")
        self.set_pixel_size(pixel_size_nm)

    @property
    def pixel_size_nm(self) -> float | None:
        return self._table.pixel_size_nm

    @property
    def candidates(self) -> pd.DataFrame:
        return self._table.rows

    @property
    def notes(self) -> tuple[str, ...]:
        return self._table.notes

    @property
    def table(self) -> Table:
        return replace(self._table, rows=self.localizations)

    def set_pixel_size(self, pixel_size_nm: float | None) -> None:
        """Read the table again, since one in nanometres then has other pixel coordinates."""
        table = read_table(self.path, pixel_size_nm)
        rows = table.rows.sort_values("frame", kind="stable", ignore_index=True)
        self._table, self.shape, self.drift = replace(table, rows=rows), table.shape, None
        super().set_pixel_size(pixel_size_nm)
        stored, marks = self._stored_drift(), self._marks()
        if stored is not None and stored.attrs.get("frames") == marks["frames"]:
            self.drift = Drift.from_table(stored * (marks["width"] / stored.attrs["width"]))

    @staticmethod
    def _passing(candidates: pd.DataFrame, settings: ThresholdSettings) -> np.ndarray:
        return np.ones(len(candidates), bool)

    def _drift_table(self, drift: Drift) -> pd.DataFrame:
        table = drift.to_table()
        table.attrs = self._marks()
        return table

    def _marks(self) -> dict[Any, Any]:
        """Tell whether a stored drift is this table's, and what size its pixels were given."""
        rows = self.candidates
        width = float(rows["x_px"].max() - rows["x_px"].min())
        return {"frames": zlib.crc32(rows["frame"].to_numpy().tobytes()), "width": width or 1.0}


def open_results(path: str | Path, pixel_size_nm: float | None = None) -> Results:
    """A run's folder or a table. A pixel size given here is used in place of theirs, not stored."""
    if Path(path).is_file():
        return ImportedTable(path, pixel_size_nm)
    run = Run(path)
    if pixel_size_nm is not None:
        run.settings = update(run.settings, {"pixel_size_nm": pixel_size_nm})
    return run
