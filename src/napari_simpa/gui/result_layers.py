"""A run's reconstruction and maps, and the localisations of the frame in view."""

from typing import Any

import pandas as pd
from qtpy.QtCore import QTimer

from napari_simpa.gui.reconstruction_layer import ReconstructionLayer
from napari_simpa.gui.session import Session, SessionPart
from napari_simpa.run import Run

POINTS = "Localisations"
MAPS = {
    "average_field": ("Average field", "blue"),
    "posterior": ("Posterior map", "green"),
    "double_event": ("Double-event map", "magenta"),
    "sub_pixel": ("Sub-pixel map", "yellow"),
}
_MAPS_AFTER_MS = 300  # Adding a layer is slow, so hidden ones let the first results show first.


def show_points(
    session: Session, name: str, rows: pd.DataFrame, colour: str, **place: bool
) -> None:
    """Rings around the rows of one frame, whose columns become the layer's features."""
    style: dict[str, Any] = {"face_color": "transparent", "border_color": colour, **place}
    style |= {"size": 3, "border_width": 0.1, "canvas_size_limits": (4, 16)}
    positions = rows[["frame", "y_px", "x_px"]].to_numpy(float)
    layer = session.layers.show(name, positions, "points", **style)
    layer.features = rows.reset_index(drop=True)
    layer.editable = False


class ResultLayers(SessionPart):
    """A layer that the user removes stays away until the next run, or change of thresholds."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        ReconstructionLayer.of(session)
        self._shown: set[str] = set()
        self._maps_due = QTimer(self)
        self._maps_due.setSingleShot(True)
        self._maps_due.timeout.connect(self._update_maps)
        session.closing.connect(self._maps_due.stop)
        session.run_changed.connect(self._forget)
        session.localizations_changed.connect(self._update)
        session.frame_changed.connect(self._follow_frame)
        self._update()

    def _forget(self) -> None:
        self._maps_due.stop()
        self._shown.clear()
        run = self.session.run
        if isinstance(run, Run) and self.session.frame not in run.plan.job.frames:
            self.session.layers.go_to_frame(run.plan.job.frames.start)

    def _update(self) -> None:
        session = self.session
        if session.localizations is None:
            return
        if not session.running:
            self._update_maps()
        elif len(session.localizations):
            self._maps_due.start(_MAPS_AFTER_MS)
        has_slider = session.viewer.dims.ndim > 2 or session.movie is not None
        if has_slider and not (session.running and POINTS in self._shown):
            self._shown.add(POINTS)
            self._draw_points()
        else:
            self._follow_frame()

    def _update_maps(self) -> None:
        """The maps are read only while they are visible, and only for the frame in view."""
        run = self.session.run
        for key in run.map_names if isinstance(run, Run) else ():
            name, colormap = MAPS.get(key, (key, "gray"))
            if name not in self._shown or self.session.layers.get(name) is not None:
                self._shown.add(name)
                self._show_map(run, key, name, colormap)

    def _show_map(self, run: Run, key: str, name: str, colormap: str) -> None:
        layer, stack = self.session.layers.get(name), run.map(key)
        if layer is not None and layer.data.shape == stack.shape:
            layer.refresh(extent=False)
            return
        style: dict[str, Any] = {"colormap": colormap, "blending": "additive", "visible": False}
        style |= {"contrast_limits": (0, 1), "rgb": False}
        self.session.layers.show(name, stack, pixel_px=1 / stack.zoom, **style)

    def _follow_frame(self) -> None:
        if self.session.layers.get(POINTS) is not None:
            self._draw_points()

    def _draw_points(self) -> None:
        if (rows := self.session.localizations) is not None:
            show_points(self.session, POINTS, rows.frame(self.session.frame), "#00e5ff")
