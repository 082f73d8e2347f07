import numpy as np
import pytest
from scipy import special


def light(shape, rng, density=0.005, photons=3000, sigma=1.2, background=50, haze=0.3, stay=0.5):
    """Expected photons: Gaussian spots of varied width and brightness on a sloping background."""
    frames, rows, columns = shape
    out = np.empty(shape)
    spots = np.empty((0, 3))
    for frame in range(frames):
        born = rng.poisson(density * rows * columns * (1 - stay if frame else 1))
        new = rng.uniform([0, 0, sigma], [rows, columns, 1.25 * sigma], (born, 3))
        spots = np.vstack([spots[rng.random(len(spots)) < stay], new])
        y, x = (
            np.diff(special.ndtr((np.arange(side + 1) - spots[:, [axis]]) / spots[:, 2:]))
            for axis, side in enumerate((rows, columns))
        )
        out[frame] = (y * photons * rng.uniform(0.2, 1.4, (len(spots), 1))).T @ x
    return out + background * (1 + haze * np.linspace(-0.5, 0.5, columns))


def expose(photons, rng, gain=2.0, offset=100.0, read_variance=9.0, em=False):
    electrons = rng.poisson(photons)
    counts = gain * (rng.gamma(electrons) if em else electrons)
    counts = counts + offset + rng.normal(size=counts.shape) * np.sqrt(read_variance)
    return np.clip(np.round(counts), 0, 65535).astype(np.uint16)


@pytest.fixture(scope="session")
def record():
    """Make a movie. `extra` photons are added to every frame."""

    def make(shape=(200, 48, 48), seed=0, camera=None, extra=0, **scene):
        rng = np.random.default_rng(seed)
        return expose(light(shape, rng, **scene) + extra, rng, **(camera or {}))

    return make
