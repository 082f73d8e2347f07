"""From a real drop to finished layers."""

import threading

import numpy as np
import pandas as pd
import pytest
import tifffile
from napari._app_model import get_app_model
from napari.utils.notifications import notification_manager
from qtpy.QtWidgets import QAbstractButton, QComboBox, QFileDialog, QLineEdit
from superqt import QCollapsible

from napari_simpa import localize, open_run
from napari_simpa.gui.dialogs import ask_save_path
from napari_simpa.gui.preference import PLUGIN
from napari_simpa.gui.workbench import STEPS, dock_workbench
from napari_simpa.io.tables import read_table
from napari_simpa.settings import Settings

QUICK = {"model": "window", "effort": "fast"}
MAPS = ["Average field", "Posterior map", "Double-event map"]


@pytest.fixture
def streaming(workbench, session, tiff, drop, click, wait, gate):
    """A run whose first ten frames are shown, and whose others are held back."""
    drop(tiff)
    session.change(QUICK)
    click(workbench.bar.start)
    wait(lambda: session.layers.get("Posterior map") is not None and len(session.localizations))
    yield workbench.bar
    gate.set()


def analysis_threads():
    return [thread for thread in threading.enumerate() if "_run" in thread.name]


@pytest.mark.parametrize("model", ["emitter", "window"])
def test_drop_run_done(model, workbench, viewer, session, tiff, blinks, drop, finish):
    drop(tiff)
    session.change({"model": model})
    run = finish()
    assert run.complete and run.path == tiff.with_name("movie-run")
    assert {"movie.tif", "Reconstruction", "Localisations", *MAPS} <= {
        x.name for x in viewer.layers
    }
    assert f"{len(run.localizations)} localisations" in workbench.bar.status.text()

    truth = blinks[1].query("photons > 1500 and 2 < x_px < 29 and 2 < y_px < 25")
    points, posterior = viewer.layers["Localisations"], viewer.layers["Posterior map"]
    errors_nm, lit = [], []
    for frame, molecules in truth.groupby("frame"):
        viewer.dims.set_point(0, frame)
        assert len(points.data) == len(run.rows(frame))
        shown = [points.data_to_world(point)[1:] for point in points.data] or [(np.inf,) * 2]
        for y, x in molecules[["y_px", "x_px"]].to_numpy():
            errors_nm.append(np.hypot(*(np.array(shown) - (100 * y, 100 * x)).T).min())
            near = slice(round(y) - 1, round(y) + 2), slice(round(x) - 1, round(x) + 2)
            lit.append(posterior.data[frame][near].max() > 0.2)
    assert np.median(errors_nm) < 20 and np.mean(lit) > 0.8


def test_the_window_gives_the_table_of_the_api(workbench, session, tiff, drop, finish, settle):
    drop(tiff)
    session.change(QUICK)
    finish()
    expected = localize(tiff, Settings(**QUICK)).localizations
    pd.testing.assert_frame_equal(session.localizations.table, expected)
    workbench.bar.save_table(table := tiff.with_suffix(".csv"))
    settle(workbench.bar)
    assert len(read_table(table).rows) == len(expected) > 50
    saved = table.read_bytes()
    workbench.bar.save_table(table)
    settle(workbench.bar)
    assert "exists" in workbench.bar.message.text() and table.read_bytes() == saved


def test_a_second_run_gets_a_new_folder(session, tiff, drop, finish):
    drop(tiff)
    session.change(QUICK | {"frames.stop": 3})
    first = finish()
    session.change({"frames.stop": 5})
    assert finish().path.name == "movie-run-2"
    assert open_run(first.path).settings.frames.stop == 3


def test_a_run_of_some_frames_is_shown_on_those(viewer, session, tiff, drop, finish):
    drop(tiff)
    session.change(QUICK | {"frames.start": 25, "frames.stop": 35})
    finish()
    assert session.frame == 25 and viewer.layers.selection.active.name == "Reconstruction"


def test_the_count_says_when_filters_are_in_force(workbench, session, tiff, drop, finish, settle):
    drop(tiff)
    session.change(QUICK)
    finish()
    assert "filters" not in workbench.bar.status.text()
    session.change({"filters.ranges.frame.high": 9})
    settle()
    assert (
        f"{len(session.localizations)} localisations after filters" in workbench.bar.status.text()
    )


def test_leaving_a_tab_puts_its_drawing_tool_away(workbench, viewer, tiff, drop, click):
    drop(tiff)
    click(workbench.panels["Setup"].draw)
    assert viewer.layers["Region"].mode == "add_rectangle"
    workbench.go_to("Time")
    assert viewer.layers["Region"].mode == "pan_zoom"


def test_a_layer_from_any_reader(viewer, session, tiff, blinks, tmp_path, finish):
    viewer.open(tiff, plugin="napari")
    assert session.movie.path == tiff and session.pixel_size_nm == 100
    viewer.add_image(blinks[0][:20], scale=(1, 0.16, 0.16), units=("pixel", "um", "um"))
    session.change(QUICK)
    run = finish()
    assert run.pixel_size_nm == pytest.approx(160) and run.path.is_relative_to(tmp_path / "data")


@pytest.mark.parametrize(("key", "frames"), [("filaments", 1500), ("circles", 100)])
def test_samples_come_with_their_truth(viewer, session, key, frames):
    movie, truth = viewer.open_sample(PLUGIN, key)
    assert session.movie_layer is movie and len(session.movie) == frames
    frame, y, x = np.round(truth.data).astype(int).T
    stack = movie.data[:]
    inside = (y >= 0) & (y < stack.shape[1]) & (x >= 0) & (x < stack.shape[2])
    assert np.median(stack[frame[inside], y[inside], x[inside]]) > np.percentile(stack, 85)


