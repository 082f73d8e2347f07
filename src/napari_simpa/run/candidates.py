"""The rows of a run's finished blocks as one table, which grows while the run does."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_simpa.columns import COLUMNS
from napari_simpa.io.store import Store, count_blinks
from napari_simpa.run.plan import Plan
from napari_simpa.run.seams import join_blinks

_READERS = 4


class _Slab(NamedTuple):
    """The blocks that own the same frames."""

    frames: range
    blocks: list[int]


class _Settled(NamedTuple):
    """The start of the table, up to the first slab that lacks a block. It is not read again."""

    slabs: int = 0
    rows: int = 0
    blinks: int = 0


class Candidates:
    """The table is in order of frame, and the same however often it was read on the way."""

    def __init__(self, store: Store, plan: Plan, model: str) -> None:
        self.blocks: list[int] = []  # those in the table
        self._store, self._plan = store, plan
        self._has_seams = model == "emitter" and plan.tiling.margin_frames > 0
        lacking = ("probability",) if model == "window" else ("score", "field_sum")
        dtypes = {name: column.dtype for name, column in COLUMNS.items() if name not in lacking}
        self._table = pd.DataFrame({name: np.empty(0, dtype) for name, dtype in dtypes.items()})
        self._settled = _Settled()

    def read(self) -> pd.DataFrame:
        """A table that has been returned never changes."""
        if len(self.blocks) < len(self._plan):
            finished = self._store.finished_blocks()
            if not finished:
                self._store.read_record()  # A folder that has gone is not an empty run.
            elif finished != self.blocks:
                self._table, self._settled = self._extended(set(finished))
                self.blocks = finished
        return self._table

    @cached_property
    def _slabs(self) -> list[_Slab]:
        slabs = groupby(self._plan, lambda block: block.owned.frames)
        return [_Slab(frames, [block.number for block in blocks]) for frames, blocks in slabs]

    def _extended(self, finished: set[int]) -> tuple[pd.DataFrame, _Settled]:
        settled, slabs = self._settled, self._slabs
        waiting = range(settled.slabs, len(slabs))
        present = [[number for number in slabs[k].blocks if number in finished] for k in waiting]
        table, spans, counts = self._gather(present)
        first_blink = settled.blinks
        for k, numbers, rows, blinks in zip(waiting, present, spans, counts, strict=True):
            if blinks:
                table["blink"][rows] += first_blink
            first_blink += blinks
            if settled.slabs == k and numbers == slabs[k].blocks:
                settled = _Settled(k + 1, rows.stop, first_blink)
        # Settled rows are joined only to others that are, as a join cannot be undone.
        for k in waiting if self._has_seams else ():
            if k not in (0, settled.slabs):
                join_blinks(table, slabs[k - 1].frames, slabs[k].frames)
        return pd.DataFrame(table, copy=False), settled

    def _gather(
        self, slabs: list[list[int]]
    ) -> tuple[dict[str, np.ndarray], list[slice], list[int]]:
        """The settled rows and then these slabs', where each slab lies, and its number of blinks.

        Each is copied straight to its place, so that the table is in memory only once.
        """
        store, kept = self._store, self._settled.rows
        sizes = [sum(map(store.count_rows, numbers)) for numbers in slabs]
        edges = np.cumsum([kept, *sizes]).tolist()
        spans = list(map(slice, edges, edges[1:]))
        like = store.read_candidates(slabs[np.argmax(sizes)]) if any(sizes) else self._table
        table = {str(name): np.empty(edges[-1], column.dtype) for name, column in like.items()}
        for name in table if kept else ():
            table[name][:kept] = self._table[name].to_numpy()[:kept]

        def place(numbers: list[int], rows: slice) -> int:
            if rows.start == rows.stop:
                return 0
            columns = store.read_candidates(numbers)
            for name, values in columns.items():
                table[name][rows] = values
            return count_blinks(columns)

        with ThreadPoolExecutor(_READERS) as pool:
            return table, spans, list(pool.map(place, slabs, spans))
