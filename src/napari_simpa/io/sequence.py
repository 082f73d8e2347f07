"""A movie saved as one TIFF file a frame, whose names carry the frame number."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_simpa.errors import SimpaError
from napari_simpa.io.acquisition import micromanager_metadata, micromanager_tags, tiff_metadata
from napari_simpa.io.files import natural
from napari_simpa.io.frames import SOURCE, Layout
from napari_simpa.io.movie import Metadata
from napari_simpa.io.planes import CHANNEL, POSITION, TIME, Recording, listing
from napari_simpa.io.tiff import stk_planes
from napari_simpa.io.tiff_pages import TiffPages

_MICROMANAGER = (
    re.compile(r"(?i)img_(?P<t>\d{9})_(?P<c>.*)_(?P<z>\d{3})(?P<p>)\.tiff?"),
    re.compile(r"(?i)img_channel(?P<c>\d+)_position(?P<p>\d+)_time(?P<t>\d+)_z(?P<z>\d+)\.tiff?"),
)


class Frame(NamedTuple):
    path: Path
    position: str
    channel: str
    z: int
    time: int


class FirstPage:
    """The only plane of a file, which is not opened before it is needed."""

    def __init__(self, path: Path) -> None:
        self.path, self.pages = path, TiffPages(path)

    def layout(self, address: int) -> Layout:
        return self.pages.layout(self._address())

    def read(self, addresses: list[int], top: int, left: int, out: np.ndarray) -> None:
        self.pages.read([self._address()] * len(addresses), top, left, out)

    def _address(self) -> int:
        with self.pages.opened() as tiff:
            return tiff.pages.first.offset


def micromanager_frames(paths: Iterable[Path]) -> list[Frame]:
    matches = ((path, pattern.fullmatch(path.name)) for path in paths for pattern in _MICROMANAGER)
    return [Frame(path, m["p"], m["c"], int(m["z"]), int(m["t"])) for path, m in matches if m]


def numbered_frames(paths: list[Path]) -> list[Frame]:
    """The largest families of names that differ only in their numbers.

    The number that varies most counts the frames. What else differs names a channel.
    """
    families = defaultdict(list)
    for path in paths:
        words = re.split(r"(\d+)", path.stem)
        if len(words) > 1:
            families[tuple(word.lower() for word in words[::2])].append((path, words))
    largest, frames = max(map(len, families.values()), default=0), []
    for family in families.values():
        if len(family) < 2 or 2 * len(family) <= largest:
            continue
        fields = range(1, len(family[0][1]), 2)
        variety = {field: len({int(words[field]) for _, words in family}) for field in fields}
        counter = max(fields, key=lambda field: (variety[field], field))
        if variety[counter] == len(family):  # Any other numbers that vary are time stamps.
            counter = next(field for field in fields if variety[field] == len(family))
        times = _consecutive([int(words[counter]) for _, words in family])
        for (path, words), time in zip(family, times, strict=True):
            words = family[0][1] if variety[counter] == len(family) else words
            name = "".join([*words[:counter], *words[counter + 1 :]]).strip("_- .")
            frames.append(Frame(path, "", name, 0, time))
    return frames


def _consecutive(numbers: list[int]) -> list[int]:
    """Count from 0, and keep the gaps if the numbers mostly rise by one."""
    ranks, first = {n: rank for rank, n in enumerate(sorted(set(numbers)))}, min(numbers)
    by_one = 2 * sum(n + 1 in ranks for n in ranks) >= len(ranks) - 1
    return [n - first if by_one else ranks[n] for n in numbers]


def read_sequence(frames: list[Frame]) -> Recording:
    frames = sorted(frames, key=lambda frame: frame.time)
    layouts = _layouts([frame.path for frame in frames])
    if not (counts := Counter(filter(None, layouts))):
        raise SimpaError(f"No frame in {frames[0].path.parent.name} can be read as a TIFF file.")
    commonest = counts.most_common(1)[0][0]
    usable = np.array([layout == commonest for layout in layouts])
    sources = [FirstPage(frame.path) for frame in frames]
    planes = np.array([(0, 0, 0, 0, frame.z, frame.time) for frame in frames], np.int64)
    planes[:, SOURCE] = np.arange(len(frames))
    positions, planes[:, POSITION] = _enumerate([frame.position for frame in frames])
    channels, planes[:, CHANNEL] = _enumerate([frame.channel for frame in frames])
    first, last = (sources[i].pages for i in np.flatnonzero(usable)[[0, -1]])
    odd = [frames[i].path.name for i in np.flatnonzero(~usable)]
    return Recording(
        list(sources),
        planes[usable],
        {TIME: frames[-1].time + 1},
        channels,
        positions,
        _metadata(first, last),
        [f"Left out, as damaged or of another size: {listing(odd)}."] if odd else [],
    )


def _enumerate(names: list[str]) -> tuple[list[str], list[int]]:
    numbers = {name: i for i, name in enumerate(sorted(set(names), key=natural))}
    return list(numbers), [numbers[name] for name in names]


def _layouts(paths: list[Path]) -> list[Layout | None]:
    """None for a damaged file. One as long as a sound file is not opened, which saves minutes."""
    sound: dict[int, Layout] = {}
    layouts = []
    for path in paths:
        length = path.stat().st_size
        if length not in sound and (layout := _inspect(TiffPages(path))):
            sound[length] = layout
        layouts.append(sound.get(length))
    return layouts


def _inspect(pages: TiffPages) -> Layout | None:
    try:
        addresses, _ = pages.directories()
    except SimpaError:
        return None
    stacked = addresses and stk_planes(pages.page(addresses[0])) > 1
    if stacked or len(pages.commonest_layout(np.array(addresses))) > 1:
        raise SimpaError(
            f"{pages.path.parent.name} holds several movies, such as {pages.path.name}; "
            "open one of them."
        )
    return pages.layout(addresses[0]) if pages.complete(addresses[:1]) else None


def _metadata(first: TiffPages, last: TiffPages) -> Metadata:
    with first.opened() as start, last.opened() as end:
        if tags := micromanager_tags(start.pages.first):
            return micromanager_metadata(tags, micromanager_tags(end.pages.first) or tags)
        return tiff_metadata(start)
