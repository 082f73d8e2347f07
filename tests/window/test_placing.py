import numpy as np
import pytest

from napari_simpa.window.fitting import Shape
from napari_simpa.window.placing import place

SHAPE = Shape(gaussian=True, height=30.0, width=1.0, c=0.0, hidden=0.0, noise_per_count=0.0)


def placed(spots, starts):
    y, x = np.mgrid[:21, :21]
    light = sum(h * np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * w**2)) for a, b, h, w in spots)
    return place(light, np.ones(light.shape), np.array(starts, float), SHAPE)


def test_rivals_for_one_spot_give_way_and_a_close_pair_is_resolved():
    result = placed(
        [(5.3, 5.6, 80, 1.3), (14, 14, 30, 1), (16.2, 14, 30, 1)],
        [(4, 4), (7, 7), (5, 6), (14, 14), (16, 14)],
    )
    kept = result.spots[result.signal_to_noise > 0, :2]
    assert kept == pytest.approx(np.array([(5.3, 5.6), (14, 14), (16.2, 14)]), abs=0.05)


def test_a_faint_neighbour_does_not_make_a_bright_spot_look_faint():
    result = placed([(10, 10, 14, 1), (12.6, 10, 3.5, 1)], [(10, 10), (13, 10)])
    bright, faint = result.signal_to_noise
    assert bright > 15 and 4 < faint < 7


def test_a_hot_pixel_is_no_molecule():
    assert not placed([(10, 10, 100, 0.1)], [(10, 10)]).signal_to_noise.any()
