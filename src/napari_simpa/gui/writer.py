"""What napari calls for File > Save Selected Layers.

The manifest lets each writer take layers of a second kind, which it ignores. That ranks it after
napari's own, so that installing the plugin does not change how other layers are saved.
"""

from pathlib import Path
from typing import Any, Literal

import napari
import numpy as np
from matplotlib.colors import ListedColormap
from napari.utils.notifications import show_warning

from napari_simpa.errors import SimpaError
from napari_simpa.gui.result_layers import POINTS
from napari_simpa.gui.session import Session
from napari_simpa.gui.units import TYPED_SIZE, own_grid, pixel_size_of
from napari_simpa.io.images import write_image
from napari_simpa.report.picture import save_picture
from napari_simpa.run.export import export_table

Layers = list[tuple[Any, dict[str, Any], str]]


def write_localizations(path: str, layers: Layers) -> list[str]:
    return _write_table(path, layers, "frames")


def write_blinks(path: str, layers: Layers) -> list[str]:
    return _write_table(path, layers, "blinks")


def write_molecules(path: str, layers: Layers) -> list[str]:
    return _write_table(path, layers, "molecules")


def write_picture(path: str, layers: Layers) -> list[str]:
    """A PNG shows the current frame as it is coloured; a TIFF holds the values of all."""
    session = _session()
    layer = _layer(session, layers, "image")
    image = layer.data[0] if layer.multiscale else layer.data
    if hasattr(image, "reconstruction"):
        save_picture(image.reconstruction, path)
        return [path]
    if layer.rgb or layer.ndim > 3:
        raise SimpaError(f"{layer.name} is not a greyscale image or movie; use napari's writer.")
    if layer.ndim == 3 and Path(path).suffix.lower() == ".png":
        image = image[min(session.frame, image.shape[0] - 1)]
    size_nm = layer.metadata.get(TYPED_SIZE) or pixel_size_of(layer)
    write_image(
        image,
        path,
        session.pixel_size_nm if layer is session.movie_layer else size_nm,
        colormap=ListedColormap(layer.colormap.map(np.linspace(0, 1, 256) ** layer.gamma)),
        limits=layer.contrast_limits,
        pixel_px=own_grid(layer)["scale"][-1],
    )
    return [path]


def _write_table(
    path: str, layers: Layers, per: Literal["frames", "blinks", "molecules"]
) -> list[str]:
    """The layer holds one frame, so the rows come from the run that it shows."""
    session = _session()
    if (layer := _layer(session, layers, "points")) is not session.layers.get(POINTS):
        raise SimpaError(f"{layer.name} is not a run's or a table's layer of localisations.")
    for text in export_table(session.require_run(), path, per)[1]:
        show_warning(text)
    return [path]


def _layer(session: Session, layers: Layers, kind: str) -> Any:
    return next(session.viewer.layers[style["name"]] for _, style, each in layers if each == kind)


def _session() -> Session:
    if (viewer := napari.current_viewer()) is None:
        raise SimpaError("Layers can only be saved from a napari window.")
    return Session.of(viewer)
