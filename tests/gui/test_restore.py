import numpy as np
import pandas as pd
import pytest
import tifffile

from napari_simpa import localize
from napari_simpa.io.tables import write_table
from napari_simpa.settings import Settings


@pytest.fixture
def run(tiff):
    settings = Settings(model="window", effort="fast", seed=4, frames={"stop": 12})
    return localize(tiff, settings, tiff.with_name("any name"))


def test_a_moved_folder_brings_back_layers_and_settings(
    run, workbench, viewer, session, tmp_path, drop, wait
):
    expected = run.localizations
    moved = run.path.parent.rename(tmp_path / "elsewhere")
    drop(moved / run.path.name)
    wait(lambda: "Localisations" in viewer.layers and "Reconstruction" in viewer.layers)
    assert session.movie.path == moved / "movie.tif" and session.settings == run.settings
    pd.testing.assert_frame_equal(session.localizations.table, expected)


def test_a_lost_movie_can_be_dropped_afterwards(
    run, workbench, viewer, session, tiff, blinks, tmp_path, drop, wait
):
    moved = tiff.rename(tmp_path / "renamed.tif")
    tifffile.imwrite(tiff, blinks[0][::-1])  # another movie takes its name
    drop(run.path)
    wait(lambda: "Reconstruction" in viewer.layers)
    assert session.movie is None and "not found" in workbench.bar.message.text()
    drop(moved)
    assert session.run.path == run.path and session.settings.seed == 4
    assert session.movie.path == moved and "Reconstruction" in viewer.layers
    drop(tiff)
    assert session.run is None and "Reconstruction" not in viewer.layers


def test_a_table_lies_over_its_movie(run, workbench, viewer, session, tiff, blinks, drop, wait):
    run.set_pixel_size(160)
    write_table(run.table, table := tiff.with_suffix(".csv"))
    viewer.add_image(blinks[0], scale=(1, 160, 160), units=("pixel", "nm", "nm"))
    drop(table)
    wait(lambda: "Localisations" in viewer.layers)
    viewer.dims.set_point(0, 5)
    expected = run.rows(5)[["y_px", "x_px"]].to_numpy()
    assert len(expected) and session.movie is not None
    assert viewer.layers["Localisations"].data[:, 1:] == pytest.approx(expected, abs=0.01)


def test_a_table_without_its_movie_fills_the_view(
    run, workbench, viewer, session, tiff, drop, wait
):
    write_table(run.table, table := tiff.with_suffix(".parquet"))
    viewer.add_image(np.zeros((2, 400, 400)), scale=(1, 160, 160), units=("pixel", "nm", "nm"))
    drop(table)
    wait(lambda: "Reconstruction" in viewer.layers)
    on_screen = np.multiply(run.shape[1:], 100 * viewer.scene.camera.zoom)
    assert session.movie is None and max(on_screen / viewer.canvas.size) > 0.8


def test_a_damaged_run_is_named(run, workbench, drop, wait):
    (run.path / "run.json").write_text("{")
    drop(run.path)
    wait(lambda: "damaged" in workbench.bar.message.text())
