"""Findings as sentences, with one of their charts at a time."""

import re
from itertools import cycle

from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_simpa.gui.controls import Choice
from napari_simpa.gui.panel import Note
from napari_simpa.gui.plots import Plot
from napari_simpa.gui.session import Session
from napari_simpa.report.findings import GREEN, GREY, ORANGE, PALETTE, Chart, Finding

_COLOURS = {True: GREEN, False: ORANGE, None: GREY}
_BEFORE_UNIT = re.compile(r"(?<=\d) (?=(nm|px)\b)")


class FindingsView(QWidget):
    """The first `leading` findings stand above the chart, and the rest below it."""

    def __init__(self, session: Session, leading: int | None = None) -> None:
        super().__init__()
        self.notes: list[Note] = []
        self.choice, self.plot = Choice(), Plot(session, height=170)
        self.choice.setToolTip("The chart to show.")
        self.choice.activated.connect(self._draw)
        self._leading = leading
        self._charts: dict[str, Chart] = {}
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.addWidget(self.choice)
        self._column.addWidget(self.plot)
        self.set_findings([])

    def set_findings(self, findings: list[Finding]) -> None:
        for note in self.notes:
            self._column.removeWidget(note)
            note.hide()
            note.deleteLater()
        self.notes = [
            Note(_BEFORE_UNIT.sub("\N{NO-BREAK SPACE}", str(finding))) for finding in findings
        ]
        for place, (note, finding) in enumerate(zip(self.notes, findings, strict=True)):
            note.setStyleSheet(f"border-left: 3px solid {_COLOURS[finding.good]}; padding: 2px;")
            self._column.insertWidget(
                place if place < (self._leading or len(findings)) else -1, note
            )
        self._charts = {chart.title: chart for finding in findings for chart in finding.charts}
        chosen = self.choice.currentText()
        self.choice.offer(dict.fromkeys(self._charts))
        self.choice.setCurrentText(chosen)
        self.choice.setVisible(len(self._charts) > 1)
        self.plot.setVisible(bool(self._charts))
        self._draw()

    def _draw(self) -> None:
        self.plot.clear()
        if chart := self._charts.get(self.choice.currentText()):
            self.plot.label(chart.x_label, chart.y_label)
            coloured = list(zip(chart.series, cycle(PALETTE)))
            for series, colour in coloured:
                draw = self.plot.bars if series.kind == "bars" else self.plot.line
                draw(series.x, series.y, colour)
            self.plot.legend({series.name: colour for series, colour in coloured if series.name})
