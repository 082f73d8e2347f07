"""Choosing among a run's candidates, without sampling again."""

from typing import Any

import napari
import numpy as np
from qtpy.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from napari_simpa.columns import COLUMNS
from napari_simpa.gui.forms import SettingsForm
from napari_simpa.gui.panel import Note, Panel
from napari_simpa.gui.plots import Plot
from napari_simpa.gui.result_layers import ResultLayers
from napari_simpa.report.findings import BLUE, GREY
from napari_simpa.run import Results, Run

_EDGES = np.linspace(0, 1, 41)
_CHUNK = 2**16


class ThresholdsPanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        session = self.session
        ResultLayers.of(session)
        self.add(Note("Changes show at once, and never sample again."))
        self.form = self.add(SettingsForm(session, "thresholds"))
        self.steps = self.add(QTableWidget(0, 2))
        self.steps.setHorizontalHeaderLabels(["On pixels in 5 × 5, from", "Level"])
        self.steps.setToolTip("Edit a cell, fill in the last row to add one, or empty a row.")
        self.steps.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.steps.verticalHeader().hide()
        self.steps.verticalHeader().setDefaultSectionSize(20)
        self.steps.setFixedHeight(150)
        self.steps.cellChanged.connect(self._on_cell)
        self.plot = self.add(Plot(session, y="Candidates"))
        self.plot.setToolTip("The candidates of the whole run, before filters.")
        self.summary = self.add(Note())
        self._preset = session.settings.thresholds.preset
        self._counted: Any = None
        self.form.changed.connect(self._on_form)
        self.watch(session.settings_changed, session.localizations_changed)

    def refresh(self) -> None:
        session, thresholds = self.session, self.session.settings.thresholds
        model = (session.run or session).settings.model
        wanted = {
            "false_discovery_percent": thresholds.scheme == "adaptive" and model == "emitter",
            "signal_to_noise": thresholds.scheme == "adaptive" and model == "window",
            "level": thresholds.scheme == "fixed",
            "preset": thresholds.scheme == "conventional",
        }
        for key, visible in wanted.items():
            self.form.show_field(f"thresholds.{key}", visible)
        self._preset = thresholds.preset if thresholds.steps is None else self._preset
        self.steps.setVisible(wanted["preset"])
        self._show_steps()
        if session.localizations is None:
            self.plot.hide()
            self.summary.setText("Press Run to see the candidates.")
        elif session.localizations is not self._counted:
            self._counted, run = session.localizations, session.run
            self.task.start(lambda _: _count(run), self._show_counts)

    def _on_form(self) -> None:
        """Picking a preset discards the edited levels."""
        if (preset := self.session.settings.thresholds.preset) != self._preset:
            self._preset = preset
            self.session.change({"thresholds.steps": None})

    def _show_steps(self) -> None:
        steps = [*self.session.settings.thresholds.steps_in_force, ("", "")]
        self.steps.blockSignals(True)
        self.steps.setRowCount(len(steps))
        for (line, column), value in np.ndenumerate(np.array(steps, object)):
            if (cell := self.steps.item(line, column)) is None:
                self.steps.setItem(line, column, cell := QTableWidgetItem())
            cell.setText(str(value))
        self.steps.blockSignals(False)

    def _on_cell(self) -> None:
        lines = [
            [self.steps.item(line, column).text().strip().replace(",", ".") for column in (0, 1)]
            for line in range(self.steps.rowCount())
        ]
        if all(all(line) or not any(line) for line in lines):  # else a row is being typed
            steps = sorted(filter(all, lines), key=lambda line: line[0].zfill(8))
            self.attempt(lambda: self.session.change({"thresholds.steps": steps}))

    def _show_counts(self, counts: tuple[str, np.ndarray, np.ndarray] | None) -> None:
        self.plot.setVisible(counts is not None)
        if counts is None:
            self.summary.setText("An imported table is taken as already thresholded.")
            return
        column, every, kept = counts
        self.plot.clear()
        self.plot.label(COLUMNS[column].label, "Candidates")
        self.plot.getAxis("left").setTicks(
            [[(np.log10(1 + 10**n), f"{10**n:,}") for n in range(9)]]
        )
        self.plot.bars(_EDGES, np.log10(1 + every), GREY)
        self.plot.bars(_EDGES, np.log10(1 + kept), BLUE)
        self.summary.setText(f"{kept.sum():,} of {every.sum():,} candidates are kept (blue).")


def _count(run: Results) -> tuple[str, np.ndarray, np.ndarray] | None:
    if not isinstance(run, Run):
        return None
    chosen = run.thresholded
    column = "probability" if "probability" in chosen.among else "score"
    values, bins = chosen.among[column].to_numpy(), len(_EDGES) - 1
    counts = np.zeros(2 * bins, int)
    for start in range(0, len(values), _CHUNK):
        rows = slice(start, start + _CHUNK)
        bar = (values[rows] * bins).astype(np.intp).clip(0, bins - 1)
        counts += np.bincount(bar + bins * chosen.kept[rows], minlength=2 * bins)
    refused, kept = counts.reshape(2, bins)
    return column, refused + kept, kept
