"""A run, opened from its folder."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_simpa.analysis.drift import Drift
from napari_simpa.analysis.thresholds import passing
from napari_simpa.blocks import Box
from napari_simpa.io.store import Store
from napari_simpa.run.candidates import Candidates
from napari_simpa.run.maps import Map, Maps, finished_owners
from napari_simpa.run.plan import Plan
from napari_simpa.run.results import Results


class Run(Results):
    """A run's folder, finished or not. Thresholds, drift and filters are stored in it."""

    _passing = staticmethod(passing)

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
        self._candidates = Candidates(self.store, self.plan, self.settings.model)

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
        with self._computing:
            return self._candidates.read()

    @property
    def notes(self) -> tuple[str, ...]:
        done, total = len(self._candidates.blocks or self.store.finished_blocks()), len(self.plan)
        note = f"The run is unfinished: {done:,} of its {total:,} blocks are done."
        return (note,) if done < total else ()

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
        blocks = finished_owners(self.store, self.plan, frame)
        if not blocks:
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


def open_run(path: str | Path) -> Run:
    return Run(path)
