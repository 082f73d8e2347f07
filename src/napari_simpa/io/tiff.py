"""One TIFF file: plain, BigTIFF, ImageJ, MetaMorph or written by tifffile; OME is passed on."""

import json
from math import prod
from pathlib import Path

from tifffile import TiffFile, TiffPage

from napari_simpa.errors import SimpaError
from napari_simpa.io.acquisition import tiff_metadata
from napari_simpa.io.ome import read_ome
from napari_simpa.io.planes import Axes, Recording, check_axis_order, regular
from napari_simpa.io.raw import RawPlanes
from napari_simpa.io.tiff_pages import TiffPages, stored_type

SUFFIXES = (".tif", ".tiff", ".btf", ".tf8", ".stk")
_ALIGNMENT = 16
_VOUCHED = ".frames.tif"


def read_tiff(path: Path) -> Recording:
    pages = TiffPages(path)
    if pages.lost_description():
        return _read_undescribed(pages)
    with pages.opened() as tiff:
        if tiff.is_ome and (recording := read_ome(pages, tiff.pages.first.description)):
            return recording
        axes, metadata = _declared_axes(tiff), tiff_metadata(tiff)
        page = tiff.pages.first
    if _is_short_stack(page, axes):
        raw = RawPlanes(path, (page.imagelength, page.imagewidth), stored_type(page))
        note = f"The {page.shape[0]} colour planes of {path.name} are taken to be frames."
        addresses = raw.block(page.dataoffsets[0], page.shape[0])
        return regular(raw, addresses, [("T", page.shape[0])], metadata=metadata, notes=[note])
    declared = prod(size for _, size in axes)
    source, addresses, whole = pages.planes(declared)
    alone = declared == len(addresses) == 1 and page.software == "tifffile.py"
    if alone and page.is_final and (block := _block_length(pages)) > 1:
        source, addresses, whole = *pages.planes(block)[:2], False
    notes = []
    if source is pages:
        found, addresses = len(addresses), pages.commonest_layout(addresses)
        if others := found - len(addresses):
            notes.append(f"{others:,} of the {found:,} pages have another size and are left out.")
    if len(addresses) > declared:
        if sum(size > 1 for _, size in axes) > 1:
            raise SimpaError(f"{path.name} holds several hyperstacks; save each in its own file.")
        axes = [("T", len(addresses))]
    if not whole and len(addresses) >= declared:
        notes.append(f"{path.name} is cut short: frames from {len(addresses)} on are missing.")
    return regular(source, addresses, axes, metadata=metadata, notes=notes)


def _read_undescribed(pages: TiffPages) -> Recording:
    """Only the description tells frames from channels and positions, so the user must vouch."""
    name = pages.path.name
    if not name.lower().endswith(_VOUCHED):
        raise SimpaError(
            f"{name} is cut short, and has lost the description that tells frames from channels "
            "and positions; copy or export it again. If it has just one channel and position, "
            f"rename it to end in {_VOUCHED} to use the frames that are left."
        )
    source, found, _ = pages.planes(_block_length(pages))
    note = f"{name} is cut short: its description and any frames from {len(found)} on are missing."
    return regular(source, found, [("T", len(found))], notes=[note])


def _block_length(pages: TiffPages) -> int:
    """tifffile writes a stack's planes in one block, and their further directories after it."""
    addresses, end = pages.directories()
    first = pages.page(addresses[0])
    start, description = first.dataoffsets[0], first.tags.get("ImageDescription")
    if second := addresses[1] if len(addresses) > 1 else end:
        block, padding = divmod(second - start, first.nbytes)
        return block if block > 0 and padding < _ALIGNMENT else 1
    # A writer that crashed links no further directory, and the block runs to the file's end.
    text_follows = description.valueoffset > start if description else pages.lost_description()
    return 1 if text_follows else max((pages.path.stat().st_size - start) // first.nbytes, 1)


def _is_short_stack(page: TiffPage, axes: Axes) -> bool:
    """Unless told otherwise, tifffile saves three or four frames as the planes of one picture."""
    planar = page.axes == "SYX" and page.bitspersample > 8 and page.is_final
    return planar and axes == [("Q", page.shape[0])]


def stk_planes(page: TiffPage) -> int:
    """MetaMorph's stacks have one directory."""
    return page.tags["UIC2tag"].count if "UIC2tag" in page.tags else 1


def _declared_axes(tiff: TiffFile) -> Axes:
    page = tiff.pages.first
    if tiff.is_stk:
        return [("T", stk_planes(page))]
    if tiff.is_shaped and page.description.startswith("{"):
        about = json.loads(page.description)
        axes = list(
            zip(about.get("axes") or "Q" * len(about["shape"]), about["shape"], strict=True)
        )
        while len(axes) > 2 and axes[-1][1] == 1:
            axes.pop()
        check_axis_order(tiff.filename, [letter for letter, _ in axes if letter != "S"])
        # Another program may have kept the description of a picture that it changed.
        return axes[:-2] if tuple(size for _, size in axes[-2:]) == page.shape[-2:] else []
    if imagej := tiff.imagej_metadata:
        keys = {"T": "frames", "Z": "slices", "C": "channels"}
        axes = [(a, int(imagej.get(keys[a], 1))) for a in imagej.get("order", "czt").upper()[::-1]]
        images, declared = int(imagej.get("images", 0)), prod(size for _, size in axes)
        return [("T", images)] if images > declared == 1 else axes
    if tiff.is_fluoview or tiff.is_scanimage:
        return list(zip(tiff.series[0].axes, tiff.series[0].shape, strict=True))[:-2]
    return []
