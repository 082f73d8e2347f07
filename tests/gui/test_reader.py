import shutil

import numpy as np
import pytest
import tifffile
from napari.utils.notifications import notification_manager

from napari_simpa import localize
from napari_simpa.gui.reader import get_reader
from napari_simpa.io.movie import Movie
from napari_simpa.settings import Settings

PLUGIN = "napari-simpa"
STACK = np.random.default_rng(0).poisson(100, (5, 2, 16, 16)).astype("u2")


@pytest.fixture
def messages():
    notification_manager.records.clear()
    return lambda: " ".join(record.message for record in notification_manager.records)


def test_each_channel_is_a_lazy_calibrated_layer(viewer, session, tmp_path):
    about = {"axes": "TCYX", "Channel": {"Name": ["GFP", "Cy5"]}, "PhysicalSizeX": 0.1}
    tifffile.imwrite(path := tmp_path / "A.OME.TIF", STACK, ome=True, metadata=about)
    viewer.open(path, plugin=PLUGIN)
    assert [layer.name for layer in viewer.layers] == ["A.OME.TIF Cy5", "A.OME.TIF GFP"]
    for layer, channel in zip(viewer.layers, (1, 0), strict=True):
        assert isinstance(layer.data, Movie) and tuple(layer.scale) == (1, 100, 100)
        np.testing.assert_array_equal(layer.data[3], STACK[3, channel])


def test_a_folder_with_a_missing_frame(viewer, tmp_path, messages):
    for t in (0, 1, 2, 4):
        tifffile.imwrite(tmp_path / f"f{t}.tif", STACK[t, 0])
    viewer.open(tmp_path, plugin=PLUGIN)
    assert viewer.layers[0].data.shape == (4, 16, 16)
    assert "missing or cut short: 3" in messages()


def test_a_bad_file_gets_its_sentence(viewer, tmp_path, messages):
    (tmp_path / "a.tif").write_text("text")
    viewer.open(tmp_path / "a.tif", plugin=PLUGIN)
    assert not viewer.layers and messages() == "a.tif is not a TIFF file."


def test_other_files_are_left_to_other_readers(tmp_path):
    (tmp_path / "points.csv").write_text("index,axis-0,axis-1\n0,1,2\n")
    assert get_reader(str(tmp_path / "points.csv")) is None
    assert get_reader(str(tmp_path)) is None


def test_a_table_opens_as_results(viewer, session, qtbot, tmp_path):
    (tmp_path / "a.csv").write_text("frame;x [nm];y [nm]\n1;50,5;250\n2;400;900\n")
    viewer.open(tmp_path / "a.csv", plugin=PLUGIN)
    qtbot.waitUntil(lambda: session.localizations is not None, timeout=120_000)
    assert session.localizations["frame"].tolist() == [0, 1]


def test_a_run_is_restored_after_it_moved(viewer, session, qtbot, tmp_path, movie_path):
    (before := tmp_path / "before").mkdir()
    shutil.copy(movie_path, before)
    settings = Settings(model="window", effort="fast", seed=5, frames={"stop": 3})
    count = len(localize(before / "movie.tif", settings, before / "run").localizations)
    after = before.rename(tmp_path / "after")
    viewer.open(after / "run", plugin=PLUGIN)
    qtbot.waitUntil(lambda: session.localizations is not None, timeout=120_000)
    assert len(session.localizations) == count > 0
    assert (session.settings.seed, session.movie.path) == (5, after / "movie.tif")
