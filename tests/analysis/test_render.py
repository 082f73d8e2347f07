from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_simpa.analysis.pyramid import Pyramid, View
from napari_simpa.analysis.reconstruction import Reconstruction
from napari_simpa.analysis.render import Extent, render
from napari_simpa.errors import SimpaError
from napari_simpa.settings.render import RenderSettings

SHAPE = (100, 20, 30)
FRAME = Extent.of_frame(SHAPE)
quick = settings(max_examples=25, deadline=None, derandomize=True)


def scatter(seed=0, n=300):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "frame": np.arange(n) * 100 // n,
            "x_px": rng.uniform(2, 27, n),
            "y_px": rng.uniform(2, 17, n),
            "uncertainty_px": rng.uniform(0.005, 0.5, n),
            "probability": rng.uniform(0, 1, n),
        }
    )


@quick
@given(st.integers(0, 99), st.floats(0.03, 7), st.sampled_from(["gaussian", "histogram"]))
def test_localisations_are_conserved_at_any_pixel(seed, pixel, method):
    assert render(scatter(seed), FRAME, pixel, method).sum() == pytest.approx(300, rel=1e-4)


@pytest.mark.parametrize("method", ["gaussian", "histogram", "posterior"])
def test_a_coarse_image_is_the_fine_one_binned_and_a_part_is_a_crop(method):
    fine, coarse = (render(scatter(), FRAME, pixel, method) for pixel in (1 / 16, 1 / 2))
    assert fine.reshape(40, 8, 60, 8).sum(axis=(1, 3)) == pytest.approx(coarse, abs=1e-4)
    part = render(scatter(), Extent(4.5, 2.5, 10, 6), 1 / 16, method)
    assert part == pytest.approx(fine[48:144, 80:240], abs=1e-6)


def test_a_spot_has_its_position_and_uncertainty_and_is_smooth():
    spot = pd.DataFrame({"x_px": [7.3], "y_px": [4.9], "uncertainty_px": [0.4]})
    image = render(spot, FRAME, 0.01)
    for axis, centre in ((0, 7.3), (1, 4.9)):
        mass = image.sum(axis=axis)
        offset = (np.arange(len(mass)) + 0.5) * 0.01 - 0.5 - centre
        gaussian = np.exp(-0.5 * (offset / 0.4) ** 2) / (0.4 * np.sqrt(2 * np.pi))
        assert mass / 0.01 == pytest.approx(gaussian, abs=3e-3)


def test_the_histogram_is_numpys():
    rows = scatter()
    edges = np.arange(-0.5, 19.6, 0.25), np.arange(-0.5, 29.6, 0.25)
    expected = np.histogram2d(rows.y_px, rows.x_px, edges)[0]
    assert np.array_equal(render(rows, FRAME, 0.25, "histogram"), expected)


@pytest.mark.parametrize("name", ["probability", "score"])
def test_the_posterior_sums_to_the_expected_number_of_molecules(name):
    rows = scatter().rename(columns={"probability": name})
    assert render(rows, FRAME, 0.2, "posterior").sum() == pytest.approx(rows[name].sum(), rel=1e-4)


def test_missing_and_absurd_values():
    rows = scatter()
    bare = rows[["x_px", "y_px"]]
    assert np.array_equal(
        render(bare, FRAME, 0.5, "posterior"), render(rows, FRAME, 0.5, "histogram")
    )
    rows.loc[:3, "uncertainty_px"] = [np.nan, -1, np.inf, 0]  # drawn as points
    rows.loc[4:7, "x_px"] = [np.nan, 1e30, -np.inf, -50]  # not in the frame
    rows.loc[8, "uncertainty_px"] = 1e30  # spread far beyond it
    assert render(rows, FRAME, 0.5).sum() == pytest.approx(295, rel=1e-4)
    assert not render(rows[:0], FRAME, 0.5).any()


