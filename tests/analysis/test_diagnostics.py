import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from napari_simpa.analysis.diagnostics import agreement, mixing

NOISE = np.random.default_rng(0).normal(size=(4, 2000))


def test_the_effective_size_is_that_of_an_autoregressive_chain():
    mixed = mixing(lfilter([1], [1, -0.8], NOISE))
    assert mixed.effective_samples == pytest.approx(NOISE.size * 0.2 / 1.8, rel=0.2)
    assert mixed.converged


@pytest.mark.parametrize(
    "draws",
    [
        NOISE + np.c_[[0, 0, 0, 1]],
        NOISE.cumsum(axis=1),
        np.ones((4, 100)) * np.c_[[1, 1, 1, 2]],
        NOISE[:, :3],
        NOISE * np.nan,
    ],
    ids=["one apart", "wandering", "stuck", "short", "undefined"],
)
def test_bad_chains_have_not_converged(draws):
    assert not mixing(draws).converged


def test_a_fixed_parameter_is_not_judged():
    assert mixing(np.full((4, 100), 0.3)) is None


def test_agreement_is_one_to_one_and_within_a_frame():
    first = pd.DataFrame({"frame": [0, 0, 1], "x_px": [1, 1.1, 5], "y_px": 0.0})
    second = pd.DataFrame({"frame": [0, 2, 1], "x_px": [1.2, 5, 5.6], "y_px": 0.0})
    assert agreement(first, second) == pytest.approx(1 / 3)
    assert agreement(first, first) == agreement(first[:0], first[:0]) == 1
    assert agreement(first, first[:0]) == agreement(first[:0], first) == 0
