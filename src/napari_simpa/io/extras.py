"""Nikon's ND2 and Zeiss's CZI, through libraries that are installed as extras."""

from importlib import import_module
from pathlib import Path
from threading import Lock
from types import ModuleType
from typing import Any

import numpy as np

from napari_simpa.errors import SimpaError
from napari_simpa.io.acquisition import pixel_size_nm, seconds
from napari_simpa.io.frames import Layout
from napari_simpa.io.movie import COLOUR, Metadata
from napari_simpa.io.planes import CHANNEL, TIME, Recording, Z, numbered, regular

_CZI_TYPES = {"Gray8": "u1", "Gray16": "u2", "Gray32Float": "f4"}


def require(module: str, extra: str, path: Path) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise SimpaError(
            f'{path.name} needs an extra library: pip install "napari-simpa[{extra}]".'
        ) from error


class Nd2Planes:
    """Planes addressed by number. The file is closed between reads, which frees its memory map."""

    def __init__(self, path: Path, file: Any) -> None:
        self.path, self._file, self._lock = path, file, Lock()
        self._channels = file.sizes.get("C", 1)
        self._layout = (file.attributes.heightPx, file.attributes.widthPx), file.dtype

    def layout(self, address: int) -> Layout:
        return self._layout

    def stored(self) -> np.ndarray:
        """Each plane's address, or -1 where the library would make up zeros.

        Only its private index tells those from frames that really are dark.
        """
        starts, length = self._file._rdr._frame_offsets, self.path.stat().st_size
        addresses = numbered(self.path, self._file.attributes.sequenceCount * self._channels)
        present = [frame for frame, start in starts.items() if start < length]
        return np.where(np.isin(addresses // self._channels, present), addresses, -1)

    def read(self, addresses: list[int], top: int, left: int, out: np.ndarray) -> None:
        tile = slice(top, top + out.shape[1]), slice(left, left + out.shape[2])
        with self._lock, self._file as file:
            for i, address in enumerate(addresses):
                frame, channel = divmod(address, self._channels)
                out[i] = file.read_frame(frame).reshape(-1, *self._layout[0])[(channel, *tile)]


def read_nd2(path: Path) -> Recording:
    with require("nd2", "nd2", path).ND2File(path) as file:
        if file.is_rgb:
            raise SimpaError(f"{path.name} {COLOUR}.")
        if file.is_legacy:
            raise SimpaError(f"{path.name} is in Nikon's old JPEG 2000 form; export it as TIFF.")
        axes = [(letter, size) for letter, size in file.sizes.items() if letter not in "YX"]
        count, channels = file.attributes.sequenceCount, file.metadata.channels or []
        size = interval = None
        if channels and channels[0].volume.axesCalibrated[0]:
            size = pixel_size_nm(file.voxel_size().x, "um", file.voxel_size().y)
        if count and (steps := file.loop_indices[count - 1].get("T")):
            last = steps * (len(file.loop_indices) // file.sizes["T"])
            start, stop = (file.frame_metadata(i).channels[0].time for i in (0, last))
            interval = seconds((stop.relativeTimeMs - start.relativeTimeMs) / steps, "ms")
        stage = [loop.parameters.points for loop in file.experiment if loop.type == "XYPosLoop"]
        source = Nd2Planes(path, file)
        return regular(
            source,
            source.stored(),
            axes,
            channels=[each.channel.name for each in channels],
            positions=[point.name for points in stage for point in points],
            metadata=Metadata(size, interval),
        )


class CziPlanes:
    """Planes addressed by their place in the file's directory."""

    def __init__(self, path: Path, file: Any) -> None:
        self.path, self._file, self._lock = path, file, Lock()
        self._types = file.pixel_types
        self.blocks: list[tuple[dict[str, int], tuple[int, int, int, int]]] = []
        file.enumerate_subblocks_subset(self._add, only_layer0=True)

    def _add(self, _: int, block: Any) -> bool:
        box = block.logicalRect
        self.blocks.append((block.coordinate.to_dict(), (box.x, box.y, box.w, box.h)))
        return True

    def layout(self, address: int) -> Layout:
        where, (_, _, width, height) = self.blocks[address]
        if (dtype := _CZI_TYPES.get(self._types[where.get("C", 0)])) is None:
            raise SimpaError(f"{self.path.name} {COLOUR}.")
        return (height, width), np.dtype(dtype)

    def read(self, addresses: list[int], top: int, left: int, out: np.ndarray) -> None:
        for address, tile in zip(addresses, out, strict=True):
            where, (x, y, _, _) = self.blocks[address]
            box = x + left, y + top, tile.shape[1], tile.shape[0]
            plane = {letter: step for letter, step in where.items() if letter != "S"}
            with self._lock:
                tile[:] = self._file.read(box, plane, where.get("S"))[..., 0]

    def stored(self) -> np.ndarray:
        """Marks the planes that lie before the place where the file is cut, if it is."""
        addresses = range(len(self.blocks))
        whole = not addresses or self._is_readable(addresses[-1])
        return np.array([whole or self._is_readable(address) for address in addresses], bool)

    def _is_readable(self, address: int) -> bool:
        try:
            self.read([address], 0, 0, np.empty((1, 1, 1), self.layout(address)[1]))
        except RuntimeError:
            return False
        return True


def read_czi(path: Path) -> Recording:
    """Scenes, mosaic tiles and any further axes are positions."""
    file = require("pylibCZIrw.czi", "czi", path).CziReader(str(path))
    source, places, rows = CziPlanes(path, file), dict[tuple, int](), []
    for address, (where, box) in enumerate(source.blocks):
        place = (*sorted((k, v) for k, v in where.items() if k not in "CZT"), box)
        position = places.setdefault(place, len(places))
        rows.append((0, address, position, *(where.get(letter, 0) for letter in "CZT")))
    about = file.metadata["ImageDocument"]["Metadata"]
    axes = _branch(about, "Information", "Image", "Dimensions")
    metres = {d["@Id"]: d.get("Value") for d in _each(about, "Scaling", "Items", "Distance")}
    times = str(_branch(axes, "T", "Positions", "List", "Offsets") or "").split()
    interval = _branch(axes, "T", "Positions", "Interval", "Increment")
    if len(times) > 1:
        interval = (float(times[-1]) - float(times[0])) / (len(times) - 1)
    planes = np.array(rows, np.int64).reshape(-1, 6)
    return Recording(
        [source],
        planes[source.stored()],
        {axis: int(planes[:, axis].max(initial=0)) + 1 for axis in (CHANNEL, Z, TIME)},
        [channel.get("@Name") for channel in _each(axes, "Channels", "Channel")],
        [scene.get("@Name") for scene in _each(axes, "S", "Scenes", "Scene")],
        Metadata(pixel_size_nm(metres.get("X"), "m", metres.get("Y")), seconds(interval, "s")),
    )


def _branch(tree: Any, *keys: str) -> Any:
    for key in keys:
        tree = (tree or {}).get(key)
    return tree


def _each(tree: Any, *keys: str) -> list[dict[str, Any]]:
    """Parsed XML has a list only where an element is repeated."""
    found = _branch(tree, *keys) or []
    return found if isinstance(found, list) else [found]
