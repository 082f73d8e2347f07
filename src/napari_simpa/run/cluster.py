"""Blocks sent to a Dask cluster with their pixels, so that workers need not see the movie."""

from contextlib import suppress

import dask.config

from napari_simpa.blocks import Block, BlockResult, Model
from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.run.workers import TICK_S, sample_block

CONNECT_TIMEOUT_S = 10


class Cluster:
    def __init__(self, model: Model, seed: int, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise SimpaError(
                "A cluster needs the package 'distributed', which the extra 'cluster' installs."
            ) from None
        try:
            self._client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SimpaError(f"No Dask scheduler answers at {address}.") from error
        self._model, self._seed, self._address = model, seed, address
        self._settings = dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"})

    def slots(self) -> int:
        """One for each thread that has joined by now, and two whose pixels are on their way."""
        return self._client.scheduler_info().get("total_threads", 0) + 2

    def sample(self, movie: Movie, block: Block, checkpoint: Checkpoint) -> BlockResult:
        job = (self._model, movie[block.read.slices], block, self._seed, carry_on)
        future = self._client.submit(sample_block, *job, pure=False)
        del job
        while True:
            checkpoint(0)
            with suppress(TimeoutError):
                return future.result(TICK_S)

    def close(self) -> None:
        self._client.close()
