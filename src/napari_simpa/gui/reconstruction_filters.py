"""Reversible filters: a column's range on its histogram, drawn regions and local density."""

from typing import Any

import napari
import numpy as np
import pandas as pd
import pyqtgraph as pg

from napari_simpa.analysis.selection import Selection
from napari_simpa.columns import COLUMNS
from napari_simpa.gui.controls import Choice
from napari_simpa.gui.forms import Form, SettingsForm
from napari_simpa.gui.layers import outlines
from napari_simpa.gui.panel import Note, Panel, row
from napari_simpa.gui.plots import Plot
from napari_simpa.report.findings import ORANGE, with_unit
from napari_simpa.settings.filters import FilterSettings, Range

REGIONS = "Filter regions"
_BINS = 60
_SAMPLE = 200_000


class FiltersPanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.column = self.add(Choice())
        self.column.setToolTip("The column to filter by. A tick marks those that are filtered.")
        self.column.activated.connect(self._show_column)
        self.plot = self.add(Plot(self.session, height=110))
        self.plot.setToolTip("Drag the orange lines: what lies between them is kept.")
        self.band = pg.LinearRegionItem(pen=pg.mkPen(ORANGE, width=2), brush=ORANGE + "18")
        self.band.sigRegionChangeFinished.connect(self._on_drag)
        self.limits = self.add(Form(Range()))
        self.limits.changed.connect(lambda: self._limit(self.limits.value))
        for editor in self.limits.editors.values():
            editor.setPlaceholderText("no limit")
        self.density = self.add(
            SettingsForm(self.session, "filters.neighbours", "filters.radius_px")
        )
        draw = self.button("Draw regions", "Keep only what lies in the shapes.", self.draw_regions)
        self.add(row(draw, self.button("Clear filters", "Show everything again.", self.clear)))
        self.count = self.add(Note())
        self._sample, self._edges = pd.DataFrame(), np.zeros(2)
        self.watch(self.session.localizations_changed, self.session.run_changed)

    def refresh(self) -> None:
        if (kept := self.session.localizations) is None:
            self._show(0, Selection.whole(pd.DataFrame()))
        else:
            run = self.session.run
            self.task.start(lambda _: run.thresholded, lambda rows: self._show(len(kept), rows))

    def draw_regions(self) -> None:
        self.session.require_run()
        stored = [np.fliplr(corners) for corners in self.session.settings.filters.regions]
        style = {"data": stored, "edge_color": ORANGE, "edge_width": 0.2}
        self.session.layers.let_draw(REGIONS, "add_polygon_lasso", self._on_regions, **style)
        self.say("Draw around what you want to keep.")

    def clear(self) -> None:
        self.session.layers.remove(REGIONS)
        self.session.change({"filters": FilterSettings()})

    def _show(self, kept: int, unfiltered: Selection) -> None:
        total = len(unfiltered)
        self.count.setText(f"Keeping {kept:,} of {total:,} localisations." if total else "")
        self._sample = unfiltered.sample(_SAMPLE).select_dtypes("number")
        chosen, ranges = self.column.currentData(), self.session.settings.filters.ranges
        self.column.offer({self._label(n) + " ✓" * (n in ranges): n for n in self._sample})
        self.column.setCurrentIndex(max(self.column.findData(chosen or "uncertainty_px"), 0))
        self._show_column()

    def _label(self, name: str) -> str:
        _, label, unit = COLUMNS.get(name, ("", name, ""))
        return with_unit(label, "nm" if unit == "px" and self.session.pixel_size_nm else unit)

    def _scale(self, name: str) -> float:
        """Shown units per stored unit."""
        return (name.endswith("_px") and self.session.pixel_size_nm) or 1.0

    def _show_column(self) -> None:
        self.plot.clear()
        for widget in (self.column, self.plot, self.limits):
            widget.setVisible(self.column.count() > 0)
        if (name := self.column.currentData()) is None:
            return
        stored = self.session.settings.filters.ranges.get(name, Range())
        shown = _scaled(stored, self._scale(name))
        self.limits.set_value(shown)
        values = self._sample[name].to_numpy(float) * self._scale(name)
        if (values := values[np.isfinite(values)]).size:
            span = values.min(), float(np.percentile(values, 99.8))
            counts, self._edges = np.histogram(values, _BINS, span)
            self.plot.bars(self._edges, counts)
            self.plot.getAxis("left").hide()
            first, last = self._edges[[0, -1]]
            self.band.blockSignals(True)
            self.band.setBounds((first, last))
            self.band.setRegion(
                (
                    first if shown.low is None else shown.low,
                    last if shown.high is None else shown.high,
                )
            )
            self.band.blockSignals(False)
            self.plot.addItem(self.band)

    def _on_drag(self) -> None:
        """A line at the histogram's end sets no limit."""
        low, high = self.band.getRegion()
        self._limit(
            Range(
                low=float(f"{low:.4g}") if low > self._edges[0] else None,
                high=float(f"{high:.4g}") if high < self._edges[-1] else None,
            )
        )

    def _limit(self, shown: Range) -> None:
        if (name := self.column.currentData()) is not None:
            ranges = self.session.settings.filters.ranges | {
                name: _scaled(shown, 1 / self._scale(name))
            }
            self.session.change(
                {"filters.ranges": {n: r for n, r in ranges.items() if r != Range()}}
            )

    def _on_regions(self, event: Any) -> None:
        if event.action in ("added", "changed", "removed"):
            self.session.change({"filters.regions": outlines(event.source)})


def _scaled(limits: Range, factor: float) -> Range:
    return Range(**{side: value * factor for side, value in limits if value is not None})
