"""Asking for files, starting beside the results or the movie."""

from pathlib import Path

from qtpy.QtWidgets import QFileDialog

from napari_simpa.gui.folders import spare_folder
from napari_simpa.gui.panel import Panel
from napari_simpa.io.files import unused


def ask_save_path(panel: Panel, name: str, filters: str) -> Path | None:
    """Nothing is ever overwritten, so the dialog proposes a free name and does not offer to."""
    start = unused(_home(panel), Path(name).stem, Path(name).suffix)
    option = QFileDialog.Option.DontConfirmOverwrite
    text, chosen = QFileDialog.getSaveFileName(panel, "Save", str(start), filters, options=option)
    if not text:
        return None
    path = Path(text)
    suffix = chosen.partition("*")[2].split(" ")[0].rstrip(")")
    if not path.suffix or path.name == start.name:  # The kind was picked from the list, not typed.
        path = path.with_name(path.stem + (suffix or path.suffix))
    return path


def ask_open_path(panel: Panel, title: str, filters: str = "") -> Path | None:
    text, _ = QFileDialog.getOpenFileName(panel, title, str(_home(panel)), filters)
    return Path(text) if text else None


def ask_folder(panel: Panel, title: str) -> Path | None:
    text = QFileDialog.getExistingDirectory(panel, title, str(_home(panel)))
    return Path(text) if text else None


def _home(panel: Panel) -> Path:
    paths = (getattr(source, "path", None) for source in (panel.session.run, panel.session.movie))
    folders = (path.parent for path in paths if path)
    return next((folder for folder in folders if folder != spare_folder()), Path.home())
