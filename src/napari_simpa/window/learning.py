"""What the window model learns from a fixed sample of the movie."""

import numpy as np

from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import Movie
from napari_simpa.priors.window import elicit
from napari_simpa.progress import Checkpoint, carry_on, part
from napari_simpa.settings import Settings
from napari_simpa.settings.window import WindowPriors, WindowSettings
from napari_simpa.window import spots
from napari_simpa.window.levelling import binned, level

_SAMPLE_PIXELS = 2**21
_SAMPLE_FRAMES = 256
_SAMPLE_SIDE = 256
_WIDTH_OF_3X3_PX = 1.0


def learn(movie: Movie, settings: Settings, checkpoint: Checkpoint = carry_on) -> WindowPriors:
    """Elicit the priors from raw counts; no camera calibration is needed."""
    return _elicit(movie, settings.window, part(checkpoint, 0, 1))


def _sample(movie: Movie) -> list[tuple[int, slice, slice]]:
    """Pieces of frames, spread over the movie's length and its field of view."""
    rows, columns = (min(length, _SAMPLE_SIDE) for length in movie.shape[1:])
    tops = np.linspace(0, movie.shape[1] - rows, -(-movie.shape[1] // rows), dtype=int)
    lefts = np.linspace(0, movie.shape[2] - columns, -(-movie.shape[2] // columns), dtype=int)
    places = [(slice(y, y + rows), slice(x, x + columns)) for y in tops for x in lefts]
    places = [places[i] for i in np.random.default_rng(0).permutation(len(places))]
    count = min(_SAMPLE_PIXELS // (rows * columns), _SAMPLE_FRAMES, len(movie) * len(places))
    return [(i * len(movie) // count, *places[i % len(places)]) for i in range(count)]


def _elicit(movie: Movie, typed: WindowSettings, checkpoint: Checkpoint) -> WindowPriors:
    sample, pieces, backgrounds = _sample(movie), [], []
    for done, key in enumerate(sample):
        checkpoint(0.8 * done / len(sample))
        light, background, variance = level(movie[key])
        # A blank frame, as from a closed shutter, says nothing of the noise.
        if light.any():
            pieces.append((light, spots.find(light, variance)))
            backgrounds.append(background.mean())
    if not pieces:
        raise SimpaError("The movie's frames are blank, so there are no spots to learn from.")
    light, tops = map(np.array, zip(*pieces, strict=True))
    typical = spots.describe(light, tops, typed.spot_shape)
    checkpoint(0.9)
    natural = 1 if typical.shape == "simpa" else round(typical.width_px / _WIDTH_OF_3X3_PX)
    binning = typed.binning or max(natural, 1)
    pixels = binned(light, binning) + np.median(backgrounds).astype(float)
    peaks = pixels[binned(tops, binning) > 0] if tops.any() else pixels.max(axis=(1, 2))
    return elicit(pixels, peaks, typical, binning, typed)
