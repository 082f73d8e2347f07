import threading

import pytest
import tifffile
from napari.settings import get_settings
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QMimeData, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication

from napari_simpa.gui import compiling
from napari_simpa.gui.preference import our_reader_preferred
from napari_simpa.gui.session import Session
from napari_simpa.gui.workbench import dock_workbench
from napari_simpa.run.workers import Threads
from napari_simpa.simulate.blinking import Scene, simulate
from napari_simpa.window import WindowModel

PATIENCE_MS = 300_000  # The first run compiles the samplers.


@pytest.fixture(autouse=True)
def own_folders(monkeypatch, tmp_path):
    """No test touches the user's folders, or starts the background compilation unasked."""
    for kind in ("data", "cache"):
        monkeypatch.setattr(f"platformdirs.user_{kind}_path", lambda *_, k=kind, **__: tmp_path / k)
    monkeypatch.setitem(vars(get_settings()), "config_path", tmp_path / "napari.yaml")
    monkeypatch.setattr(compiling, "start", lambda model: None)


@pytest.fixture
def viewer(make_napari_viewer, qtbot):
    viewer = make_napari_viewer()
    session = Session.of(viewer)
    yield viewer
    session.close()


@pytest.fixture
def session(viewer):
    return Session.of(viewer)


@pytest.fixture
def dock(viewer, qtbot):
    """`dock(PanelClass)` gives that panel, visible, so that it refreshes."""

    def show(panel_class):
        panel = panel_class(viewer)
        qtbot.addWidget(panel)
        panel.show()
        return panel

    return show


@pytest.fixture
def workbench(viewer):
    """Docked in a visible window, as by `simpa gui`."""
    with our_reader_preferred():
        viewer.show()
        yield dock_workbench(viewer)


@pytest.fixture
def wait(qtbot):
    """`wait(condition)` lets the window work until it holds, or a task crashes."""
    notification_manager.records.clear()

    def crashes():
        return [
            each.exception for each in notification_manager.records if hasattr(each, "exception")
        ]

    def until(condition):
        qtbot.waitUntil(lambda: bool(condition() or crashes()), timeout=PATIENCE_MS)
        assert not crashes()

    return until


@pytest.fixture
def settle(session, wait):
    """`settle(panel, ...)` waits until the session's task and the panels' tasks are done."""
    return lambda *panels: wait(lambda: not any(each.task.busy for each in (session, *panels)))


@pytest.fixture
def type_into(qtbot):
    """`type_into(form.editors[key], text)` replaces a field's text as a user does."""

    def enter(editor, text):
        editor.selectAll()
        qtbot.keyClick(editor, Qt.Key.Key_Delete)
        qtbot.keyClicks(editor, text)
        qtbot.keyClick(editor, Qt.Key.Key_Return)

    return enter


@pytest.fixture
def click(qtbot):
    def press(button):
        assert button.isVisible()
        qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    return press


@pytest.fixture
def drop(viewer):
    """`drop(path)` drags a file onto the canvas."""

    def drag(path):
        mime, place = QMimeData(), QPointF(50, 50)
        mime.setUrls([QUrl.fromLocalFile(str(path))])
        how = Qt.DropAction.CopyAction, mime, Qt.MouseButton.LeftButton, Qt.KeyboardModifier(0)
        for event in (QDragEnterEvent(place.toPoint(), *how), QDropEvent(place, *how)):
            QApplication.sendEvent(viewer.window._qt_viewer, event)

    return drag


@pytest.fixture(scope="session")
def blinks():
    """A short, sparse movie and its truth."""
    return simulate(Scene(shape=(40, 28, 32), density=0.4, layout="uniform"), 1)


@pytest.fixture
def tiff(tmp_path, blinks):
    """That movie, alone in a folder, with pixels of 100 nm."""
    path = tmp_path / "cells" / "movie.tif"
    path.parent.mkdir()
    metadata = {"axes": "TYX", "unit": "um"}
    tifffile.imwrite(path, blinks[0], imagej=True, resolution=(10, 10), metadata=metadata)
    return path


@pytest.fixture
def finish(workbench, session, click, wait):
    """`finish()` presses Run and waits for the last layer."""

    def run():
        click(workbench.bar.start)
        wait(lambda: not session.running and not session.task.busy)
        assert workbench.bar.message.text() == ""
        wait(lambda: session.layers.get("Reconstruction") is not None)
        return session.run

    return run


@pytest.fixture
def gate(monkeypatch):
    """Holds back all but the window model's first block, before they take a core, until set."""
    opened, sample, tiling = threading.Event(), Threads.sample, WindowModel.tiling

    def held(self, job, block, checkpoint):
        while block.number and not opened.wait(0.01):
            checkpoint(0)
        return sample(self, job, block, checkpoint)

    monkeypatch.setattr(Threads, "sample", held)
    monkeypatch.setattr(WindowModel, "tiling", lambda *given: tiling(*given)._replace(frames=10))
    return opened
