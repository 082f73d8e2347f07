"""The emitter model on one block: fit, sample, summarise."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_simpa import psf as shapes
from napari_simpa.blocks import Block, BlockResult, Box, Tiling
from napari_simpa.camera import standardize
from napari_simpa.columns import COLUMNS
from napari_simpa.emitter import candidates
from napari_simpa.emitter.matching import unroll
from napari_simpa.emitter.sampler import Sampler
from napari_simpa.priors.emitter import MAX_FRAMES, effective
from napari_simpa.progress import Checkpoint
from napari_simpa.settings import Settings

_SWEEPS = {"fast": 0, "standard": 120, "thorough": 600}
_SAMPLES = 40  # kept from the last two thirds of the sweeps
_ADAPT_EVERY = 8  # sweeps, during the first third


class Analysis(NamedTuple):
    sampler: Sampler
    candidates: pd.DataFrame  # of all that was read, in the block's coordinates
    samples: list[np.ndarray]
    traces: dict[str, np.ndarray]


class EmitterModel:
    def __init__(self, settings: Settings) -> None:
        measured = settings.measured
        assert measured.camera and measured.psf
        self.camera, self.priors = measured.camera, effective(settings)
        self.psf = shapes.magnified(measured.psf, self.priors.width_px / shapes.width(measured.psf))
        self.sweeps = settings.emitter.sweeps or _SWEEPS[settings.effort]

    def tiling(self, shape: tuple[int, int, int]) -> Tiling:
        margin = int(np.clip(1.5 * self.priors.blink_frames, 2, 10)) if self.priors.linked else 0
        return Tiling(
            MAX_FRAMES - 2 * margin - 6, 256, margin, shapes.radius_for(self.priors.width_px) + 2
        )

    def analyse(
        self, pixels: np.ndarray, read: Box, rng: np.random.Generator, checkpoint: Checkpoint
    ) -> Analysis:
        signal, floor = standardize(pixels, self.camera, read.rows, read.columns)
        sampler = Sampler(signal, floor, self.camera.excess, self.psf, self.priors, rng)
        sampler.fit()
        if not self.sweeps:
            return Analysis(
                sampler, candidates.table(sampler, candidates.from_fit(sampler), False), [], {}
            )
        burn_in, samples, summaries = self.sweeps // 3, [], []
        for sweep in range(self.sweeps):
            checkpoint(sweep / self.sweeps)
            if (sweep <= burn_in and (burn_in - sweep) % _ADAPT_EVERY == 0) or sweep == 0:
                sampler.adapt()
            sampler.step()
            if sweep >= burn_in and sweep % max((self.sweeps - burn_in) // _SAMPLES, 1) == 0:
                samples.append(unroll(sampler.blinks, len(signal))[:2])
                summaries.append(self._summary(sampler, samples[-1][0]))
        traces = {
            name: np.array([[row[name] for row in summaries]], np.float32) for name in summaries[0]
        }
        found = candidates.table(sampler, candidates.from_samples(sampler, samples), True)
        return Analysis(sampler, found, [rows for rows, _ in samples], traces)

    def _summary(self, sampler: Sampler, rows: np.ndarray) -> dict[str, float]:
        count = max(len(rows), 1)
        shape = rows["shape"].sum() / count
        return {
            "density": sampler.density(),
            "photons": rows["amplitude"].sum() / count * self.camera.excess,
            "blink_frames": count / max(sampler.count, 1),
            "width_px": np.interp(shape, shapes.KNOTS, self.psf.sigma_px),
        }

    def sample(
        self, pixels: np.ndarray, block: Block, rng: np.random.Generator, checkpoint: Checkpoint
    ) -> BlockResult:
        analysis = self.analyse(pixels, block.read, rng, checkpoint)
        return BlockResult(owned(analysis.candidates, block), traces=analysis.traces)


def owned(found: pd.DataFrame, block: Block) -> pd.DataFrame:
    """The candidates in the block's own frames and pixels, in the coordinates of the movie."""
    columns = {name: found[name].to_numpy() for name in found}
    inside = np.ones(len(found), bool)
    for name, read, own in zip(("frame", "y_px", "x_px"), block.read, block.owned, strict=True):
        for shifted in {name, f"frame_{name}"} & set(columns):
            columns[shifted] = columns[shifted] + read.start
        inside &= (columns[name] >= own.start - 0.5) & (columns[name] < own.stop - 0.5)
    columns = {name: column[inside].astype(COLUMNS[name].dtype) for name, column in columns.items()}
    columns["blink"] = np.unique(columns["blink"], return_inverse=True)[1]
    return pd.DataFrame(columns)
