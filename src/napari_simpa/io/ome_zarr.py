"""OME-Zarr images, at full resolution. https://ngff.openmicroscopy.org"""

from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from napari_simpa.errors import SimpaError
from napari_simpa.io.acquisition import pixel_size_nm, seconds
from napari_simpa.io.extras import require
from napari_simpa.io.frames import SOURCE, Layout
from napari_simpa.io.movie import Metadata
from napari_simpa.io.planes import POSITION, Recording, check_axis_order, numbered, regular


class ZarrPlanes:
    """Planes addressed by their number."""

    def __init__(self, path: Path, array: Any) -> None:
        self.path, self._array = path, array

    def layout(self, address: int) -> Layout:
        return self._array.shape[-2:], self._array.dtype.newbyteorder("=")

    def read(self, addresses: list[int], top: int, left: int, out: np.ndarray) -> None:
        """In one request, since a chunk may hold many frames."""
        steps = [np.unique(axis) for axis in self._steps(np.array(addresses))]
        tile = slice(top, top + out.shape[1]), slice(left, left + out.shape[2])
        planes = self._array.oindex[(*steps, *tile)].reshape(-1, *out.shape[1:])
        out[:] = planes[np.unique(addresses, return_inverse=True)[1]]

    def written(self) -> np.ndarray:
        """Each plane's address, or -1 where a chunk is not stored and zarr would make up zeros."""
        array, addresses = self._array, numbered(self.path, prod(self._array.shape[:-2]))
        chunk = array.shards or array.chunks
        grid = [-(-size // side) for size, side in zip(array.shape, chunk, strict=True)]
        stored, key = np.zeros(grid[:-2], bool), array.metadata.encode_chunk_key
        for outer in np.ndindex(stored.shape):
            inner = product(*map(range, grid[-2:]))
            stored[outer] = all((self.path / key((*outer, *yx))).exists() for yx in inner)
        owner = tuple(s // side for s, side in zip(self._steps(addresses), chunk, strict=False))
        return np.where(stored[owner], addresses, -1)

    def _steps(self, addresses: np.ndarray) -> tuple[np.ndarray, ...]:
        return np.unravel_index(addresses, self._array.shape[:-2]) if self._array.ndim > 2 else ()


def is_zarr(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def read_zarr(path: Path) -> Recording:
    root = require("zarr", "zarr", path).open(path, mode="r")
    if hasattr(root, "shape"):
        return _read_array(path, root, "Q" * root.ndim)
    if "multiscales" in _attributes(root):
        return _read_image(path, root)
    # bioformats2raw puts each position in a numbered group.
    images = sorted((int(name), group) for name, group in root.groups() if name.isdigit())
    if not images:
        raise SimpaError(f"{path.name} is no OME-Zarr image; of a plate, open one field's folder.")
    first, *others = (_read_image(path / str(number), group) for number, group in images)
    for number, other in enumerate(others, 1):
        other.planes[:, [SOURCE, POSITION]] = number
        first.sources += other.sources
    first.planes = np.concatenate([recording.planes for recording in (first, *others)])
    return first


def _attributes(group: Any) -> dict[str, Any]:
    return group.attrs.get("ome", group.attrs)


def _read_image(path: Path, group: Any) -> Recording:
    about = _attributes(group)
    image = about["multiscales"][0]
    finest = image["datasets"][0]
    axes = [{"name": a} if isinstance(a, str) else a for a in image.get("axes", "tczyx")]
    kinds = {"time": "T", "channel": "C"}
    letters = [kinds.get(axis.get("type", ""), axis["name"].upper()) for axis in axes]
    check_axis_order(path.name, letters)
    scale = np.ones(len(axes))
    for level in (finest, image):
        for step in level.get("coordinateTransformations", ()):
            scale *= step.get("scale", 1)
    interval = None
    if "T" in letters:
        interval = seconds(scale[letters.index("T")], axes[letters.index("T")].get("unit"))
    return _read_array(
        path / finest["path"],
        group[finest["path"]],
        letters,
        channels=[channel.get("label") for channel in about.get("omero", {}).get("channels", ())],
        metadata=Metadata(pixel_size_nm(scale[-1], axes[-1].get("unit"), scale[-2]), interval),
    )


def _read_array(path: Path, array: Any, letters: Any, **about: Any) -> Recording:
    source = ZarrPlanes(path, array)
    return regular(
        source, source.written(), [*zip(letters, array.shape, strict=True)][:-2], **about
    )
