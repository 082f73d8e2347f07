"""One frame in detail, for live tuning: the fitted image, the residual and the samples."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_simpa.blocks import Block, Box
from napari_simpa.emitter.model import EmitterModel, owned
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.settings import Settings

_MARGIN_FRAMES = 2


class Inspection(NamedTuple):
    """Images are in camera counts, and cover the region. `samples` has a row per emitter and sample."""

    fitted: np.ndarray
    residual: np.ndarray
    candidates: pd.DataFrame
    samples: pd.DataFrame
    n_samples: int


def inspect_frame(
    movie: Movie, settings: Settings, frame: int, checkpoint: Checkpoint = carry_on
) -> Inspection:
    """`settings.measured` must be filled in."""
    model, (frames, rows, columns) = EmitterModel(settings), map(range, movie.shape)
    model.sweeps = min(model.sweeps, 45) or 45
    if roi := settings.roi:
        rows, columns = rows[roi.y_px :][: roi.height_px], columns[roi.x_px :][: roi.width_px]
    shown = Box(frames[frame : frame + 1], rows, columns)
    tiling = model.tiling(movie.shape)
    margins = min(tiling.margin_frames, _MARGIN_FRAMES), tiling.margin_px, tiling.margin_px
    read = Box(
        *(
            range(max(a.start - m, 0), min(a.stop + m, n))
            for a, m, n in zip(shown, margins, movie.shape, strict=True)
        )
    )
    pixels, block = movie[read.slices], Block(0, shown, read)
    analysis = model.analyse(pixels, read, np.random.default_rng(settings.seed), checkpoint)
    sampler, window = analysis.sampler, shown.within(read)
    residual = (sampler.residual * (sampler.weight > 0))[window][0] * model.camera.slope
    drawn = np.concatenate(analysis.samples)
    samples = pd.DataFrame(
        {
            "sample": np.repeat(range(len(analysis.samples)), [len(s) for s in analysis.samples]),
            "x_px": drawn["x"] + read.columns.start,
            "y_px": drawn["y"] + read.rows.start,
            "photons": drawn["amplitude"] * model.camera.excess,
        }
    )[drawn["frame"] == frame - read.frames.start]
    found = owned(analysis.candidates, block)
    return Inspection(pixels[window][0] - residual, residual, found, samples, len(analysis.samples))
