import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_simpa.psf import simpa

inside = st.floats(-0.5, 0.5)
# The thesis numbers the neighbours clockwise from the east.
NEIGHBOURS = {
    1: (1, 2),
    2: (2, 2),
    3: (2, 1),
    4: (2, 0),
    5: (1, 0),
    6: (0, 0),
    7: (0, 1),
    8: (0, 2),
}


@given(st.floats(0, 1), st.floats(0, 2 * np.pi), st.floats(0, 0.4))
def test_the_geometry_is_equation_3_2_1(share, theta, radius):
    g = simpa.size_correction(radius)
    r = share * simpa.largest_r(theta) / g
    alpha = simpa.alpha(*simpa.from_polar(r, theta), 0.4, radius=radius)
    for k, pixel in NEIGHBOURS.items():
        if k % 2:
            distance = 0.5 - r * g * np.cos((k - 1) * np.pi / 4 + theta)
        else:
            cosine = (1 if k in (2, 6) else -1) * np.cos((k + 1) * np.pi / 4 - theta)
            distance = np.sqrt(abs((r * g) ** 2 + 0.5 + np.sqrt(2) * r * g * cosine))
        assert alpha[pixel] == pytest.approx(0.4 * distance, abs=1e-6)
    assert alpha[1, 1] == pytest.approx(0, abs=1e-12)


@given(inside, inside)
def test_the_extended_function_contains_the_plain_one(x, y):
    assert np.allclose(simpa.alpha(x, y, 0.3, simpa.SIMPA_X)[1:4, 1:4], simpa.alpha(x, y, 0.3))


@pytest.mark.parametrize(("size", "bound"), [(simpa.SIMPA, 0.70711), (simpa.SIMPA_X, 0.3535534)])
def test_the_bound_on_c_is_reached_in_a_corner(size, bound):
    assert simpa.c_bound(size) == pytest.approx(bound, abs=1e-5)
    x, y = np.meshgrid(*[np.linspace(-0.5, 0.5, 11)] * 2)
    images = simpa.spot(x, y, simpa.c_bound(size), size)
    assert images.shape == (11, 11, size, size)
    assert images.min() == pytest.approx(0, abs=1e-12)


def test_edge_and_corner_cases():
    edge = simpa.alpha_on_edge(0.0, 1.0)
    assert np.allclose(edge[:2], [[np.sqrt(5) / 2, 0.5, 0.5, np.sqrt(5) / 2], [1, 0, 0, 1]])
    assert np.allclose(simpa.alpha_on_edge(0.2, 1.0)[:, 1], [0.7, 0, 0.3])
    values, counts = np.unique(simpa.alpha_on_corner(0.5).round(6), return_counts=True)
    assert np.allclose(values, [0, 0.5, np.sqrt(0.5)]) and counts.tolist() == [4, 8, 4]
