"""OME-TIFF, in one file or several. Each of its images is a position.

https://ome-model.readthedocs.io/en/stable/ome-tiff/specification.html
"""

from math import prod
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from napari_simpa.errors import SimpaError
from napari_simpa.io.acquisition import pixel_size_nm, seconds
from napari_simpa.io.frames import Source
from napari_simpa.io.movie import Metadata
from napari_simpa.io.planes import CHANNEL, POSITION, TIME, Recording, Z, listing
from napari_simpa.io.sidecar import read_sidecar
from napari_simpa.io.tiff_pages import TiffPages

_AXES = {"C": CHANNEL, "Z": Z, "T": TIME}


def read_ome(pages: TiffPages, xml: str) -> Recording | None:
    """None if the description holds no image."""
    path, root = pages.path, fromstring(xml)
    own = root.get("UUID")
    if (link := root.find("{*}BinaryOnly")) is not None:
        root = fromstring(_linked_description(path, link.get("MetadataFile", "")))
    images = [i for i in root.iterfind("{*}Image") if i.find("{*}Pixels/{*}TiffData") is not None]
    if not images:
        return None
    pixels = [next(image.iterfind("{*}Pixels")) for image in images]
    files = _Files(path, own, root, sum(prod(_sizes(p).values()) for p in pixels))
    planes = np.concatenate([_planes(p, position, files) for position, p in enumerate(pixels)])
    sizes = {axis: min(_sizes(p)[letter] for p in pixels) for letter, axis in _AXES.items()}
    sizes[POSITION] = len(images)
    if all(prod(_sizes(p).values()) == 1 for p in pixels):  # Each frame was saved as an image.
        planes[:, [POSITION, TIME]], sizes = planes[:, [TIME, POSITION]], {TIME: len(images)}
    return Recording(
        files.sources,
        planes,
        sizes,
        [channel.get("Name") for channel in pixels[0].iterfind("{*}Channel")],
        [image.get("Name") for image in images],
        _metadata(root, pixels[0]),
        [f"Files missing or unreadable: {listing(files.missing)}."] if files.missing else [],
    )


def _linked_description(path: Path, name: str) -> str:
    linked = path.with_name(PureWindowsPath(name).name)
    if not linked.is_file():
        raise SimpaError(f"{path.name} needs {linked.name} beside it, which is missing.")
    if linked.suffix.lower() == ".ome":
        return read_sidecar(linked, linked.suffix)
    with TiffPages(linked).opened() as tiff:
        return tiff.pages.first.description


class _Files:
    """The files that a description names, each indexed once. All lie in one folder."""

    def __init__(self, path: Path, own: str | None, root: Element, planes: int) -> None:
        self.path, self.own, self.missing = path, own, list[str]()
        self.sources: list[Source] = []
        self._indexed: dict[str, tuple[int, np.ndarray]] = {}
        names = {e.get("FileName") for e in root.iterfind("{*}Image/{*}Pixels/{*}TiffData/{*}UUID")}
        self._alone = len(names) <= 1  # It may then have been renamed, and may be one block.
        self._declared = planes if self._alone else 1

    def find(self, uuid: Element | None) -> tuple[int, np.ndarray]:
        """A source's number, and the addresses of its complete planes."""
        name = self.path.name
        if uuid is not None and not self._alone and uuid.text != self.own:
            name = uuid.get("FileName", name)
        if name not in self._indexed:
            pages = TiffPages(self.path.with_name(PureWindowsPath(name).name))
            try:
                source, addresses, _ = pages.planes(self._declared)
            except SimpaError:
                if self._alone:
                    raise
                source, addresses = pages, np.empty(0, np.int64)
                self.missing.append(name)
            self._indexed[name] = len(self.sources), addresses
            self.sources.append(source)
        return self._indexed[name]


def _sizes(pixels: Element) -> dict[str, int]:
    """Slowest axis first."""
    order = pixels.get("DimensionOrder", "XYCZT")[:1:-1]
    return {letter: int(pixels.get(f"Size{letter}", 1)) for letter in order}


def _planes(pixels: Element, position: int, files: _Files) -> np.ndarray:
    sizes, found = _sizes(pixels), []
    total, namespace = prod(sizes.values()), pixels.tag.removesuffix("Pixels")
    for data in pixels.findall(f"{namespace}TiffData"):
        source, addresses = files.find(data.find(f"{namespace}UUID"))
        first = 0
        for letter, size in sizes.items():
            first = first * size + int(data.get(f"First{letter}", 0))
        count = int(data.get("PlaneCount") or data.get("NumPlanes") or 0)
        count = min(count or (1 if "IFD" in data.attrib else total), total - first)
        present = addresses[int(data.get("IFD", 0)) :][:count].tolist()
        found += [(source, address, first + i) for i, address in enumerate(present)]
    rows = np.array(found, np.int64).reshape(-1, 3)
    planes = np.full((len(rows), 6), position)
    planes[:, :2] = rows[:, :2]
    steps = np.unravel_index(rows[:, 2], tuple(sizes.values()))
    planes[:, [_AXES[letter] for letter in sizes]] = np.transpose(steps)
    return planes


def _metadata(root: Element, pixels: Element) -> Metadata:
    get = pixels.get
    size = pixel_size_nm(get("PhysicalSizeX"), get("PhysicalSizeXUnit", "µm"), get("PhysicalSizeY"))
    interval = seconds(get("TimeIncrement"), get("TimeIncrementUnit", "s"))
    if not interval and (timed := pixels.findall("{*}Plane[@DeltaT]")):
        first, last = timed[0].attrib, timed[-1].attrib
        if steps := int(last.get("TheT", 0)) - int(first.get("TheT", 0)):
            elapsed = float(last["DeltaT"]) - float(first["DeltaT"])
            interval = seconds(elapsed / steps, first.get("DeltaTUnit", "s"))
    detectors = {d.get("Type") for d in root.iterfind("{*}Instrument/{*}Detector")}
    return Metadata(
        size,
        interval,
        "emccd" if detectors == {"EMCCD"} else "scmos" if detectors == {"CMOS"} else None,
    )
