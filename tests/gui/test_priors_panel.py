import numpy as np
import pytest
from qtpy.QtCore import Qt


@pytest.fixture
def panel(workbench, tiff, drop):
    drop(tiff)
    return workbench.go_to("Priors")


def peak(plot):
    x, density = plot.listDataItems()[0].getData()
    return x[density.argmax()]


def test_the_emitter_priors_are_measured_plotted_and_edited(
    panel, viewer, click, settle, type_into
):
    click(panel.elicit)
    settle(panel)
    field = panel.form.editors["emitter.photons"]
    measured, before = float(field.placeholderText().split()[0]), peak(panel.plots[0])
    assert 1000 < measured < 5000
    type_into(field, str(2 * measured))
    assert peak(panel.plots[0]) == pytest.approx(2 * before, rel=0.1)
    click(panel.show_psf)
    assert viewer.layers["Spot shape (PSF)"].data.max() == 1


def test_dragging_a_quantile_elicits_again(panel, session, click, settle, type_into):
    session.change({"model": "window"})
    click(panel.elicit)
    settle(panel)
    before = session.settings.measured.window
    line = panel.quantiles.lines[1]
    line.setValue(1.3 * line.value())
    line.sigPositionChangeFinished.emit(line)
    settle(panel)
    after = session.settings.measured.window
    assert after.single_quantile > before.single_quantile and after.intensity > before.intensity
    assert peak(panel.plots[0]) == pytest.approx(after.intensity, rel=0.02)
    type_into(panel.form.editors["window.single_quantile"], "0.1")
    settle(panel)
    assert "must be under" in panel.message.text()


@pytest.mark.parametrize("model", ["emitter", "window"])
def test_the_preview_follows_frame_and_priors(model, panel, viewer, session, blinks, settle):
    session.change({"model": model})
    panel.preview.live.click()
    settle(panel.preview)
    frame = int(blinks[0].max((1, 2)).argmax())
    viewer.dims.set_point(0, frame)
    settle(panel.preview)
    assert panel.preview.message.text() == ""
    fitted, residual = (viewer.layers[name].data for name in ("Fitted image", "Residual"))
    np.testing.assert_allclose(fitted + residual, blinks[0][frame], atol=0.1)
    assert residual.std() < 0.5 * blinks[0][frame].std()
    first = panel.preview.inspection
    session.change({"emitter.density": 2, "window.d": 0.2})
    settle(panel.preview)
    assert panel.preview.inspection is not first
    panel.preview.live.click()
    assert [layer.name for layer in viewer.layers] == ["movie.tif"]


def test_clicking_a_spot_shows_its_posterior(panel, viewer, session, settle, qtbot):
    panel.preview.live.click()
    settle(panel.preview)
    spot = panel.preview.inspection.candidates.nlargest(1, "photons").iloc[0]
    viewer.scene.camera.center = 100 * spot.y_px, 100 * spot.x_px
    canvas = viewer.window._qt_viewer.canvas.native
    qtbot.wait(100)
    qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=canvas.rect().center())
    assert "none 0%" in panel.preview.spot.note.text()
    cloud = viewer.layers["Posterior samples"].data
    assert np.median(cloud, axis=0) == pytest.approx((spot.y_px, spot.x_px), abs=0.7)
    session.change({"seed": 1})
    settle(panel.preview)
    again = viewer.layers["Posterior samples"].data
    assert panel.preview.spot.isVisible() and not np.array_equal(again, cloud)


def test_a_click_near_a_spot_in_any_pane_means_that_spot(panel, viewer, session, settle):
    preview = panel.preview
    preview.live.click()
    settle(preview)
    spot = preview.inspection.candidates.nlargest(1, "photons").iloc[0]
    preview.show_spot(-9, -9)
    assert not preview.spot.isVisible()
    preview.show_spot(spot.y_px, spot.x_px)
    exact = viewer.layers["Posterior samples"].data
    for name in ("movie.tif", "Fitted image", "Residual"):
        left = session.layers.to_pixels(viewer.layers[name].translate)[1]
        preview.show_spot(spot.y_px + 1.3, left + spot.x_px - 1.3)
        np.testing.assert_array_equal(viewer.layers["Posterior samples"].data, exact)
    assert "within 150 nm" in preview.spot.note.text()


def test_a_fit_without_samples_states_no_chances(panel, settle):
    panel.preview.live.click()
    settle(panel.preview)
    panel.preview.spot.describe(panel.preview.inspection._replace(n_samples=1), 10, 10)
    assert "smaller region" in panel.preview.spot.note.text()


def test_a_spot_of_the_window_model_shows_its_scores(panel, session, settle):
    session.change({"model": "window"})
    panel.preview.live.click()
    settle(panel.preview)
    spot = panel.preview.inspection.candidates.nlargest(1, "score").iloc[0]
    panel.preview.spot.describe(panel.preview.inspection, spot.y_px, spot.x_px)
    assert f"scores {spot.score:.2f}" in panel.preview.spot.note.text()
    panel.preview.spot.describe(panel.preview.inspection, -9, -9)
    assert "no candidate" in panel.preview.spot.note.text()
