"""What the panels of one viewer share: the movie, the settings and the results."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import napari
from napari.layers import Image
from qtpy.QtCore import QObject, Signal

from napari_simpa.analysis.selection import Selection
from napari_simpa.errors import SimpaError
from napari_simpa.gui.layers import Layers, is_result
from napari_simpa.gui.movies import movie_of
from napari_simpa.gui.session_reading import Reading
from napari_simpa.gui.session_viewer import ViewerWatch
from napari_simpa.gui.tasks import Task
from napari_simpa.gui.units import TYPED_SIZE, match_units
from napari_simpa.io.movie import Movie
from napari_simpa.report.recording import made_from
from napari_simpa.run import Results
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update

# Choices that make sense for one movie only.
_OF_MOVIE = ("measured", "frames", "roi", "filters", "pixel_size_nm")


class Session(QObject):
    """Lives as long as its viewer's window. Use it from the GUI thread only.

    `movie` is that of `movie_layer`, or else `movie_problem` says why there is none.
    `localizations` is the latest selection of `run`, read in the background.
    """

    movie_changed = Signal()
    settings_changed = Signal()
    run_changed = Signal()
    running_changed = Signal()
    localizations_changed = Signal()
    frame_changed = Signal()
    theme_changed = Signal()
    view_claimed = Signal(object)  # by a `ViewSwitch`, or by None for the plain view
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
        self.movie_layer: Image | None = None
        self.movie: Movie | None = None
        self.movie_problem = ""
        self._has_had_movie = False
        self._shown_size: float | None = None
        self.task = Reading(self)
        self.task.failed.connect(self.failed)
        self.task.finished.connect(self._set_localizations)
        self.closing.connect(self.task.close)
        self._watch = ViewerWatch(self)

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
        self.view_claimed.emit(None)
        old, old_movie = self.movie_layer, self.movie
        self._hold(layer)
        if old is not None and old is not layer:
            old.metadata[TYPED_SIZE] = self.settings.pixel_size_nm
            old.visible = old.visible and old_movie is None
        self.align()
        typed_nm = None if layer is None else layer.metadata.pop(TYPED_SIZE, None)
        file = getattr(old_movie, "path", None)
        if file and file == getattr(self.movie, "path", None):  # another channel or position
            typed_nm = self.settings.pixel_size_nm or typed_nm
        fresh = {axis: getattr(self.movie, axis, None) for axis in ("channel", "position")}
        if layer is not None and made_from(self.run, self.movie):
            layer.blending = "additive"  # It has arrived after its results, and lies above them.
        else:
            self.set_run(None)
            self.layers.clear()
            if self._has_had_movie:
                fresh |= {key: Settings.model_fields[key].default for key in _OF_MOVIE}
                fresh["pixel_size_nm"] = typed_nm
        self._has_had_movie = True
        self.settings = self.settings.model_copy(update=fresh)
        if layer is not None:
            layer.visible = True
        self.align()
        self.fit_view()
        if self.movie is not None and self.frame >= len(self.movie):  # A longer one is open too.
            self.layers.go_to_frame(0)
        self.movie_changed.emit()
        self.settings_changed.emit()

    def lose_movie(self) -> None:
        """Its layer is gone. The results stay, and so does a run that is under way."""
        self.view_claimed.emit(None)
        self._hold(None)
        self.movie_changed.emit()

    def align(self) -> None:
        """Give the movie's layer the pixel size in force, and lay the results over it."""
        size = self.pixel_size_nm
        if self.movie is not None or self.run is not None:
            theirs = (layer for layer in self.viewer.layers if not is_result(layer))
            match_units(theirs, self.movie_layer, size)
        self.layers.align(self.movie_layer if self.movie is not None else None, size)
        if size != self._shown_size:
            self._shown_size = size
            self.fit_view()

    def fit_view(self) -> None:
        """Fill the canvas with the frame. napari would also make room for hidden layers."""
        if (shown := self.run if self.movie is None else self.movie) is not None:
            self.layers.zoom_to(*map(range, shown.shape[1:]))

    def change(self, changes: Mapping[str, Any]) -> None:
        """Change settings by their dotted keys, or raise `SimpaError`."""
        self.set_settings(update(self.settings, changes))

    def set_settings(self, settings: Settings) -> None:
        self.settings = settings
        self.align()
        self.settings_changed.emit()
        if not self.task.follows(settings):
            self.reload()

    def adopt_measured(self, settings: Settings) -> None:
        """Keep what `run.measure` found, and the choices as they are now."""
        if settings.measured is not self.settings.measured:
            self.set_settings(self.settings.model_copy(update={"measured": settings.measured}))

    def set_run(self, run: Results | None) -> None:
        self.view_claimed.emit(None)
        self.task.cancel()
        self.run, self.localizations = run, None
        self.layers.clear(run_only=True)
        self.align()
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
            self.closing.emit()

    def _set_localizations(self, rows: Selection) -> None:
        self.localizations = rows
        if self.pixel_size_nm != self._shown_size:
            self.set_settings(self.settings)
        self.localizations_changed.emit()

    def _hold(self, layer: Image | None) -> None:
        if self.movie_layer is not None:
            self.movie_layer.events.data.disconnect(self._on_data)
        self.movie_layer, self.movie, self.movie_problem = layer, None, ""
        if layer is not None:
            layer.events.data.connect(self._on_data)
            try:
                self.movie = movie_of(layer)
            except SimpaError as error:
                self.movie_problem = str(error)

    def _on_data(self) -> None:
        self.choose_movie(self.movie_layer)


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
