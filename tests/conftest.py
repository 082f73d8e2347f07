import os
from pathlib import Path

import hypothesis
import pytest
import tifffile
from typer.testing import CliRunner

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """A folder of other people's data, which is no part of the project."""
    folder = Path(os.environ.get("SIMPA_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("needs the external data folder (../shared, or SIMPA_SHARED)")
    return folder


@pytest.fixture
def simpa():
    """Run the command in this process. A traceback fails the test."""
    from napari_simpa.cli import app

    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="session")
def movie_path(tmp_path_factory):
    """A small movie of blinking molecules."""
    from napari_simpa.simulate.blinking import Scene, simulate

    path = tmp_path_factory.mktemp("movie") / "movie.tif"
    tifffile.imwrite(path, simulate(Scene(shape=(120, 40, 48)))[0])
    return path


@pytest.fixture
def drifting_table(tmp_path):
    """A CSV of molecules on a stage that drifts, and their true number."""
    import numpy as np

    from napari_simpa.io.table import Table
    from napari_simpa.io.tables import write_table
    from napari_simpa.simulate.blinking import Scene, simulate

    scene = Scene(shape=(800, 24, 24), layout="uniform", density=0.6, blinks=4, drift_nm=150)
    truth = simulate(scene)[1]
    rows = truth[["frame", "x_px", "y_px", "photons"]].assign(uncertainty_px=0.03)
    rows[["x_px", "y_px"]] += np.random.default_rng(0).normal(0, 0.03, (len(rows), 2))
    write_table(Table(rows, scene.shape, 100), tmp_path / "table.csv")
    return tmp_path / "table.csv", truth["molecule"].nunique()
