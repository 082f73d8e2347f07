"""Molecules in the viewer: their count in the field or in regions, kinetics, and traces."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import napari
import numpy as np

from napari_simpa.analysis.blinks import POSITION
from napari_simpa.analysis.molecules import Molecules
from napari_simpa.analysis.molecules.kinetics import Kinetics
from napari_simpa.analysis.selection import Selection
from napari_simpa.errors import SimpaError
from napari_simpa.gui.dialogs import ask_save_path
from napari_simpa.gui.findings import FindingsView
from napari_simpa.gui.layers import outlines
from napari_simpa.gui.panel import Note, Panel, row
from napari_simpa.gui.plots import Plot
from napari_simpa.io.tables import write_table
from napari_simpa.progress import Checkpoint
from napari_simpa.report.findings import GREEN, Chart, Finding, Length, Series
from napari_simpa.run.counting import count_results

POINTS, REGIONS = "Molecules", "Count regions"
_MOST_POINTS = 100_000
_CLICK_REACH_PX = 1.0


class MoleculesPanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.molecules: Molecules | None = None
        self._counted: Selection | None = None
        tip = "Group blinks into molecules. Drift is corrected first."
        self.start = self.button("Count molecules", tip, self.count)
        self.draw = self.button("Draw regions", "Count in each shape you draw.", self.draw_regions)
        self.save = self.button("Save…", "Write one row per molecule.", self._ask_and_save)
        self.add(row(self.start, self.draw, self.save))
        self.in_regions = self.add(Note())
        self.findings = self.add(FindingsView(self.session))
        self.clicked = self.add(Note())
        self.trace = self.add(Plot(self.session, "Frame", "Photons", height=120))
        self.session.localizations_changed.connect(self._drop_if_outdated)
        self.follow_clicks(self.show_molecule)
        self._show(None, [])

    def count(self) -> None:
        run = self.session.require_run()
        if self.session.running:
            raise SimpaError("Molecules are counted once the run has ended.")

        def work(checkpoint: Checkpoint) -> tuple[Molecules, list[Finding], Selection]:
            try:
                molecules, notes = count_results(run, checkpoint)
            finally:
                self.task.post(self.session.reload)  # The drift may be new.
            return molecules, _findings(molecules, notes), run.selection

        self.task.start(work, lambda found: self._show(*found))

    def draw_regions(self) -> None:
        style = {"edge_color": GREEN, "edge_width": 0.1}
        self.session.layers.let_draw(REGIONS, "add_polygon_lasso", self._count_regions, **style)

    def show_molecule(self, y_px: float, x_px: float) -> None:
        """Plot the blinks of the molecule nearest to this place."""
        if self.molecules is None or self.molecules.table.empty:
            return
        table, blinks = self.molecules.table, self.molecules.blinks
        distance = np.hypot(*(table[POSITION].to_numpy() - (x_px, y_px)).T)
        number = int(distance.argmin())
        if distance[number] > _CLICK_REACH_PX:
            return
        own = blinks[blinks["molecule"] == number]
        trace = np.zeros(self.session.run.shape[0])
        for blink in own.to_dict("records"):
            first, frames = int(blink["frame"]), int(blink["frames"])
            trace[first : first + frames] += blink.get("photons", frames) / frames
        self.trace.clear()
        self.trace.line(np.arange(len(trace)), trace)
        self.trace.show()
        precision = Length.of(self.session.pixel_size_nm)(table["uncertainty_px"][number], 2)
        self.clicked.setText(
            f"Molecule {number}: {len(own)} blink{'s' * (len(own) > 1)}, placed to {precision}."
        )

    def save_table(self, path: Path) -> None:
        assert self.molecules is not None
        run, rows = self.session.run, self.molecules.table
        self.task.start(
            lambda _: write_table(replace(run.table, rows=rows), path),
            lambda notes: self.say(" ".join([f"Saved {path}.", *notes])),
        )

    def _show(
        self, molecules: Molecules | None, findings: list[Finding], rows: Selection | None = None
    ) -> None:
        self.molecules, self._counted = molecules, rows
        self.findings.set_findings(findings)
        self.clicked.setText("Click a molecule in the viewer for its trace." if molecules else "")
        self.trace.hide()
        for button in (self.draw, self.save):
            button.setEnabled(molecules is not None)
        self._count_regions()
        if molecules is None or len(molecules.table) > _MOST_POINTS:
            self.session.layers.remove(POINTS)
        else:
            style: dict[str, Any] = {"face_color": GREEN, "border_color": GREEN, "size": 0.1}
            positions = molecules.table[["y_px", "x_px"]].to_numpy(float)
            layer = self.session.layers.show(POINTS, positions, "points", **style)
            layer.features, layer.editable = molecules.table, False

    def _drop_if_outdated(self) -> None:
        """Other thresholds, filters or drift give another count."""
        if self.session.localizations is None:
            self.task.cancel()
        if self.molecules is not None and self.session.localizations is not self._counted:
            self._show(None, [])

    def _count_regions(self, _event: Any = None) -> None:
        layer, lines = self.session.layers.get(REGIONS), []
        if self.molecules is not None and layer is not None:
            counts = (self.molecules.count([outline]) for outline in outlines(layer))
            lines = [f"Region {number}: {count}" for number, count in enumerate(counts, 1)]
        self.in_regions.setText("\n".join(lines))

    def _ask_and_save(self) -> None:
        if path := ask_save_path(self, "molecules.csv", "CSV (*.csv);;Parquet (*.parquet)"):
            self.save_table(path)


def _findings(molecules: Molecules, notes: list[str]) -> list[Finding]:
    count = " ".join([str(molecules.count()), *notes])
    kinetics = molecules.kinetics
    return [
        Finding("Count", count, not molecules.warning),
        Finding("Kinetics", str(kinetics), None, _kinetics_charts(kinetics)),
    ]


def _kinetics_charts(kinetics: Kinetics) -> tuple[Chart, ...]:
    histograms = {
        ("Dark times", "Frames", "Returns"): kinetics.observed_dark_frames,
        ("Blink lengths", "Frames", "Blinks"): kinetics.observed_on_frames,
        ("Blinks until bleaching or the end", "Blinks", "Molecules"): kinetics.observed_blinks,
    }
    charts = []
    for labels, values in histograms.items():
        if len(values):
            longest = int(np.quantile(values, 0.995))
            counts, edges = np.histogram(values, np.arange(0.5, longest + 2, longest // 40 + 1))
            charts.append(Chart(*labels, [Series("bars", edges, counts)]))
    return tuple(charts)
