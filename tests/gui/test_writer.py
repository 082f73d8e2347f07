import numpy as np
import pandas as pd
import pytest
from npe2 import PluginManager
from PIL import Image

from napari_simpa import localize, open_movie
from napari_simpa.errors import SimpaError
from napari_simpa.gui.reconstruction_layer import NAME
from napari_simpa.gui.result_layers import POINTS
from napari_simpa.io.tables import read_table
from napari_simpa.settings import Settings

PLUGIN = "napari-simpa"


@pytest.fixture(scope="module")
def run(movie_path, tmp_path_factory):
    settings = Settings(model="window", effort="fast", pixel_size_nm=100, frames={"stop": 6})
    return localize(movie_path, settings, tmp_path_factory.mktemp("writer") / "run")


@pytest.fixture
def shown(viewer, session, qtbot, run):
    viewer.open(run.path, plugin=PLUGIN)
    qtbot.waitUntil(lambda: None not in map(session.layers.get, (POINTS, NAME)), timeout=120_000)
    return session.layers


def test_the_points_layer_saves_every_frame(viewer, shown, run, tmp_path):
    shown.get(POINTS).save(tmp_path / "a.hdf5")
    position = ["frame", "x_px", "y_px"]
    saved = read_table(tmp_path / "a.hdf5").rows
    np.testing.assert_array_equal(saved[position], run.localizations[position])
    writers = PluginManager.instance().iter_compatible_writers(["points"])
    writer = next(w for w in writers if w.display_name == "Merged blinks")
    viewer.layers.selection = [shown.get(POINTS)]
    viewer.layers.save(str(tmp_path / "b.csv"), selected=True, _writer=writer)
    assert 0 < len(read_table(tmp_path / "b.csv").rows) < len(saved)


def test_the_reconstruction_and_a_map_keep_their_scale(viewer, shown, run, tmp_path):
    shown.get(NAME).save(tmp_path / "a.ome.tif", plugin=PLUGIN)
    picture = open_movie(tmp_path / "a.ome.tif")
    assert picture.metadata.pixel_size_nm * picture.shape[2] == pytest.approx(100 * run.shape[2])
    assert picture[0].sum() == pytest.approx(len(run.localizations), rel=0.05)
    layer = next(layer for layer in viewer.layers if hasattr(layer.data, "zoom"))
    layer.save(tmp_path / "b.tif", plugin=PLUGIN)
    np.testing.assert_array_equal(open_movie(tmp_path / "b.tif")[2], layer.data[2])
    layer.save(tmp_path / "b.png", plugin=PLUGIN)
    assert Image.open(tmp_path / "b.png").width % layer.data.shape[2] == 0


def test_a_hidden_movie_is_not_saved_with_the_size_of_another(viewer, session, tmp_path):
    hidden = viewer.add_image(np.ones((2, 8, 8), "u2"))
    viewer.add_image(np.ones((3, 8, 8), "u2"))
    session.change({"pixel_size_nm": 130})
    for layer, size_nm in ((hidden, None), (session.movie_layer, 130)):
        layer.save(path := tmp_path / f"{size_nm}.tif", plugin=PLUGIN)
        assert open_movie(path).metadata.pixel_size_nm == pytest.approx(size_nm)


def test_other_layers_are_saved_as_before(viewer, tmp_path):
    layer = viewer.add_points([[1, 2]])
    layer.save(tmp_path / "a.csv")
    assert "axis-0" in pd.read_csv(tmp_path / "a.csv")
    with pytest.raises(SimpaError, match="not a run's"):
        layer.save(tmp_path / "b.csv", plugin=PLUGIN)
