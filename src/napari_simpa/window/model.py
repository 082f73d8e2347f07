"""The window model behind the interface that `run` calls."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_simpa.blocks import MAPS, Block, BlockResult, Tiling
from napari_simpa.columns import COLUMNS
from napari_simpa.priors.window import in_force
from napari_simpa.progress import Checkpoint, part
from napari_simpa.settings import Settings
from napari_simpa.window import candidates, patterns, sampler
from napari_simpa.window.candidates import Maps
from napari_simpa.window.levelling import binned, level
from napari_simpa.window.parameters import Hyperparameters, Parameters

ITERATIONS = {"fast": 120, "standard": 400, "thorough": 2000}
# Finer steps (of 255) and fainter values would store only the sampler's noise.
_MAP_STEP = 5
_LEAST_STORED = 0.035


class Analysed(NamedTuple):
    """One frame of a block. Rows are those that the block owns; images cover what it reads."""

    rows: dict[str, np.ndarray]
    maps: Maps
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
        side, margin = 128 * binning, 8 * binning
        if self.typed.switching:
            return Tiling(24, side // 2, 3, margin)
        frame_pixels = min(shape[1], side) * min(shape[2], side) // binning**2
        return Tiling(int(np.clip(2**18 // frame_pixels, 1, 32)), side, 0, margin)

    def posterior(
        self, light: np.ndarray, frozen: bool, rng: np.random.Generator, checkpoint: Checkpoint
    ) -> sampler.Posterior:
        """Run one chain on frames of light above the background."""
        typed, priors = self.typed, self.priors
        pixels = binned(light, priors.binning) + self.prior.background
        grid = (typed.grid_angles, typed.grid_radii) if typed.scheme == "localisation" else ()
        burn_in = int(self.iterations * typed.burn_in_percent / 100)
        plan = sampler.Plan(self.iterations, burn_in, typed.switching, frozen)
        if frozen and priors.shared:
            now = Parameters(**dict(priors.shared))
        else:
            now = sampler.starting_point(self.prior)
        return sampler.sample(
            pixels, now, self.prior, patterns.tables(*grid), plan, rng, checkpoint
        )

    def analyse(
        self, pixels: np.ndarray, block: Block, rng: np.random.Generator, checkpoint: Checkpoint
    ) -> Iterator[Analysed]:
        """The owned frames in turn: a chain for each, or with switching one for all."""
        read, typed = block.read, self.typed
        # The shared parameters are sampled only if the block is the whole movie.
        frozen = typed.switching and block.owned != read
        length = len(pixels) if typed.switching else 1
        hidden = {"d": not typed.sample_d, "stay_off": not typed.switching}
        hidden["stay_on"] = hidden["stay_off"]
        hidden |= dict.fromkeys(Parameters._fields, True) if frozen else {}
        for first in range(0, len(pixels), length):
            progress = part(checkpoint, first / len(pixels), (first + length) / len(pixels))
            light, background, variance = map(
                np.array, zip(*map(level, pixels[first : first + length]), strict=True)
            )
            result = self.posterior(light, frozen, rng, progress)
            for index, frame in enumerate(read.frames[first : first + length]):
                if frame not in block.owned.frames:
                    continue
                progress(1)
                field = result.average_field[index]
                weight = field if typed.mask_level is None else field > typed.mask_level
                molecule, double = weight * result.molecule[index], weight * result.double[index]
                maps = Maps(field, molecule, double, result.places[index])
                rows, best, fitted = candidates.find(
                    maps, light[index], variance[index], self.priors, typed
                )
                traces = {name: trace[index] for name, trace in result.traces.items()}
                yield Analysed(
                    _owned(rows, best, frame, block),
                    maps,
                    {name: trace for name, trace in traces.items() if not hidden.get(name)},
                    fitted + background[index],
                )

    def sample(
        self, pixels: np.ndarray, block: Block, rng: np.random.Generator, checkpoint: Checkpoint
    ) -> BlockResult:
        frames = [
            (frame.rows, self._stored(frame.maps, block), frame.traces)
            for frame in self.analyse(pixels, block, rng, checkpoint)
        ]
        rows, maps, traces = (
            {name: join([each[name] for each in parts]) for name in parts[0]}
            for join, parts in zip(
                (np.hstack, np.stack, np.stack), zip(*frames, strict=True), strict=True
            )
        )
        return BlockResult(pd.DataFrame(rows), maps, traces)

    def _stored(self, maps: Maps, block: Block) -> dict[str, np.ndarray]:
        """The maps as bytes on the owned pixels."""
        images = dict(zip(MAPS, maps[:3], strict=True))
        if self.typed.scheme == "localisation":
            images["sub_pixel"] = self._sub_pixel(maps)
        _, rows, columns = block.owned.within(block.read)
        stored = {}
        for name, image in images.items():
            k, binning = len(image) // len(maps.posterior), self.priors.binning
            steps = np.rint(image * (255 / _MAP_STEP)) * (image >= _LEAST_STORED / k)
            levels = _MAP_STEP * steps.astype(np.uint8)
            whole = levels.repeat(binning, axis=0).repeat(binning, axis=1)
            stored[name] = whole[
                k * rows.start : k * rows.stop, k * columns.start : k * columns.stop
            ]
        return stored

    def _sub_pixel(self, maps: Maps) -> np.ndarray:
        """The posterior map, with each pixel's value shared among its realisations' cells."""
        k = 2 * self.typed.grid_radii + 1
        grid = patterns.realisations(self.typed.grid_angles, self.typed.grid_radii)
        column, row = np.clip(np.rint(grid * k).astype(int) + k // 2, 0, k - 1).T
        cells = (maps.places * maps.posterior[..., None]) @ np.eye(k * k)[row * k + column]
        height, width = maps.posterior.shape
        return cells.reshape(height, width, k, k).swapaxes(1, 2).reshape(height * k, width * k)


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
