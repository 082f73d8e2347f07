import threading
import time

from qtpy.QtWidgets import QWidget

from napari_simpa.errors import SimpaError
from napari_simpa.gui.tasks import Task


def endless(checkpoint):
    while True:
        checkpoint(0.5)
        time.sleep(0.01)


def make_task(qtbot):
    qtbot.addWidget(owner := QWidget())
    return owner, Task(owner)


def test_work_runs_in_a_thread_and_reports_on_the_gui_thread(qtbot):
    _owner, task = make_task(qtbot)
    threads = []
    task.start(
        lambda _: threading.get_ident(), lambda t: threads.extend([t, threading.get_ident()])
    )
    qtbot.waitUntil(lambda: not task.busy)
    assert threads[0] != threads[1] == threading.get_ident()


def test_only_the_latest_work_reports(qtbot):
    _owner, task = make_task(qtbot)
    results = []
    task.start(endless, results.append)
    task.start(lambda _: "second", results.append)
    task.start(lambda _: "third", results.append)
    qtbot.waitUntil(lambda: not task.busy)
    assert results == ["third"]


def test_an_error_arrives_as_its_sentence(qtbot):
    def fail(checkpoint):
        raise SimpaError("The movie is blank.")

    _owner, task = make_task(qtbot)
    with qtbot.waitSignal(task.failed) as signal:
        task.start(fail)
    assert signal.args == ["The movie is blank."]
    assert not task.busy


def test_deleting_the_owner_stops_the_thread(qtbot):
    stopped = threading.Event()

    def work(checkpoint):
        try:
            endless(checkpoint)
        finally:
            stopped.set()

    owner = QWidget()
    task = Task(owner)
    with qtbot.waitSignal(task.progressed):
        task.start(work)
    owner.deleteLater()
    qtbot.waitUntil(stopped.is_set)
