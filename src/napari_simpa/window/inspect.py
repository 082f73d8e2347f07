"""One frame in detail, for live tuning."""

import numpy as np
import pandas as pd
from scipy import ndimage

from napari_simpa.blocks import Inspection, block_of_frame
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.settings import Settings
from napari_simpa.window.model import ITERATIONS, WindowModel


def inspect_frame(
    movie: Movie, settings: Settings, frame: int, checkpoint: Checkpoint = carry_on
) -> Inspection:
    """Analyse the frame, or `settings.roi` of it, with at most the standard iterations."""
    model = WindowModel(settings)
    model.iterations = min(model.iterations, ITERATIONS["standard"])
    block = block_of_frame(movie.shape, frame, settings.roi, model.tiling(movie.shape))
    pixels, rng = movie[block.read.slices], np.random.default_rng(settings.seed)
    (result,) = model.analyse(pixels, block, rng, checkpoint)
    residual = pixels[block.owned.within(block.read)][0] - result.fitted
    rows, (_, ys, xs) = pd.DataFrame(result.rows), block.owned
    at = [rows["y_px"] - ys.start, rows["x_px"] - xs.start]
    doubles = ndimage.map_coordinates(result.maps["double_event"], at, order=0, mode="nearest")
    return Inspection(result.fitted, residual, rows.assign(double_event=doubles / 255))
