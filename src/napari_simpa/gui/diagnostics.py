"""The Diagnostics panel: do the chains agree, do the priors matter, and is the answer right?"""

from collections.abc import Callable

import napari
import pandas as pd

from napari_simpa.gui import compiling
from napari_simpa.gui.dialogs import ask_open_path
from napari_simpa.gui.findings import FindingsView
from napari_simpa.gui.movies import TRUTH
from napari_simpa.gui.panel import Note, Panel, row
from napari_simpa.progress import Checkpoint, part
from napari_simpa.report.convergence import check_convergence
from napari_simpa.report.findings import GREEN, ORANGE, PINK, Finding
from napari_simpa.report.sensitivity import check_sensitivity
from napari_simpa.report.trials import choose_patch
from napari_simpa.report.truth import Comparison, Truth, compare_with_truth
from napari_simpa.settings import Settings

MARKS = "Hits, misses, false points"
_COLOURS = {"hit": GREEN, "miss": ORANGE, "false": PINK}
_SYMBOLS = {"hit": "disc", "miss": "square", "false": "x"}
_HINT = "Both checks try the present settings on a small patch around the frame in view."
_LEGEND = "Hits are green discs, misses orange squares and false points pink crosses."


class DiagnosticsPanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.chains = self.button(
            "Check sampling",
            "Run several chains, and see whether they agree.",
            lambda: self._check(check_convergence),
        )
        self.priors = self.button(
            "Check priors",
            "Sensitivity analysis: run under wider and shifted priors, and compare.",
            lambda: self._check(check_sensitivity),
        )
        self.add(row(self.chains, self.priors))
        tip = "Score the results against a table of true positions. A sample has its own."
        self.stop = self.button("Stop", "Stop the check.", self.task.cancel)
        self.against_truth = self.button("Compare with truth…", tip, self._ask_for_truth)
        self.add(row(self.against_truth, self.stop))
        self.hint = self.add(Note(_HINT))
        self.findings = self.add(FindingsView(self.session, leading=1))
        self._truth: Truth | None = None
        self._marks = pd.DataFrame()
        self.stop.setEnabled(False)
        self.task.busy_changed.connect(self.stop.setEnabled)
        self.session.movie_changed.connect(self._clear)
        self.session.run_changed.connect(self._drop_truth)
        self.session.frame_changed.connect(self._follow_frame)
        self.watch(self.session.localizations_changed)

    def compare(self, truth: Truth) -> None:
        run = self.session.require_run()
        self.task.start(
            lambda _: compare_with_truth(run, truth), lambda c: self._compared(truth, c)
        )

    def refresh(self) -> None:
        """A comparison follows the thresholds and filters, for as long as its layer is kept."""
        if self._truth is not None and self.session.layers.get(MARKS) is not None:
            self.compare(self._truth)

    def _check(self, check: Callable[..., list[Finding]]) -> None:
        session = self.session
        movie, settings = session.require_movie(), session.settings
        frame, found = session.frame, session.localizations

        def work(checkpoint: Checkpoint) -> tuple[Settings, list[Finding]]:
            compiling.wait(settings.model, checkpoint)
            rows = None if found is None else found.columns("frame", "x_px", "y_px")
            patch = choose_patch(movie, settings, frame, rows, part(checkpoint, 0, 0.1))
            return patch.settings, check(patch, part(checkpoint, 0.1, 1))

        self._clear()
        self.task.start(work, lambda result: self._checked(*result))

    def _checked(self, measured: Settings, findings: list[Finding]) -> None:
        self.session.adopt_measured(measured)
        self.hint.setText("")
        self.findings.set_findings(findings)

    def _clear(self) -> None:
        self._truth = None
        self.session.layers.remove(MARKS)
        self.hint.setText(_HINT)
        self.findings.set_findings([])

    def _drop_truth(self) -> None:
        if self._truth is not None:
            self.task.cancel()
            self._clear()

    def _ask_for_truth(self) -> None:
        self.session.require_run()
        if TRUTH in (metadata := getattr(self.session.movie_layer, "metadata", {})):
            self.compare(metadata[TRUTH])
        elif path := ask_open_path(self, "True positions", "Tables (*.csv *.hdf5 *.parquet)"):
            self.compare(path)

    def _compared(self, truth: Truth, comparison: Comparison) -> None:
        self._truth, self._marks = truth, comparison.marks
        self.hint.setText(_LEGEND)
        self.findings.set_findings(comparison.findings)
        self._show_marks()

    def _follow_frame(self) -> None:
        if self.session.layers.get(MARKS) is not None:
            self._show_marks()

    def _show_marks(self) -> None:
        frame = self.session.frame
        marks = self._marks.iloc[slice(*self._marks["frame"].searchsorted([frame, frame + 1]))]
        positions = marks[["frame", "y_px", "x_px"]].to_numpy(float)
        layer = self.session.layers.show(
            MARKS, positions, "points", size=1, canvas_size_limits=(6, 12)
        )
        layer.features, layer.editable = marks.reset_index(drop=True), False
        if len(marks):
            layer.face_color = layer.border_color = marks["outcome"].map(_COLOURS).tolist()
            layer.symbol = marks["outcome"].map(_SYMBOLS).tolist()
