import numpy as np
import pandas as pd
import pytest

from napari_simpa.simulate import thesis


def test_spots_add_up_and_replace_the_background():
    truth = pd.DataFrame({"frame": 0, "x_px": [1.0, 3.0], "y_px": [0.0, 0.0]})
    clean = thesis.Imaging((3, 6), precision=np.inf)
    image = thesis.draw(truth, 1, clean, np.random.default_rng(0))[0]
    assert image[0] == pytest.approx([6.4, 8, 12.8, 8, 6.4, 2.4])
    assert image[2] == pytest.approx(2.4)


def test_circle_within_circle_has_the_thesis_statistics():
    stack, truth = thesis.circle_within_circle()
    assert stack.shape == (100, 40, 40) and (truth.frame == 0).sum() == 30
    assert len(truth) == pytest.approx(892, rel=0.08)
    assert truth.molecule.nunique() == pytest.approx(479, rel=0.08)
    assert stack[:, 15:25, 15:25].var() == pytest.approx(0.1, rel=0.05)
    longer = thesis.circle_within_circle(120, thesis.Imaging(precision=1))[1]
    pd.testing.assert_frame_equal(truth, longer[longer.frame < 100])


def test_molecules_stay_on_and_bleach_as_the_matrix_says():
    matrix = np.array([[0.5, 0.25, 0.25], [0.2, 0.8, 0], [0, 0, 1]])
    _, truth = thesis.switching(np.full((2000, 2), 1.0), 300, thesis.Imaging((3, 3)), matrix)
    assert len(truth) / 2000 == pytest.approx(1 / 0.25, rel=0.06)
    assert (truth.groupby("molecule").frame.diff() == 1).mean() == pytest.approx(0.5, abs=0.02)
