import pytest
import tifffile
from qtpy.QtWidgets import QInputDialog, QPushButton

from napari_simpa.camera import profiles
from napari_simpa.gui.camera import BAD_LAYER, K_LAYER, U_LAYER, CameraPanel
from napari_simpa.simulate.bleaching import simulate_bleaching


def press(panel, label):
    next(button for button in panel.findChildren(QPushButton) if button.text() == label).click()


def test_bleaching_gives_layers_a_decay_and_a_profile(
    viewer, session, dock, settle, qtbot, monkeypatch, tmp_path
):
    monkeypatch.setattr(profiles, "folder", lambda: tmp_path)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("Confocal", True))
    series, u, _ = simulate_bleaching((180, 32, 40))
    viewer.add_image(series)
    panel = dock(CameraPanel)
    press(panel, "Calibrate")
    settle(panel)
    assert session.layers.get(U_LAYER).data == pytest.approx(u, abs=4)
    assert session.layers.get(K_LAYER).data.shape == (32, 40)
    assert len(panel.noise_plot.listDataItems()) == 2
    for box, place in zip(panel.pixel, (4, 35), strict=True):
        box.setValue(place)
    qtbot.waitUntil(lambda: not panel.trace_task.busy)
    dots, curve = (item.getData()[1] for item in panel.trace_plot.listDataItems())
    assert dots == pytest.approx(series[:, 4, 35])
    assert curve.mean() == pytest.approx(dots.mean(), rel=0.02)

    press(panel, "Save as…")
    press(panel, "Use")
    assert session.settings.camera.gain == pytest.approx(30, abs=0.1)


def test_typed_value_is_checked_and_work_can_be_cancelled(
    viewer, dock, settle, type_into, movie_path
):
    panel = dock(CameraPanel)
    press(panel, "Calibrate")
    assert "Drop a movie" in panel.message.text()
    pixels = tifffile.imread(movie_path)
    pixels[:, 7, 9] = 30000
    viewer.add_image(pixels)
    press(panel, "Calibrate")
    press(panel, "Cancel")
    settle(panel)
    assert panel.study is None
    assert panel.start.text() == "Calibrate"
    type_into(panel.form.editors["camera.offset"], "5000")
    settle(panel)
    assert "offset of 5000 ADU contradicts" in panel.warnings.text()
    assert panel.session.layers.get(BAD_LAYER).data[7, 9]
