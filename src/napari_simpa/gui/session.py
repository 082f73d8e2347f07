"""What the panels of one viewer share: the movie, the settings and the results."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import napari
from napari.layers import Image
from qtpy.QtCore import QEvent, QObject, Signal

from napari_simpa.analysis.selection import Selection
from napari_simpa.errors import SimpaError
from napari_simpa.gui.layers import Layers, calibration
from napari_simpa.gui.movies import is_movie, movie_of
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
        self.movie_layer: Image | None = None
        self.movie: Movie | None = None
        self.movie_problem = ""
        self.settings = Settings()
        self.run: Any = None
        self.running = False
        self.localizations: Selection | None = None
        self._outdated = False
        self._frame = self.frame
        self._has_had_movie = False
        self._adjusted = _adjustments(self.settings)
        self._shown_size: float | None = None
        self._own_grid: dict[str, Any] = {}
        self.task = Task(self)
        self.task.failed.connect(self.failed)
        self.task.busy_changed.connect(self._read_if_outdated)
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
            self.choose_movie(max(reversed(layers), key=_has_frames))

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
        former = self._release_movie()
        if former is not None and former is not layer and self.movie is not None:
            former.visible = False
        self.movie_layer, self.movie, self.movie_problem = layer, None, ""
        if layer is not None:
            layer.visible = True
            layer.events.data.connect(self._on_data)
            self._own_grid = {"scale": tuple(layer.scale), "units": layer.units}
            try:
                self.movie = movie_of(layer)
            except SimpaError as error:
                self.movie_problem = str(error)
        fresh = {axis: getattr(self.movie, axis, None) for axis in ("channel", "position")}
        if layer is not None and self._run_is_of_movie():
            layer.blending = "additive"  # It has arrived after its results, and lies above them.
        else:
            self.set_run(None)
            self.layers.clear()
            if self._has_had_movie:
                fresh |= {key: Settings.model_fields[key].default for key in _OF_MOVIE}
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
        if self.run is not None and _adjustments(settings) != self._adjusted:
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
        self._outdated, self._adjusted = self.run is not None, _adjustments(self.settings)
        self._read_if_outdated()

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

    def _read_if_outdated(self) -> None:
        """A reading is never cancelled for a newer one, or a streaming run would not show."""
        if self._outdated and not self.task.busy:
            self._outdated = False
            run, settings = self.run, self.settings
            self.task.start(lambda _: _read(run, settings), self._set_localizations)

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
        layer, size = self.movie_layer if self.movie is not None else None, self.pixel_size_nm
        if layer is not None:
            grid = calibration(size, 2) if size else self._own_grid
            for key, values in grid.items():
                if tuple(getattr(layer, key)[-2:]) != values[-2:]:
                    setattr(layer, key, (*getattr(layer, key)[:-2], *values[-2:]))
        self.layers.align(layer, size)
        if size != self._shown_size:
            self._shown_size = size
            self.viewer.reset_view()

    def _release_movie(self) -> Image | None:
        """Hand the movie's layer back as it came, so that a typed size never passes for its own."""
        if (layer := self.movie_layer) is not None:
            layer.events.data.disconnect(self._on_data)
            layer.scale, layer.units = self._own_grid["scale"], self._own_grid["units"]
        self.movie_layer = None
        return layer

    def _on_inserted(self, event: Any) -> None:
        """Follow a new movie, but not a hidden one, a mere picture, or during a run."""
        layer = event.value
        if is_movie(layer) and layer.visible and not self.running:
            in_use = self.movie is not None and _has_frames(self.movie_layer)
            if _has_frames(layer) or not in_use:
                self.choose_movie(layer)

    def _on_removing(self) -> None:
        """napari frees a layer's buffers in whichever OpenGL context is current.

        Unless that is the canvas's, the next drawing crashes the process with Mesa's drivers.
        """
        self.viewer.window._qt_viewer.canvas.native.makeCurrent()

    def _on_removed(self, event: Any) -> None:
        """The results stay, and so does a run that is under way."""
        if self.movie_layer is not None and event.value is self.movie_layer:
            self.movie_layer.events.data.disconnect(self._on_data)
            self.movie_layer, self.movie, self.movie_problem = None, None, ""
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


def _has_frames(layer: Any) -> bool:
    return layer.ndim > 2 and layer.data.shape[0] > 1


def _adjustments(settings: Settings) -> tuple[Any, ...]:
    return settings.pixel_size_nm, settings.thresholds, settings.filters


def _read(run: Results, settings: Settings) -> Selection:
    setters: tuple[Any, ...] = run.set_pixel_size, run.set_thresholds, run.set_filters
    for setter, new, old in zip(setters, *map(_adjustments, (settings, run.settings)), strict=True):
        if new != old:
            setter(new)
    return run.selection
