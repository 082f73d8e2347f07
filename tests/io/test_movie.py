import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask.array
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis.extra.numpy import basic_indices

from napari_simpa.errors import SimpaError
from napari_simpa.io import open_movie
from napari_simpa.io.movie import as_movie


@pytest.fixture(scope="module", params=[None, "zlib"])
def saved(request, tmp_path_factory, noise, write_pages):
    path, stack = tmp_path_factory.mktemp("saved") / "a.tif", noise(9, 11, 13)
    write_pages(path, stack, compression=request.param, rowsperstrip=4)
    return open_movie(path), stack


@given(key=basic_indices((9, 11, 13)))
def test_indexing_is_numpys(saved, key):
    movie, stack = saved
    np.testing.assert_array_equal(movie[key], stack[key], strict=True)


@pytest.mark.parametrize(
    "key", [[7, 0, 7], np.arange(9) % 2 == 0, ([1, 2], slice(3, 8), [9, 2]), range(2, 5), []]
)
def test_lists_of_frames(saved, key):
    movie, stack = saved
    np.testing.assert_array_equal(movie[key], stack[key], strict=True)


def test_threads_read_at_once(saved):
    movie, stack = open_movie(saved[0].path), saved[1]
    with ThreadPoolExecutor(8) as pool:
        tiles = list(pool.map(lambda i: movie[i % 9, i % 5 :], range(400)))
    assert all(np.array_equal(tile, stack[i % 9, i % 5 :]) for i, tile in enumerate(tiles))


def test_pickles_as_a_reference(tmp_path, noise):
    stack, path = noise(50, 2, 32, 32), tmp_path / "a.tif"
    tifffile.imwrite(path, stack, metadata={"axes": "TCYX"})
    first, second = (pickle.dumps(open_movie(path, "2")) for _ in range(2))
    assert len(first) < 1000
    np.testing.assert_array_equal(pickle.loads(first)[:], stack[:, 1])
    tifffile.imwrite(path, stack[:20], metadata={"axes": "TCYX"})
    with pytest.raises(SimpaError, match="has changed"):
        pickle.loads(second)


def test_a_file_that_shrinks_or_vanishes_after_opening(tmp_path, noise):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(50, 32, 32))
    movie = open_movie(path)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(SimpaError, match="cut short"):
        movie[30]
    path.unlink()
    with pytest.raises(SimpaError, match="cannot be read"):
        movie[0]


@pytest.mark.parametrize("shape", [(5, 8, 9), (8, 9), (5, 1, 1, 8, 9)])
@pytest.mark.parametrize("kind", ["numpy", "dask", "zarr"])
def test_arrays_from_other_readers(noise, shape, kind):
    array = noise(*shape).astype(">u2")
    library = pytest.importorskip("zarr") if kind == "zarr" else dask.array
    movie = as_movie(array if kind == "numpy" else library.array(array))
    np.testing.assert_array_equal(movie[:], noise(*shape).reshape(-1, 8, 9), strict=True)


RAMP = np.arange(5 * 8 * 9, dtype="f4").reshape(5, 8, 9)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full((5, 8, 9), 7, "u2"), "constant"),
        (RAMP * np.nan, "NaN"),
        (RAMP[:, :2], "at least 3x3"),
        (np.stack([RAMP] * 3, -1).astype("u1"), "RGB"),
        (np.stack([RAMP[0]] * 3, -1).astype("u1"), "RGB"),
        (RAMP.astype("c8"), "not camera counts"),
        (np.arange(3 * 16385).reshape(3, -1).astype("u2"), "at most 16384"),
    ],
)
def test_bad_movies_get_one_sentence(tmp_path, array, cause):
    tifffile.imwrite(path := tmp_path / "a.tif", array)
    for source in (array, path):
        with pytest.raises(SimpaError, match=cause):
            as_movie(source)


def test_odd_but_usable_values_are_accepted():
    array = RAMP - 100
    array[0], array[2, 0, 0] = 0, np.nan
    zeros, gaps = as_movie(as_movie(array)).notes
    assert "only zeros" in zeros and "NaN" in gaps


@pytest.mark.parametrize("suffix", [".tif", ".raw", ".dax", ".nd2", ".czi", ".avi"])
@pytest.mark.parametrize("content", [None, b"", b"II", b"frame,x,y\n" * 50])
def test_other_files_get_one_sentence(tmp_path, suffix, content):
    path = tmp_path / f"other{suffix}"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(SimpaError, match=r"^[^\n]*other[^\n]*\.$"):
        open_movie(path)


def test_an_absurd_header_is_not_believed(tmp_path, noise):
    description = f"ImageJ=1.54f\nimages={10**15}\nframes={10**15}\n"
    tifffile.imwrite(
        path := tmp_path / "a.tif", noise(8, 9), description=description, metadata=None
    )
    assert len(open_movie(path)) == 1


def test_info_imports_nothing_heavy(saved):
    script = (
        "import sys; from napari_simpa.cli import app; app(sys.argv[1:], standalone_mode=False); "
        "assert not {'numba', 'pandas', 'qtpy', 'dask', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, "info", saved[0].path], check=True)
