"""The priors: measured from the movie in one click, plotted, and open to change."""

from itertools import zip_longest
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QWidget

from napari_simpa import psf
from napari_simpa.gui import compiling
from napari_simpa.gui.forms import SettingsForm, plain_keys
from napari_simpa.gui.panel import Note, Panel, row
from napari_simpa.gui.plots import Plot
from napari_simpa.gui.preview import PreviewPanel
from napari_simpa.gui.quantiles import QuantilePlot
from napari_simpa.gui.setup_panel import SAMPLING
from napari_simpa.priors import emitter, window
from napari_simpa.priors.curve import PriorCurve
from napari_simpa.progress import Checkpoint
from napari_simpa.report.findings import with_unit
from napari_simpa.run import measure
from napari_simpa.settings import Settings

PSF_LAYER = "Spot shape (PSF)"
_MODEL_OF = {"emitter": "emitter", "psf": "emitter", "window": "window"}


class PriorsPanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        session = self.session
        tip = "Run does this by itself. Press it to see the priors first."
        self.elicit = self.button("Measure from the movie", tip, self.measure)
        tip = "Show the spot, from sharpest to widest, as a layer above the movie."
        self.show_psf = self.button("Show spot shape", tip, self._show_psf)
        self.add(row(self.elicit, self.show_psf))
        self.preview = self.add(PreviewPanel(self.viewer))
        self.preview.layout().setContentsMargins(0, 0, 0, 0)
        self.quantiles = self.add(QuantilePlot(session))
        self.quantiles.moved.connect(self._move_quantile)
        keys = [
            f"{section}.{key}"
            for section in _MODEL_OF
            for key in plain_keys(getattr(session.settings, section))
        ]
        self.form = self.add(SettingsForm(session, *(key for key in keys if key not in SAMPLING)))
        self.plots: list[Plot] = []
        self._titles: list[Note] = []
        self._grid = QGridLayout(self.add(QWidget()))
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(0)
        self._tried: Any = None
        self.watch(session.settings_changed)

    def measure(self) -> None:
        movie, settings = self.session.require_movie(), self.session.settings
        self._tried = _inputs(settings)

        def work(checkpoint: Checkpoint) -> Settings:
            compiling.wait(settings.model, checkpoint)
            return measure(movie, settings, checkpoint)

        self.say("")
        self.task.start(work, self.session.adopt_measured)

    def refresh(self) -> None:
        settings = self.session.settings
        known = getattr(settings.measured, settings.model) is not None
        is_window = settings.model == "window"
        for key in self.form.editors:
            self.form.show_field(key, _MODEL_OF[key.partition(".")[0]] == settings.model)
        values: Any = {}
        if known:
            values = window.in_force(settings) if is_window else settings.measured.emitter
        self.form.show_measured({f"{settings.model}.{key}": v for key, v in dict(values).items()})
        self.show_psf.setVisible(known and not is_window)
        self.quantiles.setVisible(known and is_window)
        if known and is_window:
            self.quantiles.draw(window.histogram(settings))
        self._draw_curves((window if is_window else emitter).curves(settings) if known else [])
        if self.session.layers.get(PSF_LAYER) is not None and settings.measured.psf is not None:
            self._show_psf()
        # The preview measures for itself.
        idle = self.session.movie is not None and not self.preview.live.isChecked()
        if known and idle and _inputs(settings) != self._tried:
            self.measure()

    def _move_quantile(self, key: str, quantile: float) -> None:
        self.attempt(lambda: self.session.change({key: quantile}))

    def _draw_curves(self, curves: list[PriorCurve]) -> None:
        while len(self.plots) < len(curves):
            line, column = divmod(len(self.plots), 2)
            plot, title = Plot(self.session, height=58), Note()
            plot.hideAxis("left")
            plot.setToolTip("The prior: what is expected before a frame is seen.")
            title.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom)
            self._grid.addWidget(title, 2 * line, column)
            self._grid.addWidget(plot, 2 * line + 1, column)
            self._grid.setColumnStretch(column, 1)
            self.plots.append(plot)
            self._titles.append(title)
        for plot, title, curve in zip_longest(self.plots, self._titles, curves):
            plot.clear()
            plot.setVisible(curve is not None)
            title.setText(curve and with_unit(curve.label, curve.unit))
            if curve is not None:
                plot.area(curve.x, curve.density)

    def _show_psf(self) -> None:
        spots = self.session.settings.measured.psf.images  # type: ignore[union-attr]
        strip = np.hstack(list(spots)) / spots.max()
        new = self.session.layers.get(PSF_LAYER) is None
        self.session.layers.show(
            PSF_LAYER,
            strip,
            pixel_px=1 / psf.STEPS,
            origin_px=(-1 - len(strip) / psf.STEPS, 0),
            of_run=False,
            colormap="magma",
            contrast_limits=(0, 1),
            gamma=0.6,
        )
        if new:
            self.viewer.reset_view()


def _inputs(settings: Settings) -> tuple[Any, ...]:
    """The choices that call for measuring again."""
    return settings.model, settings.camera, settings.psf, settings.window
