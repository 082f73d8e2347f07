import sys

import numpy as np
import pytest
import tifffile

from napari_simpa.errors import SimpaError
from napari_simpa.io import open_movie, open_movies


@pytest.mark.parametrize("order", "<>")
def test_picasso_raw(tmp_path, noise, order):
    stack, path = noise(5, 8, 9), tmp_path / "a.b.RAW"
    stack.astype(f"{order}u2").tofile(path)
    with pytest.raises(SimpaError, match=r"needs a\.b\.yaml"):
        open_movie(path)
    info = f"Byte Order: '{order}'\nData Type: uint16\nFrames: 5\nHeight: 8\nWidth: 9\n"
    path.with_suffix(".YAML").write_text(info + "Pixelsize: 130\n")
    movie = open_movie(path)
    np.testing.assert_array_equal(movie[:], stack)
    assert movie.metadata.pixel_size_nm == 130


@pytest.mark.parametrize(("stated", "note"), [(5, ""), (4, "holds 5 frames"), (7, "5 to 6")])
def test_dax(tmp_path, noise, stated, note):
    stack, path = noise(5, 8, 9), tmp_path / "a.dax"
    stack.astype(">u2").tofile(path)
    path.with_suffix(".inf").write_text(
        "data type = 16 bit integers (binary, big endian)\r\n"
        f"frame dimensions = 9 x 8\r\nnumber of frames = {stated}\r\n"
    )
    movie = open_movie(path)
    np.testing.assert_array_equal(movie[:], stack)
    assert note in "".join(movie.notes) and bool(note) == bool(movie.notes)


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_with_a_missing_chunk(tmp_path, noise, version):
    zarr = pytest.importorskip("zarr")
    stack, path = noise(6, 2, 1, 8, 9), tmp_path / "a.ome.zarr"
    group = zarr.open_group(path, zarr_format=version)
    array = group.create_array("0", shape=stack.shape, chunks=(2, 1, 1, 5, 5), dtype="u2")
    array[:4] = stack[:4]
    units = {"t": "millisecond", "x": "micrometer", "y": "micrometer"}
    finest = {"path": "0", "coordinateTransformations": [{"scale": [30, 1, 1, 0.1, 0.1]}]}
    axes = [{"name": name, "unit": units.get(name)} for name in "tczyx"]
    about = {
        "multiscales": [{"axes": axes, "datasets": [finest]}],
        "omero": {"channels": [{"label": "GFP"}, {"label": "Cy5"}]},
    }
    group.attrs.update(about if version == 2 else {"ome": about})
    movie = open_movie(path, "Cy5")
    np.testing.assert_array_equal(movie[::-1, 2:7, 3:], stack[3::-1, 1, 0, 2:7, 3:])
    assert (movie.metadata.pixel_size_nm, movie.metadata.frame_time_s) == (100, 0.03)
    assert "4 to 5" in movie.notes[0]


def test_czi_with_a_missing_frame(tmp_path, noise):
    czi = pytest.importorskip("pylibCZIrw.czi")
    stack, path = noise(2, 5, 2, 8, 9), tmp_path / "a.czi"
    with czi.create_czi(str(path)) as file:
        for s, t, c in np.ndindex(stack.shape[:3]):
            if t != 2:
                file.write(stack[s, t, c], (40 * s, 3), {"T": t, "C": c}, scene=s)
        file.write_metadata(channel_names={0: "GFP", 1: "Cy5"}, scale_x=1e-7, scale_y=1e-7)
    movie = open_movie(path, "Cy5", "2")
    np.testing.assert_array_equal(movie[:, 1:6, 2:], stack[1, [0, 1, 3, 4], 1, 1:6, 2:])
    assert movie.metadata.pixel_size_nm == 100 and ": 2 (" in movie.notes[0]


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.nd2", "nd2", "nd2"), ("a.czi", "pylibCZIrw.czi", "czi"), (".zgroup", "zarr", "zarr")],
)
def test_a_missing_library_is_named(tmp_path, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / name).touch()
    with pytest.raises(SimpaError, match=rf"napari-simpa\[{extra}\]"):
        open_movie(tmp_path if extra == "zarr" else tmp_path / name)


def test_real_nd2(shared):
    nd2 = pytest.importorskip("nd2")
    path = shared / "data/formats/nd2/cluster.nd2"
    stack = nd2.imread(path)
    for z in range(10):  # Some of these frames are all zeros.
        movie = open_movie(path, "FM 4-64/2% CHAPS", f"z{z + 1}")
        np.testing.assert_array_equal(movie[:, 5:, 7:], stack[:, z, 1, 5:, 7:])
    assert movie.metadata.pixel_size_nm == pytest.approx(167.809)


def test_real_czi(shared):
    czi = pytest.importorskip("pylibCZIrw.czi")
    path = next(shared.glob("data/formats/czi/*.czi"))
    with czi.open_czi(str(path)) as file:
        expected = [file.read(plane={"T": t, "C": 1, "Z": 3})[..., 0] for t in range(3)]
    np.testing.assert_array_equal(open_movie(path, "LED470", "z4")[:], expected)


@pytest.mark.parametrize(("pattern", "library"), [("czi/*", "pylibCZIrw"), ("nd2/*", "nd2")])
def test_real_vendor_files_cut_short(shared, tmp_path, pattern, library):
    pytest.importorskip(library)
    source = next(shared.glob(f"data/formats/{pattern}"))
    content = source.read_bytes()
    whole = {(movie.channel, movie.position): movie[:] for movie in open_movies(source)}
    for length in np.random.default_rng(0).integers(len(content), size=20):
        (path := tmp_path / f"{length}{source.suffix}").write_bytes(content[:length])
        try:
            movie = open_movies(path)[0]
        except SimpaError:
            continue
        true = [frame.tobytes() for frame in whole[movie.channel, movie.position]]
        found = [frame.tobytes() for frame in movie[:]]
        assert found == [frame for frame in true if frame in found]
        assert len(found) == len(true) or movie.notes


def test_real_tiffs_agree_with_tifffile(shared):
    paths = [*shared.glob("data/formats/*/*.tif*"), *shared.glob("data/real/*.tif")]
    assert len(paths) > 15
    for path in paths:
        if path.parent.name in ("mm14-separate", "ome-multifile"):
            files = sorted(path.parent.glob("*.tif*"))
        else:
            files = [path]
        found = np.stack([movie[:] for movie in open_movies(path)], axis=1)
        pages = [tifffile.imread(file, key=slice(None)) for file in files]
        np.testing.assert_array_equal(found.ravel(), np.ravel(pages), str(path))
