"""The Reconstruction panel: how the image is drawn, filtered, measured and saved."""

from pathlib import Path
from typing import Any

import napari
from qtpy.QtWidgets import QCheckBox

from napari_simpa.gui.controls import fold
from napari_simpa.gui.dialogs import ask_save_path
from napari_simpa.gui.forms import SettingsForm
from napari_simpa.gui.panel import Panel
from napari_simpa.gui.reconstruction_filters import FiltersPanel
from napari_simpa.gui.reconstruction_layer import ReconstructionLayer
from napari_simpa.gui.reconstruction_profile import ProfilePanel
from napari_simpa.report.picture import reconstruct, save_picture


class ReconstructionPanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.image = ReconstructionLayer.of(self.session)
        self.form = self.add(SettingsForm(self.session, "render"))
        self.alone = self.add(QCheckBox("Show it alone, with a scale bar"))
        self.alone.setToolTip("Hides the movie and the other layers until you untick it.")
        self.alone.toggled.connect(self._show_alone)
        self._hidden: list[Any] = []
        self.filters, self.profile = FiltersPanel(self.viewer), ProfilePanel(self.viewer)
        self.add(fold("Filters", self.filters))
        self.add(fold("Line profile", self.profile))
        tip = "A PNG with a scale bar, or an OME-TIFF of localisations per pixel."
        self.add(self.button("Save image…", tip, self._ask_and_save))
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

    def _ask_and_save(self) -> None:
        self.session.require_run()
        if path := ask_save_path(self, "reconstruction.png", "PNG (*.png);;OME-TIFF (*.ome.tif)"):
            self.save(path)

    def _show_alone(self, alone: bool) -> None:
        if alone:
            others = (layer for layer in self.viewer.layers if layer is not self.image.layer)
            self._hidden = [layer for layer in others if layer.visible]
            self.viewer.canvas.overlays.scale_bar.visible = True
        for layer in self._hidden:
            layer.visible = not alone
