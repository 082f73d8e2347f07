import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_simpa import psf as shapes
from napari_simpa.emitter.spots import tabulate
from napari_simpa.psf.families import Formula, Free


def gaussian(sigma_px):
    return shapes.from_images(Formula.near("gaussian", sigma_px).images())


@given(st.floats(0.6, 2.2))
def test_a_gaussian_reports_its_own_width(sigma_px):
    assert shapes.width(gaussian(sigma_px)) == pytest.approx(sigma_px, rel=0.01)


@given(st.floats(0.7, 1.6), st.integers(0, shapes.STEPS), st.integers(0, shapes.STEPS))
def test_a_tabulated_spot_keeps_its_light_and_its_centre(sigma_px, down, across):
    psf = gaussian(sigma_px)
    spot, radius = tabulate(psf.images)[2, down, across], psf.images.shape[-1] // (2 * shapes.STEPS)
    centre = (np.indices(spot.shape) * spot).sum((1, 2)) + 1 - radius
    assert spot.sum() == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose(centre, np.array([down, across]) / shapes.STEPS, atol=2e-3)


@given(st.floats(0.7, 1.4))
def test_magnifying_scales_the_width(factor):
    assert shapes.width(shapes.magnified(gaussian(1.3), factor)) == pytest.approx(
        1.3 * factor, rel=0.04
    )


def test_the_free_shape_can_be_a_gaussian():
    psf = gaussian(1.2)
    free = shapes.from_images(Free.like(psf.images, 1.2).images())
    np.testing.assert_allclose(free.sigma_px, psf.sigma_px, rtol=0.01)
