"""Every panel in one dock, in the order of work."""

import napari
from qtpy.QtWidgets import (
    QWidget,
)

from napari_simpa.gui.panel import Panel

STEPS: dict[str, type[Panel]] = {
    # Setup, Camera, Priors, Thresholds, Time, Reconstruction, Quality, Diagnostics
}


class Workbench(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.panels = {name: step(napari_viewer) for name, step in STEPS.items()}
