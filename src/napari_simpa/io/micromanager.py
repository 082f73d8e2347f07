"""Micro-Manager's stacks and NDTiff sets, which are split into parts of 4 GB.

https://micro-manager.org/Micro-Manager_File_Formats and github.com/micro-manager/NDStorage
"""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tifffile import read_micromanager_metadata, read_ndtiff_index

from napari_simpa.errors import SimpaError
from napari_simpa.io.acquisition import frame_index, micromanager_metadata, micromanager_tags
from napari_simpa.io.files import natural
from napari_simpa.io.frames import SOURCE, Source
from napari_simpa.io.movie import COLOUR
from napari_simpa.io.planes import POSITION, TIME, Recording, Z, listing
from napari_simpa.io.raw import RawPlanes
from napari_simpa.io.tiff import read_tiff
from napari_simpa.io.tiff_pages import TiffPages

_NAME = re.compile(
    r"(?i)(?!\.)((?:.*_)?(?:MMStack|NDTiffStack))(?:_(.*?))??(?:_([1-9]\d*))?(?:\.ome)?\.tiff?"
)
_SUMMARY_MARKS = (2355492).to_bytes(4, "little"), (2355492).to_bytes(4, "big")


class Part(NamedTuple):
    path: Path
    run: str
    position: str
    number: int


def part_of(path: Path) -> Part | None:
    match = _NAME.fullmatch(path.name)
    return match and Part(path, match[1], match[2] or "", int(match[3] or 0))


def parts_in(folder: Path) -> list[Part]:
    parts = filter(None, map(part_of, folder.iterdir()))
    return sorted(parts, key=lambda part: (natural(part.position), part.number))


def has_summary(path: Path) -> bool:
    return bool(_header(path, "Summary"))


def read_parts(parts: list[Part]) -> Recording:
    """One run, from those of its parts that are given."""
    summaries = [_header(part.path, "Summary") for part in parts]
    if not (summary := next(filter(None, summaries), None)):
        recording = _join_resaved(parts)
    else:
        files = [TiffPages(p.path) for p, own in zip(parts, summaries, strict=True) if own]
        recording = _read_ndtiff(files, summary) or _read_stacks(files, summary)
        parts = [part for part, own in zip(parts, summaries, strict=True) if own]
    numbers = {part.number for part in parts}
    if lost := [n for n in range(min(max(numbers), 10_000)) if n not in numbers]:
        names = listing(f"_{number}" if number else "the first" for number in lost)
        recording.notes.append(f"Parts of the run are missing: {names}.")
    return recording


def _header(path: Path, key: str) -> Any:
    with path.open("rb") as file:
        start = file.read(36)
        if not any(mark in start for mark in _SUMMARY_MARKS):
            return None  # tifffile would log a warning for every other kind of TIFF.
        try:
            return read_micromanager_metadata(file, {key}).get(key)
        except ValueError:
            return None


def _tags(pages: TiffPages, address: int) -> dict[str, Any]:
    """Those of a page, or none if they are cut off."""
    try:
        with pages.opened():
            return micromanager_tags(pages.page(int(address)))
    except SimpaError:
        return {}


def _read_stacks(files: list[TiffPages], summary: dict[str, Any]) -> Recording:
    found, notes, channels = [], [], list(summary.get("ChNames") or ())
    for number, pages in enumerate(files):
        index = _header(pages.path, "IndexMap")
        if index is None or not index.any():  # The acquisition crashed, or the end is cut off.
            index, whole = _index_from_tags(pages, channels)
        else:
            index = index[index[:, 4] > 0]
            index = index[np.argsort(index[:, 4])]
            count = pages.complete(index[:, 4].tolist())
            index, whole = index[:count], count == len(index)
        if not whole:
            notes.append(f"{pages.path.name} is cut short.")
        found.append(np.column_stack([np.full(len(index), number), index[:, [4, 3, 0, 1, 2]]]))
    planes = np.concatenate(found).astype(np.int64)
    _, firsts, planes[:, POSITION] = np.unique(
        planes[:, POSITION], return_index=True, return_inverse=True
    )
    positions = [
        _tags(files[source], address).get("PositionName") for source, address in planes[firsts, :2]
    ]
    sizes = {TIME: int(summary.get("Frames") or 1), Z: int(summary.get("Slices") or 1)}
    ends = [_tags(files[i], address) for i, address in [*planes[:1, :2], *planes[-1:, :2]]] or [{}]
    metadata = micromanager_metadata(summary | ends[0], ends[-1])
    return Recording(list(files), planes, sizes, channels, positions, metadata, notes)


