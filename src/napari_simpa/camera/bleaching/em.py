"""Climbing the likelihood over all 2S + 3 parameters.

Plain EM crawls along the ridge on which offset, read variance and amplitudes trade off. The E-step
also yields the exact score, so each iteration first tries a Newton step, with the scores' outer
products as the curvature. It is kept only if the likelihood rises; otherwise the M-step is taken.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_simpa.camera.bleaching.kernels import FASTEST_RATE, LOG_FACTORIALS, expect

CHUNK_SAMPLES = 400_000
DIMMEST = 1e-4  # photons in the first frame


@dataclass(frozen=True)
class Series:
    """Counts indexed [pixel, frame]. `tick` is called between chunks of work, and may raise."""

    counts: np.ndarray
    least_variance: float
    tick: Callable[[], None] = lambda: None

    def map(self, work: Callable[[slice], Any]) -> list[Any]:
        """Apply `work` to consecutive runs of pixels, on all cores."""
        step = max(CHUNK_SAMPLES // self.counts.shape[1], 1)

        def chunk(start: int) -> Any:
            return work(slice(start, start + step))

        pool, results = ThreadPoolExecutor(os.cpu_count()), []
        try:
            for result in pool.map(chunk, range(0, len(self.counts), step)):
                self.tick()
                results.append(result)
        finally:
            pool.shutdown(cancel_futures=True)
        return results


class State:
    """Parameters with their E-step.

    `decays` has each pixel's (amplitude in ADU, rate), and `noise` is (gain, offset, variance).
    """

    def __init__(self, series: Series, decays: np.ndarray, noise: np.ndarray) -> None:
        self.series = series
        self.noise = np.array([noise[0], noise[1], max(noise[2], series.least_variance)])
        self.decays = np.clip(decays, [DIMMEST * noise[0], 0], [np.inf, FASTEST_RATE])
        parts = series.map(
            lambda run: expect(series.counts[run], self.decays[run], self.noise, LOG_FACTORIALS)
        )
        self.sums, self.scores, self.outer = map(np.concatenate, zip(*parts, strict=True))
        self.log_likelihood = float(self.sums[:, 0].sum())

    def em_step(self) -> "State":
        """The M-step, which never lowers the likelihood."""
        frames, count = self.series.counts.shape[1], self.series.counts.size
        _, q, _, qq, d, dq, dd = self.sums.sum(0)
        # Regress the read noise on the photon count.
        change = np.linalg.lstsq([[qq, q], [q, count]], [dq, d], rcond=None)[0]
        noise = [*(self.noise[:2] + change), (dd - change @ [dq, d]) / count]
        photons = np.maximum(self.sums[:, 1], 1e-300)
        rate = _rate_with_mean_time(self.sums[:, 2] / photons, frames)
        first = photons * np.expm1(-rate) / np.expm1(-rate * frames)
        return State(self.series, np.stack([noise[0] * first, rate], 1), np.array(noise))

    def newton(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each pixel's own step, its response to the noise's step, that step and its covariance."""
        own = self.outer[:, :2, :2] * [[1 + 1e-9, 1], [1, 1 + 1e-9]] + 1e-9 * np.eye(2)
        right = np.concatenate([self.scores[:, :2, None], self.outer[:, :2, 2:]], 2)
        # A rate that presses against zero stays there.
        held = (self.decays[:, 1] < 1e-12) & (np.linalg.solve(own, right[..., :1])[:, 1, 0] < 0)
        own[held, 1, 1] = 1e30
        solved = np.linalg.solve(own, right)
        explained = np.einsum("pki,pkj->ij", right[..., 1:], solved)
        curvature = self.outer[:, 2:, 2:].sum(0) - explained[:, 1:]
        score = self.scores[:, 2:].sum(0) - explained[:, 0]
        scale = np.abs(np.outer(np.diag(curvature), np.diag(curvature))) ** 0.5 + 1e-300
        covariance = np.linalg.inv(curvature / scale + 1e-12 * np.eye(3)) / scale
        step = covariance @ score
        if (short := self.series.least_variance - self.noise[2] - step[2]) > 0:
            step += covariance[2] * short / covariance[2, 2]
        return solved[..., 0], -solved[..., 1:], step, covariance

    def newton_step(self, length: float, with_noise: bool = True) -> "State":
        own, response, step, _ = self.newton()
        step *= with_noise * length / max(1, abs(step[0]) / (0.3 * self.noise[0]))
        change = length * own + response @ step
        reach = np.abs(change[:, 0]) + np.abs(change[:, 1]) / (self.decays[:, 1] + self._slow)
        change /= np.maximum(reach, 1)[:, None]
        amplitude = self.decays[:, 0] * np.maximum(1 + change[:, 0], 0.3)
        decays = np.stack([amplitude, self.decays[:, 1] + change[:, 1]], 1)
        return State(self.series, decays, self.noise + step)

    @property
    def _slow(self) -> float:
        return 2 / self.series.counts.shape[1]


def climb(state: State, iterations: int) -> Iterator[State]:
    """Yield ever more likely states, until they settle."""
    length = 1.0
    for _ in range(iterations):
        new = state.newton_step(length)
        if not new.log_likelihood > state.log_likelihood:
            new = new.newton_step(length, with_noise=False)  # back onto the curved ridge
        if new.log_likelihood > state.log_likelihood:
            length = min(2 * length, 1)
        else:
            new, length = state.em_step(), length / 4
        gained, state = new.log_likelihood - state.log_likelihood, new
        yield state
        _, _, step, covariance = state.newton()
        settled = (step**2 < 0.01 * np.abs(np.diag(covariance))).all()
        if (settled or length < 0.01) and gained < 0.01 * len(state.decays):
            return


def _rate_with_mean_time(mean_time: np.ndarray, frames: int) -> np.ndarray:
    """The rate at which light arrives at this frame on average, by bisection."""
    rate, step = np.full_like(mean_time, FASTEST_RATE / 2), FASTEST_RATE / 2
    for _ in range(32):
        step /= 2
        time = 1 / np.expm1(rate) - frames / np.expm1(np.minimum(rate * frames, 700))
        rate += np.where(time > mean_time, step, -step)
    return rate
