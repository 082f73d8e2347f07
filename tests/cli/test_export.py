import shutil

import numpy as np
import pandas as pd
import pytest

from napari_simpa import localize, open_movie, open_run
from napari_simpa.io.tables import read_table
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update


@pytest.fixture(scope="module")
def run(movie_path, tmp_path_factory):
    region = {"x_px": 10, "y_px": 5, "width_px": 20, "height_px": 24}
    settings = Settings(model="window", effort="fast", frames={"start": 4, "stop": 30}, roi=region)
    return localize(movie_path, settings, tmp_path_factory.mktemp("export") / "run")


@pytest.fixture
def blinking_table(tmp_path):
    """Forty molecules, each with five blinks of two frames."""
    rng = np.random.default_rng(0)
    molecule = np.repeat(np.arange(40), 10)
    starts = [np.sort(rng.choice(400, 5, replace=False)) * 4 for _ in range(40)]
    frame = (np.ravel(starts)[:, None] + [1, 2]).ravel()
    x, y = 500 + 800 * np.array(divmod(molecule, 8)) + rng.normal(0, 8, (2, 400))
    rows = {"frame": frame, "x [nm]": x, "y [nm]": y, "uncertainty [nm]": 8}
    pd.DataFrame(rows).to_csv(tmp_path / "in.csv", index=False)
    return tmp_path / "in.csv"


def test_a_crop_is_exported_in_the_whole_movies_coordinates(simpa, run, tmp_path):
    assert simpa("export", run.path, tmp_path / "a.csv", "--pixel-size", 80).exit_code == 0
    saved, rows = pd.read_csv(tmp_path / "a.csv"), run.localizations
    assert len(rows) and saved["frame"].min() >= 5 and saved["x [nm]"].min() >= 10 * 80
    np.testing.assert_allclose(saved["x [nm]"], (rows["x_px"] + 0.5) * 80, rtol=1e-6)
    np.testing.assert_array_equal(saved["frame"], rows["frame"] + 1)


def test_all_candidates_in_pixels(simpa, run, tmp_path):
    strict = open_run(shutil.copytree(run.path, tmp_path / "run"))
    strict.set_thresholds(update(run.settings, {"thresholds.signal_to_noise": 1000}).thresholds)
    assert "--pixel-size" in simpa("export", strict.path, tmp_path / "a.csv", "--all").stderr
    assert len(pd.read_csv(tmp_path / "a.csv")["x [px]"]) == len(run.candidates)
    assert len(run.candidates) > len(strict.localizations)


@pytest.mark.parametrize("suffix", [".csv", ".hdf5", ".parquet"])
@pytest.mark.parametrize(("rows", "count"), [("frames", 400), ("blinks", 200), ("molecules", 40)])
def test_rows_of_an_imported_table(simpa, blinking_table, tmp_path, suffix, rows, count):
    out = tmp_path / f"out{suffix}"
    assert simpa("export", blinking_table, out, "--rows", rows, "--pixel-size", 100).exit_code == 0
    assert len(read_table(out).rows) == pytest.approx(count, rel=0.03)


def test_molecules_are_counted_after_drift_is_corrected(simpa, drifting_table, tmp_path):
    table, truth = drifting_table
    result = simpa("export", table, tmp_path / "molecules.csv", "--rows", "molecules")
    assert "The drift is now corrected" in result.stderr
    assert len(pd.read_csv(tmp_path / "molecules.csv")) == pytest.approx(truth, rel=0.05)


def test_a_map(simpa, run, tmp_path):
    simpa("export", run.path, tmp_path / "a.tif", "--map", "posterior", "--pixel-size", 80)
    saved = open_movie(tmp_path / "a.tif")
    np.testing.assert_array_equal(saved[7], run.map("posterior")[7])
    assert saved[7].any() and saved.metadata.pixel_size_nm == 80
    picture = simpa("export", run.path, tmp_path / "a.png", "--map", "posterior", "--frame", 7)
    assert picture.exit_code == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["in.csv"], "already exists"),
        (["a.xlsx"], "must end in"),
        (["nowhere/a.csv"], "folder does not exist"),
        (["a.hdf5"], "--pixel-size"),
        (["a.csv", "--pixel-size", "-1"], "ixel size"),
        (["a.csv", "--all", "--rows", "molecules"], "--all"),
        (["a.tif", "--map", "posterior"], "only a run"),
    ],
)
def test_refusals_write_nothing(simpa, blinking_table, tmp_path, words, cause):
    result = simpa("export", blinking_table, tmp_path / words[0], *words[1:])
    assert result.exit_code == 1 and cause in result.stderr and result.stderr.count("\n") == 1
    assert list(tmp_path.iterdir()) == [blinking_table]
