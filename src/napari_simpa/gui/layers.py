"""The plugin's layers, kept aligned over the movie.

Their data are in camera pixels of the full frame, as (frame, row, column) or (row, column).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import napari
import numpy as np
from napari.layers import Image, Layer, Shapes

from napari_simpa.gui.units import calibration

_OURS = "simpa_result"


class _Tag(NamedTuple):
    name: str
    pixel_px: float
    origin_px: tuple[float, float]
    of_run: bool


def is_result(layer: Layer) -> bool:
    return _OURS in layer.metadata


class Layers:
    """Shows results by name. A layer that the user removed comes back when it is next shown."""

    def __init__(self, viewer: napari.Viewer) -> None:
        self.adding = False
        self._viewer = viewer
        self._grid = calibration(None) | {"translate": (0.0, 0.0, 0.0)}

    def get(self, name: str) -> Any:
        """The layer that was shown under this name, even if renamed since, or None."""
        return next((layer for layer in self._ours() if layer.metadata[_OURS].name == name), None)

    def show(
        self,
        name: str,
        data: Any,
        kind: str = "image",
        *,
        pixel_px: float = 1.0,
        origin_px: tuple[float, float] = (0, 0),
        of_run: bool = True,
        **style: Any,
    ) -> Any:
        """Add a layer, or give it new data. `style` applies to a new layer only.

        An image's pixels are `pixel_px` camera pixels wide, and its corner is that of the camera
        pixel at `origin_px` (row, column). It goes with the run, or else with the movie.
        """
        tag = _Tag(name, pixel_px, origin_px, of_run)
        if (layer := self.get(name)) is not None:
            layer.data = data
            if layer.metadata[_OURS] != tag:
                layer.metadata[_OURS] = tag
                self._place(layer)
            return layer
        layer = Layer.create(data, {"name": name, "metadata": {_OURS: tag}, **style}, kind)
        self._place(layer)
        selected = list(self._viewer.layers.selection)
        index = self._index_for(layer)
        self.adding = True
        try:  # napari's layer list warns of an insertion further down
            self._viewer.layers.append(layer)
        finally:
            self.adding = False
        self._viewer.layers.move(len(self._viewer.layers) - 1, index)
        if selected:
            self._viewer.layers.selection = selected
        return layer

    def let_draw(self, name: str, mode: str, changed: Callable[[Any], Any], **style: Any) -> Any:
        """Hand the user a tool on a layer of shapes, which is added if need be."""
        if (layer := self.get(name)) is None:
            style |= {"ndim": 2, "face_color": "transparent", "shape_type": "polygon"}
            layer = self.show(name, style.pop("data", []), "shapes", **style)
        layer.events.data.connect(changed)
        self._viewer.layers.selection.active = layer
        layer.visible, layer.mode = True, mode
        return layer

    def stop_drawing(self) -> None:
        for layer in self._ours():
            if isinstance(layer, Shapes):
                layer.mode = "pan_zoom"

    def remove(self, *names: str) -> None:
        if doomed := [layer for layer in self._ours() if layer.metadata[_OURS].name in names]:
            with self._viewer.layers.batched_update():  # else napari collects garbage after each
                for layer in doomed:
                    self._viewer.layers.remove(layer)

    def clear(self, run_only: bool = False) -> None:
        doomed = self.of_run() if run_only else self._ours()
        self.remove(*(layer.metadata[_OURS].name for layer in doomed))

    def of_run(self) -> list[Layer]:
        return [layer for layer in self._ours() if layer.metadata[_OURS].of_run]

    def to_pixels(self, world: Any) -> np.ndarray:
        """The (row, column), in camera pixels, of a position in the viewer."""
        origin, scale = self._grid["translate"][-2:], self._grid["scale"][-2:]
        return (np.asarray(world)[..., -2:] - origin) / scale

    def zoom_to(self, rows: range, columns: range) -> None:
        scale, camera = np.array(self._grid["scale"][-2:]), self._viewer.scene.camera
        middle = [(axis[0] + axis[-1]) / 2 for axis in (rows, columns)]
        camera.center = self._grid["translate"][-2:] + scale * middle
        camera.zoom = 0.95 * min(self._viewer.canvas.size / (scale * (len(rows), len(columns))))

    def to_frame(self, time: float) -> int:
        return max(0, round((time - self._grid["translate"][0]) / self._grid["scale"][0]))

    def go_to_frame(self, frame: int) -> None:
        if self._viewer.dims.ndim > 2:
            time = self._grid["translate"][0] + frame * self._grid["scale"][0]
            self._viewer.dims.set_point(-3, time)

    def align(self, movie_layer: Image | None, pixel_size_nm: float | None) -> None:
        """Lay everything over the movie's layer or, without one, by the pixel size."""
        grid = calibration(pixel_size_nm) | {"translate": (0.0, 0.0, 0.0)}
        if movie_layer is not None:
            for key, default in grid.items():
                grid[key] = (*default, *getattr(movie_layer, key))[-3:]
            if movie_layer.ndim == 2:
                for key, first in (("scale", 1.0), ("units", "pixel"), ("translate", 0.0)):
                    grid[key] = (first, *grid[key][1:])
        if grid != self._grid:
            self._grid = grid
            for layer in self._ours():
                self._place(layer)

    def _ours(self) -> list[Layer]:
        return list(filter(is_result, self._viewer.layers))

    def _index_for(self, layer: Layer) -> int:
        """Images go below points and shapes."""
        images = [i + 1 for i, other in enumerate(self._viewer.layers) if isinstance(other, Image)]
        return max(images, default=0) if isinstance(layer, Image) else len(self._viewer.layers)

    def _place(self, layer: Layer) -> None:
        _, pixel_px, origin_px, _ = layer.metadata[_OURS]
        scale = np.array(self._grid["scale"])
        first_centre = np.array([0, *(np.array(origin_px) + (pixel_px - 1) / 2)])
        layer.units = self._grid["units"][-layer.ndim :]
        layer.scale = (scale * (1, pixel_px, pixel_px))[-layer.ndim :]
        layer.translate = (self._grid["translate"] + first_centre * scale)[-layer.ndim :]


def outlines(layer: Any) -> list[list[list[float]]]:
    """The closed shapes of a Shapes layer, as polygons of (x, y) corners."""
    shapes = zip(layer.data, layer.shape_type, strict=True)
    return [_outline(corners, kind) for corners, kind in shapes if len(corners) > 2]


def _outline(corners: np.ndarray, kind: str) -> list[list[float]]:
    """napari stores an ellipse as the box around it."""
    if kind == "ellipse":
        angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        half_axes = (corners[[1, 3]] - corners[0]) / 2
        corners = corners.mean(axis=0) + np.c_[np.cos(angles), np.sin(angles)] @ half_axes
    return np.fliplr(corners).astype(float).round(3).tolist()
