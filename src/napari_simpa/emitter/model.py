"""The emitter model on one block: fit, sample, summarise."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_simpa import psf as shapes
from napari_simpa.blocks import Block, BlockResult, Tiling
from napari_simpa.camera import standardize
from napari_simpa.columns import COLUMNS
from napari_simpa.emitter import beads, candidates
from napari_simpa.emitter.matching import unroll
from napari_simpa.emitter.sampler import Sampler
from napari_simpa.priors.emitter import MAX_FRAMES, brightest_pixel, effective
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.settings import Settings

_SWEEPS = {"fast": 0, "standard": 120, "thorough": 720}
_EFFORT = 0.65, 10.0  # moves in a sweep for a blink alone, and in a crowd
_UNLINKED_EFFORT = 0.7  # a crowd in a single frame has fewer arrangements
_SPARSE_EFFORT = 0.6  # as has one in a sparse field, which is mostly a pair
_CLEAR, _DIM_EFFORT = 75.0, 2.2  # below this signal to noise, up to this many times the moves
_SAMPLES = 40  # kept from the last three quarters of the sweeps
_ADAPTATIONS = 5  # during the first quarter
_BLOCK_SPOTS = 12_000  # so that a block takes seconds, and results stream


class Analysis(NamedTuple):
    result: BlockResult
    residual: np.ndarray  # of the likely candidates, in camera counts, over all that was read
    samples: list[np.ndarray]  # rows in the block's coordinates


class EmitterModel:
    def __init__(self, settings: Settings) -> None:
        measured = settings.measured
        assert measured.camera and measured.psf
        self.camera, self.priors = measured.camera, effective(settings)
        self.psf = shapes.magnified(measured.psf, self.priors.width_px / shapes.width(measured.psf))
        self.sweeps = settings.emitter.sweeps or _SWEEPS[settings.effort]

    def tiling(self, shape: tuple[int, int, int]) -> Tiling:
        margin = int(np.clip(self.priors.blink_frames + 0.5, 2, 10)) if self.priors.linked else 0
        frames = MAX_FRAMES - 2 * margin
        side = np.sqrt(_BLOCK_SPOTS / (self.priors.density / 100 * min(frames, shape[0])))
        margin_px = int(4 * self.priors.width_px) + 2
        return Tiling(frames, int(np.clip(side, 80, 256)), margin, margin_px, self.sweeps > 0)

    def sample(
        self, pixels: np.ndarray, block: Block, rng: np.random.Generator, checkpoint: Checkpoint
    ) -> BlockResult:
        return self._summarise(self._fit(pixels, block, rng, checkpoint), block, checkpoint)[0]

    def analyse(
        self,
        pixels: np.ndarray,
        block: Block,
        rng: np.random.Generator,
        checkpoint: Checkpoint = carry_on,
    ) -> Analysis:
        """As `sample`, keeping what lies behind the result."""
        sampler = self._fit(pixels, block, rng, checkpoint)
        result, samples = self._summarise(sampler, block, checkpoint)
        return Analysis(
            result, sampler.residual * (sampler.weight > 0) * self.camera.slope, samples
        )

    def _fit(
        self, pixels: np.ndarray, block: Block, rng: np.random.Generator, checkpoint: Checkpoint
    ) -> Sampler:
        signal, floor = standardize(pixels, self.camera, block.read.rows, block.read.columns)
        beads.reshape(signal, floor, self.psf, brightest_pixel(self.priors) / self.camera.excess)
        sampler = Sampler(signal, floor, self.camera.excess, self.psf, self.priors, rng)
        checkpoint(0)
        sampler.fit()
        return sampler

    def _summarise(
        self, sampler: Sampler, block: Block, checkpoint: Checkpoint
    ) -> tuple[BlockResult, list[np.ndarray]]:
        if not self.sweeps:
            fitted = unroll(sampler.blinks, len(sampler.signal))[0]
            return BlockResult(_owned(candidates.from_fit(sampler), block)), [fitted]
        effort = self._effort(sampler.chain["typical"] / sampler.chain["noise"])
        burn_in, samples, summaries = self.sweeps // 4, [], []
        adapt_at = set(np.linspace(0, burn_in, _ADAPTATIONS).astype(int))
        keep_at = set(np.linspace(burn_in, self.sweeps - 1, _SAMPLES + 1)[1:].astype(int))
        for sweep in range(self.sweeps):
            checkpoint(sweep / self.sweeps)
            if sweep in adapt_at:
                sampler.adapt(effort, block.owned.within(block.read))
            sampler.step()
            if sweep in keep_at:
                samples.append(unroll(sampler.blinks, len(sampler.signal))[:2])
                summaries.append(self._summary(sampler, samples[-1][0]))
        traces = {
            name: np.array([values], np.float32) for name, values in pd.DataFrame(summaries).items()
        }
        found = _owned(candidates.from_samples(sampler, samples), block)
        return BlockResult(found, traces=traces), [rows for rows, _ in samples]

    def _effort(self, signal_to_noise: float) -> tuple[float, float]:
        alone, crowded = np.multiply(_EFFORT, np.clip(_CLEAR / signal_to_noise, 1, _DIM_EFFORT))
        crowded *= np.clip(np.sqrt(self.priors.density), _SPARSE_EFFORT, 1)
        return alone, crowded * (1 if self.priors.linked else _UNLINKED_EFFORT)

    def _summary(self, sampler: Sampler, rows: np.ndarray) -> dict[str, float]:
        count = max(len(rows), 1)
        return {
            "density": sampler.density(),
            "photons": rows["amplitude"].sum() / count * self.camera.excess,
            "blink_frames": count / max(sampler.count, 1),
            "width_px": np.interp(rows["shape"].sum() / count, shapes.KNOTS, self.psf.sigma_px),
        }


def _owned(found: dict[str, np.ndarray], block: Block) -> pd.DataFrame:
    """The candidates in the block's own frames and pixels, in the coordinates of the movie."""
    inside = np.ones(len(found["frame"]), bool)
    for name, read, own in zip(("frame", "y_px", "x_px"), block.read, block.owned, strict=True):
        for shifted in {name, f"frame_{name}"} & set(found):
            found[shifted] = found[shifted] + read.start
        inside &= (found[name] >= own.start - 0.5) & (found[name] < own.stop - 0.5)
    columns = {name: column[inside].astype(COLUMNS[name].dtype) for name, column in found.items()}
    columns["blink"] = np.unique(columns["blink"], return_inverse=True)[1]
    return pd.DataFrame(columns)
