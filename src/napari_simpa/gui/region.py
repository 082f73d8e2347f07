"""The region to analyse, as a rectangle that can be drawn, moved and deleted in the viewer."""

from typing import Any

import numpy as np
from qtpy.QtCore import QTimer

from napari_simpa.gui.session import Session, SessionPart
from napari_simpa.settings import Region

NAME = "Region"


class RegionLayer(SessionPart):
    """Keeps the layer and `settings.roi` the same. Any shape stands for the box around it."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._drawn: Region | None = None
        self._writing = False
        session.settings_changed.connect(self._follow_settings)
        session.viewer.layers.events.removed.connect(self._on_removed)
        self._layer: Any = None
        self._follow_settings()

    def draw(self) -> None:
        """Let the user drag out a rectangle."""
        self.session.require_movie()
        self._show(self.session.settings.roi)
        self.session.viewer.layers.selection.active = self._layer
        self._layer.mode = "add_rectangle"

    def _show(self, roi: Region | None) -> None:
        if self._layer is None:
            style = {"edge_color": "#ffd54a", "face_color": "transparent", "edge_width": 0.5}
            show: Any = self.session.layers.show
            self._layer = show(NAME, None, "shapes", of_run=False, ndim=2, **style)
            self._layer.events.data.connect(self._on_drawn)
        self._drawn, self._writing = roi, True
        self._layer.data = []
        if roi is not None:
            corner = np.array([roi.y_px, roi.x_px]) - 0.5
            self._layer.add_rectangles(
                np.array([corner, np.add(corner, (roi.height_px, roi.width_px))])
            )
        self._writing = False

    def _follow_settings(self) -> None:
        roi = self.session.settings.roi
        if roi is None and self._drawn is not None:
            self.session.layers.remove(NAME)
        elif roi != self._drawn:
            self._show(roi)

    def _on_drawn(self, event: Any) -> None:
        if not self._writing and event.action in ("added", "changed", "removed"):
            QTimer.singleShot(0, self._read)  # napari is still handling the mouse

    def _read(self) -> None:
        if self._layer is None or self.session.movie is None:
            return
        roi = None
        if shapes := self._layer.data:
            limits = self.session.movie.shape[1:]
            edges = np.clip(np.round(shapes[-1] + 0.5), 0, limits).astype(int)
            (top, left), (height, width) = edges.min(0), np.ptp(edges, axis=0)
            if min(height, width) >= 3:
                roi = Region(x_px=left, y_px=top, width_px=width, height_px=height)
            else:
                roi = self.session.settings.roi
                self.session.failed.emit("A region must cover at least 3 × 3 pixels of the movie.")
        self._show(roi)
        if self._layer.mode != "select":
            self._layer.mode = "pan_zoom"
        self.session.change({"roi": roi})

    def _on_removed(self, event: Any) -> None:
        if event.value is self._layer:
            self._layer = self._drawn = None
            self.session.change({"roi": None})
