import numpy as np
import pandas as pd
import pytest

from napari_simpa.simulate import thesis
from napari_simpa.window.patterns import realisations


def frame_of(*positions, **imaging):
    truth = pd.DataFrame(positions, columns=["x_px", "y_px"]).assign(frame=0)
    return thesis.draw(truth, 1, thesis.Imaging(**imaging), np.random.default_rng(0))


LATTICE = [(x, y) for x in range(5, 36, 6) for y in range(5, 36, 6)]


def test_isolated_molecules_score_three_quarters_and_give_the_parameters_back(chain):
    result = chain(frame_of(*LATTICE))
    score = (result.molecule * result.average_field)[0]
    x, y = np.transpose(LATTICE)
    assert score[y, x] == pytest.approx(0.75, abs=0.03)
    assert score[y, x + 1].mean() == pytest.approx(0.14, abs=0.03)
    means = [result.traces[name].mean() for name in ("intensity", "precision", "c")]
    assert means == pytest.approx([8, 10, 0.4], rel=0.12)


@pytest.mark.parametrize(
    ("offset", "score"), [((0, 1), 0.61), ((1, 1), 0.64), ((0, 2), 0.58), ((2, 2), 0.66)]
)
def test_pairs_are_resolved(chain, offset, score):
    result = chain(frame_of((5, 5), (5, 30), (30, 5), (20, 20), np.add(20, offset)))
    around = (result.molecule * result.average_field)[0, 15:27, 15:27]
    assert np.argwhere(around > 0.45).tolist() == [[5, 5], [5 + offset[1], 5 + offset[0]]]
    assert around[around > 0.45].mean() == pytest.approx(score, abs=0.05)


def test_two_molecules_in_a_pixel_make_a_double_event(chain):
    double = chain(frame_of((10, 10), (20, 20), (20, 20))).double[0]
    assert double[20, 20] > 0.9 and double[10, 10] < 0.1


def test_a_sampled_d_leaves_a_wrong_prior_mean(chain):
    result = chain(frame_of(*LATTICE, d=0.2), background=1.6, d=0.25, d_weight=10.0)
    assert result.traces["d"].mean() == pytest.approx(0.2, abs=0.015)


def test_localisation_favours_the_true_grid_point(chain):
    offsets = np.random.default_rng(0).choice([-0.25, 0, 0.25], (len(LATTICE), 2))
    result = chain(frame_of(*(LATTICE + offsets), precision=100), 2000, grid=(8, 1))
    x, y = np.transpose(LATTICE)
    found = realisations(8, 1)[result.places[0, y, x].argmax(axis=1)]
    assert np.mean(np.all(np.isclose(found, offsets), axis=1)) > 0.7  # Chance gives 0.11.


@pytest.mark.parametrize(("stay_off", "stay_on"), [(0.97, 0.7), (0.9, 0.2)])
def test_the_transition_matrix_is_recovered(chain, stay_off, stay_on):
    """Molecules whose spots tile the frame make every pixel follow their Markov chain."""
    positions = np.array([(x, y) for x in range(1, 30, 3) for y in range(1, 30, 3)], float)
    matrix = np.array([[stay_on, 1 - stay_on, 0], [1 - stay_off, stay_off, 0], [0, 0, 1]])
    stack, _ = thesis.switching(positions, 100, thesis.Imaging((30, 30)), matrix)
    traces = chain(stack, 60, switching=True).traces
    assert traces["stay_off"].mean() == pytest.approx(stay_off, abs=0.01)
    assert traces["stay_on"].mean() == pytest.approx(stay_on, abs=0.04)
