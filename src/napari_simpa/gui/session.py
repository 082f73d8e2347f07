"""What the panels of one viewer share: the movie, the settings and the results."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import napari
from napari.layers import Image
from qtpy.QtCore import QEvent, QObject, Signal

from napari_simpa.analysis.selection import Selection
from napari_simpa.errors import SimpaError
from napari_simpa.gui.layers import Layers
from napari_simpa.gui.movies import is_movie
from napari_simpa.gui.session_movie import MovieLayer, has_frames
from napari_simpa.gui.session_reading import Reading
from napari_simpa.gui.tasks import Task
from napari_simpa.io.movie import Movie
from napari_simpa.run import Results, Run
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update

# Choices that make sense for one movie only.
_OF_MOVIE = ("measured", "frames", "roi", "filters", "pixel_size_nm")


class Session(QObject):
    """Lives as long as its viewer's window. Use it from the GUI thread only.

    `localizations` is the latest selection of `run`, read in the background.
    """

    movie_changed = Signal()
    settings_changed = Signal()
    run_changed = Signal()
    running_changed = Signal()
    localizations_changed = Signal()
    frame_changed = Signal()
    theme_changed = Signal()
    failed = Signal(str)
    closing = Signal()

    _open: ClassVar[dict[int, "Session"]] = {}

    @classmethod
    def of(cls, viewer: napari.Viewer) -> "Session":
        viewer = getattr(viewer, "__wrapped__", viewer)  # Plugins are handed a proxy.
        if id(viewer) not in cls._open:
            cls._open[id(viewer)] = cls(viewer)
        return cls._open[id(viewer)]

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer = viewer
        self.layers = Layers(viewer)
        self.settings = Settings()
        self.run: Any = None
        self.running = False
        self.localizations: Selection | None = None
        self._chosen: MovieLayer | None = None
        self._sized: dict[Image, MovieLayer] = {}  # earlier movies, for which a size was typed
        self._frame = self.frame
        self._has_had_movie = False
        self._shown_size: float | None = None
        self.task = Reading(self)
        self.task.failed.connect(self.failed)
        self.task.finished.connect(self._set_localizations)
        self.closing.connect(self.task.close)
        self._events = {
            viewer.layers.events.inserted: self._on_inserted,
            viewer.layers.events.removing: self._on_removing,
            viewer.layers.events.removed: self._on_removed,
            viewer.dims.events.point: self._on_point,
            viewer.events.theme: self._on_theme,
        }
        for emitter, handler in self._events.items():
            emitter.connect(handler)
        window = viewer.window._qt_window  # napari has no public event for closing
        window.installEventFilter(self)
        window.destroyed.connect(self.close)
        if layers := list(filter(is_movie, viewer.layers)):
            self.choose_movie(max(reversed(layers), key=has_frames))

    @property
    def movie_layer(self) -> Image | None:
        return self._chosen.layer if self._chosen else None

    @property
    def movie(self) -> Movie | None:
        return self._chosen.movie if self._chosen else None

    @property
    def movie_problem(self) -> str:
        return self._chosen.problem if self._chosen else ""

    @property
    def frame(self) -> int:
        if self.viewer.dims.ndim < 3:
            return 0
        return self.layers.to_frame(self.viewer.dims.point[-3])

    @property
    def pixel_size_nm(self) -> float | None:
        stated = self.movie.metadata.pixel_size_nm if self.movie is not None else None
        return self.settings.pixel_size_nm or stated or getattr(self.run, "pixel_size_nm", None)

    def require_movie(self) -> Movie:
        if self.movie is None:
            raise SimpaError(self.movie_problem or "Drop a movie on the viewer first.")
        return self.movie

    def require_run(self) -> Any:
        if self.run is None:
            raise SimpaError("There are no results yet: press Run, or drop a run's folder.")
        return self.run

    def choose_movie(self, layer: Image | None) -> None:
        """Analyse this layer from now on. Another movie's results are put away."""
        if self._chosen and self.movie is not None and self._chosen.layer is not layer:
            self._chosen.layer.visible = False
        self._release_movie()
        if layer is not None:
            self._take_movie(layer)
        fresh = {axis: getattr(self.movie, axis, None) for axis in ("channel", "position")}
        if layer is not None and self._run_is_of_movie():
            layer.blending = "additive"  # It has arrived after its results, and lies above them.
        else:
            self.set_run(None)
            self.layers.clear()
            if self._has_had_movie:
                fresh |= {key: Settings.model_fields[key].default for key in _OF_MOVIE}
                fresh["pixel_size_nm"] = self._chosen and self._chosen.typed_size_nm
        self._has_had_movie = True
        self.settings = self.settings.model_copy(update=fresh)
        self._align()
        self.viewer.reset_view()
        if self.movie is not None and self.frame >= len(self.movie):  # A longer one is open too.
            self.viewer.dims.set_point(-3, 0)
        self.movie_changed.emit()
        self.settings_changed.emit()

    def change(self, changes: Mapping[str, Any]) -> None:
        """Change settings by their dotted keys, or raise `SimpaError`."""
        self.set_settings(update(self.settings, changes))

    def set_settings(self, settings: Settings) -> None:
        self.settings = settings
        self._align()
        self.settings_changed.emit()
        if not self.task.follows(settings):
            self.reload()

    def adopt_measured(self, settings: Settings) -> None:
        """Keep what `run.measure` found, and the choices as they are now."""
        if settings.measured is not self.settings.measured:
            self.set_settings(self.settings.model_copy(update={"measured": settings.measured}))

    def set_run(self, run: Results | None) -> None:
        self.task.cancel()
        self.run, self.localizations = run, None
        self.layers.clear(run_only=True)
        self._align()
        self.run_changed.emit()
        self.localizations_changed.emit()
        self.reload()

    def set_running(self, running: bool) -> None:
        self.running = running
        self.running_changed.emit()

    def reload(self) -> None:
        """Give the run the thresholds, filters and pixel size, and read its table again."""
        self.task.request(self.run, self.settings)

    def close(self) -> None:
        if self._open.pop(id(self.viewer), None):
            for emitter, handler in self._events.items():
                emitter.disconnect(handler)
            self.closing.emit()

    def eventFilter(self, _window: Any, event: Any) -> bool:
        # The user's own click may still be taken back, in napari's question.
        if event.type() == QEvent.Type.Close and not event.spontaneous():
            self.close()
        return False

    def _set_localizations(self, rows: Selection) -> None:
        self.localizations = rows
        if self.pixel_size_nm != self._shown_size:
            self.set_settings(self.settings)
        self.localizations_changed.emit()

    def _run_is_of_movie(self) -> bool:
        if not isinstance(self.run, Run) or self.movie is None:
            return False
        return self.run.record.fingerprint == self.movie.fingerprint

    def _align(self) -> None:
        """Give the movie's layer the pixel size in force, and lay the results over it."""
        chosen, size = self._chosen if self.movie is not None else None, self.pixel_size_nm
        if chosen:
            chosen.show_size(size)
        self.layers.align(chosen.layer if chosen else None, size)
        if size != self._shown_size:
            self._shown_size = size
            self.viewer.reset_view()

    def _take_movie(self, layer: Image) -> None:
        known = self._sized.pop(layer, None)
        if known and known.data is not layer.data:
            known.show_size(None)
            known = None
        self._chosen = known or MovieLayer(layer)
        layer.visible = True
        layer.events.data.connect(self._on_data)

    def _release_movie(self) -> None:
        """A size that was typed stays with its layer."""
        if chosen := self._chosen:
            chosen.layer.events.data.disconnect(self._on_data)
            chosen.typed_size_nm = self.settings.pixel_size_nm
            if chosen.typed_size_nm:
                self._sized[chosen.layer] = chosen
            else:
                chosen.show_size(None)
        self._chosen = None

    def _on_inserted(self, event: Any) -> None:
        """Follow a new movie, but not a hidden one, a mere picture, or during a run."""
        layer = event.value
        if is_movie(layer) and layer.visible and not self.running:
            in_use = self.movie is not None and has_frames(self.movie_layer)
            if has_frames(layer) or not in_use:
                self.choose_movie(layer)

    def _on_removing(self) -> None:
        """napari frees a layer's buffers in whichever OpenGL context is current.

        Unless that is the canvas's, the next drawing crashes the process with Mesa's drivers.
        """
        self.viewer.window._qt_viewer.canvas.native.makeCurrent()

    def _on_removed(self, event: Any) -> None:
        """The results stay, and so does a run that is under way."""
        self._sized.pop(event.value, None)
        if self._chosen and event.value is self._chosen.layer:
            self._chosen.layer.events.data.disconnect(self._on_data)
            self._chosen = None
            self.movie_changed.emit()

    def _on_data(self) -> None:
        self.choose_movie(self.movie_layer)

    def _on_point(self) -> None:
        if self.frame != self._frame:
            self._frame = self.frame
            self.frame_changed.emit()

    def _on_theme(self) -> None:
        self.theme_changed.emit()


class SessionPart(QObject):
    """Something that a session has one of, whichever panels are open."""

    @classmethod
    def of(cls, session: Session) -> Self:
        return session.findChild(cls) or cls(session)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session

    def new_task(self) -> Task:
        """A task that ends with the session, and whose errors it reports."""
        task = Task(self)
        task.failed.connect(self.session.failed)
        self.session.closing.connect(task.close)
        return task
