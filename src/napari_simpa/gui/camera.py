"""The Camera panel: calibrate, see the evidence, and keep profiles and pixel maps."""

from typing import Any

import napari
import numpy as np
from qtpy.QtWidgets import QLabel, QSpinBox

from napari_simpa.camera import Study, study_camera
from napari_simpa.camera.summary import describe
from napari_simpa.gui.camera_files import maps_controls, profile_controls
from napari_simpa.gui.controls import Choice, fold
from napari_simpa.gui.forms import SettingsForm, spelled
from napari_simpa.gui.panel import Note, Panel, row
from napari_simpa.gui.plots import Plot
from napari_simpa.report.findings import GREY, ORANGE

METHODS = {"Automatic": "auto", "From blinking": "blinking", "From bleaching": "bleaching"}
U_LAYER, K_LAYER, BAD_LAYER = "Denoised image u", "Bleaching rate k", "Bad pixels"
TRACE_FRAMES = 500


class CameraPanel(Panel):
    """A run measures the camera by itself; this panel shows and steers that measurement."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.study: Study | None = None
        self._studied = self.session.settings.camera
        self.method = Choice(METHODS)
        self.method.setToolTip("Bleaching suits a series that fades without blinking.")
        self.start = self.button("Calibrate", "Measure the camera from the movie.", self._toggle)
        self.add(row(QLabel("Method"), self.method, self.start)).layout().setStretch(1, 1)
        self.summary, self.warnings = self.add(Note()), self.add(Note())
        self.warnings.setStyleSheet(f"border-left: 3px solid {ORANGE}; padding: 4px;")
        self.noise_plot = self.add(Plot(self.session, "Mean (ADU)", "Variance (ADU²)"))
        self.form = self.add(SettingsForm(self.session, "camera"))

        self.pixel = QSpinBox(), QSpinBox()
        for box, axis in zip(self.pixel, ("y ", "x "), strict=True):
            box.setPrefix(axis)
            box.setToolTip("The pixel to plot. Or click on the movie.")
            box.valueChanged.connect(self._trace)
        self.trace_plot = Plot(self.session, "Frame", "Counts (ADU)")
        self.decay = Note()
        self.trace_fold = self.add(
            fold("One pixel over time", row(*self.pixel[::-1]), self.trace_plot, self.decay)
        )
        self.trace_task = self.new_task()
        self.add(
            fold(
                "Profiles",
                *profile_controls(self, lambda: self.study.camera if self.study else None),
            )
        )
        self.add(fold("sCMOS maps", *maps_controls(self)))

        self.task.busy_changed.connect(self._label_button)
        self.trace_fold.toggled.connect(self._trace)
        self.session.movie_changed.connect(self._forget)
        self.session.settings_changed.connect(self._follow_settings)
        self.watch(self.session.movie_changed, self.session.settings_changed)
        self.follow_clicks(self._on_click)

    def calibrate(self) -> None:
        movie, method = self.session.require_movie(), self.method.currentData()
        settings = self._studied = self.session.settings.camera
        self.task.start(lambda check: study_camera(movie, settings, method, check), self._show)

    def refresh(self) -> None:
        camera = self.study.camera if self.study else self.session.settings.measured.camera
        self.summary.setText(
            "\n".join(describe(camera))
            if camera
            else "Run measures the camera by itself. Calibrate to see what it finds."
        )
        self.warnings.setText("\n".join(camera.notes) if camera else "")
        names = ("gain", "offset", "read_variance", "saturation") if camera else ()
        shown = {f"camera.{name}": getattr(camera, name) for name in names}
        self.form.show_measured(shown | {"camera.maps": "none"})
        self.form.editors["camera.kind"].setItemText(
            0,
            f"{spelled(camera.kind)} (auto)" if camera and not self._studied.kind else "Automatic",
        )
        self.noise_plot.clear()
        self.noise_plot.setVisible(self.study is not None)
        if self.study:
            mean, variance, _ = self.study.points.T
            self.noise_plot.line(mean, self.study.camera.variance(mean), ORANGE)
            self.noise_plot.dots(mean, variance)
        if self.session.movie is not None:
            for box, side in zip(self.pixel, self.session.movie.shape[1:], strict=True):
                box.setMaximum(side - 1)

    def _toggle(self) -> None:
        if self.task.busy:
            self.task.cancel()
        else:
            self.calibrate()

    def _label_button(self, busy: bool) -> None:
        self.start.setText("Cancel" if busy else "Calibrate")

    def _forget(self) -> None:
        self.study = None
        self.decay.setText("")
        self.trace_plot.clear()

    def _follow_settings(self) -> None:
        """Check a newly typed value against the movie at once."""
        if self.session.settings.camera != self._studied and self.session.movie is not None:
            self.study = None
            if self.isVisible():
                self.say("")
                self.calibrate()

    def _show(self, study: Study) -> None:
        self.study, layers = study, self.session.layers
        layers.remove(U_LAYER, K_LAYER, BAD_LAYER)
        if fit := study.bleaching:
            for name, image, colormap in ((K_LAYER, fit.k, "viridis"), (U_LAYER, fit.u, "gray")):
                limits = 0, float(np.nanquantile(image, 0.995)) or 1
                layers.show(name, image, of_run=False, colormap=colormap, contrast_limits=limits)
        if (bad := study.camera.bad_pixels) is not None:
            layers.show(BAD_LAYER, bad, of_run=False, colormap="red", blending="additive")
        self.refresh()
        if fit:
            self._choose(np.unravel_index(np.nanargmax(fit.u), fit.u.shape))
            self.trace_fold.expand(animate=False)
        self._trace()

    def _on_click(self, y_px: float, x_px: float) -> None:
        if self.trace_plot.isVisible():
            self._choose((y_px, x_px))

    def _choose(self, pixel: Any) -> None:
        for box, place in zip(self.pixel, pixel, strict=True):
            box.setValue(round(float(place)))

    def _trace(self, *_: Any) -> None:
        if (movie := self.session.movie) is None or not self.trace_fold.isExpanded():
            return
        y, x = (box.value() for box in self.pixel)
        frames, fit = np.array(movie.spread(TRACE_FRAMES)), self.study and self.study.bleaching

        def read(checkpoint: Any) -> list[float]:
            counts = []
            for frame in frames.tolist():
                checkpoint(frame / len(movie))
                counts.append(float(movie[frame, y, x]))
            return counts

        def draw(counts: list[float]) -> None:
            self.trace_plot.clear()
            self.decay.setText("")
            self.trace_plot.dots(frames, counts, GREY)
            if fit and np.isfinite(fit.u[y, x]):
                self.decay.setText(
                    f"u = {fit.u[y, x]:.3g} photons, k = {fit.k[y, x]:.2g} per frame"
                )
                self.trace_plot.line(frames, fit.curve(y, x, frames), ORANGE)

        self.trace_task.start(read, draw)
