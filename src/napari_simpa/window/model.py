"""The window model behind the interface that `run` calls."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_simpa.blocks import Block, BlockResult, Tiling
from napari_simpa.columns import COLUMNS
from napari_simpa.priors.window import in_force
from napari_simpa.progress import Checkpoint, part
from napari_simpa.settings import Settings
from napari_simpa.window import candidates, maps, patterns, sampler
from napari_simpa.window.levelling import binned, level
from napari_simpa.window.parameters import Hyperparameters

ITERATIONS = {"fast": 120, "standard": 400, "thorough": 2000}


class Analysed(NamedTuple):
    """What a block owns of one frame. `fitted` is in camera counts."""

    rows: dict[str, np.ndarray]
    maps: dict[str, np.ndarray]
    traces: dict[str, np.ndarray]
    fitted: np.ndarray


class WindowModel:
    def __init__(self, settings: Settings) -> None:
        self.typed, self.priors = settings.window, in_force(settings)
        self.iterations = self.typed.iterations or ITERATIONS[settings.effort]
        values = dict(self.typed) | dict(self.priors)
        values["background"] -= self.priors.baseline
        values["d_weight"] *= self.typed.sample_d
        self.prior = Hyperparameters(*(float(values[name]) for name in Hyperparameters._fields))

    def tiling(self, shape: tuple[int, int, int]) -> Tiling:
        binning = self.priors.binning
        side, margin = min(128 * binning, 256), 10 * binning
        if self.typed.switching:
            return Tiling(24, side * 3 // 4, 3, margin)
        frame_pixels = min(shape[1], side) * min(shape[2], side)
        return Tiling(int(np.clip(2**16 // frame_pixels, 4, 32)), side, 0, margin)

    def posterior(
        self, light: np.ndarray, frozen: bool, rng: np.random.Generator, checkpoint: Checkpoint
    ) -> sampler.Posterior:
        """Run one chain on frames of light above the background."""
        typed = self.typed
        pixels = binned(light, self.priors.binning) + self.prior.background
        grid = (typed.grid_angles, typed.grid_radii) if typed.scheme == "localisation" else ()
        burn_in = int(self.iterations * typed.burn_in_percent / 100)
        plan = sampler.Plan(self.iterations, burn_in, typed.switching, frozen)
        start = self.priors.shared or sampler.starting_point(self.prior)
        tables = patterns.tables(*grid)
        return sampler.sample(pixels, start, self.prior, tables, plan, rng, checkpoint)

    def analyse(
        self, pixels: np.ndarray, block: Block, rng: np.random.Generator, checkpoint: Checkpoint
    ) -> Iterator[Analysed]:
        """The owned frames in turn: a chain for each, or with switching one for them all."""
        typed, (_, rows, columns) = self.typed, block.owned.within(block.read)
        # The parameters that frames share are sampled only if the block is the whole movie.
        frozen = typed.switching and block.owned != block.read
        length = len(pixels) if typed.switching else 1
        for first in range(0, len(pixels), length):
            progress = part(checkpoint, first / len(pixels), (first + length) / len(pixels))
            levelled = []
            for image in pixels[first : first + length]:
                progress(0)
                levelled.append(level(image))
            result = self.posterior(np.array([each[0] for each in levelled]), frozen, rng, progress)
            for index, (light, background, variance) in enumerate(levelled):
                if (frame := block.read.frames[first + index]) not in block.owned.frames:
                    continue
                images = maps.filtered(result, index, typed.mask_level)
                found, best, fitted = candidates.find(
                    images, light, variance, self.priors, typed, partial(progress, 1)
                )
                yield Analysed(
                    _owned(found, best, frame, block),
                    maps.stored(images, typed, self.priors.binning, rows, columns),
                    {name: trace[index] for name, trace in result.traces.items()},
                    (fitted + background)[rows, columns],
                )

    def sample(
        self, pixels: np.ndarray, block: Block, rng: np.random.Generator, checkpoint: Checkpoint
    ) -> BlockResult:
        rows, images, traces = (defaultdict[str, list[np.ndarray]](list) for _ in range(3))
        for frame in self.analyse(pixels, block, rng, checkpoint):
            for gathered, arrays in zip((rows, images, traces), frame[:3], strict=True):
                for name, array in arrays.items():
                    gathered[name].append(array)
        return BlockResult(
            pd.DataFrame({name: np.concatenate(parts) for name, parts in rows.items()}),
            {name: np.stack(parts) for name, parts in images.items()},
            {name: np.stack(parts) for name, parts in traces.items()},
        )


def _owned(
    rows: dict[str, np.ndarray], best: np.ndarray, frame: int, block: Block
) -> dict[str, np.ndarray]:
    """The rows whose best known position the block owns, in the movie's coordinates."""
    _, ys, xs = block.owned.within(block.read)
    x, y = np.floor(best + 0.5).T
    mine = (xs.start <= x) & (x < xs.stop) & (ys.start <= y) & (y < ys.stop)
    columns = {"frame": np.full(len(mine), frame)} | rows
    columns["x_px"] = rows["x_px"] + block.read.columns.start
    columns["y_px"] = rows["y_px"] + block.read.rows.start
    return {name: values[mine].astype(COLUMNS[name].dtype) for name, values in columns.items()}
