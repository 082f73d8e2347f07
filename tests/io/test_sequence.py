import numpy as np
import pytest
import tifffile

from napari_simpa.errors import SimpaError
from napari_simpa.io import open_movie


@pytest.mark.parametrize(
    "name",
    [
        lambda t: f"cell 2 frame{t + 1}.tif",
        lambda t: f"{t:04}.TIFF",
        lambda t: f"cam_{1700000000000000001 + 37 * t}.tif",
        lambda t: f"f{t}_{999 - 7 * t}ms.tif",
    ],
)
def test_numbered_frames_in_natural_order_among_strays(tmp_path, noise, name):
    stack = noise(12, 8, 9)
    for t, frame in enumerate(stack):
        tifffile.imwrite(tmp_path / name(t), frame)
    tifffile.imwrite(tmp_path / "overview_40x.tif", noise(20, 20))
    for stray in ("notes.txt", "Thumbs.db", f"._{name(0)}"):
        (tmp_path / stray).write_text("stray")
    movie = open_movie(tmp_path)
    np.testing.assert_array_equal(movie[:], stack)
    assert movie.notes == ("Not part of the movie: overview_40x.tif.",)


def test_missing_cut_and_odd_frames_are_named(tmp_path, noise):
    stack = noise(12, 8, 9)
    for t, frame in enumerate(stack):
        tifffile.imwrite(tmp_path / f"f{t}.tif", frame[:5] if t == 6 else frame)
    (tmp_path / "f3.tif").unlink()
    (tmp_path / "f11.tif").write_bytes((tmp_path / "f11.tif").read_bytes()[:-1])
    movie = open_movie(tmp_path)
    np.testing.assert_array_equal(movie[:], np.delete(stack, [3, 6, 11], 0))
    assert "f6.tif, f11.tif" in movie.notes[0] and "3, 6, 11" in movie.notes[1]


@pytest.mark.parametrize(
    ("name", "chosen"), [("a_t{t}_c{c}.tif", "a_t_c1"), ("{colour}_{t}.tif", "red")]
)
def test_interleaved_names_are_channels(tmp_path, noise, name, chosen):
    stack = noise(5, 2, 8, 9)
    for t, c in np.ndindex(5, 2):
        tifffile.imwrite(tmp_path / name.format(t=t, c=c, colour=["green", "red"][c]), stack[t, c])
    with pytest.raises(SimpaError, match="2 channels"):
        open_movie(tmp_path)
    np.testing.assert_array_equal(open_movie(tmp_path, chosen)[:], stack[:, 1])


@pytest.mark.parametrize("names", [("cell1", "cell2"), ("actin", "tubulin")])
def test_separate_movies_are_not_joined(tmp_path, noise, names):
    for name in names:
        tifffile.imwrite(tmp_path / f"{name}.tif", noise(5, 8, 9))
    with pytest.raises(SimpaError, match="several movies"):
        open_movie(tmp_path)
