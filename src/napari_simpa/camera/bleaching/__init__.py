"""Poisson-Gaussian calibration from a series that bleaches.

A count is gain * Poisson(u exp(-k t)) + Normal(offset, read variance), with u and k for each pixel.
Jezierska, Chaux, Pesquet, Talbot and Engler, IEEE Trans. Signal Processing 62(1), 2014.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from napari_simpa.camera.bleaching.em import Series, State, climb
from napari_simpa.camera.bleaching.start import cumulant_start, least_squares_decays, mode_starts
from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint, carry_on, part

FEWEST_FRAMES = 20
MOST_SAMPLES = 250_000_000  # longer series are thinned in time
MOST_FRAMES = 2000
SEARCH_SAMPLES = 400_000
ITERATIONS = 30


@dataclass(frozen=True)
class Bleaching:
    """`noise`, `start` and `covariance` are of (gain, offset, read variance).

    `u` is the denoised first frame in photoelectrons and `k` the rate per frame. Both are NaN at
    pixels that were left out.
    """

    noise: np.ndarray
    covariance: np.ndarray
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
    bias = _bias(best)
    done = 0.2
    state = State(series, least_squares_decays(series, best.noise[1]), best.noise)
    for better in climb(state, ITERATIONS):
        state, done = better, done + (1 - done) / 3

    noise = np.maximum(state.noise - bias, [state.noise[0] / 2, -np.inf, least])
    covariance = state.newton()[3] + np.diag([0, doubt, 0] + (bias / 4) ** 2)
    u, k = np.full((2, usable.size), np.nan, np.float32)
    u[usable], k[usable] = (state.decays / [noise[0], stride]).T
    shape = movie.shape[1:]
    return Bleaching(noise, covariance, u.reshape(shape), k.reshape(shape), start)


def _settle(series: Series, noise: np.ndarray, iterations: int) -> State:
    state = State(series, least_squares_decays(series, noise[1]), noise).em_step()
    *_, state = climb(state, iterations)
    return state


def _best_tooth(series: Series, noise: np.ndarray) -> tuple[State, float]:
    """The best of the modes whose offsets lie whole photons apart, and the variance among them."""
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
    return modes[best], float(spread)


def _bias(state: State) -> np.ndarray:
    """The bias from fitting two parameters to each pixel, which doubles with half the frames."""
    halves = []
    for first in (0, 1):
        half = replace(state.series, counts=np.ascontiguousarray(state.series.counts[:, first::2]))
        halves.append(_settle(half, state.noise, ITERATIONS).noise)
    return np.mean(halves, 0) - state.noise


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
