import pytest

ALONE = {"Reconstruction"}


@pytest.fixture
def finished(session, tiff, drop, finish):
    drop(tiff)
    session.change({"model": "window", "effort": "fast"})
    finish()


def visible(viewer):
    return {layer.name for layer in viewer.layers if layer.visible}


def test_one_view_ends_the_other(finished, workbench, viewer, settle):
    preview, image = workbench.panels["Priors"].preview, workbench.panels["Image"]
    plain = visible(viewer)
    preview.live.click()
    settle(preview)
    image.alone.click()
    assert visible(viewer) == ALONE and not preview.live.isChecked()
    assert viewer.canvas.overlays.scale_bar.visible
    preview.live.click()
    settle(preview)
    assert visible(viewer) == {"movie.tif", "Fitted image", "Residual", "Preview"}
    preview.live.click()
    assert visible(viewer) == plain and not viewer.canvas.overlays.scale_bar.visible


def test_a_view_ends_with_its_movie(finished, workbench, viewer, blinks):
    image = workbench.panels["Image"]
    image.alone.click()
    image.say("Saved the old movie's image.")
    viewer.add_image(blinks[0][:9], name="next")
    assert not image.alone.isChecked() and visible(viewer) == {"next"}
    assert image.message.text() == ""


def test_a_removed_reconstruction_comes_back_alone(finished, workbench, viewer, settle):
    image = workbench.panels["Image"]
    viewer.layers.remove("Reconstruction")
    image.alone.click()
    settle(image.image)
    assert visible(viewer) == ALONE


def test_a_view_of_nothing_is_refused(workbench, viewer, tiff, drop):
    preview, image = workbench.panels["Priors"].preview, workbench.panels["Image"]
    preview.live.click()
    assert not preview.live.isChecked() and "Drop a movie" in preview.message.text()
    drop(tiff)
    image.alone.click()
    assert not image.alone.isChecked() and "press Run" in image.message.text()
    assert visible(viewer) == {"movie.tif"}
