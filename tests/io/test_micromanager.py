import json

import numpy as np
import pytest
import tifffile

from napari_simpa.errors import SimpaError
from napari_simpa.io import open_movie
from napari_simpa.io.movie import Metadata


def part(folder, number, stem="run_1_MMStack_Pos0"):
    return folder / f"{stem}{f'_{number}' if number else ''}.ome.tif"


@pytest.fixture
def split_run(tmp_path, noise, write_mmstack):
    """Twelve parts of three planes, so that a part ends between two channels."""
    stack, summary = noise(18, 2, 8, 9), {"Frames": 18, "ChNames": ["A647", "GFP"]}
    steps = [(channel, 0, frame, 0) for frame in range(18) for channel in range(2)]
    for number in range(12):
        own = slice(3 * number, 3 * number + 3)
        write_mmstack(part(tmp_path, number), stack.reshape(-1, 8, 9)[own], steps[own], summary)
    return stack


def test_any_part_or_the_folder_opens_the_whole_run(tmp_path, split_run):
    for path in (tmp_path, part(tmp_path, 0), part(tmp_path, 10)):
        movie = open_movie(path, "GFP")
        np.testing.assert_array_equal(movie[:], split_run[:, 1])
        assert movie.notes == ()


@pytest.mark.parametrize(("number", "lost"), [(0, [0, 1]), (2, [3, 4]), (11, [17])])
def test_a_missing_part_is_named(tmp_path, split_run, number, lost):
    part(tmp_path, number).unlink()
    movie = open_movie(part(tmp_path, 5), "A647")
    np.testing.assert_array_equal(movie[:], np.delete(split_run[:, 0], lost, 0))
    assert f": {' to '.join(map(str, lost))} (" in movie.notes[-1]


def test_a_missing_channel_is_named(tmp_path, noise, write_mmstack):
    steps = [(1, 0, frame, 0) for frame in range(5)]
    write_mmstack(part(tmp_path, 0), noise(5, 8, 9), steps, {"ChNames": ["A647", "GFP"]})
    movie = open_movie(tmp_path)
    assert movie.channel == "GFP" and "A647" in movie.notes[0]


def test_a_position_is_named_by_its_file_or_chosen(tmp_path, noise, write_mmstack):
    stack = noise(2, 5, 8, 9)
    for i in range(2):
        steps = [(0, 0, frame, i) for frame in range(5)]
        write_mmstack(part(tmp_path, 0, f"a_MMStack_Pos{i}"), stack[i], steps, {"Frames": 5})
    with pytest.raises(SimpaError, match=r"2 positions \(Pos0, Pos1\)"):
        open_movie(tmp_path)
    np.testing.assert_array_equal(open_movie(tmp_path, position="Pos1")[:], stack[1])
    np.testing.assert_array_equal(open_movie(part(tmp_path, 0, "a_MMStack_Pos1"))[:], stack[1])


@pytest.mark.parametrize(
    ("camera", "expected"),
    [
        ({"Cam-Output_Amplifier": "Electron Multiplying", "Cam-Gain": "300"}, ("emccd",)),
        ({"Cam-Output_Amplifier": "Conventional", "Stage-Offset": "60"}, ()),
        (
            {"Cam-CONVERSION FACTOR COEFF": "0.25", "Cam-CONVERSION FACTOR OFFSET": "100"},
            (None, 4, 100),
        ),
    ],
)
def test_camera_values(tmp_path, noise, write_mmstack, camera, expected):
    steps, path = [(0, 0, frame, 0) for frame in range(5)], tmp_path / "renamed.tif"
    write_mmstack(path, noise(5, 8, 9), steps, {"PixelSize_um": 0.108}, Camera="Cam", **camera)
    assert open_movie(path).metadata == Metadata(108, 0.02, *expected)


def test_a_plain_tiff_opens_without_complaints_in_the_log(tmp_path, noise, caplog):
    tifffile.imwrite(tmp_path / "a.tif", noise(5, 8, 9))
    open_movie(tmp_path / "a.tif")
    assert not caplog.records


@pytest.mark.parametrize("ome", [False, True])
def test_parts_saved_again_by_another_program(tmp_path, noise, ome):
    stack = noise(12, 5, 8, 9)
    for number in set(range(12)) - {3}:
        tifffile.imwrite(part(tmp_path, number), stack[number], ome=ome, metadata={"axes": "ZYX"})
    movie = open_movie(part(tmp_path, 2))
    np.testing.assert_array_equal(movie[:], np.delete(stack, 3, 0).reshape(-1, 8, 9))
    assert movie.notes == ("Parts of the run are missing: _3.",)


@pytest.mark.parametrize("index", ["whole", "cut", "missing"])
def test_ndtiff(tmp_path, noise, write_ndtiff, index):
    stack = noise(2, 3, 2, 8, 9)
    for number, name in enumerate(["a_NDTiffStack.tif", "a_NDTiffStack_1.tif"]):
        axes = [{"time": 3 * number + t, "channel": c} for t in range(3) for c in ("red", "blue")]
        write_ndtiff(tmp_path / name, stack[number].reshape(-1, 8, 9), axes)
    path = tmp_path / "NDTiff.index"
    if index == "cut":
        path.write_bytes(path.read_bytes()[:-20])
    elif index == "missing":
        path.unlink()
    movie = open_movie(tmp_path, "blue")
    np.testing.assert_array_equal(movie[:], stack[:, :, 1].reshape(-1, 8, 9))
    assert (movie.metadata.pixel_size_nm, movie.notes) == (130, ())


@pytest.mark.parametrize(
    ("name", "channel"),
    [
        ("img_{t:09}_Cy{c}_000.tif", "Cy1"),
        ("img_channel{c:03}_position000_time{t:09}_z000.tif", "001"),
    ],
)
def test_a_file_a_frame(tmp_path, noise, name, channel):
    stack = noise(2, 5, 2, 8, 9)
    for p, t, c in np.ndindex(stack.shape[:3]):
        (path := tmp_path / f"Pos{p}" / name.format(t=t, c=c)).parent.mkdir(exist_ok=True)
        tags = {"Core-Camera": "A", "FrameIndex": t, "ElapsedTime-ms": 50 * t, "PixelSizeUm": 0.16}
        tifffile.imwrite(path, stack[p, t, c], imagej=True, metadata={"Info": json.dumps(tags)})
    for movie in (open_movie(path, channel), open_movie(tmp_path, channel, "Pos1")):
        np.testing.assert_array_equal(movie[:], stack[1, :, 1])
        assert movie.metadata == Metadata(160, 0.05)
