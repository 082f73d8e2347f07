"""What the panels of one viewer share: the movie, the settings and the results."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import napari
import pandas as pd
from napari.layers import Image
from qtpy.QtCore import QObject, Signal

from napari_simpa.errors import SimpaError
from napari_simpa.gui.layers import Layers, is_movie, movie_of
from napari_simpa.gui.tasks import Task
from napari_simpa.io.movie import Movie
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update


class Session(QObject):
    """Lives as long as its viewer's window. Use it from the GUI thread only."""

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
        viewer = getattr(viewer, "__wrapped__", viewer)  # plugins are handed a proxy
        if id(viewer) not in cls._open:
            cls._open[id(viewer)] = cls(viewer)
        return cls._open[id(viewer)]

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer = viewer
        self.layers = Layers(viewer)
        self.movie_layer: Image | None = None
        self.movie: Movie | None = None
        self.settings = Settings()
        self.run: Any = None
        self.running = False
        self.localizations: pd.DataFrame | None = None
        self.task = Task(self)
        self.task.failed.connect(self.failed)
        self.closing.connect(self.task.close)
        viewer.layers.events.inserted.connect(self._on_inserted)
        viewer.dims.events.point.connect(self._on_frame)
        viewer.events.theme.connect(self._on_theme)
        viewer.window._qt_window.destroyed.connect(self.close)
        for layer in filter(is_movie, viewer.layers):
            self.choose_movie(layer)

    @property
    def frame(self) -> int:
        return max(0, round(self.viewer.dims.point[-3])) if self.viewer.dims.ndim > 2 else 0

    @property
    def pixel_size_nm(self) -> float | None:
        stated = self.movie.metadata.pixel_size_nm if self.movie is not None else None
        return self.settings.pixel_size_nm or stated or getattr(self.run, "pixel_size_nm", None)

    def require_movie(self) -> Movie:
        if self.movie is None:
            raise SimpaError("Drop a movie on the viewer first.")
        return self.movie

    def require_run(self) -> Any:
        if self.run is None:
            raise SimpaError("There are no results yet: press Run, or drop a run's folder.")
        return self.run

    def choose_movie(self, layer: Image) -> None:
        self.movie_layer, self.movie = layer, movie_of(layer)
        self.layers.align(layer, self.pixel_size_nm)
        self.movie_changed.emit()

    def change(self, changes: Mapping[str, Any]) -> None:
        """Change settings by their dotted keys, or raise `SimpaError`."""
        self.set_settings(update(self.settings, dict(changes)))

    def set_settings(self, settings: Settings) -> None:
        self.settings = settings
        self.settings_changed.emit()

    def adopt_measured(self, settings: Settings) -> None:
        """Keep what `run.measure` found, and the choices as they are now."""
        self.set_settings(self.settings.model_copy(update={"measured": settings.measured}))

    def set_run(self, run: Any) -> None:
        self.run, self.localizations = run, None
        self.run_changed.emit()
        self.reload()

    def reload(self) -> None:
        """Read the run's localisations again, in the background."""
        if (run := self.run) is not None:
            self.task.start(lambda _: run.localizations, self._set_localizations)

    def open(self, path: Path) -> None:
        """Show a run's folder or a table."""
        from napari_simpa.run import open_results

        self.set_run(open_results(path))

    def close(self) -> None:
        if self._open.pop(id(self.viewer), None):
            self.closing.emit()

    def _set_localizations(self, rows: pd.DataFrame) -> None:
        self.localizations = rows
        self.localizations_changed.emit()

    def _on_inserted(self, event: Any) -> None:
        if is_movie(event.value):
            self.choose_movie(event.value)

    def _on_frame(self) -> None:
        self.frame_changed.emit()

    def _on_theme(self) -> None:
        self.theme_changed.emit()
