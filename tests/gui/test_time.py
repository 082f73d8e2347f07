import numpy as np
import pandas as pd
import pytest

import napari_simpa as simpa
from napari_simpa.analysis.drift import Drift
from napari_simpa.gui.time_drift import DriftPanel, DriftPrompt
from napari_simpa.gui.time_molecules import POINTS, REGIONS
from napari_simpa.gui.time_panel import DurationsPanel, TimePanel
from napari_simpa.run import open_results
from napari_simpa.settings import Settings


def text(findings):
    return " ".join(note.text() for note in findings.notes)


def test_drift_is_pointed_out_corrected_and_undone(session, dock, drifting_table, wait, click):
    time, prompt = dock(TimePanel), dock(DriftPrompt)
    panel = time.drift
    session.set_run(open_results(drifting_table[0]))
    wait(lambda: prompt.drift.drift is not None)
    before = session.localizations
    assert "Drift blurs the image" in prompt.note.text()
    assert session.run.drift is None
    assert len(panel.findings.plot.listDataItems()) == 3

    click(prompt.correct)
    wait(lambda: session.localizations is not before)
    assert not prompt.isVisible()
    assert panel.apply.isChecked()
    assert open_results(drifting_table[0]).drift is not None

    panel.apply.click()
    wait(lambda: session.localizations.among is before.among)
    assert prompt.isVisible()

    panel.fiducials.click()
    wait(lambda: "No fiducial" in text(panel.findings))


def test_counting_in_the_field_and_in_regions(session, dock, drifting_table, settle, click):
    path, truth = drifting_table
    time = dock(TimePanel)
    panel = time.molecules
    click(panel.start)
    assert "no results" in panel.message.text()
    session.set_run(open_results(path))
    settle()
    click(panel.start)
    settle(panel, time.drift.drift)
    table, count = panel.molecules.table, panel.molecules.count()
    assert count.molecules == pytest.approx(truth, rel=0.05)
    assert str(count) in text(panel.findings)
    assert time.drift.apply.isChecked()
    assert len(session.layers.get(POINTS).data) == len(table)

    click(panel.draw)
    session.layers.get(REGIONS).add_rectangles(np.array([[-5, -5], [30, 8]]))
    in_region = int(panel.in_regions.text().split()[2])
    assert in_region == pytest.approx((table["x_px"] < 8).sum(), rel=0.06)

    busiest = table.loc[table["blinks"].idxmax()]
    panel.show_molecule(busiest["y_px"], busiest["x_px"])
    assert f"{busiest['blinks']:.0f} blinks" in panel.clicked.text()
    assert panel.trace.listDataItems()[0].yData.sum() == pytest.approx(busiest["photons"], 1e-4)

    panel.save_table(path.with_name("molecules.csv"))
    settle(panel)
    assert len(pd.read_csv(path.with_name("molecules.csv"))) == len(table)

    time.drift.apply.click()  # The count no longer describes the table.
    settle()
    assert panel.molecules is None
    assert session.layers.get(POINTS) is None
    assert panel.in_regions.text() == ""


def test_drift_is_plotted_for_the_analysed_frames(session, dock, tiff, wait):
    panel = dock(DriftPanel)
    run = simpa.localize(tiff, Settings(model="window", frames={"start": 25, "stop": 35}))
    run.set_drift(Drift(*np.zeros((3, 40))))
    session.set_run(run)
    wait(panel.findings.plot.listDataItems)
    assert list(panel.findings.plot.listDataItems()[0].xData) == list(range(25, 35))


def test_a_window_run_shows_its_durations(session, dock, tiff, settle):
    panel = dock(DurationsPanel)
    settings = Settings(model="window", effort="fast", frames={"stop": 12})
    session.set_run(simpa.localize(tiff, settings, tiff.with_name("run")))
    settle(panel)
    assert "frames on average" in text(panel.findings)
    assert "Merged count" in text(panel.findings)
