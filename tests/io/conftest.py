"""Writers for the formats that tifffile cannot produce."""

import json
import struct

import numpy as np
import pytest
import tifffile


@pytest.fixture(scope="session")
def noise():
    """`noise(*shape)` gives counts without zeros, so that filled-in zeros show."""
    return lambda *shape: np.random.default_rng(shape).integers(1, 4000, shape).astype("u2")


def _directory(at, plane, extra, last):
    """A page laid out as Micro-Manager does: directory, pixels, then the last tag's value."""
    code, kind, count, value = extra
    start, (height, width) = at + 2 + 9 * 12 + 4, plane.shape
    numbers = {256: width, 257: height, 258: 16, 259: 1, 262: 1, 273: start, 278: height}
    entries = [(tag, 4, 1, n) for tag, n in (numbers | {279: plane.nbytes}).items()]
    entries.append((code, kind, count, start + plane.nbytes))
    following = 0 if last else start + plane.nbytes + len(value)
    table = b"".join(struct.pack("<HHII", *entry) for entry in entries)
    return struct.pack("<H", 9) + table + struct.pack("<I", following) + plane.tobytes() + value


def _pages(header_bytes, planes, tags):
    body, places = b"", []
    for i, (plane, tag) in enumerate(zip(planes, tags, strict=True)):
        text, at = json.dumps(tag).encode(), header_bytes + len(body)
        body += _directory(at, plane, (51123, 2, len(text), text), i == len(planes) - 1)
        places.append((at, header_bytes + len(body) - len(text), len(text)))
    return body, places


@pytest.fixture(scope="session")
def write_mmstack():
    """`steps` has the channel, slice, frame and position of each plane."""

    def write(path, planes, steps, summary, **tags):
        text = json.dumps(summary).encode()
        keys = "ChannelIndex", "SliceIndex", "FrameIndex", "PositionIndex"
        every = [
            dict(zip(keys, step, strict=True))
            | {"PositionName": f"Pos{step[3]}", "ElapsedTime-ms": 7 + 20 * step[2]}
            | tags
            for step in steps
        ]
        first = 40 + len(text)
        body, places = _pages(first, planes, every)
        header = (first, 54773648, first + len(body), 483765892, 0, 99384722, 0, 2355492, len(text))
        index = np.array([(*step, at[0]) for step, at in zip(steps, places, strict=True)], "<u4")
        ending = struct.pack("<II", 3453623, len(index)) + index.tobytes()
        path.write_bytes(b"II*\0" + struct.pack("<9I", *header) + text + body + ending)

    return write


@pytest.fixture(scope="session")
def write_ndtiff():
    """Adds a part, and its entries in the index."""

    def write(path, planes, axes):
        text = json.dumps({"PixelSize_um": 0.13}).encode()
        first = 28 + len(text)
        body, places = _pages(first, planes, [{"Axes": each} for each in axes])
        header = struct.pack("<6I", first, 483729, 3, 2, 2355492, len(text))
        path.write_bytes(b"II*\0" + header + text + body)
        with path.with_name("NDTiff.index").open("ab") as index:
            for plane, each, (_, start, length) in zip(planes, axes, places, strict=True):
                for word in (json.dumps(each).encode(), path.name.encode()):
                    index.write(struct.pack("<I", len(word)) + word)
                form = (start - plane.nbytes, *plane.shape[::-1], 1, 0, start, length, 0)
                index.write(struct.pack("<8I", *form))

    return write


@pytest.fixture(scope="session")
def write_pages():
    """One page after the other, as cameras' programs write them."""

    def write(path, planes, **options):
        with tifffile.TiffWriter(path) as tiff:
            for plane in planes:
                tiff.write(plane, **{"metadata": None} | options)

    return write
