"""The one path from a movie to a run, shared by the GUI, the command line and the Python API."""

import shutil
import tempfile
import time
import weakref
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from napari_simpa.blocks import Model
from napari_simpa.io.movie import Movie, as_movie
from napari_simpa.io.store import Store
from napari_simpa.run.models import build_model, measure
from napari_simpa.run.plan import job_box
from napari_simpa.run.results import Run
from napari_simpa.run.resume import admit, begin
from napari_simpa.run.workers import PAUSE_AFTER_S, Task, Threads, Workers, sample_all
from napari_simpa.settings import Settings


@dataclass(frozen=True)
class Progress:
    """`fraction` is that of the stage. `run` is there once the movie has been measured.

    `new_rows` previews the blocks stored since the last report, each thresholded on its own.
    """

    stage: str
    fraction: float
    seconds_left: float | None = None
    run: Run | None = None
    new_rows: pd.DataFrame | None = None


def localize(
    movie: str | Path | Movie | ArrayLike,
    settings: Settings | None = None,
    folder: str | Path | None = None,
) -> Run:
    """Analyse a movie into `folder`, or into a temporary one that lasts as long as the `Run`."""
    path = folder or tempfile.mkdtemp(prefix="simpa-")
    try:
        for progress in run(movie, settings or Settings(), path):
            result = progress.run
    except BaseException:
        if not folder:
            shutil.rmtree(path, ignore_errors=True)
        raise
    assert result is not None
    if not folder:
        weakref.finalize(result, shutil.rmtree, path, ignore_errors=True)
    return result


def run(
    movie: str | Path | Movie | ArrayLike, settings: Settings, folder: str | Path
) -> Generator[Progress, None, None]:
    """Start or resume a run. Closing the generator cancels it and keeps the finished blocks."""
    source, store = as_movie(movie, settings.channel, settings.position), Store(Path(folder))
    job_box(source.shape, settings)  # Refuses frames or a region outside the movie, at once.
    settings = admit(store, source, settings)
    measuring = Task(lambda checkpoint: measure(source, settings, checkpoint))
    with closing(measuring.watch()) as fractions:
        for fraction in fractions:
            yield Progress("Measuring the movie", fraction)
    settings = measuring.future.result()
    starting = Task(lambda _: _start_workers(settings))
    for _ in starting.watch():
        yield Progress("Starting", 0)
    model, workers = starting.future.result()
    with closing(workers), store.locked():
        result = begin(store, source, settings, model)
        yield from _sample(source, workers, store, result)
    yield Progress("Finished", 1, 0, result)


def _start_workers(settings: Settings) -> tuple[Model, Workers]:
    model = build_model(settings)
    if not settings.scheduler:
        return model, Threads(model, settings.seed, settings.workers)
    from napari_simpa.run.cluster import Cluster  # Dask is slow to import.

    return model, Cluster(model, settings.seed, settings.scheduler)


def _sample(movie: Movie, workers: Workers, store: Store, result: Run) -> Iterator[Progress]:
    from napari_simpa.analysis.thresholds import select

    stored = set(store.finished_blocks())
    blocks = (block for block in result.plan if block.number not in stored)
    done, total = len(stored), len(result.plan)
    busy_s, last_tick = 0.0, time.monotonic()
    with closing(sample_all(workers, movie, blocks)) as ticks:
        for finished, under_way in ticks:
            rows = []
            for block, answer in finished:
                store.write_block(block.number, answer)
                rows.append(select(answer.candidates, result.settings.thresholds))
            done += len(finished)
            now = time.monotonic()
            busy_s, last_tick = busy_s + min(now - last_tick, PAUSE_AFTER_S), now
            gained = done + under_way - len(stored)
            left = busy_s / gained * (total - done - under_way) if gained else None
            new_rows = pd.concat(rows, ignore_index=True) if rows else None
            yield Progress("Sampling", (done + under_way) / total, left, result, new_rows)
