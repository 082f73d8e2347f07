"""The reconstruction as a multiscale layer, drawn in the background for the part in view."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from qtpy.QtCore import Qt, Signal

from napari_simpa.analysis.pyramid import Pyramid, View
from napari_simpa.analysis.reconstruction import Reconstruction
from napari_simpa.analysis.selection import Selection
from napari_simpa.gui.session import Session, SessionPart
from napari_simpa.io.images import white_level
from napari_simpa.progress import Checkpoint

NAME = "Reconstruction"
_CONTRAST_SAMPLE = 250_000
_SLIDER_REACH = 4  # the contrast slider's end, in white levels


class Level:
    """One level of a pyramid, as the lazy array that napari wants. It tells when it is read."""

    dtype = np.dtype(np.float32)

    def __init__(self, pyramid: Pyramid, level: int, on_read: Callable[[], None]) -> None:
        self.reconstruction = pyramid.reconstruction
        self.shape = (*pyramid.shapes[level], *pyramid.channels)
        self.ndim, self.size = len(self.shape), prod(self.shape)
        self._pyramid, self._level, self._on_read = pyramid, level, on_read

    def __getitem__(self, key: Any) -> np.ndarray:
        key = (*np.index_exp[key], slice(None), slice(None))[: self.ndim]
        spans = [range(n)[index] for n, index in zip(self.shape[:2], key, strict=False)]
        covered = [
            range(s.start, s.stop) if isinstance(s, range) else range(s, s + 1) for s in spans
        ]
        within = [slice(None, None, s.step) if isinstance(s, range) else 0 for s in spans]
        self._on_read()
        return self._pyramid.read(View(self._level, *covered))[(*within, *key[2:])]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


class ReconstructionLayer(SessionPart):
    """Follows the session's localisations and drawing settings, and the viewer's zoom."""

    _read = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.pyramid: Pyramid | None = None
        self.task = self.new_task()
        self._outdated = True
        self._choices: Any = None
        self._attended: View | None = None
        self._white = 1.0
        self.task.busy_changed.connect(self._advance)
        # Queued, because napari reads in the middle of drawing, or from a thread.
        self._read.connect(self._advance, Qt.ConnectionType.QueuedConnection)
        session.run_changed.connect(self._forget)
        session.localizations_changed.connect(self.redraw)
        session.settings_changed.connect(self._follow_settings)
        self._follow_settings()

    @property
    def layer(self) -> Any:
        return self.session.layers.get(NAME)

    def redraw(self) -> None:
        self._outdated = True
        self._advance()

    def _forget(self) -> None:
        self.task.cancel()
        self.pyramid = None
        self.session.layers.remove(NAME)

    def _follow_settings(self) -> None:
        choices = self.session.settings.render, self.session.pixel_size_nm
        if choices != self._choices:
            self._choices = choices
            self.redraw()

    def _advance(self) -> None:
        """Work under way is never cancelled, or a streaming run would never be shown."""
        if self.task.busy or self.session.localizations is None:
            return
        pyramid, view = self.pyramid, self._view()
        if self._outdated:
            self._outdated = False
            self.task.start(self._redrawing(self.session.localizations, view), self._show)
        elif pyramid and view and view != self._attended:
            self._attended = view
            if pyramid.is_sharp(view):
                self._expose()
            else:
                self.task.start(lambda _: pyramid.sharpen(view), lambda _: self._refresh())

    def _view(self) -> View | None:
        if self.pyramid is None or (layer := self.layer) is None or not layer.visible:
            return None
        (top, left), (bottom, right) = layer.corner_pixels.tolist()
        return View(layer.data_level, range(top, bottom + 1), range(left, right + 1))

    def _redrawing(self, rows: Selection, view: View | None) -> Callable[[Checkpoint], Pyramid]:
        run, old = self.session.run, self.pyramid
        settings, pixel_size_nm = self._choices

        def draw(_: Checkpoint) -> Pyramid:
            drawn = run.unthresholded if settings.method == "posterior" else rows
            picture = Reconstruction(drawn.among, run.shape, pixel_size_nm, settings, drawn.kept)
            pyramid = Pyramid(picture, old)
            if view and old and old.shapes == pyramid.shapes:
                pyramid.sharpen(view)
            return pyramid

        return draw

    def _show(self, pyramid: Pyramid) -> None:
        old, self.pyramid, self._attended = self.pyramid, pyramid, None
        if old and old.channels != pyramid.channels:  # a layer cannot turn from grey to colour
            self.session.layers.remove(NAME)
        kept = self.layer and old and old.shapes == pyramid.shapes
        place = (self.layer.data_level, self.layer.corner_pixels.copy()) if kept else None
        if self.layer is None:
            self._white = 1.0
        layer = self.session.layers.show(
            NAME,
            [Level(pyramid, level, self._read.emit) for level in range(len(pyramid.shapes))],
            pixel_px=pyramid.pixel_px,
            multiscale=True,
            rgb=bool(pyramid.channels),
            contrast_limits=(0, self._white),
            colormap="gray" if pyramid.channels else "inferno",
            blending="additive",
        )
        layer.interpolation2d = "linear" if pyramid.reconstruction.is_continuous else "nearest"
        selection = self.session.viewer.layers.selection
        if old is None and getattr(selection.active, "mode", "pan_zoom") == "pan_zoom":
            selection.active = layer  # for its contrast slider, unless the user is drawing
        if old is None and self.session.movie is None:
            self.session.fit_view()
        if place:  # new data send napari back to the coarsest level
            layer.corner_pixels = place[1]
            layer.data_level = place[0]
        self._expose()

    def _refresh(self) -> None:
        if self.layer is not None:
            self.layer.refresh()
            self._expose()

    def _expose(self) -> None:
        """Follow the brightness of what is in view, keeping the user's adjustment as a ratio."""
        if not (self.pyramid and (view := self._view()) and self.pyramid.is_sharp(view)):
            return
        image = self.pyramid.read(view)
        step = int((image.size / _CONTRAST_SAMPLE) ** 0.5) + 1
        if (sample := image[::step, ::step]).any():
            white = white_level(sample)
            limits = np.multiply(self.layer.contrast_limits, white / self._white)
            self._white = white
            self.layer.contrast_limits = limits
            self.layer.contrast_limits_range = 0, max(_SLIDER_REACH * white, limits[1])
