"""The pages of one TIFF file: which are complete, and their pixels.

tifffile parses and decodes each page. Its series are not used, because they visit every page on
opening, fill missing ones with zeros, and forget the axes of a file that is cut short.
"""

import logging
import struct
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import RawIOBase
from pathlib import Path
from threading import RLock
from typing import cast

import numpy as np
from tifffile import TiffFile, TiffFileError, TiffPage

from napari_simpa.errors import SimpaError
from napari_simpa.io.files import reading
from napari_simpa.io.frames import Layout, Source
from napari_simpa.io.movie import COLOUR, MAX_FRAMES
from napari_simpa.io.raw import RawPlanes, read_tile

# What tifffile logs about damaged files reaches the user as a note or an error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())
_DESCRIPTION = 270
_PLACEHOLDER = 4, ""  # tifffile's: four zero bytes


class TiffPages:
    """Planes addressed by the offset of their directory. No file is kept open between reads."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, RLock()

    @contextmanager
    def opened(self) -> Iterator[TiffFile]:
        with self._lock, reading(self.path, "a TIFF file"):
            tiff = _parse_header(self)
            outermost = tiff.filehandle.closed
            tiff.filehandle.open()
            try:
                yield tiff
            finally:
                if outermost:
                    tiff.filehandle.close()

    def page(self, address: int) -> TiffPage:
        return _parse_page(self, address)

    def layout(self, address: int) -> Layout:
        page = self.page(address)
        if page.samplesperpixel > 1:
            raise SimpaError(f"{self.path.name} {COLOUR}.")
        if page.dtype is None or page.imagedepth > 1:
            raise SimpaError(f"{self.path.name} stores its pixels in a form that cannot be read.")
        return (page.imagelength, page.imagewidth), page.dtype

    def read(self, addresses: list[int], top: int, left: int, out: np.ndarray) -> None:
        with self.path.open("rb", buffering=0) as file:
            for address, tile in zip(addresses, out, strict=True):
                page = self.page(address)
                if not _has_pixels(page):
                    raise SimpaError(f"{self.path.name} has a frame whose pixels are missing.")
                if page.is_final:
                    start = page.dataoffsets[0]
                    read_tile(file, start, page.imagewidth, stored_type(page), top, left, tile)
                else:
                    _decode_tile(file, page, top, left, tile)

    def directories(self) -> tuple[list[int], int]:
        """The addresses of the pages, and that at which their chain breaks, or else 0."""
        found: dict[int, None] = {}
        with self.opened() as tiff, self.path.open("rb", buffering=0) as file:
            form, address = tiff.tiff, tiff.pages.first.offset
            try:
                while address and address not in found and len(found) <= MAX_FRAMES:
                    file.seek(address)
                    (tags,) = struct.unpack(form.tagnoformat, file.read(form.tagnosize))
                    file.seek(tags * form.tagsize, 1)
                    (following,) = struct.unpack(form.offsetformat, file.read(form.offsetsize))
                    if not tags:
                        break
                    found[address], address = None, following
            except struct.error:
                pass
        return list(found), address

    def complete(self, addresses: list[int]) -> int:
        """How many of these pages, in the file's order, lie before the place where it is cut."""
        if not addresses or self._is_complete(addresses[-1]):
            return len(addresses)
        return bisect_left(addresses, True, key=lambda address: not self._is_complete(address))

    def _is_complete(self, address: int) -> bool:
        try:
            return _has_pixels(self.page(address))
        except SimpaError:
            return False

    def planes(self, declared: int) -> tuple[Source, np.ndarray, bool]:
        """The complete planes, and whether the file is whole.

        ImageJ, MetaMorph and tifffile write the planes that they declare in one block, for which
        the directories after the first may be left out, or lost.
        """
        addresses, end = self.directories()
        count = self.complete(addresses)
        if count and len(addresses) <= declared and (first := self.page(addresses[0])).is_final:
            raw = RawPlanes(self.path, self.layout(first.offset)[0], stored_type(first))
            start, size = first.dataoffsets[0], raw.plane_bytes
            in_line = self.page(addresses[count - 1]).dataoffsets[0] == start + (count - 1) * size
            if in_line and not any(start < a < start + declared * size for a in [*addresses, end]):
                return raw, raw.block(start, declared), not end or count < declared
        return self, np.array(addresses[:count], np.int64), not end and count == len(addresses)

    def lost_description(self) -> bool:
        """Whether the first page's description lies beyond the end, or was never filled in.

        tifffile and Bio-Formats write an OME description last, so any cut or crash loses it.
        """
        with self.opened() as tiff:
            form, file, first = tiff.tiff, tiff.filehandle, tiff.pages.first
            file.seek(first.offset)
            (count,) = struct.unpack(form.tagnoformat, file.read(form.tagnosize))
            entries = np.frombuffer(file.read(count * form.tagsize), f"{tiff.byteorder}u2")
        if (tag := first.tags.get(_DESCRIPTION)) is None:
            return _DESCRIPTION in entries[:: form.tagsize // 2]
        if first.software.startswith("OME Bio-Formats"):  # Its placeholder is ImageJ's description.
            return ".ome." in self.path.name.lower() and first.is_imagej
        return first.software == "tifffile.py" and (tag.count, tag.value) == _PLACEHOLDER

    def commonest_layout(self, addresses: np.ndarray) -> np.ndarray:
        """Without thumbnails and the like. Every page is looked at only if a sample disagrees."""
        sample = [*addresses[:2], *addresses[:: len(addresses) // 8 + 1], *addresses[-1:]]
        with self.opened():
            if len({self._form(address) for address in sample}) <= 1:
                return addresses
            forms = [self._form(address) for address in addresses]
        pixels = Counter(forms)
        commonest = max(pixels, key=lambda form: pixels[form] * np.prod(form[0]))
        return addresses[[form == commonest for form in forms]]

    def _form(self, address: int) -> tuple:
        page = self.page(int(address))
        return page.shape, page.dtype


@lru_cache(maxsize=8)
def _parse_header(source: TiffPages) -> TiffFile:
    with source.path.open("rb") as file:
        if file.read(2) not in (b"II", b"MM"):
            empty = not file.tell()
            raise SimpaError(f"{source.path.name} is {'empty' if empty else 'not a TIFF file'}.")
    with TiffFile(source.path) as tiff:
        if not tiff.pages:
            raise TiffFileError("its first page is missing")
        return tiff


@lru_cache(maxsize=1024)
def _parse_page(source: TiffPages, address: int) -> TiffPage:
    with source.opened() as tiff:
        tiff.filehandle.seek(address)
        return TiffPage(tiff, index=1)


def stored_type(page: TiffPage) -> np.dtype:
    return cast(np.dtype, page.dtype).newbyteorder(page.parent.byteorder)


def _has_pixels(page: TiffPage) -> bool:
    """tifffile makes up byte counts that a cut removed, and reads empty strips as zeros."""
    offsets, counts = page.dataoffsets, page.databytecounts
    if not offsets or len(offsets) != len(counts) or not (all(offsets) and all(counts)):
        return False
    counted = (
        page.compression == 1 or "StripByteCounts" in page.tags or "TileByteCounts" in page.tags
    )
    end = max(map(sum, zip(offsets, counts, strict=True)))
    return counted and end <= page.parent.filehandle.size


def _decode_tile(file: RawIOBase, page: TiffPage, top: int, left: int, tile: np.ndarray) -> None:
    """Decode only the strips or tiles of the file that overlap ours."""
    height, width = page.chunks[-2:]
    across = -(-page.imagewidth // width)
    bottom, right = top + tile.shape[0], left + tile.shape[1]
    for y in range(top - top % height, bottom, height):
        for x in range(left - left % width, right, width):
            index = y // height * across + x // width
            file.seek(page.dataoffsets[index])
            data = file.read(page.databytecounts[index])
            segment = page.decode(data, index, jpegtables=page.jpegtables)[0]
            part = cast(np.ndarray, segment)[0, max(top - y, 0) : bottom - y, :, 0]
            into = tile[max(y - top, 0) : y + height - top, max(x - left, 0) : x + width - left]
            into[:] = part[:, max(left - x, 0) : right - x]
