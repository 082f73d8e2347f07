"""One frame in detail, for live tuning."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_simpa.blocks import Block, Box
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.settings import Settings
from napari_simpa.window.model import ITERATIONS, WindowModel


class Inspection(NamedTuple):
    """Images are in camera counts. The window model keeps no samples of single spots."""

    fitted: np.ndarray
    residual: np.ndarray
    candidates: pd.DataFrame
    samples: pd.DataFrame = pd.DataFrame()
    n_samples: int = 0


def inspect_frame(
    movie: Movie, settings: Settings, frame: int, checkpoint: Checkpoint = carry_on
) -> Inspection:
    """Analyse the frame, or `settings.roi` of it, with at most the standard iterations."""
    model = WindowModel(settings)
    model.iterations = min(model.iterations, ITERATIONS["standard"])
    _, _, margin_frames, margin_px = model.tiling(movie.shape)
    spans = [(frame, 1), (0, movie.shape[1]), (0, movie.shape[2])]
    if roi := settings.roi:
        spans[1:] = (roi.y_px, roi.height_px), (roi.x_px, roi.width_px)

    def box(*margins: int) -> Box:
        axes = zip(movie.shape, spans, margins, strict=True)
        return Box(*(range(n)[max(at - m, 0) : at + size + m] for n, (at, size), m in axes))

    block = Block(0, box(0, 0, 0), box(margin_frames, margin_px, margin_px))
    pixels, rng = movie[block.read.slices], np.random.default_rng(settings.seed)
    (result,) = model.analyse(pixels, block, rng, checkpoint)
    residual = pixels[block.owned.within(block.read)][0] - result.fitted
    return Inspection(result.fitted, residual, pd.DataFrame(result.rows))
