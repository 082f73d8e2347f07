"""A run or an imported table, and the steps from its candidates to its localisations."""

import warnings
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_simpa.analysis.drift import Drift, apply_drift
from napari_simpa.analysis.filters import apply_filters
from napari_simpa.blocks import Box
from napari_simpa.columns import COLUMNS
from napari_simpa.io.files import reading
from napari_simpa.io.store import Store, replace_file
from napari_simpa.io.table import Table
from napari_simpa.io.tables import read_table
from napari_simpa.run.maps import Map, Maps, frame_rows
from napari_simpa.run.plan import Plan
from napari_simpa.run.seams import join_blinks
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update
from napari_simpa.settings.filters import FilterSettings
from napari_simpa.settings.thresholds import ThresholdSettings


class Results(ABC):
    """Candidates, then thresholds, drift and filters. Every table is in order of frame.

    Each step is computed on first use and kept until its inputs change. Any thread may read.
    """

    path: Path
    settings: Settings
    shape: tuple[int, int, int]
    drift: Drift | None
    _drift_path: Path

    def __init__(self) -> None:
        self._steps: dict[Callable[..., Any], tuple[Any, Any, pd.DataFrame]] = {}

    @property
    @abstractmethod
    def pixel_size_nm(self) -> float | None: ...

    @property
    @abstractmethod
    def candidates(self) -> pd.DataFrame: ...

    @property
    def uncorrected(self) -> pd.DataFrame:
        """The rows that pass the thresholds, where the camera saw them."""
        return self.candidates

    @property
    def unfiltered(self) -> pd.DataFrame:
        """The rows that pass the thresholds, with the drift taken out."""
        return self._step(apply_drift, self.uncorrected, self.drift)

    @property
    def localizations(self) -> pd.DataFrame:
        return self._step(apply_filters, self.unfiltered, self.settings.filters)

    @property
    def table(self) -> Table:
        return Table(self.localizations, self.shape, self.pixel_size_nm)

    def rows(self, frame: int) -> pd.DataFrame:
        """One frame's localisations."""
        return frame_rows(self.localizations, frame)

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

    def _step(self, step: Callable[..., Any], rows: pd.DataFrame, choice: Any) -> pd.DataFrame:
        known = self._steps.get(step)
        if known is None or known[0] is not rows or known[1] != choice:
            known = self._steps[step] = (rows, choice, step(rows, choice))
        return known[2]


class Run(Results):
    """A run's folder, finished or not. Thresholds, drift and filters are stored in it."""

    def __init__(self, path: str | Path) -> None:
        super().__init__()
        self.store = Store(Path(path))
        self.path = self.store.folder
        self.record = self.store.read_record()
        self.settings = self.store.read_settings()
        self.shape = self.record.shape
        job = Box(*(range(*span) for span in self.record.job))
        self.plan = Plan(self.shape, job, self.record.tiling)
        self._maps = Maps(self.store, self.plan)
        self._drift_path = self.path / "drift.parquet"
        stored = self._stored_drift()
        self.drift = None if stored is None else Drift.from_table(stored)
        self._loaded: tuple[list[int], pd.DataFrame] = ([], _no_rows(self.settings))

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def pixel_size_nm(self) -> float | None:
        return self.settings.pixel_size_nm or self.record.pixel_size_nm

    @property
    def movie_path(self) -> Path | None:
        """Where the movie is now: moved with the run, where it was, or beside the run."""
        if not self.record.movie:
            return None
        name = self.record.movie.replace("\\", "/").rpartition("/")[2]
        places = [self.record.movie_relative, self.record.movie, f"../{name}"]
        paths = ((self.path / place).resolve() for place in places if place)
        return next((path for path in paths if path.exists()), None)

    @property
    def complete(self) -> bool:
        return len(self.store.finished_blocks()) == len(self.plan)

    @property
    def candidates(self) -> pd.DataFrame:
        loaded = self._loaded
        if len(loaded[0]) < len(self.plan):
            numbers = self.store.finished_blocks()
            if not numbers:
                self.store.read_record()  # A folder that has gone is not an empty run.
            elif numbers != loaded[0]:
                loaded = self._loaded = (numbers, self._read(numbers))
        return loaded[1]

    def _read(self, numbers: list[int]) -> pd.DataFrame:
        rows = self.store.read_candidates(numbers)
        has_blinks = self.settings.model == "emitter" and self.plan.tiling.margin_frames
        return join_blinks(rows, self.plan.seams) if has_blinks else rows

    @property
    def uncorrected(self) -> pd.DataFrame:
        from napari_simpa.analysis.thresholds import select

        return self._step(select, self.candidates, self.settings.thresholds)

    @property
    def table(self) -> Table:
        table = super().table
        done, total = len(self._loaded[0]), len(self.plan)
        note = f"The run is unfinished: {done:,} of its {total:,} blocks are done."
        return replace(table, notes=(note,)) if done < total else table

    @property
    def map_names(self) -> tuple[str, ...]:
        return tuple(self._maps.zooms())

    def count_candidates(self) -> int:
        """How many are stored, found without loading them."""
        return sum(map(self.store.count_rows, self.store.finished_blocks()))

    def map(self, name: str) -> Map:
        return self._maps.open(name)

    def traces(self, frame: int) -> dict[str, np.ndarray]:
        """Each parameter's value by iteration, in the middle tile of those finished for a frame."""
        blocks = [block for block in self.plan.reading(frame) if frame in block.owned.frames]
        if not (blocks := [block for block in blocks if self.store.has_block(block.number)]):
            return {}
        block = blocks[len(blocks) // 2]
        index = block.owned.frames.index(frame)
        stored = self.store.read_arrays(block.number, "traces/")
        return {name: chains[min(index, len(chains) - 1)] for name, chains in stored.items()}

    def _change(self, **choices: Any) -> None:
        super()._change(**choices)
        try:
            self.store.revise_settings(self.settings.model_dump(include=set(choices)))
        except OSError as error:
            message = f"The change applies now, but is not saved in {self.path}: {error.strerror}."
            warnings.warn(message, stacklevel=3)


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

    def _drift_table(self, drift: Drift) -> pd.DataFrame:
        table = drift.to_table()
        table.attrs = self._marks()
        return table

    def _marks(self) -> dict[Any, Any]:
        """Tell whether a stored drift is this table's, and what size its pixels were given."""
        rows = self.candidates
        width = float(rows["x_px"].max() - rows["x_px"].min())
        return {"frames": zlib.crc32(rows["frame"].to_numpy().tobytes()), "width": width or 1.0}


def _no_rows(settings: Settings) -> pd.DataFrame:
    lacking = ("probability",) if settings.model == "window" else ("score", "field_sum")
    names = (name for name in COLUMNS if name not in lacking)
    return pd.DataFrame({name: np.empty(0, COLUMNS[name].dtype) for name in names})


def open_run(path: str | Path) -> Run:
    return Run(path)


def open_results(path: str | Path, pixel_size_nm: float | None = None) -> Results:
    """A run's folder or a table. A pixel size given here is used in place of theirs, not stored."""
    if Path(path).is_file():
        return ImportedTable(path, pixel_size_nm)
    run = Run(path)
    if pixel_size_nm is not None:
        run.settings = update(run.settings, {"pixel_size_nm": pixel_size_nm})
    return run
