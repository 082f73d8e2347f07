"""napari, with the workbench docked."""

from pathlib import Path

import napari

from napari_simpa.gui.preference import PLUGIN, our_reader_preferred
from napari_simpa.gui.workbench import dock_workbench


def launch(path: Path | None = None, start: bool = False) -> None:
    """Show a movie, a run or a table, and `start` the analysis if asked, until the user quits."""
    with our_reader_preferred():
        viewer = napari.Viewer(title="SiMPa")
        workbench = dock_workbench(viewer)
        if path is not None:
            viewer.open(path, plugin=PLUGIN)
        if start:
            workbench.bar.start.click()
        napari.run()
