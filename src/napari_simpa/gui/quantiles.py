"""The histogram of a movie's pixels, with the window model's two quantiles to drag."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import Qt, Signal

from napari_simpa.gui.plots import Plot
from napari_simpa.gui.session import Session
from napari_simpa.priors.window import QUANTILE_KEYS, Histogram
from napari_simpa.report.findings import GREEN, GREY, ORANGE


class QuantilePlot(Plot):
    moved = Signal(str, float)

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Pixel value (ADU)", height=120)
        self.hideAxis("left")
        self.setToolTip(
            "Drag the lines. Pixels between them are taken for the peaks of single molecules, "
            "those to the left for background. The height is logarithmic."
        )
        self._bars = self.bars([0, 1], [0], GREY)
        self.lines = []
        for key, colour in zip(QUANTILE_KEYS, (ORANGE, GREEN), strict=True):
            line = pg.InfiniteLine(movable=True, pen=pg.mkPen(colour, width=3))
            line.setCursor(Qt.CursorShape.SizeHorCursor)
            line.sigPositionChangeFinished.connect(partial(self._release, key))
            self.addItem(line)
            self.lines.append(line)

    def draw(self, histogram: Histogram) -> None:
        self._histogram = histogram
        self._bars.setData(histogram.edges, np.log1p(histogram.counts))
        for line, cut in zip(self.lines, histogram.cuts, strict=True):
            line.setBounds(histogram.edges[[0, -1]])
            line.setValue(cut)

    def _release(self, key: str, line: pg.InfiniteLine) -> None:
        self.moved.emit(key, round(self._histogram.quantile_at(line.value()), 9))
