import re

import pytest

from napari_simpa import Settings, localize
from napari_simpa.gui.diagnostics import MARKS, DiagnosticsPanel
from napari_simpa.gui.quality import QualityPanel
from napari_simpa.simulate.thesis import circle_within_circle


@pytest.fixture
def truth(viewer, session, settle, tmp_path):
    """The truth's file, with its movie and a finished run in the viewer."""
    stack, truth = circle_within_circle(20)
    truth.to_csv(tmp_path / "truth.csv", index=False)
    viewer.add_image(stack)
    session.change({"model": "window"})
    session.set_run(localize(stack, Settings(model="window")))
    settle()
    return tmp_path / "truth.csv"


def texts(panel):
    return [note.text() for note in panel.findings.notes]


def test_the_checks_give_a_verdict_and_charts(dock, truth, settle):
    panel = dock(DiagnosticsPanel)
    panel.chains.click()
    settle(panel)
    assert texts(panel)[0].startswith("✓ The chains agree")
    panel.findings.choice.setCurrentIndex(1)
    panel.findings.choice.activated.emit(1)
    assert len(panel.findings.plot.listDataItems()) == 4
    panel.priors.click()
    settle(panel)
    assert "Another seed" in texts(panel)[0]
    panel.chains.click()
    panel.stop.click()
    settle(panel)
    assert not texts(panel)


def test_the_truths_layer_follows_the_frame_and_the_filters(viewer, session, dock, truth, settle):
    panel = dock(DiagnosticsPanel)
    panel.compare(truth)
    settle(panel)
    viewer.dims.set_point(0, 3)
    layer = session.layers.get(MARKS)
    assert set(layer.data[:, 0]) == {3}
    assert (layer.features["outcome"] == "hit").mean() > 0.8
    session.change({"filters.ranges.frame.low": 5})
    settle(panel)
    assert set(layer.features["outcome"]) == {"miss"}
    viewer.layers.remove(layer)
    viewer.dims.set_point(0, 4)
    assert session.layers.get(MARKS) is None


def test_a_sample_is_compared_with_its_own_truth(viewer, session, dock, settle):
    viewer.open_sample("napari-simpa", "circles")
    session.change({"model": "window", "frames.stop": 10})
    session.set_run(localize(session.movie, session.settings))
    panel = dock(DiagnosticsPanel)
    panel.against_truth.click()
    settle(panel)
    recall = re.search(r"Recall ([\d.]+)%", texts(panel)[0])[1]
    assert float(recall) > 80


def test_quality_and_the_report_button(dock, session, truth, settle, qtbot, tmp_path):
    panel = dock(QualityPanel)
    settle(panel)
    assert f"{len(session.localizations)} in 20 frames" in texts(panel)[2]
    panel.write(tmp_path / "report.html")
    qtbot.waitUntil(lambda: not panel.writing.busy, timeout=300_000)
    assert "chains agree" in (tmp_path / "report.html").read_text(encoding="utf-8")
    session.set_run(None)
    assert not texts(panel)


def test_nothing_to_check(dock):
    panel = dock(DiagnosticsPanel)
    panel.chains.click()
    assert "Drop a movie" in panel.message.text()
