"""Where blocks are sampled: in this process's threads, or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from napari_simpa.blocks import Block, BlockResult, Model
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Cancelled, Checkpoint
from napari_simpa.run.blas import serial_blas

TICK_S = 0.1
PAUSE_AFTER_S = 1.0


class Task:
    """`work(checkpoint)` in a thread of its own. It pauses while nobody asks how far it is."""

    def __init__(self, work: Callable[[Checkpoint], Any]) -> None:
        self.future: Future = Future()
        self._fraction = 0.0
        self._asked = time.monotonic()
        self._cancelled = False
        threading.Thread(target=self._run, args=(work,), daemon=False).start()

    def fraction(self) -> float:
        self._asked = time.monotonic()
        return self._fraction

    def close(self) -> None:
        """Cancel without waiting, since a kernel that is being compiled has no checkpoint."""
        self._cancelled = True

    def _run(self, work: Callable[[Checkpoint], Any]) -> None:
        try:
            self.future.set_result(work(self._checkpoint))
        except BaseException as error:
            self.future.set_exception(error)

    def _checkpoint(self, fraction: float) -> None:
        self._fraction = fraction
        while not self._cancelled and threading.main_thread().is_alive():
            if time.monotonic() - self._asked < PAUSE_AFTER_S:
                return
            time.sleep(TICK_S)
        raise Cancelled


def sample_block(
    model: Model, pixels: np.ndarray, block: Block, seed: int, checkpoint: Checkpoint
) -> BlockResult:
    """The random stream depends on the seed and the block alone, whoever runs it and when."""
    rng = np.random.default_rng([seed, block.number])
    with serial_blas():
        return model.sample(pixels, block, rng, checkpoint)


class Job(NamedTuple):
    model: Model
    movie: Movie
    seed: int


class Workers(Protocol):
    def slots(self) -> int:
        """How many blocks to keep in flight: none, while a cluster has no workers."""

    def sample(self, job: Job, block: Block, checkpoint: Checkpoint) -> BlockResult: ...

    def close(self) -> None: ...


class Threads:
    def __init__(self, count: int | None) -> None:
        self._count = count or _usable_cores()
        self._cores = threading.Semaphore(self._count)

    def slots(self) -> int:
        """A spare block reads its pixels and waits, so that no core waits for the disk."""
        return self._count + 1

    def sample(self, job: Job, block: Block, checkpoint: Checkpoint) -> BlockResult:
        pixels = job.movie[block.read.slices]
        with self._cores:
            checkpoint(0)
            return sample_block(job.model, pixels, block, job.seed, checkpoint)

    def close(self) -> None:
        pass


def sample_all(
    workers: Workers, job: Job, blocks: Iterable[Block]
) -> Generator[tuple[list[tuple[Block, BlockResult]], float], None, None]:
    """At every tick, yield the newly finished blocks and how much of those in flight is done."""
    waiting = iter(blocks)
    upcoming = next(waiting, None)
    flying: dict[Block, Task] = {}
    finished: list[tuple[Block, BlockResult]] = []
    try:
        while True:
            while upcoming and len(flying) < workers.slots():
                flying[upcoming] = Task(partial(workers.sample, job, upcoming))
                upcoming = next(waiting, None)
            yield finished, sum(task.fraction() for task in flying.values())
            if flying:
                wait([task.future for task in flying.values()], TICK_S, FIRST_COMPLETED)
            elif upcoming:
                time.sleep(TICK_S)
            else:
                return
            done = [block for block, task in flying.items() if task.future.done()]
            finished = [(block, flying.pop(block).future.result()) for block in done]
    finally:
        for task in flying.values():
            task.close()


def _usable_cores() -> int:
    """A batch system may grant fewer cores than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
