"""Uncompressed planes, and the formats that are nothing else: Picasso's .raw and .dax."""

import re
from dataclasses import dataclass
from io import RawIOBase
from pathlib import Path

import numpy as np

from napari_simpa.errors import SimpaError
from napari_simpa.io.acquisition import pixel_size_nm, positive
from napari_simpa.io.frames import Layout
from napari_simpa.io.movie import Metadata, check_layout
from napari_simpa.io.planes import Recording, numbered, regular
from napari_simpa.io.sidecar import picasso_info, read_sidecar


@dataclass
class RawPlanes:
    """Planes addressed by their first byte."""

    path: Path
    shape: tuple[int, int]
    dtype: np.dtype

    @property
    def plane_bytes(self) -> int:
        return self.shape[0] * self.shape[1] * self.dtype.itemsize

    def layout(self, address: int) -> Layout:
        return self.shape, self.dtype.newbyteorder("=")

    def read(self, addresses: list[int], top: int, left: int, out: np.ndarray) -> None:
        with self.path.open("rb", buffering=0) as file:
            for address, tile in zip(addresses, out, strict=True):
                read_tile(file, address, self.shape[1], self.dtype, top, left, tile)

    def block(self, start: int, most: int) -> np.ndarray:
        """The addresses of the complete planes among `most` that follow each other."""
        count = min(most, (self.path.stat().st_size - start) // self.plane_bytes)
        return start + self.plane_bytes * numbered(self.path, count)


def read_tile(
    file: RawIOBase, start: int, width: int, dtype: np.dtype, top: int, left: int, tile: np.ndarray
) -> None:
    """Read the rows that cross the tile.

    A memory map would keep every page it touched resident, and turn a disk error into a crash.
    """
    direct = tile.shape[1] == width and dtype == tile.dtype
    band = tile if direct else np.empty((len(tile), width), dtype)
    file.seek(start + top * width * dtype.itemsize)
    rest = band.reshape(-1).view(np.uint8).data
    while rest:
        if not (count := file.readinto(rest)):
            raise EOFError("it ends within a frame")
        rest = rest[count:]
    if not direct:
        tile[:] = band[:, left : left + tile.shape[1]]


def read_raw(path: Path) -> Recording:
    info = picasso_info(path)
    dtype = np.dtype(info["Data Type"]).newbyteorder(info["Byte Order"])
    metadata = Metadata(
        pixel_size_nm(info.get("Pixelsize", info.get("Camera.Pixelsize")), "nm"),
        positive(info.get("Camera.Integration Time"), 1e-3),
    )
    return _read(RawPlanes(path, (info["Height"], info["Width"]), dtype), info["Frames"], metadata)


def read_dax(path: Path) -> Recording:
    """The Zhuang laboratory's format: 16-bit frames, described by an .inf file."""
    text = read_sidecar(path, ".inf").lower()
    size = re.search(r"frame dimensions\s*=\s*(\d+)\s*x\s*(\d+)", text)
    frames = re.search(r"number of frames\s*=\s*(\d+)", text)
    order = re.search(r"(big|little)[ -]endian", text)
    if not (size and frames and order):
        raise SimpaError(
            f"{path.stem}.inf must give the frame dimensions, the number of frames and the "
            "data type (big or little endian)."
        )
    dtype = np.dtype(">u2" if order[1] == "big" else "<u2")
    return _read(RawPlanes(path, (int(size[2]), int(size[1])), dtype), int(frames[1]), Metadata())


def _read(source: RawPlanes, declared: int, metadata: Metadata) -> Recording:
    name = source.path.name
    check_layout(name, (1, *source.shape), source.dtype)
    whole, rest = divmod(source.path.stat().st_size, source.plane_bytes)
    if (whole >= declared and rest) or whole >= 2 * declared:
        raise SimpaError(f"{name} is longer than the frames that its description gives.")
    notes = [f"{name} holds {whole:,} frames, though its description says {declared:,}."]
    axes = [("T", max(whole, declared))]
    addresses = source.block(0, whole)
    return regular(source, addresses, axes, metadata=metadata, notes=notes * (whole > declared))
