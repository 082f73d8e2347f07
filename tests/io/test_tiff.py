import struct
import sys

import numpy as np
import pytest
import tifffile

from napari_simpa.errors import SimpaError
from napari_simpa.io import open_movie, open_movies
from napari_simpa.io.movie import Metadata

FORMS = {
    "plain": {"metadata": None},
    "empty-description": {"metadata": None, "description": ""},
    "shaped": {},
    "big": {"bigtiff": True},
    "big-endian": {"byteorder": ">"},
    "imagej-z": {"imagej": True, "metadata": {"axes": "ZYX"}},
    "imagej-c": {"imagej": True},
    "imagej-one-directory": {"imagej": True, "truncate": True, "byteorder": ">"},
    "ome": {"ome": True, "metadata": {"axes": "TYX"}},
    "ome-z": {"ome": True, "metadata": {"axes": "ZYX"}},
    "strips": {"rowsperstrip": 5},
    "tiled": {"tile": (16, 16)},
    "lzw": {"compression": "lzw", "rowsperstrip": 7, "byteorder": ">"},
    "zlib-tiled": {"compression": "zlib", "predictor": True, "tile": (16, 32)},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f4"])
def test_every_form_gives_the_same_frames_and_tiles(tmp_path, noise, form, dtype):
    stack = noise(7, 37, 41).astype(dtype)
    tifffile.imwrite(path := tmp_path / "Zelle [1] µ#.TIF", stack, **FORMS[form])
    movie = open_movie(path)
    assert movie[:].dtype == movie.dtype == dtype
    np.testing.assert_array_equal(movie[:], stack)
    np.testing.assert_array_equal(movie[2:5, 13:34, 15:40], stack[2:5, 13:34, 15:40])


@pytest.mark.parametrize("options", [{}, {"metadata": {}}, {"compression": "zlib"}])
def test_pages_written_one_by_one_are_one_movie(tmp_path, noise, write_pages, options):
    write_pages(path := tmp_path / "a.tif", stack := noise(6, 8, 9), **options)
    np.testing.assert_array_equal(open_movie(path)[:], stack)


@pytest.mark.parametrize(("name", "shape"), [("a.ome.tif", (6, 8, 9)), ("a.tif", (3, 5, 8, 9))])
def test_appended_series_are_one_movie(tmp_path, noise, write_pages, name, shape):
    write_pages(path := tmp_path / name, stack := noise(*shape), metadata={})
    np.testing.assert_array_equal(open_movie(path)[:], stack.reshape(-1, 8, 9))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("frames", [1, 2, 3, 4])
def test_a_short_stack_saved_from_numpy(tmp_path, noise, frames):
    tifffile.imwrite(path := tmp_path / "a.tif", stack := noise(frames, 8, 9))
    np.testing.assert_array_equal(open_movie(path)[:], stack)


@pytest.mark.skipif(sys.platform == "win32", reason="the file would not be sparse")
def test_imagej_beyond_four_gigabytes(tmp_path, noise):
    frames, frame = 9000, noise(512, 512)
    description = f"ImageJ=1.54f\nimages={frames}\nslices={frames}\n"
    path = tmp_path / "long.tif"
    tifffile.imwrite(path, frame, byteorder=">", description=description, metadata=None)
    with path.open("r+b") as file:
        file.seek((frames - 2) * frame.nbytes, 2)
        file.write(frame[::-1].astype(">u2").tobytes())
    movie = open_movie(path)
    assert (len(movie), movie.notes) == (frames, ())
    np.testing.assert_array_equal(movie[-1], frame[::-1])
    path.unlink()


def test_thumbnails_are_left_out_and_named(tmp_path, noise, write_pages):
    write_pages(path := tmp_path / "a.tif", [noise(4, 4), *(stack := noise(5, 20, 20))])
    movie = open_movie(path)
    np.testing.assert_array_equal(movie[:], stack)
    assert "1 of the 6 pages" in movie.notes[0]


def test_an_odd_page_that_opening_missed_is_not_misread(tmp_path, noise, write_pages):
    planes = list(noise(100, 8, 9))
    planes[50] = noise(12, 9)
    write_pages(path := tmp_path / "a.tif", planes)
    with pytest.raises(SimpaError, match="different sizes"):
        open_movie(path)[:]


def test_a_chain_of_pages_that_loops_ends(tmp_path, noise, write_pages):
    write_pages(path := tmp_path / "a.tif", stack := noise(5, 8, 9))
    with tifffile.TiffFile(path) as tiff:
        link, first = tiff.pages.next_page_offset, tiff.pages[0].offset
    with path.open("r+b") as file:
        file.seek(link)
        file.write(struct.pack("<I", first))
    np.testing.assert_array_equal(open_movie(path)[:], stack)


def test_metamorph_stack(tmp_path, noise):
    stack, path = noise(5, 8, 9), tmp_path / "a.stk"
    tags = [(33628, 4, 2, (0, 0), False), (33629, 5, 15, (1,) * 30, False)]
    tifffile.imwrite(path, stack[0], metadata=None, extratags=tags)
    content = path.read_bytes()
    for code, kind, count, stated in ((33628, 4, 2, 1), (33629, 5, 15, 5)):  # MetaMorph's counts
        entry = struct.pack("<HH", code, kind)
        content = content.replace(
            entry + struct.pack("<I", count), entry + struct.pack("<I", stated)
        )
    path.write_bytes(content + stack[1:].tobytes())
    np.testing.assert_array_equal(open_movie(path)[:], stack)


@pytest.mark.parametrize("kind", [{"imagej": True}, {"ome": True}, {}])
def test_channels_must_be_chosen(tmp_path, noise, kind):
    stack, path = noise(5, 2, 8, 9), tmp_path / "a.tif"
    tifffile.imwrite(path, stack, metadata={"axes": "TCYX"}, **kind)
    with pytest.raises(SimpaError, match=r"2 channels \(1, 2\).*--channel"):
        open_movie(path)
    with pytest.raises(SimpaError, match="no channel called 'red': it has 1, 2"):
        open_movie(path, "red")
    np.testing.assert_array_equal(open_movie(path, "2")[:], stack[:, 1])


@pytest.mark.parametrize("axes", ["YXT", "TYXC"])
def test_rows_and_columns_are_not_taken_for_frames(tmp_path, noise, axes):
    stack, path = noise(*[5, 6, 7, 8][: len(axes)]), tmp_path / "a.tif"
    tifffile.imwrite(path, stack, metadata={"axes": axes}, photometric="minisblack")
    with pytest.raises(SimpaError, match=f"in the order {axes}"):
        open_movie(path)


def test_what_follows_a_single_frame_is_no_frame(tmp_path, noise):
    tifffile.imwrite(commented := tmp_path / "a.tif", noise(5, 6), description="a", metadata=None)
    tifffile.tiffcomment(commented, "a longer comment " * 50)
    tifffile.imwrite(tiled := tmp_path / "b.tif", noise(5, 6), tile=(16, 16))
    for movie in map(open_movie, (commented, tiled)):
        assert (len(movie), movie.notes) == (1, ())


def test_slices_beside_time_are_positions(tmp_path, noise):
    stack, path = noise(5, 2, 8, 9), tmp_path / "a.tif"
    tifffile.imwrite(path, stack, imagej=True, metadata={"axes": "TZYX"})
    np.testing.assert_array_equal(open_movie(path, position="z2")[:], stack[:, 1])


def test_ome_names_and_calibration(tmp_path, noise):
    stack, path = noise(2, 2, 5, 8, 9), tmp_path / "a.ome.tif"
    about = {"axes": "CTYX", "Channel": {"Name": ["GFP", "Cy5"]}, "PhysicalSizeX": 0.107}
    with tifffile.TiffWriter(path) as tiff:
        for name, image in zip(("left", "right"), stack, strict=True):
            tiff.write(image, metadata=about | {"Name": name, "TimeIncrement": 0.02})
    assert len(open_movies(path)) == 4
    movie = open_movie(path, "cy5", "right")
    np.testing.assert_array_equal(movie[:], stack[1, 1])
    assert (movie.channels, movie.positions) == (("GFP", "Cy5"), ("left", "right"))
    assert (movie.metadata.pixel_size_nm, movie.metadata.frame_time_s) == (107, 0.02)


def test_ome_in_several_files_with_one_missing(tmp_path, noise):
    stack = noise(3, 5, 8, 9)
    data = "".join(
        f'<TiffData FirstT="{5 * i}" PlaneCount="5"><UUID FileName="p{i}.ome.tif">{i}</UUID>'
        "</TiffData>"
        for i in range(3)
    )
    image = f'<Image><Pixels DimensionOrder="XYCZT" SizeT="15">{data}</Pixels></Image>'
    for i, body in ((0, image), (2, '<BinaryOnly MetadataFile="p0.ome.tif"/>')):
        xml = f'<?xml version="1.0"?><OME UUID="{i}">{body}</OME>'
        tifffile.imwrite(tmp_path / f"p{i}.ome.tif", stack[i], description=xml, metadata=None)
    for path in (tmp_path, tmp_path / "p0.ome.tif", tmp_path / "p2.ome.tif"):
        movie = open_movie(path)
        np.testing.assert_array_equal(movie[:], stack[[0, 2]].reshape(-1, 8, 9))
        assert "p1.ome.tif" in movie.notes[0] and "5 to 9" in movie.notes[1]


@pytest.mark.parametrize("info", ['{"Core-Camera": "A", "PixelSizeUm": 0.5}', '{"Core-Camera"'])
def test_a_calibration_made_in_imagej_comes_first(tmp_path, noise, info):
    about = {"unit": "um", "finterval": 0.05, "Info": info}
    tifffile.imwrite(
        tmp_path / "a.tif", noise(8, 9), imagej=True, resolution=(8, 8), metadata=about
    )
    assert open_movie(tmp_path / "a.tif").metadata == Metadata(125, 0.05)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
        ({"resolution": (2400, 2400), "resolutionunit": "inch"}, None),
        ({"resolution": (1e4, 1e4), "resolutionunit": "centimeter"}, None),
        ({"resolution": (1e5, 1e5), "resolutionunit": "centimeter"}, 100),
        ({"resolution": (1e5, 2e5), "resolutionunit": "centimeter"}, None),
        ({"imagej": True, "resolution": (8, 8), "metadata": {"unit": "micron"}}, 125),
        ({"imagej": True, "resolution": (8, 8), "metadata": {"unit": r"\u00B5m"}}, 125),
        ({"imagej": True, "resolution": (0.01, 0.01), "metadata": {"unit": "nm"}}, 100),
        ({"imagej": True, "resolution": (72, 72), "metadata": {"unit": "inch"}}, None),
        ({"imagej": True, "resolution": (100, 100), "metadata": {"unit": "pixel"}}, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 65, "PhysicalSizeXUnit": "nm"}}, 65),
    ],
)
def test_pixel_size(tmp_path, noise, options, expected):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(8, 9), **options)
    assert open_movie(path).metadata.pixel_size_nm == expected
