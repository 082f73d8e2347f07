import numpy as np
import pytest

from napari_simpa.window import patterns, sampler
from napari_simpa.window.parameters import Hyperparameters


@pytest.fixture
def prior():
    """Near the thesis's, for I = 8, d = 0.3 and tau = 10."""
    return Hyperparameters(2.4, 7.32, 0.6, 0.4, 2.0, 0.3, 0.0, 4.0, 1.75, 1 / 3, 3.0, 5.0, 3.0, 5.0)


@pytest.fixture
def chain(prior):
    def run(pixels, iterations=1200, grid=(), switching=False, **changes):
        changed, plan = (
            prior._replace(**changes),
            sampler.Plan(iterations, iterations // 4, switching),
        )
        start, tables = sampler.starting_point(changed), patterns.tables(*grid)
        return sampler.sample(pixels, start, changed, tables, plan, np.random.default_rng(1))

    return run
