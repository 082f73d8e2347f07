import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_simpa.emitter.caution import allow_for, count_stand_ins, slowness
from napari_simpa.emitter.matching import REFERENCE


@pytest.mark.parametrize("autocorrelation", [0.0, 0.4, 0.7])
def test_slowness_is_the_extra_variance_of_a_mean(autocorrelation):
    rng = np.random.default_rng(0)
    present = rng.random((200, 3000)) < 0.6
    for sample in range(1, len(present)):
        stays = rng.random(present.shape[1]) < autocorrelation
        present[sample, stays] = present[sample - 1, stays]
    extra = present.mean(0).var() / (0.6 * 0.4) - 1 / len(present)
    assert slowness(present) == pytest.approx(extra, rel=0.15, abs=5e-4)


@given(st.floats(0, 1), st.floats(1e-4, 1), st.floats(1e-4, 1), st.floats(0, 2))
def test_caution_never_adds_confidence(probability, variance, least, slow):
    rows = np.zeros(1, REFERENCE)
    rows["count"], rows["variance"] = probability, variance
    allow_for(rows, np.array([least]), slow, 1.2)
    assert rows["variance"][0] >= max(variance, least) - 1e-12
    assert min(probability, 0.5) - 1e-12 <= rows["count"][0] <= max(probability, 0.5) + 1e-12


def test_only_less_likely_neighbours_stand_in_and_more_so_if_molecules_are_alike():
    probability = np.array([0.8, 0.45, 0.45, 0.8, 0.99])
    pairs = np.array([[0, 0, 1, 2, 3, 4], [1, 2, 0, 0, 4, 3]])
    unlike, alike = (count_stand_ins(probability, pairs, spread) for spread in (0.6, 0.2))
    assert 0.8 < unlike[0] < alike[0] < 1
    assert unlike[1:4] == pytest.approx(probability[1:4])
