"""The scale and units of the user's layers.

napari cannot show pixels and lengths together, even if the odd layer is hidden. So a layer may be
lent another scale, and then keeps its own in its metadata.
"""

from collections.abc import Iterable
from typing import Any

from napari.layers import Layer

TYPED_SIZE = "simpa_typed_size_nm"  # in the metadata of a movie that was analysed earlier
_OWN = "simpa_own_grid"
_LARGEST_PIXEL_NM = 10_000  # More than this is a printer's resolution, or a unit gone astray.


def calibration(pixel_size_nm: float | None, ndim: int = 3) -> dict[str, Any]:
    """The `scale` and `units` of a layer in camera pixels."""
    size, unit = (pixel_size_nm, "nm") if pixel_size_nm else (1.0, "pixel")
    return {"scale": (1.0, size, size)[-ndim:], "units": ("pixel", unit, unit)[-ndim:]}


def own_grid(layer: Layer) -> dict[str, Any]:
    """The `scale` and `units` that the layer came with."""
    return layer.metadata.get(_OWN) or {"scale": tuple(layer.scale), "units": layer.units}


def pixel_size_of(layer: Layer) -> float | None:
    """In nanometres, if the layer's own scale is a length."""
    size = _length_nm(layer)
    return size if size and 0 < size < _LARGEST_PIXEL_NM else None


def match_units(layers: Iterable[Layer], movie_layer: Layer | None, size_nm: float | None) -> None:
    """Scale the movie by this pixel size, and with it the hidden layers whose units would clash."""
    for layer in layers:
        typed = layer.metadata.get(TYPED_SIZE)
        clashes = bool(typed or _length_nm(layer)) != bool(size_nm)
        if (size_nm or clashes) if layer is movie_layer else (clashes and not layer.visible):
            _lend(layer, size_nm)
        elif typed:
            _lend(layer, typed)
        elif _OWN in layer.metadata:
            _set_grid(layer, layer.metadata.pop(_OWN))


def _length_nm(layer: Layer) -> float | None:
    grid = own_grid(layer)
    length = float(grid["scale"][-1]) * grid["units"][-1]
    return length.m_as("nm") if length.check("[length]") else None


def _lend(layer: Layer, size_nm: float | None) -> None:
    layer.metadata[_OWN] = own_grid(layer)
    _set_grid(layer, calibration(size_nm))


def _set_grid(layer: Layer, grid: dict[str, Any]) -> None:
    """Only rows and columns change."""
    for key, values in grid.items():
        current = tuple(getattr(layer, key))
        if current[-2:] != values[-2:]:
            setattr(layer, key, (*current[:-2], *values[-2:]))
