"""The one path from a movie to a run, shared by the GUI, the command line and the Python API."""

import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from napari_simpa import __version__
from napari_simpa.blocks import Model, Tiling
from napari_simpa.errors import AlreadyFinished, SimpaError
from napari_simpa.io.movie import Movie, as_movie
from napari_simpa.io.store import Record, Store
from napari_simpa.run.models import build_model, measure
from napari_simpa.run.plan import job_box
from napari_simpa.run.results import Run
from napari_simpa.run.workers import PAUSE_AFTER_S, Task, Threads, Workers, sample_all
from napari_simpa.settings import Settings
from napari_simpa.settings.file import differences

# These leave the candidates as they are, so they may change when a run is resumed.
_FREE_CHOICES = {"workers", "pixel_size_nm", "thresholds", "filters", "render"}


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
    settings = _with_view(source, settings)
    job = job_box(source.shape, settings)
    settings = _resumable(store, source, settings)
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
        _resumable(store, source, settings)  # Another process may have come first.
        if store.is_blank():
            tiling = model.tiling((len(job.frames), len(job.rows), len(job.columns)))
            store.write_record(_record(source, tiling, store.folder))
        store.write_settings(settings)
        result = Run(store.folder)
        yield from _sample(source, workers, store, result)
    yield Progress("Finished", 1, 0, result)


def fits(movie: Movie, settings: Settings, folder: str | Path) -> bool:
    """Whether `run` would start or resume in this folder, rather than refuse it."""
    try:
        _resumable(Store(Path(folder)), movie, _with_view(movie, settings))
    except SimpaError:
        return False
    return True


def _with_view(movie: Movie, settings: Settings) -> Settings:
    """Record the channel and position that the movie was opened with."""
    return settings.model_copy(update={"channel": movie.channel, "position": movie.position})


def _resumable(store: Store, movie: Movie, settings: Settings) -> Settings:
    """Refuse a folder that holds anything but this job, unfinished. Reuse what it measured."""
    if store.is_blank():
        return settings
    stored = Run(store.folder)
    changed = [
        key
        for key in differences(settings, stored.settings)
        if key.partition(".")[0] not in _FREE_CHOICES
    ]
    new, old = settings.measured, stored.settings.measured
    changed += [
        f"measured.{name}"
        for name, digest in new.inputs.items()
        if old.inputs.get(name) == digest and getattr(new, name, None) != getattr(old, name, None)
    ]
    if stored.record.fingerprint != movie.fingerprint:
        obstacle = "a run of another movie"
    elif changed:
        obstacle = f"a run with other settings ({', '.join(changed)})"
    elif stored.complete:
        raise AlreadyFinished(f"{store.folder} already holds this run, finished.")
    elif stored.record.version != __version__:
        obstacle = f"a run begun by version {stored.record.version}"
    else:
        return settings.model_copy(update={"measured": old})
    raise SimpaError(f"{store.folder} already holds {obstacle}; choose another folder.")


def _start_workers(settings: Settings) -> tuple[Model, Workers]:
    model = build_model(settings)
    if not settings.scheduler:
        return model, Threads(model, settings.seed, settings.workers)
    from napari_simpa.run.cluster import Cluster  # Dask is slow to import.

    return model, Cluster(model, settings.seed, settings.scheduler)


def _record(movie: Movie, tiling: Tiling, folder: Path) -> Record:
    relative = None
    if movie.path:
        with suppress(ValueError):  # Windows has no relative path between drives.
            relative = Path(os.path.relpath(movie.path.resolve(), folder.resolve())).as_posix()
    return Record(
        version=__version__,
        movie=str(movie.path.absolute()) if movie.path else None,
        movie_relative=relative,
        fingerprint=movie.fingerprint,
        shape=movie.shape,
        pixel_size_nm=movie.metadata.pixel_size_nm,
        tiling=tiling,
    )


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
