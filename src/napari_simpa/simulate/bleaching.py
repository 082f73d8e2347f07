"""A series that bleaches, with the noise of Jezierska et al.'s Poisson-Gaussian model."""

import numpy as np


def simulate_bleaching(
    shape: tuple[int, int, int] = (180, 64, 64),
    gain: float = 30,
    offset: float = 10,
    read_variance: float = 100,
    photons: tuple[float, float] = (1, 30),
    rates: tuple[float, float] = (1e-4, 1e-2),
    seed: int = 0,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The float32 series, and each pixel's photons u and rate k, drawn evenly from the ranges."""
    rng = np.random.default_rng(seed)
    u, k = rng.uniform(*photons, shape[1:]), rng.uniform(*rates, shape[1:])
    series = np.empty(shape, np.float32)
    for frame in range(shape[0]):
        dark = rng.normal(offset, read_variance**0.5, shape[1:])
        series[frame] = gain * rng.poisson(u * np.exp(-k * frame)) + dark
    return series, u, k