def test_a_huge_image_is_refused():
    with pytest.raises(SimpaError, match="300,000 by 200,000"):
        render(scatter(), FRAME, 1e-4)


def reconstruction(rows=None, shape=SHAPE, pixel_size_nm=100, **choices):
    rows = scatter() if rows is None else rows
    return Reconstruction(rows, shape, pixel_size_nm, RenderSettings(**choices))


def test_the_images_pixel():
    assert reconstruction().image().shape == (200, 300)
    assert reconstruction(pixel_nm=25).image().shape == (80, 120)
    assert reconstruction(pixel_size_nm=None, magnification=3).image().shape == (60, 90)
    assert reconstruction(shape=(1, 2048, 2048)).pixel_px == 1 / 4
    with pytest.raises(SimpaError, match="unknown"):
        reconstruction(pixel_size_nm=None, pixel_nm=10).image()
    with pytest.raises(SimpaError, match="not both"):
        reconstruction(pixel_nm=10, magnification=3).image()


def test_colour_runs_from_blue_to_red_and_conserves_localisations():
    rows = pd.DataFrame({"frame": [5, 90], "x_px": [1, 2], "y_px": [0, 0]})
    image = reconstruction(rows, colour_by_time=True, magnification=1).image()
    assert (image[0, 1].argmax(), image[0, 2].argmax()) == (2, 0)
    assert image.sum() == pytest.approx(2)


@pytest.mark.parametrize("choices", [{}, {"pixel_nm": 7}, {"colour_by_time": True}])
def test_every_level_of_a_pyramid_shows_the_same_density(choices):
    pyramid = Pyramid(reconstruction(**choices))
    for level in range(len(pyramid.shapes))[-4:]:
        pyramid.sharpen(view := pyramid.whole(level))
        area = (pyramid.pixel_px * 2**level) ** 2
        assert pyramid.read(view).sum() * area == pytest.approx(300, rel=1e-4)


def test_a_huge_frame_is_drawn_only_where_it_is_seen():
    rows = pd.DataFrame({"x_px": [9000.0], "y_px": [5000.0], "uncertainty_px": [0.05]})
    pyramid = Pyramid(reconstruction(rows, (1, 16384, 16384)))
    view = View(0, range(5000 * 256, 5001 * 256), range(9000 * 256, 9001 * 256))
    assert not pyramid.is_sharp(view)
    assert 0 < pyramid.read(view).max() < 1
    pyramid.sharpen(view)
    assert pyramid.read(view)[128, 128] == pytest.approx(1 / (2 * np.pi * 0.05**2), rel=0.01)
    with pytest.raises(SimpaError, match="too large"):
        pyramid.read(pyramid.whole(0))


@pytest.mark.parametrize("choices", [{}, {"method": "histogram"}, {"colour_by_time": True}])
def test_an_amended_pyramid_equals_one_drawn_anew(choices):
    rows = scatter().assign(frame=np.arange(300))
    pyramid, amended = None, 0
    for seed, share in enumerate([0.9, 0.8, 0.95, 0.02, 0.7, 1.0]):
        kept = np.random.default_rng(seed).random(300) < share
        kept[[0, -1]] = seed != 2  # which changes the colours
        picture = replace(reconstruction(rows, **choices), kept=kept)
        amended += bool(pyramid and picture.change_from(pyramid.reconstruction) is not None)
        pyramid, fresh = Pyramid(picture, pyramid), Pyramid(reconstruction(rows[kept], **choices))
        part = View(max(len(fresh.shapes) - 4, 0), range(20, 150), range(30, 190))
        for view in (part, fresh.whole(len(fresh.shapes) - 1)):
            for each in (pyramid, fresh):
                each.sharpen(view)
            expected = fresh.read(view)
            np.testing.assert_allclose(pyramid.read(view), expected, atol=2e-3 * expected.max())
            assert not pyramid.read(view)[expected == 0].any()
    assert amended >= 2
