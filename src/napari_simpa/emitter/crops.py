"""The fixed sample of a movie that the spot shape and the priors are learned from."""

import numpy as np
from scipy.ndimage import uniform_filter

from napari_simpa.blocks import Box
from napari_simpa.camera import standardize
from napari_simpa.emitter import beads
from napari_simpa.io.movie import Movie
from napari_simpa.settings.camera import Camera

Crop = tuple[np.ndarray, np.ndarray]  # signal and floor, as `camera.standardize` gives them

_FRAMES = 24
_FEWEST_CROPS, _MOST_CROPS = 4, 16
_SMALLEST_PX, _LARGEST_PX, _MOST_PIXELS = 32, 256, 3_000_000


def choose_crops(movie: Movie, camera: Camera, pixels: float) -> list[Crop]:
    """About this many pixels, in stretches spread over the movie, each where most is going on."""
    length, height, width = movie.shape
    frames, pixels = min(_FRAMES, length), min(pixels, _MOST_PIXELS)
    count = min(_FEWEST_CROPS, length // frames)
    side = int(np.clip(np.sqrt(pixels / (count * frames)), _SMALLEST_PX, _LARGEST_PX))
    each = frames * min(side, height) * min(side, width)
    count = int(np.clip(pixels // each, count, min(_MOST_CROPS, length // frames)))
    crops = []
    for start in ((np.arange(count) + 0.5) * length / count - frames / 2).astype(int):
        stretch = range(start, start + frames)
        top, left = _busiest(movie, stretch, side) if max(height, width) > side else (0, 0)
        box = Box(stretch, range(height)[top : top + side], range(width)[left : left + side])
        crops.append(standardize(movie[box.slices], camera, box.rows, box.columns))
        beads.hide(*crops[-1])
    return crops


def _busiest(movie: Movie, stretch: range, side: int) -> np.ndarray:
    """The corner of the square in which spots come and go most."""
    first, last = (np.nan_to_num(movie[stretch[i]].astype(np.float32)) for i in (0, -1))
    change = uniform_filter(first - last if len(stretch) > 1 else first, 3)
    busy = uniform_filter(np.abs(change - uniform_filter(change, 9)), side, mode="constant")
    corner = np.subtract(np.unravel_index(np.argmax(busy), busy.shape), side // 2)
    return np.maximum(np.minimum(corner, np.subtract(busy.shape, side)), 0)
