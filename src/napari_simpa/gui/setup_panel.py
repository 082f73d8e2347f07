"""What is analysed, how, and where the run goes."""

from pathlib import Path
from typing import Any

import napari
from qtpy.QtWidgets import QApplication, QLabel

from napari_simpa.errors import SimpaError
from napari_simpa.gui import preference
from napari_simpa.gui.controls import Choice
from napari_simpa.gui.dialogs import ask_folder, ask_open_path, ask_save_path
from napari_simpa.gui.forms import SettingsForm
from napari_simpa.gui.panel import Note, Panel, row
from napari_simpa.gui.region import RegionLayer
from napari_simpa.gui.restore import show_movie
from napari_simpa.gui.runner import Runner
from napari_simpa.io import open_movie
from napari_simpa.settings import file as settings_file
from napari_simpa.settings.command import command_line

# How each model samples. Their other settings are priors.
SAMPLING = (
    "emitter.sweeps",
    "emitter.frame_by_frame",
    "window.scheme",
    "window.switching",
    "window.iterations",
    "window.burn_in_percent",
    "window.grid_angles",
    "window.grid_radii",
    "window.mask_level",
)
_TOML = "Settings (*.toml)"


class SetupPanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        session = self.session
        self.runner, self.region = Runner.of(session), RegionLayer.of(session)
        self.views = {axis: Choice() for axis in ("channel", "position")}
        for axis, choice in self.views.items():
            choice.setToolTip(f"The file holds several {axis}s. One is analysed at a time.")
            choice.activated.connect(self._on_view)
            self.add(row(QLabel(axis.title()), choice))
        general = "pixel_size_nm", "model", "effort", "frames"
        self.form = self.add(
            SettingsForm(session, *general, *SAMPLING, "seed", "workers", "scheduler")
        )
        self.region_text, self.folder_text = Note(), Note()
        self.draw = self.button("Draw", "Drag out the rectangle to analyse.", self.region.draw)
        self.whole = self.button(
            "Clear", "Analyse the whole frame.", lambda: session.change({"roi": None})
        )
        self._add_line(self.region_text, self.whole, self.draw)
        tip = "Choose where runs are kept. Each gets a new folder there."
        self._add_line(self.folder_text, self.button("Change…", tip, self._choose_folder))
        self.add(
            row(
                self.button("Load settings…", "Take every choice from a file.", self._load),
                self.button("Save settings…", "Write every choice to a file.", self._save),
            )
        )
        tip = "Put the command that does the same without a window on the clipboard."
        self.add(self.button("Copy as a command line", tip, self.copy_command))
        tip = "napari then opens a dropped TIFF at once, without asking or loading it whole."
        self.prefer = self.add(self.button("Always open TIFFs with SiMPa", tip, self._prefer))
        self.camera_notes = self.add(Note())
        self.watch(session.movie_changed, session.settings_changed, session.running_changed)
        self.runner.changed.connect(self._show_folder)

    def refresh(self) -> None:
        session, settings = self.session, self.session.settings
        for axis, choice in self.views.items():
            names = getattr(session.movie, f"{axis}s", ())
            choice.offer({name: name for name in names})
            choice.setCurrentIndex(choice.findData(getattr(session.movie, axis, None)))
            choice.setEnabled(not session.running)
            choice.parentWidget().setVisible(len(names) > 1)
        for key in SAMPLING:
            self.form.show_field(key, key.startswith(settings.model))
        hints = {"frames.stop": "the end", "scheduler": "this computer", "workers": "one per core"}
        self.form.show_measured(hints | {"pixel_size_nm": session.pixel_size_nm or "not known"})
        roi = settings.roi
        extent = roi and f"{roi.width_px} × {roi.height_px} px at ({roi.x_px}, {roi.y_px})"
        self.region_text.setText(f"Region: {extent or 'the whole frame'}")
        self.whole.setVisible(roi is not None)
        self.camera_notes.setText(" ".join(getattr(settings.measured.camera, "notes", ())))
        self.prefer.setVisible(not preference.is_preferred())
        self._show_folder()

    def load(self, path: Path) -> None:
        """Take the file's choices. The channel and position stay those in view."""
        view = {axis: getattr(self.session.settings, axis) for axis in self.views}
        self.session.set_settings(settings_file.load(path).model_copy(update=view))
        self.say(f"Loaded {path.name}.")

    def save(self, path: Path) -> None:
        settings_file.save(self.session.settings, path)
        self.say(f"Saved {path}.")

    def copy_command(self) -> None:
        if (path := self.session.require_movie().path) is None:
            raise SimpaError("This movie has no file for a command to name; save its layer first.")
        settings, stated = self.session.settings, self.session.pixel_size_nm
        if stated != open_movie(path, settings.channel, settings.position).metadata.pixel_size_nm:
            settings = settings.model_copy(update={"pixel_size_nm": stated})
        command = command_line(settings, path, self.runner.folder)
        QApplication.clipboard().setText(command)
        self.say(f"Copied: {command}")

    def _add_line(self, *widgets: Any) -> None:
        self.add(row(*widgets)).layout().setStretch(0, 1)

    def _show_folder(self) -> None:
        folder = self.runner.folder
        place = folder and Path(folder.parent.name, folder.name)
        which = "This" if self.session.running else "Next"
        self.folder_text.setText(f"{which} run: {place or 'a new folder beside the movie'}")
        self.folder_text.setToolTip(str(folder or ""))

    def _on_view(self) -> None:
        path = self.session.require_movie().path
        names = {axis: choice.currentData() for axis, choice in self.views.items()}
        self.task.start(
            lambda _: open_movie(str(path), **names), lambda movie: show_movie(self.session, movie)
        )

    def _choose_folder(self) -> None:
        if folder := ask_folder(self, "Keep runs in"):
            self.runner.save_in(folder)

    def _load(self) -> None:
        if path := ask_open_path(self, "Load settings", _TOML):
            self.load(path)

    def _save(self) -> None:
        if path := ask_save_path(self, "settings.toml", _TOML):
            self.save(path)

    def _prefer(self) -> None:
        preference.prefer_our_reader()
        self.prefer.hide()
