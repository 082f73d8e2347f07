"""The part that is always in view: the movie, the Run button, and how things stand."""

from functools import partial
from pathlib import Path
from typing import Any

import napari
from napari.utils.theme import get_theme
from qtpy.QtWidgets import QLabel

from napari_simpa.gui import restore
from napari_simpa.gui.controls import Choice
from napari_simpa.gui.dialogs import ask_save_path
from napari_simpa.gui.movies import is_movie
from napari_simpa.gui.panel import Note, Panel, row
from napari_simpa.gui.result_layers import ResultLayers
from napari_simpa.gui.runner import Runner
from napari_simpa.gui.time_drift import DriftPrompt
from napari_simpa.run import Progress, Run
from napari_simpa.run.export import export_table
from napari_simpa.settings.filters import FilterSettings

_TABLES = "ThunderSTORM (*.csv);;Picasso (*.hdf5);;Parquet (*.parquet)"


class RunBar(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        session = self.session
        self.runner = Runner.of(session)
        ResultLayers.of(session)
        self.movies = Choice()
        self.movies.setToolTip("The image layer to analyse. It may come from any reader.")
        self.movies.setPlaceholderText("Drop a movie on the viewer")
        self.movies.activated.connect(self._choose_movie)
        self.add(row(QLabel("Movie"), self.movies)).layout().setStretch(1, 1)
        self.start = self.button(
            "Run", "Find the molecules. No setting is needed.", self.runner.start
        )
        self.pause = self.button("Pause", "Free the processor for a while.", self._toggle_pause)
        self.cancel = self.button("Cancel", "Stop, and keep what is done.", self.runner.cancel)
        self.save = self.button("Save table…", "Write every localisation to a file.", self._save)
        self.add(row(self.start, self.pause, self.cancel, self.save))
        self.status = self.add(Note())
        self.notes = self.add(Note())
        self.drift = self.add(DriftPrompt(self.viewer))
        self._complete = True
        self.opening = self.new_task()
        session.failed.connect(self.complain)
        session.movie_changed.connect(self._greet_movie)
        session.localizations_changed.connect(self._check_complete)
        session.theme_changed.connect(self._show_state)
        self.runner.task.busy_changed.connect(self._show_busy)
        self.runner.changed.connect(self._show_state)
        for event in ("inserted", "removed", "renamed"):
            getattr(self.viewer.layers.events, event).connect(self._list_movies)
        self._greet_movie()

    def open(self, path: Path) -> None:
        """Show a run's folder or a table."""
        self.runner.cancel()
        self.say("")
        load = partial(restore.load, path, self.session.movie, self.session.pixel_size_nm)
        self.opening.start(lambda _: load(), self._opened)

    def save_table(self, path: Path) -> None:
        run = self.session.require_run()
        self.task.start(
            lambda _: export_table(run, path)[1],
            lambda notes: self.say(" ".join([f"Saved {path}.", *notes])),
        )

    def dismiss(self) -> None:
        self.runner.cancel()

    def _opened(self, loaded: Any) -> None:
        results, movie = loaded
        restore.show(self.session, results, movie)
        if isinstance(results, Run) and movie is None:
            self.say("This run's movie was not found. Drop it to see it under the results.")

    def _toggle_pause(self) -> None:
        self.runner.pause(not self.runner.paused)

    def _save(self) -> None:
        source = self.session.require_run().path
        name = source.name if source.is_dir() else source.stem
        if path := ask_save_path(self, f"{name}.csv", _TABLES):
            self.save_table(path)

    def _candidates(self) -> list[Any]:
        return list(filter(is_movie, self.viewer.layers))

    def _choose_movie(self, index: int) -> None:
        if (layer := self._candidates()[index]) is not self.session.movie_layer:
            self.session.choose_movie(layer)

    def _list_movies(self) -> None:
        layers, chosen = self._candidates(), self.session.movie_layer
        self.movies.offer(dict.fromkeys(layer.name for layer in layers))
        self.movies.setCurrentIndex(layers.index(chosen) if chosen in layers else -1)

    def _greet_movie(self) -> None:
        self._list_movies()
        (self.complain if self.session.movie_problem else self.say)(self.session.movie_problem)
        self.notes.setText(" ".join(getattr(self.session.movie, "notes", ())))
        self._show_state()

    def _check_complete(self) -> None:
        if not self.session.running:
            self._complete = getattr(self.session.run, "complete", True)
        self._show_state()

    def _show_state(self) -> None:
        session, runner, progress = self.session, self.runner, self.runner.progress
        running = progress is not None
        self.movies.setEnabled(not running)
        self.start.setText("Resume" if runner.resumes else "Run")
        self.pause.setText("Resume" if runner.paused else "Pause")
        accent = get_theme(self.viewer.theme).current.as_hex()
        if accent not in self.start.styleSheet():
            self.start.setStyleSheet(f"QPushButton {{ background: {accent}; font-weight: bold; }}")
        self.start.setVisible(not running)
        self.pause.setVisible(running)
        self.cancel.setVisible(running)
        self.save.setVisible(not running and session.run is not None)
        self.progress.setVisible(running or self.task.busy or self.opening.busy)
        if progress is not None:
            self._show_progress(progress.fraction)
        self.status.setText(self._running_text(progress) if progress else self._resting_text())
        self.status.setToolTip(str(session.run.path if session.run else runner.folder or ""))

    def _running_text(self, progress: Progress) -> str:
        if self.runner.paused:
            return f"Paused at {progress.fraction:.0%}."
        parts = [
            f"{progress.stage}: {progress.fraction:.0%}" if progress.fraction else progress.stage
        ]
        if progress.seconds_left is not None and progress.fraction < 1:
            parts.append(f"{_duration(progress.seconds_left)} left")
        if progress.run is not None and self.session.localizations is not None:
            parts.append(f"{len(self.session.localizations):,} found")
        return ", ".join(parts)

    def _resting_text(self) -> str:
        session = self.session
        if session.localizations is not None:
            count = f"{len(session.localizations):,} localisations"
            count += " after filters" * (session.settings.filters != FilterSettings())
            return f"{count}{'' if self._complete else ' so far'}, in {session.run.path.name}."
        if session.movie is None:
            return ""
        frames, rows, columns = session.movie.shape
        return f"{frames:,} frame{'s' * (frames != 1)} of {columns} × {rows} pixels."


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
