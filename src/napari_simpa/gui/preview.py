"""Live tuning: the frame in view, analysed again after every change."""

from importlib import import_module
from typing import Any

import napari
import numpy as np

from napari_simpa.analysis.thresholds import select
from napari_simpa.gui import compiling
from napari_simpa.gui.panel import Note, Panel
from napari_simpa.gui.result_layers import show_points
from napari_simpa.gui.spot import SpotView
from napari_simpa.gui.view_switch import ViewSwitch
from napari_simpa.progress import Checkpoint
from napari_simpa.run import measure
from napari_simpa.run.plan import job_box
from napari_simpa.settings import Frames, Region, Settings

FITTED, RESIDUAL, POINTS = "Fitted image", "Residual", "Preview"
_SIDE_PX = 64  # of the part that is previewed when a larger frame has no region
_GAP_PX = 1
_CLICK_REACH_PX = 2
_HINT = "Left to right: data, fit, and what the fit leaves. Click a spot in any of them."


class PreviewPanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        tip = "Analyses it again whenever a setting or the frame changes."
        self.live = self.add(ViewSwitch(self, "Preview the frame in view", tip, self._begin))
        self.live.ended.connect(self._end)
        self.hint = self.add(Note())
        self.spot = self.add(SpotView(self.session))
        self.inspection: Any = None
        self._wanted: Any = None
        self._clicked: tuple[float, float] | None = None
        self._patch: Region | None = None
        self._rows = self._columns = range(0)
        self.task.busy_changed.connect(self._advance)
        self.session.settings_changed.connect(self._advance)
        self.session.frame_changed.connect(self._advance)
        self.session.running_changed.connect(self.live.end)
        self.follow_clicks(self.show_spot)

    def show_spot(self, y_px: float, x_px: float) -> None:
        """Describe the ringed spot nearest to a place in any pane, or else that very place."""
        rows, columns = self._rows, self._columns
        pane = (x_px + 0.5 - columns.start) // (len(columns) + _GAP_PX)
        if self.inspection is None or round(y_px) not in rows or pane not in range(3):
            return
        place = np.array([y_px, x_px - pane * (len(columns) + _GAP_PX)])
        kept = select(self.inspection.candidates, self.session.settings.thresholds)
        rings = kept[["y_px", "x_px"]].to_numpy(float)
        distances = np.hypot(*(rings - place).T)
        if distances.min(initial=np.inf) < _CLICK_REACH_PX:
            place = rings[distances.argmin()]
        self._clicked = place[0], place[1]
        self.spot.describe(self.inspection, *self._clicked)

    def dismiss(self) -> None:
        super().dismiss()
        self.live.end()

    def _begin(self) -> None:
        self.session.require_movie()
        self._advance()

    def _end(self) -> None:
        self.task.cancel()
        self.inspection = self._wanted = self._patch = self._clicked = None
        self.hint.setText("")
        self.spot.clear()
        self.session.layers.remove(FITTED, RESIDUAL, POINTS)
        self.session.fit_view()

    def _advance(self) -> None:
        """Work under way is left to finish, so that layers keep coming while the slider moves."""
        session, movie = self.session, self.session.movie
        if not self.live.isChecked() or self.task.busy or movie is None:
            return
        frame = min(session.frame, len(movie) - 1)
        wanted = frame, session.settings.model_dump(exclude={"measured", "filters", "render"})
        if wanted == self._wanted:
            return
        self._wanted, settings = wanted, session.settings
        self._patch = self._patch or self._region_in_view()
        part = {"roi": settings.roi or self._patch, "frames": Frames()}
        settings = settings.model_copy(update=part)

        def work(checkpoint: Checkpoint) -> tuple[Settings, Any]:
            compiling.wait(settings.model, checkpoint)
            measured = measure(movie, settings, checkpoint)
            model = import_module(f"napari_simpa.{settings.model}.inspect")
            return measured, model.inspect_frame(movie, measured, frame, checkpoint)

        self.task.start(work, self._show)

    def _region_in_view(self) -> Region:
        """A small frame whole, or else the middle of the view."""
        shape = np.array(self.session.require_movie().shape[1:])
        size = shape if shape.prod() <= 2 * _SIDE_PX**2 else np.minimum(shape, _SIDE_PX)
        centre = self.session.layers.to_pixels(self.viewer.scene.camera.center)
        top, left = np.clip(centre - size / 2, 0, shape - size).astype(int)
        return Region(x_px=left, y_px=top, width_px=size[1], height_px=size[0])

    def _show(self, result: tuple[Settings, Any]) -> None:
        settings, self.inspection = result
        session, movie_layer = self.session, self.session.movie_layer
        assert movie_layer is not None
        session.adopt_measured(settings)
        shape = session.require_movie().shape
        _, rows, columns = job_box(shape, settings)
        moved = session.layers.get(FITTED) is None or (rows, columns) != (self._rows, self._columns)
        self._rows, self._columns = rows, columns
        black, white = movie_layer.contrast_limits
        reach = 5 * float(self.inspection.residual.std()) or 1
        panes = {
            FITTED: (self.inspection.fitted, movie_layer.colormap, (black, white)),
            RESIDUAL: (self.inspection.residual, "gray", (-reach, reach)),
        }
        left = columns.stop + _GAP_PX
        for name, (image, colormap, limits) in panes.items():
            style = {"colormap": colormap, "contrast_limits": limits}
            session.layers.show(name, image, origin_px=(rows.start, left), of_run=False, **style)
            left += len(columns) + _GAP_PX
        kept = select(self.inspection.candidates, settings.thresholds)
        show_points(session, POINTS, kept, "#ffb000", of_run=False)
        if self._clicked:
            self.spot.describe(self.inspection, *self._clicked)
        self.say("")
        self.hint.setText(_HINT)
        if moved:
            self.live.hide_layers(session.layers.of_run())
            session.layers.zoom_to(rows, range(columns.start, left))
