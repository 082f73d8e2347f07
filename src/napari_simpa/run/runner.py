"""The one path from a movie to a run, shared by the GUI, the command line and the Python API."""

import shutil
import tempfile
import time
import weakref
from collections.abc import Generator, Iterator
from concurrent.futures import wait
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from napari_simpa.analysis.filters import apply_filters
from napari_simpa.blocks import BlockResult, Model
from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import Movie, as_movie
from napari_simpa.io.store import Store
from napari_simpa.progress import Checkpoint
from napari_simpa.run.models import build_model, measure
from napari_simpa.run.plan import job_box
from napari_simpa.run.resume import admit, begin
from napari_simpa.run.stored import Run
from napari_simpa.run.workers import PAUSE_AFTER_S, TICK_S, Job, Task, Threads, Workers, sample_all
from napari_simpa.settings import Settings


@dataclass(frozen=True)
class Progress:
    """`fraction` is that of the stage. `run` is there once the movie has been measured."""

    stage: str
    fraction: float
    seconds_left: float | None = None
    run: Run | None = None
    stored: int = 0  # blocks


def localize(
    movie: str | Path | Movie | ArrayLike,
    settings: Settings | None = None,
    folder: str | Path | None = None,
) -> Run:
    """Analyse a movie into `folder`, or into a temporary one that lasts while it is in use."""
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
        weakref.finalize(result.store, shutil.rmtree, path, ignore_errors=True)
    return result


def run(
    movie: str | Path | Movie | ArrayLike, settings: Settings, folder: str | Path
) -> Generator[Progress, None, None]:
    """Start or resume a run. Closing the generator cancels it and keeps the finished blocks."""
    source, store = as_movie(movie, settings.channel, settings.position), Store(Path(folder))
    job_box(source.shape, settings)  # Refuses frames or a region outside the movie, at once.
    settings = admit(store, source, settings)

    def prepare(checkpoint: Checkpoint) -> tuple[Settings, Model]:
        measured = measure(source, settings, checkpoint)
        return measured, build_model(measured)

    with closing(_workers(settings)) as workers:
        with closing(Task(prepare)) as preparing:
            while wait([preparing.future], TICK_S).not_done:
                workers.slots()  # Raises early if the cluster cannot be reached.
                yield Progress("Measuring the movie", preparing.fraction())
        measured, model = preparing.future.result()
        with store.locked():
            result = begin(store, source, measured, model)
            yield from _sample(Job(model, source, settings.seed), workers, store, result)
    yield Progress("Finished", 1, 0, result, len(result.plan))


def _workers(settings: Settings) -> Workers:
    if not settings.scheduler:
        return Threads(settings.workers)
    from napari_simpa.run.cluster import Cluster  # Dask is slow to import.

    return Cluster(settings.scheduler)


def _sample(job: Job, workers: Workers, store: Store, result: Run) -> Iterator[Progress]:
    stored = set(store.finished_blocks())
    blocks = (block for block in result.plan if block.number not in stored)
    done, total = len(stored), len(result.plan)
    busy_s, last_tick = 0.0, time.monotonic()
    with closing(sample_all(workers, job, blocks)) as ticks:
        for finished, under_way in ticks:
            for block, answer in finished:
                _keep(store, block.number, answer)
                # A filter on a column that the model lacks is refused now, not hours later.
                apply_filters(answer.candidates.head(1), result.settings.filters)
            done += len(finished)
            now = time.monotonic()
            busy_s, last_tick = busy_s + min(now - last_tick, PAUSE_AFTER_S), now
            gained = done + under_way - len(stored)
            left = busy_s / gained * (total - done - under_way) if gained else None
            stage = "Sampling" if workers.slots() else "Waiting for the cluster's workers"
            yield Progress(stage, (done + under_way) / total, left, result, done)


def _keep(store: Store, number: int, answer: BlockResult) -> None:
    try:
        store.write_block(number, answer)
    except OSError as error:
        raise SimpaError(
            f"{store.folder} cannot be written ({error.strerror}); the finished blocks are kept, "
            "and the run can be resumed."
        ) from error