def test_cancel_keeps_what_is_done_and_the_same_button_resumes(
    streaming, session, tiff, gate, click, wait, finish
):
    assert session.running and session.localizations["frame"].max() < 10
    click(streaming.cancel)
    wait(lambda: streaming.start.text() == "Resume" and "so far" in streaming.status.text())
    assert len(session.localizations) and not session.run.complete
    gate.set()
    assert finish().path.name == "movie-run"
    unbroken = localize(tiff, Settings(**QUICK)).localizations
    pd.testing.assert_frame_equal(session.localizations.table, unbroken)
    wait(lambda: streaming.start.text() == "Run")


def test_pause_holds_the_run(streaming, session, gate, click, wait, qtbot):
    click(streaming.pause)
    qtbot.wait(500)
    gate.set()
    qtbot.wait(500)
    assert "Paused" in streaming.status.text() and not session.run.complete
    click(streaming.pause)
    wait(lambda: not session.running)
    assert session.run.complete


def test_a_run_is_deaf_to_a_second_start_and_to_edits(streaming, session, tiff, gate, wait):
    streaming.runner.start()
    session.change({"seed": 7, "frames.stop": 12})
    gate.set()
    wait(lambda: not session.running and not session.task.busy)
    assert [path.name for path in tiff.parent.glob("*run*")] == ["movie-run"]
    assert session.run.settings.seed == 0 and session.localizations["frame"].max() > 30


def test_removing_every_layer_during_a_run(streaming, viewer, session, gate, wait):
    viewer.layers.clear()
    gate.set()
    wait(lambda: not session.running and not session.task.busy)
    assert session.run.complete and streaming.message.text() == ""
    assert "Posterior map" not in viewer.layers


def test_closing_the_dock_stops_the_run(streaming, workbench, viewer, session, wait):
    assert analysis_threads()
    workbench.parent().destroyOnClose()
    wait(lambda: not session.running and not analysis_threads())
    reopened = dock_workbench(viewer)
    wait(lambda: reopened.bar.start.text() == "Resume")


def test_closing_the_window_stops_the_run(streaming, viewer, wait):
    assert analysis_threads()
    viewer.close()
    wait(lambda: not analysis_threads())


def test_a_bad_file_gets_one_sentence(workbench, viewer, session, tiff, drop, click):
    contents = {
        "constant": np.full((5, 16, 16), 7, "u2"),
        "NaN": np.full((5, 16, 16), np.nan, "f4"),
        "3x3": np.arange(20, dtype="u2").reshape(5, 2, 2),
        "RGB": np.arange(768).reshape(16, 16, 3).astype("u1"),
        "TIFF": b"not a picture",
        "cut short": tiff.read_bytes()[:900],
    }
    for number, (cause, content) in enumerate(contents.items()):
        path = tiff.with_name(f"bad{number}.tif")
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            tifffile.imwrite(path, content, photometric="rgb" if cause == "RGB" else "minisblack")
        notification_manager.records.clear()
        drop(path)
        click(workbench.bar.start)
        told = [workbench.bar.message.text(), *(r.message for r in notification_manager.records)]
        assert any(cause in text and "\n" not in text for text in told), told
        assert not session.running and not list(tiff.parent.glob("*run*"))


def test_an_error_in_the_run_gives_the_button_back(workbench, session, tiff, drop, click, wait):
    drop(tiff)
    session.change(QUICK | {"frames.start": 500})
    click(workbench.bar.start)
    wait(lambda: not session.running)
    assert "No frame lies in" in workbench.bar.message.text()
    assert workbench.bar.start.isVisible()


def test_the_menu_s_workbench_is_the_one_that_a_drop_uses(viewer):
    get_app_model().commands.execute_command(f"{PLUGIN}.workbench").result()
    (opened,) = viewer.window.dock_widgets.values()
    assert dock_workbench(viewer) is opened


def test_saving_proposes_a_free_name_outside_the_hidden_runs(
    workbench, viewer, session, blinks, finish, tmp_path, monkeypatch
):
    viewer.add_image(blinks[0])
    session.change(QUICK)
    finish()
    (tmp_path / "report.html").touch()
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *given, **_: given[2:])
    assert ask_save_path(workbench.bar, "report.html", "(*.html)") == tmp_path / "report-2.html"


def test_each_separate_widget_shares_the_session(viewer, session):
    for name in ("Camera", "Priors", "Run", "Thresholds"):
        assert viewer.window.add_plugin_dock_widget(PLUGIN, name)[1].session is session


def test_a_message_stays_in_view_below_a_long_panel(workbench, qtbot):
    panel = workbench.go_to("Camera")
    for folded in panel.findChildren(QCollapsible):
        folded.expand(animate=False)
    panel.complain("Look here.")
    qtbot.waitUntil(lambda: not panel.message.visibleRegion().isEmpty())
    assert panel.visibleRegion().boundingRect().height() < panel.height()


def test_every_step_fits_a_small_screen_and_explains_itself(
    workbench, viewer, session, tiff, drop, finish, qtbot
):
    drop(tiff)
    session.change(QUICK)
    finish()
    for name in STEPS:
        panel = workbench.go_to(name)
        qtbot.wait(20)
        assert panel.minimumSizeHint().width() <= 335, name
        controls = [
            c for kind in (QAbstractButton, QComboBox, QLineEdit) for c in panel.findChildren(kind)
        ]
        shown = [c for c in controls if c.isVisible()]
        mute = [c for c in shown if not (c.toolTip() or c.parent().toolTip())]
        assert not mute, (name, [getattr(c, "text", str)() for c in mute])
    hint = workbench.minimumSizeHint()
    assert hint.width() <= 400 and hint.height() <= 600
