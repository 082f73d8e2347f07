"""Small plots in the viewer's theme."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyqtgraph as pg
from napari.utils.theme import get_theme
from qtpy.QtGui import QFontMetrics

from napari_simpa.gui.session import Session
from napari_simpa.report.findings import BLUE, GREY


class _BottomAxis(pg.AxisItem):
    """Leaves out ticks whose numbers would overlap."""

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        levels = []
        for spacing, values in super().tickValues(low, high, size)[:1]:
            widest = max(self.tickStrings(values, 1, spacing), key=len, default="")
            width = QFontMetrics(self.font()).horizontalAdvance(f" {widest} ")
            levels.append((spacing, values[:: 1 + int(width / size * abs(high - low) / spacing)]))
        return levels


class Plot(pg.PlotWidget):
    """Leaves the mouse wheel to the panel that it sits in."""

    def __init__(self, session: Session, x: str = "", y: str = "", height: int = 150) -> None:
        axes = {"bottom": _BottomAxis("bottom")}
        super().__init__(background=None, enableMenu=False, axisItems=axes)
        self.setFixedHeight(height)
        self.setMinimumWidth(120)
        self.setStyleSheet("background: transparent; border: none; padding: 0;")
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self._session = session
        self.getPlotItem().layout.setContentsMargins(1, 8 if y else 1, 4, 1)  # for the ticks' text
        for side in ("bottom", "left"):
            self.getAxis(side).setStyle(maxTickLevel=0, tickLength=3)
            # On a labelled axis, this would freeze the ticks at the prefix of the range in view.
            self.getAxis(side).enableAutoSIPrefix(False)
        self.label(x, y)
        self._apply_theme()
        session.theme_changed.connect(self._apply_theme)

    def label(self, x: str, y: str = "") -> None:
        for side, text in (("bottom", x), ("left", y)):
            self.getAxis(side).setLabel(text or None)

    def legend(self, colours: Mapping[str, str]) -> None:
        """A line of names above the plot, where it covers no data."""
        names = [f'<b style="color: {colour}">■ {name}</b>' for name, colour in colours.items()]
        self.setTitle(" &nbsp; ".join(names) or None, size=f"{self.font().pointSize()}pt")

    def line(self, x: Any, y: Any, colour: str = BLUE) -> pg.PlotDataItem:
        pen = pg.mkPen(colour, width=1.5)
        return self.plot(np.asarray(x), np.asarray(y), pen=pen, antialias=True)

    def area(self, x: Any, y: Any, colour: str = BLUE) -> None:
        curve = self.line(x, y, colour)
        curve.setFillLevel(0)
        curve.setFillBrush(colour + "50")

    def dots(self, x: Any, y: Any, colour: str = BLUE) -> pg.PlotDataItem:
        style = {"symbol": "o", "symbolSize": 4, "symbolPen": None, "symbolBrush": colour}
        return self.plot(np.asarray(x), np.asarray(y), pen=None, **style)

    def bars(self, edges: Any, heights: Any, colour: str = BLUE) -> pg.PlotDataItem:
        """A histogram, with one more edge than heights."""
        style = {"stepMode": "center", "fillLevel": 0, "brush": colour + "90", "pen": colour}
        return self.plot(np.asarray(edges), np.asarray(heights), **style)

    def wheelEvent(self, event: Any) -> None:
        event.ignore()

    def _apply_theme(self) -> None:
        text = get_theme(self._session.viewer.theme).text.as_hex()
        for side in ("bottom", "left"):
            self.getAxis(side).setPen(GREY)
            self.getAxis(side).setTextPen(text)
