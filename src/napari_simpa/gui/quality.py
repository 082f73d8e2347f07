"""The Quality panel: resolution, precision and bias of the table, and the report."""

from pathlib import Path

import napari

from napari_simpa.gui.dialogs import ask_save_path
from napari_simpa.gui.findings import FindingsView
from napari_simpa.gui.panel import Note, Panel
from napari_simpa.report.page import write_report
from napari_simpa.report.quality import assess


class QualityPanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.hint = self.add(Note())
        self.findings = self.add(FindingsView(self.session))
        tip = "One page with the image, these measures, diagnostics, settings and methods."
        self.add(self.button("Write report…", tip, self._ask_and_write))
        self.writing = self.new_task()
        session = self.session
        self.watch(session.localizations_changed, session.run_changed, session.running_changed)

    def refresh(self) -> None:
        self.task.cancel()
        self.findings.set_findings([])
        if self.session.localizations is None or self.session.running:
            self.hint.setText("Resolution and precision show here once a run has ended.")
        else:
            self.hint.setText("")
            run = self.session.run
            self.task.start(lambda checkpoint: assess(run, checkpoint), self.findings.set_findings)

    def write(self, path: Path) -> None:
        run, movie = self.session.require_run(), self.session.movie
        drawing = self.session.settings.render
        self.writing.start(
            lambda checkpoint: write_report(run, path, drawing, movie, checkpoint=checkpoint),
            lambda _: self.say(f"Wrote {path}."),
        )

    def _ask_and_write(self) -> None:
        self.session.require_run()
        if path := ask_save_path(self, "report.html", "Web page (*.html)"):
            self.write(path)
