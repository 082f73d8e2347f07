"""The Reconstruction panel: how the image is drawn, filtered, measured and saved."""

from pathlib import Path

import napari

from napari_simpa.gui.controls import fold
from napari_simpa.gui.dialogs import ask_save_path
from napari_simpa.gui.forms import SettingsForm
from napari_simpa.gui.panel import Panel
from napari_simpa.gui.reconstruction_filters import FiltersPanel
from napari_simpa.gui.reconstruction_layer import ReconstructionLayer
from napari_simpa.gui.reconstruction_profile import ProfilePanel
from napari_simpa.gui.view_switch import ViewSwitch
from napari_simpa.report.picture import reconstruct, save_picture


class ReconstructionPanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.image = ReconstructionLayer.of(self.session)
        self.form = self.add(SettingsForm(self.session, "render"))
        tip = "Hides the movie and the other layers until you untick it."
        self.alone = self.add(
            ViewSwitch(self, "Show it alone, with a scale bar", tip, self._isolate)
        )
        self.alone.ended.connect(self._hide_scale_bar)
        tip = "A PNG with a scale bar, or an OME-TIFF of localisations per pixel."
        self.add(self.button("Save image…", tip, self._ask_and_save))
        self.filters, self.profile = FiltersPanel(self.viewer), ProfilePanel(self.viewer)
        self.add(fold("Filters", self.filters))
        self.add(fold("Line profile", self.profile))
        self.watch(self.session.settings_changed, self.session.run_changed)

    def refresh(self) -> None:
        """Offer nanometres when they are known, and never hide a field that is in use."""
        chosen, known = self.session.settings.render, bool(self.session.pixel_size_nm)
        by_zoom = bool(chosen.magnification) or not (known or chosen.pixel_nm)
        self.form.show_field("render.pixel_nm", bool(chosen.pixel_nm) or not by_zoom)
        self.form.show_field("render.magnification", by_zoom)

    def save(self, path: Path) -> None:
        run, drawing = self.session.require_run(), self.session.settings.render
        self.task.start(
            lambda _: save_picture(reconstruct(run, drawing), path),
            lambda _: self.say(f"Saved {path}."),
        )

    def dismiss(self) -> None:
        self.alone.end()

    def _ask_and_save(self) -> None:
        self.session.require_run()
        if path := ask_save_path(self, "reconstruction.png", "PNG (*.png);;OME-TIFF (*.ome.tif)"):
            self.save(path)

    def _isolate(self) -> None:
        self.session.require_run()
        image = self.image.layer
        self.alone.hide_layers(layer for layer in self.viewer.layers if layer is not image)
        if image is None:  # The user has removed it.
            self.image.redraw()
        else:
            image.visible = True
        self.viewer.canvas.overlays.scale_bar.visible = True

    def _hide_scale_bar(self) -> None:
        self.viewer.canvas.overlays.scale_bar.visible = False
