import shutil
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from pandas.testing import assert_frame_equal

from napari_simpa import Settings, localize, open_run
from napari_simpa.cli import COMMANDS

QUICK = ("--model", "window", "--effort", "fast", "--frames", "0:4")


def test_flags_override_the_file_and_give_the_apis_table(simpa, movie_path, tmp_path):
    (tmp_path / "mine.toml").write_text("seed = 1\npixel_size_nm = 99\n[window]\nd = 0.2")
    flags = ["--settings", tmp_path / "mine.toml", "--seed", 2, "--set", "window.d=0.3"]
    flags += ["--roi", "4,2,30,20", "--thresholds", 0.4]
    done = simpa("localize", movie_path, "-o", tmp_path / "run", *QUICK, *flags)
    settings = Settings(
        model="window",
        effort="fast",
        frames={"stop": 4},
        seed=2,
        pixel_size_nm=99,
        roi={"x_px": 4, "y_px": 2, "width_px": 30, "height_px": 20},
        window={"d": 0.3},
        thresholds={"scheme": "fixed", "level": 0.4},
    )
    stored, expected = open_run(tmp_path / "run"), localize(movie_path, settings)
    assert stored.settings == expected.settings
    assert_frame_equal(stored.localizations, expected.localizations, check_exact=True)
    assert len(stored.localizations)
    assert f": {len(stored.localizations)} localisations in 4 frames" in done.stdout


def assert_one_sentence(done, cause, tmp_path):
    assert done.exit_code == 1
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith("Note: ")]
    assert line.startswith("Error: ")
    assert cause in line
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("model", ["emitter", "window"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"a letter", "TIFF"),
        (b"II*\0\x08\0\0\0\x0e\0", "cut short"),
        (np.arange(768, dtype="u1").reshape(16, 16, 3), "RGB"),
        (np.full((5, 16, 16), 7, "u2"), "constant"),
        (np.full((5, 16, 16), np.nan, "f4"), "NaN"),
        (np.arange(160, dtype="u2").reshape(5, 2, 16), "3x3"),
    ],
)
def test_a_bad_movie_gets_one_sentence(simpa, tmp_path, model, content, cause):
    path = tmp_path / "bad.tif"
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif content is not None:
        tifffile.imwrite(path, content)
    done = simpa("localize", path, "-o", tmp_path / "run", "--model", model)
    assert_one_sentence(done, cause, tmp_path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--set", "window.d=1.2"], "window.d should be less than 1"),
        (["--set", "window.d=0,3"], "should be a valid number"),
        (["--set", "emitter.photons=-5"], "greater than 0"),
        (["--set", "window.d"], "KEY=VALUE"),
        (["--frames", "5-9"], "A:B"),
        (["--frames", "9000:"], "0:120"),
        (["--roi", "1,2,3"], "X,Y,WIDTH,HEIGHT"),
        (["--thresholds", "strict"], "'adaptive'"),
        (["--thresholds", "75"], "less than or equal to 1"),
        (["--pixel-size", "0"], "greater than 0"),
        (["--settings", "absent.toml"], "does not exist"),
    ],
)
def test_a_bad_option_gets_one_sentence(simpa, movie_path, tmp_path, options, cause):
    done = simpa("localize", movie_path, "-o", tmp_path / "run", *options)
    assert_one_sentence(done, cause, tmp_path)


def test_a_folder_that_cannot_be_made_gets_one_sentence(simpa, movie_path, tmp_path):
    done = simpa("localize", movie_path, "-o", movie_path / "run", *QUICK)
    assert_one_sentence(done, str(movie_path), tmp_path)


def test_a_batch_goes_past_a_bad_movie_and_skips_finished_ones(simpa, movie_path, tmp_path):
    movies = [tmp_path / name for name in ("a/cell.tif", "a/bad.tif", "b/cell.tif", "b/cell.tiff")]
    for path in movies:
        path.parent.mkdir(exist_ok=True)
        shutil.copy(movie_path, path)
    movies[1].write_text("no movie")
    tifffile.imwrite(movies[3], tifffile.imread(movie_path)[::-1])
    first = simpa("localize", *movies, "-o", tmp_path / "runs", *QUICK)
    assert first.exit_code == 1
    assert "1 of 4 movies failed" in first.stderr
    for name, path in {
        "a/cell": movies[0],
        "b/cell.tif": movies[2],
        "b/cell.tiff": movies[3],
    }.items():
        assert open_run(tmp_path / "runs" / name).movie_path.samefile(path)
    tifffile.imwrite(movies[1], tifffile.imread(movie_path)[:50])
    second = simpa("localize", *movies, "-o", tmp_path / "runs", *QUICK)
    assert second.exit_code == 0
    assert second.stdout.count("already analysed") == 3
    assert open_run(tmp_path / "runs" / "a" / "bad").complete


def test_a_batch_runs_a_movie_once_however_many_files_open_it(simpa, movie_path, tmp_path):
    movies = [shutil.copy(movie_path, tmp_path / name) for name in ("one.tif", "two.tif")]
    done = simpa("localize", *movies, "-o", tmp_path / "runs", *QUICK)
    assert "two.tif: the same movie as one.tif" in done.stdout
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["one"]


def imported_by(*words):
    command = [sys.executable, "-X", "importtime", "-m", "napari_simpa", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_nothing_heavy():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "numba", "napari"}


def test_localize_imports_no_gui_plots_or_dask(movie_path, tmp_path):
    imported = imported_by("localize", movie_path, "-o", tmp_path, "--effort", "fast")
    assert "numba" in imported
    assert not imported & {"napari", "qtpy", "matplotlib", "dask", "scipy.stats"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(simpa, name):
    assert f" {name} " in simpa(name, "--help").stdout
