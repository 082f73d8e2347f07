import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from napari_simpa.analysis import evaluate


def table(*rows):
    return pd.DataFrame(list(rows), columns=["frame", "x_px", "y_px"], dtype=float)


@given(st.integers(0, 10**6), st.integers(0, 40), st.integers(0, 40))
def test_pairing_is_that_of_the_dense_assignment_problem(seed, n_found, n_true):
    rng = np.random.default_rng(seed)
    found, truth = (rng.uniform(0, [3, 6, 6], (n, 3)) for n in (n_found, n_true))
    found[:, 0], truth[:, 0] = found[:, 0] // 1, truth[:, 0] // 1
    gaps = cdist(found * [10, 1, 1], truth * [10, 1, 1])
    best = gaps[linear_sum_assignment(np.where(gaps < 1.5, gaps, 1e4))]
    mine, theirs = evaluate.match(table(*found), table(*truth))
    assert len(set(mine)) == len(set(theirs)) == len(mine) == np.sum(best < 1.5)
    assert gaps[mine, theirs].sum() == pytest.approx(best[best < 1.5].sum())


TRUTH = table((0, 1, 1), (0, 1.2, 1), (0, 5, 5), (1, 1, 1))
FOUND = table((0, 1, 1), (0, 5.6, 5), (1, 8, 8))


def test_scores_and_pixel_counts():
    assert evaluate.scores(FOUND, TRUTH) == pytest.approx((3, 4, 2, 0.5, 2 / 3, 0.4, 0.6 / 2**0.5))
    counts = evaluate.pixel_counts(FOUND, TRUTH, 203)
    assert counts == (1, 2, 198, 2)
    assert counts.percent == pytest.approx({"TP": 100 / 3, "FP": 200 / 3, "TN": 99, "FN": 200 / 3})


def test_curves_follow_a_falling_level():
    curves = evaluate.curves(FOUND.assign(score=[0.7, 0.4, 0.9]), TRUTH, 203).set_index("level")
    assert curves.index[0] == 0.89
    expected = [[0, 0, 0.005], [0.5, 1 / 3, 0.005], [1 / 3, 1 / 3, 0.01]]
    assert curves.loc[[0.8, 0.5, 0.1]].to_numpy() == pytest.approx(np.array(expected))
    assert evaluate.curves(FOUND, TRUTH, 203).empty
