"""What the window model learns from a fixed sample of the movie."""

import numpy as np

from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import Movie
from napari_simpa.priors.window import elicit
from napari_simpa.progress import Checkpoint, carry_on, part
from napari_simpa.settings import Measured, Settings
from napari_simpa.settings.window import Parameters, WindowPriors, WindowSettings
from napari_simpa.window import spots
from napari_simpa.window.levelling import binned, level
from napari_simpa.window.model import WindowModel

_WIDTH_OF_3X3_PX = 1.0
_STRETCH_FRAMES = 12
_SHARED_ITERATIONS = 300


def learn(movie: Movie, settings: Settings, checkpoint: Checkpoint = carry_on) -> WindowPriors:
    """Elicit the priors from raw counts; no camera calibration is needed."""
    if not settings.window.switching:
        return _elicit(movie, settings.window, checkpoint)
    priors = _elicit(movie, settings.window, part(checkpoint, 0, 0.2))
    shared = _shared_parameters(movie, settings.window, priors, part(checkpoint, 0.2, 1))
    return priors.model_copy(update={"shared": shared})


def _sample(
    shape: tuple[int, ...], side: int, most_pieces: int, most_pixels: int
) -> list[tuple[int, slice, slice]]:
    """Pieces of frames, spread over a movie's length and its field of view."""
    rows, columns = (min(length, side) for length in shape[1:])
    tops = np.linspace(0, shape[1] - rows, -(-shape[1] // rows), dtype=int)
    lefts = np.linspace(0, shape[2] - columns, -(-shape[2] // columns), dtype=int)
    places = [(slice(y, y + rows), slice(x, x + columns)) for y in tops for x in lefts]
    places = [places[i] for i in np.random.default_rng(0).permutation(len(places))]
    count = min(most_pixels // (rows * columns), most_pieces, shape[0] * len(places))
    return [(i * shape[0] // count, *places[i % len(places)]) for i in range(count)]


def _elicit(movie: Movie, typed: WindowSettings, checkpoint: Checkpoint) -> WindowPriors:
    sample, pieces, backgrounds = _sample(movie.shape, 256, 256, 2**21), [], []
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


def _shared_parameters(
    movie: Movie, typed: WindowSettings, priors: WindowPriors, checkpoint: Checkpoint
) -> Parameters:
    """Posterior means from one switching chain, over short stretches laid side by side."""
    length, side = min(len(movie), _STRETCH_FRAMES), 64 * priors.binning
    stretches = []
    for number, *place in _sample((len(movie) // length, *movie.shape[1:]), side, 16, 8 * side**2):
        checkpoint(0)
        frames = range(number * length, (number + 1) * length)
        stretches.append([level(movie[frame, *place])[0] for frame in frames])
    fixed = {"scheme": "counting", "iterations": _SHARED_ITERATIONS, "burn_in_percent": 30}
    model = WindowModel(
        Settings(window=typed.model_copy(update=fixed), measured=Measured(window=priors))
    )
    light = np.concatenate(stretches, axis=2)
    traces = model.posterior(light, False, np.random.default_rng(0), checkpoint).traces
    means = {name: float(trace.mean()) for name, trace in traces.items() if "beta" not in name}
    return Parameters(**{"d": priors.d} | means)
