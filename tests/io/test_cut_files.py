"""A file cut at any byte gives true frames and says that others are missing, or is refused."""

import os
from contextlib import suppress

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_simpa.errors import SimpaError
from napari_simpa.io import open_movie

STEPS = [(channel, 0, frame, 0) for frame in range(5) for channel in range(2)]
TWO = {"metadata": {"axes": "TCYX"}}
TIFFFILE = {
    "shaped": TWO,
    "big": TWO | {"bigtiff": True, "byteorder": ">"},
    "imagej": TWO | {"imagej": True},
    "imagej-one-directory": TWO | {"imagej": True, "truncate": True},
    "compressed": TWO | {"compression": "zlib", "rowsperstrip": 2},
    "tiled": TWO | {"tile": (16, 16)},
}
PAGES = {"pages": {}, "strips": {"rowsperstrip": 2}, "lzw": {"compression": "lzw"}}
OME = {"ome": {}, "ome-compressed": {"compression": "zlib"}}


@pytest.fixture(
    scope="module", params=[*TIFFFILE, *PAGES, *OME, "block", "mmstack", "ndtiff", "raw"]
)
def whole(request, tmp_path_factory, noise, write_pages, write_mmstack, write_ndtiff):
    form, stack, channel = request.param, noise(5, 2, 6, 7), "2"
    path, planes = tmp_path_factory.mktemp(form) / "a.tif", stack.reshape(-1, 6, 7)
    if form in TIFFFILE:
        tifffile.imwrite(path, stack, **TIFFFILE[form])
    elif form in PAGES:
        write_pages(path, stack[:, 1], **PAGES[form])
        channel = None
    elif form in OME:
        path = path.with_name("a.frames.tif")
        tifffile.imwrite(path, stack[:, 1], ome=True, metadata={"axes": "TYX"}, **OME[form])
        channel = None
    elif form == "block":
        tifffile.imwrite(path, stack[:, 1], metadata=None)
        channel = None
    elif form == "mmstack":
        path = path.with_name("a_MMStack.ome.tif")
        write_mmstack(path, planes, STEPS, {"Frames": 5, "ChNames": ["1", "2"]})
    elif form == "ndtiff":
        path = path.with_name("a_NDTiffStack.tif")
        write_ndtiff(path, planes, [{"time": t, "channel": c + 1} for c, _, t, _ in STEPS])
    else:
        path, channel = path.with_suffix(".raw"), None
        stack[:, 1].tofile(path)
        info = "Byte Order: <\nData Type: uint16\nFrames: 5\nHeight: 6\nWidth: 7\n"
        path.with_suffix(".yaml").write_text(info)
    return form, path, path.read_bytes(), channel, stack[:, 1]


def frames_left(whole, length):
    _, path, content, channel, stack = whole
    path.write_bytes(content[:length])
    try:
        movie = open_movie(path, channel)
    except SimpaError:
        return 0
    np.testing.assert_array_equal(movie[:], stack[: len(movie)])
    assert len(movie) == len(stack) or "missing" in "".join(movie.notes)
    return len(movie)


@settings(max_examples=80)
@given(data=st.data())
def test_cut_at_any_byte(whole, data):
    frames_left(whole, data.draw(st.integers(0, len(whole[2]))))


def test_the_frames_before_the_cut_are_used(whole):
    lengths = np.linspace(0, len(whole[2]), 100).astype(int)
    counts = {frames_left(whole, length) for length in lengths}
    assert counts == set(range(6))


@pytest.mark.parametrize("axes", ["TCYX", "CTYX"])
@pytest.mark.parametrize("form", OME)
def test_channels_that_lost_their_ome_description_are_not_mixed(tmp_path, noise, axes, form):
    path = tmp_path / "a.ome.tif"
    tifffile.imwrite(path, noise(6, 6, 8, 9), metadata={"axes": axes}, **OME[form])
    content = path.read_bytes()
    for length in (len(content) // 2, len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(SimpaError, match=r"frames from channels.*\.frames\.tif"):
            open_movie(path)


@pytest.mark.parametrize("form", OME)
def test_an_ome_file_whose_writer_crashed(tmp_path, noise, form):
    stack, crashed = noise(6, 8, 9), tmp_path / "a.ome.tif"
    with (
        crashed.with_stem("open").open("wb", 0) as file,
        tifffile.TiffWriter(file, ome=True) as tiff,
    ):
        tiff.write(stack, **OME[form])
        crashed.write_bytes(crashed.with_stem("open").read_bytes())
    with pytest.raises(SimpaError, match="frames from channels"):
        open_movie(crashed)
    np.testing.assert_array_equal(open_movie(crashed.rename(tmp_path / "a.frames.tif"))[:], stack)


@pytest.mark.parametrize("metadata", [None, {}])
def test_frames_streamed_until_a_crash_are_used(tmp_path, noise, metadata):
    stack, writing, crashed = noise(6, 8, 9), tmp_path / "open.tif", tmp_path / "a.tif"
    with writing.open("wb", 0) as file, tifffile.TiffWriter(file) as tiff:
        for frame in stack:
            tiff.write(frame, contiguous=True, metadata=metadata)
        crashed.write_bytes(writing.read_bytes()[:-10])
    movie = open_movie(crashed)
    np.testing.assert_array_equal(movie[:], stack[:5])
    assert "frames from 5 on are missing" in movie.notes[0]


def test_an_ome_file_that_bio_formats_never_finished(tmp_path, noise):
    about = {"description": "ImageJ=\nhyperstack=true\nimages=6\nchannels=2\nframes=3"}
    path = tmp_path / "a.ome.tif"
    about |= {"software": "OME Bio-Formats 7.0.0", "metadata": None}
    tifffile.imwrite(path, noise(6, 8, 9), ome=False, **about)
    with pytest.raises(SimpaError, match="frames from channels"):
        open_movie(path, "1")


@given(length=st.integers(0, 66))
def test_a_description_cut_at_any_byte(tmp_path_factory, noise, length):
    stack, path = noise(12, 5, 40), tmp_path_factory.mktemp("cut") / "a.raw"
    stack.tofile(path)
    info = "Byte Order: <\nData Type: uint16\nFrames: 12\nHeight: 5\nWidth: 40\n"
    path.with_suffix(".yaml").write_text(info[:length])
    with suppress(SimpaError):
        np.testing.assert_array_equal(open_movie(path)[:], stack)


@pytest.mark.skipif("SIMPA_EXHAUSTIVE" not in os.environ, reason="slow; set SIMPA_EXHAUSTIVE=1")
def test_cut_at_every_byte(whole):
    counts = [frames_left(whole, length) for length in range(len(whole[2]) + 1)]
    assert counts[-1] == 5
