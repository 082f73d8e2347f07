"""The Camera panel's controls for what is kept on disk: profiles and sCMOS maps."""

from collections.abc import Callable

from qtpy.QtWidgets import QFileDialog, QInputDialog, QWidget

from napari_simpa.camera.maps import check_destination, compute_maps, save_maps
from napari_simpa.camera.profiles import load_profile, profile_names, save_profile
from napari_simpa.errors import SimpaError
from napari_simpa.gui.controls import Choice
from napari_simpa.gui.dialogs import ask_open_path, ask_save_path
from napari_simpa.gui.panel import Note, Panel, row
from napari_simpa.io.movie import as_movie
from napari_simpa.progress import Checkpoint
from napari_simpa.settings.camera import Camera


def profile_controls(panel: Panel, calibrated: Callable[[], Camera | None]) -> list[QWidget]:
    names = Choice({name: name for name in profile_names()})
    names.setPlaceholderText("none saved")
    names.setToolTip("The calibrations that you have saved.")

    def use() -> None:
        if not names.currentText():
            raise SimpaError("There is no profile yet: calibrate, then save one.")
        panel.session.change({"camera": load_profile(names.currentText())})

    def save() -> None:
        if (camera := calibrated()) is None:
            raise SimpaError("Calibrate first, then save the result as a profile.")
        name, accepted = QInputDialog.getText(panel, "Save profile", "Name of this camera and mode")
        if accepted:
            path = save_profile(name, camera, panel.session.settings.camera)
            names.offer({name: name for name in profile_names()})
            names.setCurrentIndex(names.findText(path.stem))
            panel.say(f"Saved {path}.")

    buttons = (
        panel.button("Use", "Fill the fields from this profile.", use),
        panel.button("Save as…", "Keep the calibration under a name.", save),
    )
    return [row(names, *buttons)]


def maps_controls(panel: Panel) -> list[QWidget]:
    def load() -> None:
        if path := ask_open_path(panel, "Camera maps", "Maps (*.tif *.tiff *.npy)"):
            panel.session.change({"camera.maps": str(path)})

    def compute() -> None:
        if not (dark := ask_open_path(panel, "The series recorded in the dark")):
            return
        title = "Series in steady light (cancel if there are none)"
        lit, _ = QFileDialog.getOpenFileNames(panel, title, str(dark.parent))
        if not (path := ask_save_path(panel, "camera-maps.tif", "TIFF (*.tif)")):
            return
        check_destination(path)

        def work(checkpoint: Checkpoint) -> None:
            save_maps(compute_maps(as_movie(dark), list(map(as_movie, lit)), checkpoint), path)

        panel.task.start(work, lambda _: panel.session.change({"camera.maps": str(path)}))

    buttons = (
        panel.button("Load…", "Use maps from a TIFF or .npy file.", load),
        panel.button("Compute…", "Make maps from a dark series and lit ones.", compute),
        panel.button("Clear", "Use no maps.", lambda: panel.session.change({"camera.maps": None})),
    )
    return [Note("Each pixel's own offset, variance and gain. Optional."), row(*buttons)]
