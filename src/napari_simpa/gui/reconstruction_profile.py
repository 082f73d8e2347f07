"""The profile along a line that the user draws, with the width of its peaks."""

from typing import Any

import napari

from napari_simpa.analysis.profile import Profile, line_profile
from napari_simpa.gui.forms import Form
from napari_simpa.gui.panel import Note, Panel
from napari_simpa.gui.plots import Plot
from napari_simpa.report.findings import GREEN, ORANGE, Length
from napari_simpa.settings.base import Section, option

LINE = "Profile line"


class Band(Section):
    thickness_px: float = option(
        2.0, "Line thickness", "In camera pixels. A thicker line averages more.", unit="px", gt=0
    )


class ProfilePanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.add(self.button("Draw a line", "Then drag across a structure.", self.draw_line))
        self.form = self.add(Form(Band()))
        self.plot = self.add(Plot(self.session, height=130))
        self.widths = self.add(Note())
        self.watch(self.session.localizations_changed, self.form.changed)

    def draw_line(self) -> None:
        self.session.require_run()
        layer = self.session.layers.let_draw(LINE, "add_line", self._on_drawn, opacity=0.35)
        layer.current_edge_color, layer.current_edge_width = GREEN, self.form.value.thickness_px
        self.say("Drag across a structure. The newest line is measured.")

    def refresh(self) -> None:
        self.plot.hide()
        self.widths.setText("")
        rows, layer = self.session.localizations, self.session.layers.get(LINE)
        if rows is not None and layer is not None and layer.data:
            thickness = self.form.value.thickness_px
            layer.edge_width = layer.current_edge_width = thickness
            start, end = layer.data[-1][[0, -1], ::-1]
            self.say("")
            self.task.start(lambda _: line_profile(rows.table, start, end, thickness), self._show)

    def _on_drawn(self, event: Any) -> None:
        if event.action in ("added", "changed", "removed"):
            self.refresh()

    def _show(self, profile: Profile) -> None:
        length = Length.of(self.session.pixel_size_nm)
        edges = profile.edges_px * length.per_px
        self.plot.clear()
        self.plot.show()
        self.plot.label(f"Along the line ({length.unit})", "Blinks")
        self.plot.bars(edges, profile.counts)
        self.plot.line((edges[1:] + edges[:-1]) / 2, profile.fit, ORANGE)
        lines = [
            f"Width (FWHM) {length(peak.fwhm_px)} ± {length(peak.fwhm_error_px, 2)}"
            for peak in profile.peaks
        ]
        if len(profile.peaks) == 2:
            gap = profile.peaks[1].centre_px - profile.peaks[0].centre_px
            lines.append(f"Two peaks, {length(gap)} apart")
        self.widths.setText("\n".join(lines) or "No peak stands out along this line.")
