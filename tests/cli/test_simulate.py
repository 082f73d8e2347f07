import json

import pandas as pd
import pytest

from napari_simpa import open_movie


@pytest.mark.parametrize("kind", ["blinking", "circles", "frames", "switching"])
def test_each_truth_marks_the_bright_pixels(simpa, tmp_path, kind):
    assert simpa("simulate", tmp_path / "a.tif", "--kind", kind, "--frames", 6).exit_code == 0
    stack, truth = open_movie(tmp_path / "a.tif")[:], pd.read_csv(tmp_path / "a.truth.csv")
    frame, y, x = truth[["frame", "y_px", "x_px"]].round().astype(int).to_numpy().T
    assert len(stack) == 6 and stack[frame, y, x].mean() > stack.mean() + stack.std()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--set", "colour=1"], "has no 'colour'"),
        (["--set", "density=many"], "density"),
        (["--set", "density=-1"], "density: Input should be greater"),
        (["--set", "gain=nan"], "gain: Input should be a finite"),
        (["--set", "pixel_size_nm=0.1"], "wider than 20 pixels"),
        (["--set", "photons=1e30"], "no possible movie"),
        (["--kind", "circles", "--set", "c=0.8"], "c must lie"),
        (["--kind", "frames", "--set", "molecules=2.5"], "whole number"),
        (["--set", "density=1e9"], "more than"),
        (["--frames", 10**9], "at most"),
    ],
)
def test_bad_parameters_get_a_sentence(simpa, tmp_path, words, cause):
    result = simpa("simulate", tmp_path / "a.tif", *words)
    assert result.exit_code == 1 and cause in result.stderr
    assert not list(tmp_path.iterdir())


def test_an_existing_truth_is_kept(simpa, tmp_path):
    (tmp_path / "a.truth.csv").write_text("mine")
    assert "already exists" in simpa("simulate", tmp_path / "a.tif").stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_run_and_its_exports_score_alike(simpa, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simpa("simulate", "a.tif", "--kind", "circles", "--frames", 12)
    options = "--model", "window", "--thresholds", "conventional", "--set", "window.d=0.3"
    simpa("localize", "a.tif", "-o", "run", *options)
    simpa("localize", "a.tif", "-o", "part", "--frames", "4:8", *options)
    simpa("export", "run", "nm.csv", "--pixel-size", 130)

    def figures(*words):
        return json.loads(simpa("evaluate", words[0], "a.truth.csv", "--json", *words[1:]).stdout)

    whole, exported = figures("run", "--curves", "c.csv"), figures("nm.csv", "--pixel-size", 130)
    assert whole["tp_percent"] == exported["tp_percent"] > 85 and whole["rmse_nm"] is None
    assert exported["rmse_nm"] == pytest.approx(130 * whole["rmse_px"], rel=1e-3)
    assert figures("part")["true"] < whole["true"] / 2 and figures("part")["recall"] > 0.85
    assert pd.read_csv("c.csv").recall.is_monotonic_increasing
    assert "--pixel-size" in simpa("evaluate", "nm.csv", "a.truth.csv").stderr
    assert "Jaccard" in simpa("evaluate", "run", "a.truth.csv").stdout
