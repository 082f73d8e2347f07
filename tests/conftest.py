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
