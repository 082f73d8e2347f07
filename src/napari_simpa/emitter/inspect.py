"""One frame in detail, for live tuning."""

import numpy as np
import pandas as pd

from napari_simpa.blocks import Inspection, block_of_frame
from napari_simpa.emitter.model import EmitterModel
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.settings import Settings

# Sweeps times molecules that fit in the time of a preview, and the range of useful sweeps
_BUDGET, _FEWEST_SWEEPS, _MOST_SWEEPS = 20_000, 15, 120


def inspect_frame(
    movie: Movie, settings: Settings, frame: int, checkpoint: Checkpoint = carry_on
) -> Inspection:
    """Analyse the frame, or `settings.roi` of it. Too large a field is fitted, not sampled."""
    model = EmitterModel(settings)
    tiling = model.tiling(movie.shape)
    tiling = tiling._replace(margin_frames=min(tiling.margin_frames, 2))
    block = block_of_frame(movie.shape, frame, settings.roi, tiling)
    pixels = movie[block.read.slices]
    sweeps = int(_BUDGET / (pixels.size * (model.priors.density + 0.05) / 100))
    model.sweeps = min(sweeps, _MOST_SWEEPS) if sweeps >= _FEWEST_SWEEPS else 0
    result, residual, drawn = model.analyse(
        pixels, block, np.random.default_rng(settings.seed), checkpoint
    )
    rows, shown = np.concatenate(drawn), block.owned.within(block.read)
    samples = pd.DataFrame(
        {
            "sample": np.repeat(range(len(drawn)), [len(sample) for sample in drawn]),
            "x_px": rows["x"] + block.read.columns.start,
            "y_px": rows["y"] + block.read.rows.start,
            "photons": rows["amplitude"] * model.camera.excess,
        }
    )[rows["frame"] == shown[0].start]
    fitted = (pixels - residual)[shown][0]
    return Inspection(fitted, residual[shown][0], result.candidates, samples, len(drawn))
