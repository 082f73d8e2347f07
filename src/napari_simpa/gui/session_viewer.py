"""Passing on to a session what happens in its viewer."""

from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QEvent, QObject

from napari_simpa.gui.movies import has_frames, is_movie

if TYPE_CHECKING:
    from napari_simpa.gui.session import Session


class ViewerWatch(QObject):
    """Follows the layers, the slider and the theme, and closes the session with the window."""

    def __init__(self, session: "Session") -> None:
        super().__init__(session)
        self._session, self._frame = session, session.frame
        viewer = self._viewer = session.viewer
        self._handlers = {
            viewer.layers.events.inserting: self._on_inserting,
            viewer.layers.events.inserted: self._on_inserted,
            viewer.layers.events.removing: self._on_removing,
            viewer.layers.events.removed: self._on_removed,
            viewer.dims.events.point: self._on_point,
            viewer.events.theme: self._on_theme,
        }
        for emitter, handler in self._handlers.items():
            emitter.connect(handler)
        session.closing.connect(self._stop)
        window = viewer.window._qt_window  # napari has no public event for closing
        window.installEventFilter(self)
        window.destroyed.connect(session.close)
        for layer in viewer.layers:
            layer.events.visible.connect(session.align)
        if layers := list(filter(is_movie, viewer.layers)):
            session.choose_movie(max(reversed(layers), key=has_frames))

    def eventFilter(self, _window: Any, event: Any) -> bool:
        # The user's own click may still be taken back, in napari's question.
        if event.type() == QEvent.Type.Close and not event.spontaneous():
            self._session.close()
        return False

    def _stop(self) -> None:
        for emitter, handler in self._handlers.items():
            emitter.disconnect(handler)

    def _on_inserting(self) -> None:
        """Hold the drawing, or napari warns of a new movie's units before they can be matched."""
        if not self._session.layers.adding:
            self._viewer.layers.events.begin_batch()

    def _on_inserted(self, event: Any) -> None:
        session, layer = self._session, event.value
        if session.layers.adding:
            return
        try:
            layer.events.visible.connect(session.align)
            if self._should_follow(layer):
                session.choose_movie(layer)
            session.align()
        finally:
            self._viewer.layers.events.end_batch()

    def _should_follow(self, layer: Any) -> bool:
        """A new movie, but not a hidden one, a mere picture, or during a run."""
        session = self._session
        if not is_movie(layer) or not layer.visible or session.running:
            return False
        return has_frames(layer) or session.movie is None or not has_frames(session.movie_layer)

    def _on_removing(self) -> None:
        """napari frees a layer's buffers in whichever OpenGL context is current.

        Unless that is the canvas's, the next drawing crashes the process with Mesa's drivers.
        """
        self._viewer.window._qt_viewer.canvas.native.makeCurrent()

    def _on_removed(self, event: Any) -> None:
        if event.value is self._session.movie_layer:
            self._session.lose_movie()

    def _on_point(self) -> None:
        if self._session.frame != self._frame:
            self._frame = self._session.frame
            self._session.frame_changed.emit()

    def _on_theme(self) -> None:
        self._session.theme_changed.emit()
