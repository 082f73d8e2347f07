import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def blinking():
    """Makes a table, with a `molecule` column, of molecules that blink with known errors."""

    def make(places, frames=2000, blinks=4.0, dark=80.0, error=0.03, path=None, seed=0):
        """`places` is a number of scattered molecules, or their positions."""
        rng = np.random.default_rng(seed)
        places = rng.uniform(0, 40, (places, 2)) if np.isscalar(places) else places
        found = []
        for molecule in range(len(places)):
            time = rng.integers(frames if blinks < 100 else dark)
            for _ in range(rng.geometric(1 / blinks)):
                end = time + rng.geometric(0.5)
                found += [(frame, molecule) for frame in range(time, min(end, frames))]
                time = end + rng.geometric(1 / dark)
                if time >= frames:
                    break
        frame, molecule = np.array(sorted(found)).T
        uncertainty = error * rng.lognormal(0, 0.2, len(frame))
        position = places[molecule] + uncertainty[:, None] * rng.normal(size=(len(frame), 2))
        x, y = (position if path is None else position + path[frame]).T
        rows = pd.DataFrame({"frame": frame, "x_px": x, "y_px": y})
        return rows.assign(uncertainty_px=uncertainty, molecule=molecule)

    return make


@pytest.fixture(scope="session")
def filaments():
    """Makes so many positions on ten straight lines."""

    def make(count, seed=0):
        rng = np.random.default_rng(seed)
        start, end = rng.uniform(0, 40, (2, 10, 2))[:, rng.integers(10, size=count)]
        return start + rng.random((count, 1)) * (end - start) + rng.normal(0, 0.1, (count, 2))

    return make
