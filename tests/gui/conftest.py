import pytest
from qtpy.QtCore import Qt

from napari_simpa.gui.session import Session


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
def settle(session, qtbot):
    """`settle(panel, ...)` waits until the session's task and the panels' tasks are done."""

    def wait(*panels):
        tasks = [session.task, *(panel.task for panel in panels)]
        qtbot.waitUntil(lambda: not any(task.busy for task in tasks), timeout=300_000)

    return wait


@pytest.fixture
def type_into(qtbot):
    """`type_into(form.editors[key], text)` replaces a field's text as a user does."""

    def enter(editor, text):
        editor.selectAll()
        qtbot.keyClick(editor, Qt.Key.Key_Delete)
        qtbot.keyClicks(editor, text)
        qtbot.keyClick(editor, Qt.Key.Key_Return)

    return enter
