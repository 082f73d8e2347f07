import numpy as np
import pytest

from napari_simpa.errors import SimpaError


@pytest.mark.parametrize("grid", [{}, {"scale": (2, 0.5, 0.5), "translate": (4, 7, -3)}])
def test_finer_layers_lie_over_the_movie(viewer, session, blinks, grid):
    movie = viewer.add_image(blinks[0], **grid)
    fine = session.layers.show("fine", np.zeros((8, 8)), pixel_px=0.25, origin_px=(3, 5))
    points = session.layers.show("points", [[6, 3, 5]], "points")
    for size_nm in (None, 130, None):
        session.change({"pixel_size_nm": size_nm})
        centre = movie.data_to_world((6, 3, 5))
        np.testing.assert_allclose(fine.data_to_world((1.5, 1.5)), centre[1:])
        np.testing.assert_allclose(points.data_to_world(points.data[0]), centre)
        np.testing.assert_allclose(session.layers.to_pixels(centre), (3, 5))
        assert movie.scale[-1] == (size_nm or grid.get("scale", [1])[-1])
        assert fine.units == movie.units[1:]
        viewer.dims.set_point(0, centre[0])
        assert session.frame == 6


def test_a_new_movie_keeps_choices_but_not_those_of_the_old(viewer, session, blinks):
    first = viewer.add_image(blinks[0])
    session.change({"effort": "fast", "pixel_size_nm": 130, "frames.stop": 5})
    viewer.add_image(blinks[0][0], name="a picture")
    assert session.movie_layer is first
    second = viewer.add_image(blinks[0][:9])
    assert session.movie_layer is second and not first.visible and session.frame < 9
    assert session.settings.effort == "fast" and session.settings.frames.stop is None
    assert session.pixel_size_nm is None
    assert first.scale[-1] == 130
    session.choose_movie(first)
    assert session.pixel_size_nm == 130 and session.movie.metadata.pixel_size_nm is None
    session.change({"pixel_size_nm": None})
    assert session.pixel_size_nm is None and first.scale[-1] == 1


def test_new_data_in_the_layer_are_the_new_movie(viewer, session, blinks):
    layer = viewer.add_image(blinks[0])
    session.change({"pixel_size_nm": 130})
    layer.data = blinks[0][:7]
    assert len(session.movie) == 7 and session.pixel_size_nm is None
    viewer.layers.remove(layer)
    with pytest.raises(SimpaError, match="Drop a movie"):
        session.require_movie()
