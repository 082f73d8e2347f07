"""The Time panel: drift, molecules, and the window model's On and Off durations."""

import napari
import numpy as np

from napari_simpa.gui.controls import fold
from napari_simpa.gui.findings import FindingsView
from napari_simpa.gui.panel import Panel
from napari_simpa.gui.time_drift import DriftPanel
from napari_simpa.gui.time_molecules import MoleculesPanel
from napari_simpa.progress import Checkpoint
from napari_simpa.report.findings import Chart, Finding, Series
from napari_simpa.run import Run
from napari_simpa.window.durations import durations, merged_count


class TimePanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.drift = self.add(DriftPanel(self.viewer))
        self.molecules = self.add(MoleculesPanel(self.viewer))
        self.durations = DurationsPanel(self.viewer)
        self._durations = self.add(fold("On and Off durations", self.durations))
        self.watch(self.session.run_changed)

    def refresh(self) -> None:
        run = self.session.run
        self._durations.setVisible(isinstance(run, Run) and run.settings.model == "window")


class DurationsPanel(Panel):
    """Reads the whole average field, so it waits until it is shown."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.findings = self.add(FindingsView(self.session))
        self.watch(self.session.localizations_changed, self.session.running_changed)

    def refresh(self) -> None:
        self.task.cancel()
        self.findings.set_findings([])
        run = self.session.run
        if isinstance(run, Run) and not self.session.running:
            self.task.start(lambda watch: _durations(run, watch), self.findings.set_findings)


def _durations(run: Run, checkpoint: Checkpoint) -> list[Finding]:
    spells = durations(run.map("average_field"), run.plan.job.frames, checkpoint)
    findings = []
    states = {"On": (spells.on, spells.expected_on), "Off": (spells.off, spells.expected_off)}
    for state, (counts, mean) in states.items():
        if counts.any():
            bars = Series("bars", np.arange(len(counts)) + 0.5, counts[1:] / counts.sum())
            chart = Chart(f"{state} durations", "Frames", "Share of spells", [bars])
            findings.append(Finding(state, f"{mean:.2f} frames on average.", None, (chart,)))
    within = spells.reappearance_frames
    merged = merged_count(run.localizations, within)
    text = f"{merged:,} molecules, if a pixel that shines again within {within} frames is the same."
    return [*findings, Finding("Merged count", text)]
