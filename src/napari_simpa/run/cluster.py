"""Blocks sent to a Dask cluster with their pixels, so that workers need not see the movie."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager

import dask.config
import numpy as np

from napari_simpa import __version__
from napari_simpa.blocks import Block, BlockResult, Model
from napari_simpa.errors import SimpaError
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.run.workers import TICK_S, Job, Task, sample_block

try:
    from distributed import Client, KilledWorker
except ImportError:
    raise SimpaError(
        "A cluster needs the package 'distributed', which the extra 'cluster' installs."
    ) from None

CONNECT_TIMEOUT_S = 10
CENSUS_INTERVAL_S = 0.5
SPARE_BLOCKS = 2  # Their pixels travel while every thread is busy.
_LARGE_TASKS = {"distributed.admin.large-graph-warning-threshold": "2GB"}


class Cluster:
    """Connects in the background, and follows the cluster's size as workers join and leave."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._threads = 0
        self._sending = threading.Lock()
        self._connection = Task(self._keep_connected)

    def slots(self) -> int:
        self._connection.fraction()  # Keeps it from pausing.
        if self._connection.future.done():
            self._connection.future.result()
        return self._threads and self._threads + SPARE_BLOCKS

    def sample(self, job: Job, block: Block, checkpoint: Checkpoint) -> BlockResult:
        with self._sending:  # One block's pixels at a time, however large the cluster.
            checkpoint(0)
            work = [__version__, job.model, job.movie[block.read.slices], block, job.seed]
            with self._explained(), dask.config.set(_LARGE_TASKS):
                future = self._client.submit(_sample_remotely, *work, pure=False)
            del work
        while not future.done():
            checkpoint(0)
            time.sleep(TICK_S)
        with self._explained():
            return future.result()

    def close(self) -> None:
        self._connection.close()

    def _keep_connected(self, checkpoint: Checkpoint) -> None:
        try:
            self._client = Client(self._address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SimpaError(f"No Dask scheduler answers at {self._address}.") from error
        with closing(self._client), self._explained():
            while self._client.status == "running":
                self._threads = sum(self._client.nthreads().values())
                time.sleep(CENSUS_INTERVAL_S)
                checkpoint(0)
            raise ConnectionError

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            raise SimpaError(
                "Several workers died on the same block, perhaps for lack of memory or time."
            ) from error
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise SimpaError(
                f"The connection to {self._address} was lost; the finished blocks are kept."
            ) from error


def _sample_remotely(
    version: str, model: Model, pixels: np.ndarray, block: Block, seed: int
) -> BlockResult:
    if version != __version__:
        raise SimpaError(f"A worker has napari-simpa {__version__}, but the run needs {version}.")
    return sample_block(model, pixels, block, seed, carry_on)
