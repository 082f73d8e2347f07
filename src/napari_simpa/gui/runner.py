"""Drives the session's analysis: start, pause, resume and cancel."""

import math
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from qtpy.QtCore import Signal

from napari_simpa.gui import compiling
from napari_simpa.gui.folders import choose_folder
from napari_simpa.gui.session import Session, SessionPart
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint
from napari_simpa.run import Progress, run
from napari_simpa.settings import Settings

# Each update of the layers copies and draws the whole table, so they grow rarer as it grows.
_UPDATE_S = 0.5
_UPDATE_S_PER_ROW = 2e-6
_PROGRESS_S = 0.3  # Without a graphics card, each repaint takes time from the samplers.


class Runner(SessionPart):
    """`folder` is where the next run goes, and `resumes` tells whether it has been begun."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.progress: Progress | None = None
        self.folder: Path | None = None
        self.resumes = False
        self._parent_folder: Path | None = None
        self._unpaused = threading.Event()
        self._unpaused.set()
        self._movie: Movie | None = None
        self._shown, self._shown_at = 0, -math.inf  # how many blocks, and when
        self._told_at = 0.0
        self.task, self.planning = self.new_task(), self.new_task()
        self.task.busy_changed.connect(self._on_busy)
        session.movie_changed.connect(self._on_movie)
        session.settings_changed.connect(self._plan)
        session.run_changed.connect(self._plan)
        self._plan()

    @property
    def paused(self) -> bool:
        return not self._unpaused.is_set()

    def start(self) -> None:
        """Analyse with the settings as they are now. A second press does nothing."""
        if not self.task.busy:
            self._movie = self.session.require_movie()
            self._shown, self._shown_at = 0, -math.inf
            self.task.start(
                partial(self._work, self._movie, self.session.settings, self._chooser())
            )

    def pause(self, paused: bool) -> None:
        (self._unpaused.clear if paused else self._unpaused.set)()
        self.changed.emit()

    def cancel(self) -> None:
        self.task.cancel()

    def save_in(self, parent: Path) -> None:
        self._parent_folder = parent
        self._plan()

    def _chooser(self) -> partial[Path]:
        session, shown = self.session, getattr(self.session.run, "path", None)
        movie = session.require_movie()
        return partial(choose_folder, movie, session.settings, self._parent_folder, shown)

    def _plan(self) -> None:
        compiling.start(self.session.settings.model)
        if self.session.movie is None:
            self.planning.cancel()
            self._planned((None, False))
        elif not self.task.busy:
            choose = self._chooser()
            self.planning.start(
                lambda _: (folder := choose(), (folder / "blocks").exists()), self._planned
            )

    def _planned(self, plan: tuple[Path | None, bool]) -> None:
        self.folder, self.resumes = plan
        self.changed.emit()

    def _work(
        self, movie: Movie, settings: Settings, choose: partial[Path], checkpoint: Checkpoint
    ) -> None:
        if compiling.under_way(settings.model):
            self.task.post(self._report, Progress("Compiling, once after installation", 0))
            compiling.wait(settings.model, checkpoint)
        with closing(run(movie, settings, choose())) as steps:
            for progress in steps:
                self.task.post(self._report, progress)
                checkpoint(progress.fraction)
                while not self._unpaused.wait(0.1):  # The samplers rest while nobody asks.
                    checkpoint(progress.fraction)

    def _report(self, progress: Progress) -> None:
        session, now = self.session, time.monotonic()
        new_stage = self.progress is None or progress.stage != self.progress.stage
        self.progress = progress
        if progress.run is not None and not self.task.cancelled:
            if progress.run is not session.run:
                session.adopt_measured(progress.run.settings)
                session.set_run(progress.run)
            pause_s = _UPDATE_S + _UPDATE_S_PER_ROW * len(session.localizations or ())
            if progress.stored > self._shown and now > self._shown_at + pause_s:
                self._shown, self._shown_at = progress.stored, now
                session.reload()
        if new_stage or now > self._told_at + _PROGRESS_S:
            self._told_at = now
            self.changed.emit()

    def _on_busy(self, busy: bool) -> None:
        self.progress = Progress("Starting", 0) if busy else None
        self._unpaused.set()
        if not busy:
            self.session.reload()
            self._plan()
        self.session.set_running(busy)
        self.changed.emit()

    def _on_movie(self) -> None:
        if self.session.movie_layer is not None and self.session.movie is not self._movie:
            self.cancel()
        self._plan()
