"""Poisson-Gaussian calibration from a series that bleaches.

A count is gain * Poisson(u exp(-k t)) + Normal(offset, read variance), with u and k for each pixel.
Jezierska, Chaux, Pesquet, Talbot and Engler, IEEE Trans. Signal Processing 62(1), 2014.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from napari_simpa.camera.bleaching.em import Series, State, climb
from napari_simpa.camera.bleaching.halves import noise_line
from napari_simpa.camera.bleaching.start import (
    NO_GAIN,
    cumulant_start,
    least_squares_decays,
    mode_starts,
)
from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint, carry_on, part

FEWEST_FRAMES = 20
MOST_SAMPLES = 250_000_000  # longer series are thinned in time
MOST_FRAMES = 2000
SEARCH_SAMPLES = 400_000
ITERATIONS = 30
SHARPER = 5  # the likelihood beats the noise line by this factor only where single photons show


@dataclass(frozen=True)
class Bleaching:
    """`noise`, its standard `errors` and `start` are of (gain, offset, read variance).

    `u` is the denoised first frame in photoelectrons and `k` the rate per frame. Both are NaN at
    pixels that were left out.
    """

    noise: np.ndarray
    errors: np.ndarray
    u: np.ndarray
    k: np.ndarray
    start: np.ndarray

    def curve(self, row: int, column: int, frames: np.ndarray) -> np.ndarray:
        """A pixel's fitted counts."""
        gain, offset, _ = self.noise
        return gain * self.u[row, column] * np.exp(-self.k[row, column] * frames) + offset


def fit_bleaching(
    movie: Movie,
    bad_pixels: np.ndarray | None = None,
    saturation: float | None = None,
    checkpoint: Checkpoint = carry_on,
) -> Bleaching:
    """The maximum-likelihood fit, without the pixels that are bad or ever saturated."""
    counts, stride = _read(movie, part(checkpoint, 0, 0.1))
    usable = np.isfinite(counts.sum(1)) & (np.ptp(counts, axis=1) > 0)
    if saturation is not None:
        usable &= counts.max(1) < saturation
    if bad_pixels is not None:
        usable &= ~bad_pixels.ravel()
    if usable.sum() < 9:
        raise SimpaError("The series is too constant or saturated to calibrate.")
    counts = counts if usable.all() else counts[usable]

    done = 0.1
    # Rounded counts would otherwise pass for a comb of single photons without read noise.
    first = counts[0]
    least = 0.25 if (first == first.round()).all() else 1e-6 * float(np.diff(first).var())
    series = Series(counts, least, lambda: checkpoint(done))
    # The mode is found on a sample of the pixels.
    chosen = np.random.default_rng(0).permutation(len(counts))[: SEARCH_SAMPLES // counts.shape[1]]
    sample = replace(series, counts=counts[chosen])
    start = cumulant_start(sample)
    smooth, comb = mode_starts(sample, start)
    best, doubt = _settle(sample, smooth, 8), 0.0
    if comb is not None:
        tooth, spread = _best_tooth(sample, comb)
        if tooth.log_likelihood > best.log_likelihood:
            best, doubt = tooth, spread
    *_, best = climb(best, ITERATIONS)
    counts_photons = SHARPER * _errors(best)[0] < noise_line(best)[1][0]
    done = 0.2
    state = State(series, least_squares_decays(series, best.noise[1]), best.noise)
    for better in climb(state, ITERATIONS):
        state, done = better, done + (1 - done) / 3

    noise, errors = (state.noise, _errors(state)) if counts_photons else _unbiased(state)
    errors[1] = np.hypot(errors[1], doubt)
    u, k = np.full((2, usable.size), np.nan, np.float32)
    u[usable], k[usable] = (state.decays / [noise[0], stride]).T
    shape = movie.shape[1:]
    return Bleaching(noise, errors, u.reshape(shape), k.reshape(shape), start)


def _settle(series: Series, noise: np.ndarray, iterations: int) -> State:
    state = State(series, least_squares_decays(series, noise[1]), noise).em_step()
    *_, state = climb(state, iterations)
    return state


def _best_tooth(series: Series, noise: np.ndarray) -> tuple[State, float]:
    """The best of the modes whose offsets lie whole photons apart, and the spread of those."""
    centre = _settle(series, noise, 4)
    modes, tooth = {0: centre}, np.array([0, centre.noise[0], 0])
    best = 0
    for _ in range(8):
        if not (missing := {best - 1, best, best + 1} - set(modes)):
            break
        for photons in missing:
            modes[photons] = _settle(series, centre.noise + photons * tooth, 3)
        best = max(modes, key=lambda photons: modes[photons].log_likelihood)
    offsets, heights = np.array([(m.noise[1], m.log_likelihood) for m in modes.values()]).T
    spread = np.average((offsets - modes[best].noise[1]) ** 2, weights=special.softmax(heights))
    return modes[best], float(spread**0.5)


def _errors(state: State) -> np.ndarray:
    return np.sqrt(np.abs(np.diag(state.newton()[3])))


def _unbiased(state: State) -> tuple[np.ndarray, np.ndarray]:
    """The likelihood's offset, with the gain and read variance of the noise line; their errors."""
    (gain, variance), (gain_error, variance_error) = noise_line(state)
    if not gain > 0:
        raise SimpaError(NO_GAIN)
    # Where the likelihood's gain is off, so is its offset, by up to this much in simulations.
    bias = (state.noise[0] / gain - 1) * state.noise[2] ** 0.5 / 2
    offset_error = np.hypot(_errors(state)[1], bias)
    return (
        np.array([gain, state.noise[1], max(variance, state.series.least_variance)]),
        np.array([gain_error, offset_error, np.hypot(variance_error, gain * offset_error)]),
    )


def _read(movie: Movie, checkpoint: Checkpoint) -> tuple[np.ndarray, int]:
    """Counts indexed [pixel, frame], and the step between the frames."""
    frames, rows, columns = movie.shape
    if frames < FEWEST_FRAMES:
        raise SimpaError(
            f"The series is too short to calibrate from its bleaching: it has {frames} frames and "
            f"needs {FEWEST_FRAMES}."
        )
    stride = -(-frames // max(min(MOST_SAMPLES // (rows * columns), MOST_FRAMES), 1))
    times = range(0, frames, stride)
    if len(times) < FEWEST_FRAMES:
        raise SimpaError("The frames are too large to fit each pixel's bleaching; crop the series.")
    counts = np.empty((rows * columns, len(times)), np.float32)
    for first in range(0, len(times), 16):
        checkpoint(first / len(times))
        block = np.stack([movie[time].ravel() for time in times[first : first + 16]])
        counts[:, first : first + 16] = block.T
    return counts, stride