def _index_from_tags(pages: TiffPages, channels: list[str]) -> tuple[np.ndarray, bool]:
    """Rebuild an index map: channel, slice, frame, position and address of each page."""
    try:
        addresses, end = pages.directories()
    except SimpaError:
        addresses, end = [], 1
    rows = []
    for address in addresses[: pages.complete(addresses)]:
        if not (tags := _tags(pages, address)):
            break
        axes = tags.get("Axes", {})
        if axes.keys() - {"time", "z", "channel"}:
            raise SimpaError(f"{pages.path.name} needs its complete NDTiff.index beside it.")
        channel = tags.get("ChannelIndex", 0)
        if "channel" in axes:
            channels += {str(axes["channel"])} - set(channels)
            channel = channels.index(str(axes["channel"]))
        z, time = axes.get("z", tags.get("SliceIndex", 0)), axes.get("time", frame_index(tags))
        rows.append((channel, z, time, tags.get("PositionIndex", 0), address))
    return np.array(rows, np.int64).reshape(-1, 5), not end and len(rows) == len(addresses)


def _read_ndtiff(files: list[TiffPages], summary: dict[str, Any]) -> Recording | None:
    """None unless an index accounts for everything in the files."""
    index = files[0].path.with_name("NDTiff.index")
    if not index.is_file() or not (entries := list(read_ndtiff_index(index))):
        return None
    _, _, _, width, height, pixel_type, *_ = entries[0]
    if pixel_type == 2:
        raise SimpaError(f"{files[0].path.name} {COLOUR}.")
    dtype = np.dtype("<u2" if pixel_type else "u1")
    sources = [RawPlanes(pages.path, (height, width), dtype) for pages in files]
    numbers = {source.path.name: number for number, source in enumerate(sources)}
    lengths, size = [s.path.stat().st_size for s in sources], sources[0].plane_bytes
    ends, rows = [0] * len(files), []
    channels: dict[str, int] = {}
    positions: dict[str, int] = {}
    for axes, name, start, *form, tags_start, tags_length, _ in entries:
        if form != [width, height, pixel_type, 0]:
            return None
        channel = channels.setdefault(str(axes.pop("channel", "")), len(channels))
        z, time = axes.pop("z", 0), axes.pop("time", 0)
        place = " ".join(f"{v}" if k == "position" else f"{k}{v}" for k, v in sorted(axes.items()))
        number = numbers.get(name, -1)
        if number >= 0:
            ends[number] = max(ends[number], tags_start + tags_length)
            number = number if start + size <= lengths[number] else -1
        rows.append((number, start, positions.setdefault(place, len(positions)), channel, z, time))
    if any(length - end > size for length, end in zip(lengths, ends, strict=True)):
        return None
    planes = np.array(rows, np.int64)
    planes[:, Z] -= planes[:, Z].min()
    sizes = {axis: int(planes[:, axis].max()) + 1 for axis in (Z, TIME)}
    present = np.flatnonzero(planes[:, SOURCE] >= 0)
    tags = [_indexed_tags(index, entries[i]) for i in [*present[:1], *present[-1:]]] or [{}]
    metadata = micromanager_metadata(summary | tags[0], tags[-1])
    return Recording([*sources], planes[present], sizes, [*channels], [*positions], metadata)


def _indexed_tags(index: Path, entry: tuple) -> dict[str, Any]:
    _, name, *_, start, length, _ = entry
    with index.with_name(name).open("rb") as file:
        file.seek(start)
        text = file.read(length)
    return json.loads(text) if text and len(text) == length else {}


def _join_resaved(parts: list[Part]) -> Recording:
    """Parts that another program saved again, of which only the names tell the order."""
    positions = list(dict.fromkeys(part.position for part in parts))
    recordings = [read_tiff(parts[0].path)]
    if len(recordings[0].sources) > 1:  # An OME description already names them all.
        return recordings[0]
    recordings += [read_tiff(part.path) for part in parts[1:]]
    sources: list[Source] = []
    elapsed = dict.fromkeys(positions, 0)
    for part, recording in zip(parts, recordings, strict=True):
        planes, axis = recording.planes, recording.time_axis()
        steps = recording.size(axis)
        planes[:, [axis, TIME]] = planes[:, [TIME, axis]]
        planes[:, TIME] += elapsed[part.position]
        planes[:, SOURCE] += len(sources)
        planes[:, POSITION] += positions.index(part.position) * recording.size(POSITION)
        elapsed[part.position] += steps
        sources += recording.sources
    return replace(
        recordings[0],
        sources=sources,
        planes=np.concatenate([recording.planes for recording in recordings]),
        sizes={TIME: min(elapsed.values())},
        positions=positions,
        notes=[note for recording in recordings for note in recording.notes],
    )
