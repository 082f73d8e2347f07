import pytest

from napari_simpa import open_run
from napari_simpa.settings.thresholds import PRESETS


@pytest.fixture
def panel(workbench, session, tiff, drop, finish):
    drop(tiff)
    session.change({"model": "window", "effort": "fast"})
    finish()
    return workbench.go_to("Thresholds")


def test_a_level_redraws_without_sampling(panel, viewer, session, type_into, settle, wait):
    blocks = {path: path.stat().st_mtime_ns for path in session.run.path.glob("blocks/*")}
    viewer.dims.set_point(0, session.localizations["frame"].iloc[0])
    points, image = viewer.layers["Localisations"], viewer.layers["Reconstruction"]
    assert len(points.data) and image.data[-1][:].any()
    session.change({"thresholds.scheme": "fixed"})
    type_into(panel.form.editors["thresholds.level"], "1")
    wait(lambda: panel.summary.text().startswith("0 of") and not image.data[-1][:].any())
    assert not len(points.data)
    assert open_run(session.run.path).settings.thresholds.level == 1
    assert blocks == {path: path.stat().st_mtime_ns for path in blocks}


def test_the_conventional_levels_are_editable(panel, session):
    session.change({"thresholds.scheme": "conventional"})
    panel.steps.item(0, 1).setText("0,7")
    panel.steps.item(4, 0).setText("5")
    panel.steps.item(4, 1).setText("0.65")
    edited = ((0, 0.7), (5, 0.65), *PRESETS["circles"][1:])
    assert session.settings.thresholds.steps == edited
    panel.steps.item(0, 1).setText("7")
    assert "between 0 and 1" in panel.message.text()
    assert session.settings.thresholds.steps == edited
    panel.form.editors["thresholds.preset"].activated.emit(1)
    assert session.settings.thresholds.steps_in_force == PRESETS["tubulin"]
