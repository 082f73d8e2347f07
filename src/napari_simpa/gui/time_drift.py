"""Drift in the viewer: looked for after each run, pointed out, plotted and corrected."""

from typing import Any

import napari
import numpy as np
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox

from napari_simpa.analysis.drift import Drift, blurs, describe, estimate_drift
from napari_simpa.errors import SimpaError
from napari_simpa.gui.findings import FindingsView
from napari_simpa.gui.panel import Note, Panel, row
from napari_simpa.gui.session import Session, SessionPart
from napari_simpa.gui.tasks import Task
from napari_simpa.progress import Checkpoint
from napari_simpa.report.findings import Chart, Finding, Length, Series
from napari_simpa.report.recording import analysed_frames

_TYPICAL_ROWS = 500_000
_PLOTTED_FRAMES = 2000
_NOT_YET = "Drift is looked for once a run has ended."


class DriftWatch(SessionPart):
    """Knows the drift of finished results: the one they hold, or else one estimated unasked."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.task = Task(self)
        self.task.failed.connect(lambda text: self._show(None, False, text))
        session.closing.connect(self.task.close)
        session.run_changed.connect(self._forget)
        session.running_changed.connect(self._forget)
        session.localizations_changed.connect(self._look)
        self._forget()

    @property
    def corrected(self) -> bool:
        return getattr(self.session.run, "drift", None) is not None

    def estimate(self, fiducials: bool) -> None:
        """Estimate afresh. A correction that is in force follows the new estimate."""
        self.session.require_run()
        if self.session.running:
            raise SimpaError("Drift is estimated once the run has ended.")
        self._start(None, fiducials)

    def correct(self, on: bool) -> None:
        self.session.require_run().set_drift(self.drift if on else None)
        self.session.reload()
        self.changed.emit()

    def _forget(self) -> None:
        self.task.cancel()
        self._seen: Any = None
        self._show(None, False, "")
        self._look()

    def _look(self) -> None:
        session = self.session
        if session.localizations is None or session.running:
            return
        stored = session.run.drift
        # An imported table's pixels, and so its drift, change with the pixel size.
        if self._seen != (session.pixel_size_nm,) or stored not in (None, self.drift):
            self._seen = (session.pixel_size_nm,)
            self._start(stored, fiducials=False)

    def _start(self, known: Drift | None, fiducials: bool) -> None:
        run, size = self.session.run, self.session.pixel_size_nm

        def work(checkpoint: Checkpoint) -> tuple[Drift, bool, str]:
            drift = known or estimate_drift(run.uncorrected, run.shape[0], fiducials, checkpoint)
            rows = run.thresholded.sample(_TYPICAL_ROWS)
            return drift, blurs(drift, rows), describe(drift, rows, size)

        self.task.start(work, lambda found: self._show(*found))

    def _show(self, drift: Drift | None, blurring: bool, verdict: str) -> None:
        self.drift, self.blurring, self.verdict = drift, blurring, verdict
        if drift is not None and self.corrected and self.session.run.drift is not drift:
            self.correct(True)
        self.changed.emit()


class DriftPrompt(Panel):
    """Takes no room unless uncorrected drift blurs the result."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.layout().setContentsMargins(0, 0, 0, 0)
        self.drift = DriftWatch.of(self.session)
        self.note = Note()
        tip = "Takes the stage's movement out of the image and exports. Undo it under Time."
        self.correct = self.button("Correct drift", tip, lambda: self.drift.correct(True))
        self.add(row(self.note, self.correct)).layout().setStretch(0, 1)
        self.drift.changed.connect(self._follow)
        self.session.localizations_changed.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        found = self.drift.drift
        if found is not None:
            blur = Length.of(self.session.pixel_size_nm)(found.blur_px, 2)
            self.note.setText(f"⚠ Drift blurs the image by {blur}.")
        self.setVisible(self.drift.blurring and not self.drift.corrected)


class DriftPanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.drift = DriftWatch.of(self.session)
        self.findings = self.add(FindingsView(self.session))
        self.apply = QCheckBox("Correct drift")
        self.apply.setToolTip("The image, counts and exports follow. Untick it to go back.")
        self.apply.clicked.connect(lambda on: self.attempt(lambda: self.drift.correct(on)))
        self.fiducials = QCheckBox("Use beads")
        self.fiducials.setToolTip("Follow fiducials, which shine throughout, instead of blinks.")
        self.fiducials.clicked.connect(lambda: self.attempt(self._estimate))
        tip = "Estimate the drift again, with the present thresholds."
        self.again = self.button("Estimate", tip, self._estimate)
        self.add(row(self.apply, self.fiducials, self.again))
        self.drift.task.busy_changed.connect(self._show_busy)
        self.drift.task.progressed.connect(self._show_progress)
        self.watch(
            self.drift.changed, self.drift.task.busy_changed, self.session.localizations_changed
        )

    def refresh(self) -> None:
        watch = self.drift
        self.apply.setChecked(watch.corrected)
        self.apply.setEnabled(watch.corrected or watch.drift is not None)
        if watch.drift is None:
            waiting = "Looking for drift…" if watch.task.busy else _NOT_YET
            finding = Finding("Stage", watch.verdict or waiting, False if watch.verdict else None)
        else:
            frames = analysed_frames(self.session.run)
            chart = _path_chart(watch.drift, frames, Length.of(self.session.pixel_size_nm))
            finding = Finding("Stage", watch.verdict, watch.corrected or not watch.blurring, chart)
        self.findings.set_findings([finding])

    def _estimate(self) -> None:
        self.drift.estimate(self.fiducials.isChecked())


def _path_chart(drift: Drift, analysed: range, length: Length) -> tuple[Chart, ...]:
    frames = np.array(analysed[:: len(analysed) // _PLOTTED_FRAMES + 1])
    paths = {"x": drift.x_px, "y": drift.y_px, "uncertainty": drift.uncertainty_px}
    lines = [Series("line", frames, px[frames] * length.per_px, name) for name, px in paths.items()]
    return (Chart("Path of the stage", "Frame", f"Drift ({length.unit})", lines),)
