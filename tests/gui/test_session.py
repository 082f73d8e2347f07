import numpy as np
import pytest
import tifffile
from napari.utils.notifications import notification_manager

from napari_simpa.errors import SimpaError
from napari_simpa.gui.units import calibration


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
    session.choose_movie(first)
    assert first.scale[-1] == 130
    assert session.pixel_size_nm == 130 and session.movie.metadata.pixel_size_nm is None
    session.change({"pixel_size_nm": None})
    assert session.pixel_size_nm is None and first.scale[-1] == 1


@pytest.mark.parametrize("sizes_nm", [(100, None), (None, 100)])
def test_an_earlier_movie_in_other_units_is_no_obstacle(viewer, session, blinks, sizes_nm):
    old_nm, new_nm = sizes_nm
    notification_manager.records.clear()
    old = viewer.add_image(np.tile(blinks[0], (1, 4, 4)), **calibration(old_nm))
    marks = viewer.add_points([[0, 90, 90]], visible=False, **calibration(old_nm))
    session.layers.show("of the run", np.zeros((8, 8)))
    session.layers.show("of the movie", np.zeros((8, 8)), of_run=False)
    viewer.add_image(blinks[0], **calibration(new_nm))
    assert viewer.layers.units is not None and not notification_manager.records
    assert session.pixel_size_nm == new_nm
    on_screen = np.multiply(blinks[0].shape[1:], (new_nm or 1) * viewer.scene.camera.zoom)
    assert 0.9 < max(on_screen / viewer.canvas.size) < 1
    marks.visible = True
    assert marks.scale[-1] == (old_nm or 1)
    session.choose_movie(old)
    assert session.pixel_size_nm == old_nm and old.scale[-1] == (old_nm or 1)
    assert viewer.layers.units is not None


def test_a_typed_size_holds_for_every_channel_of_a_file(viewer, session, blinks, tmp_path):
    path, stack = tmp_path / "two.tif", np.stack([blinks[0], blinks[0][::-1]], axis=1)
    tifffile.imwrite(path, stack, imagej=True, metadata={"axes": "TCYX"})
    other, _ = viewer.open(path, plugin="napari-simpa")
    session.change({"pixel_size_nm": 130})
    assert viewer.layers.units is not None
    session.choose_movie(other)
    assert session.pixel_size_nm == 130


def test_new_data_in_the_layer_are_the_new_movie(viewer, session, blinks):
    layer = viewer.add_image(blinks[0])
    session.change({"pixel_size_nm": 130})
    layer.data = blinks[0][:7]
    assert len(session.movie) == 7 and session.pixel_size_nm is None
    viewer.layers.remove(layer)
    with pytest.raises(SimpaError, match="Drop a movie"):
        session.require_movie()
