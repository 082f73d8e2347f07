"""Runs and settings files of format 1, saved once, still open and mean the same.

Until format 1 is released, `python tests/test_format_1.py` saves them anew. After that, a change
that breaks these tests needs a new format number.
"""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

from napari_simpa import Settings, localize, open_run
from napari_simpa.analysis.drift import Drift
from napari_simpa.settings.file import dump, flatten, load, update

SAVED = Path(__file__).with_name("format_1")
MODELS = ["emitter", "window"]
CHOICES = {"effort": "fast", "pixel_size_nm": 108, "frames.stop": 8, "camera.kind": "scmos"}
FRAME = np.arange(40)
X, Y = 4.2 + 3.1 * (FRAME % 5), 15.4 - 4.3 * (FRAME % 3)  # of each frame's one molecule
DRIFT_X = 0.1 * FRAME


@pytest.mark.parametrize("model", MODELS)
def test_a_saved_run_opens(model):
    run = open_run(SAVED / model)
    rows = run.localizations
    assert (run.shape, run.pixel_size_nm) == ((40, 20, 22), 108)
    assert rows["frame"].tolist() == list(range(8))
    assert rows["x_px"].to_numpy() == pytest.approx((X - DRIFT_X)[:8], abs=0.15)
    assert rows["y_px"].to_numpy() == pytest.approx(Y[:8], abs=0.15)
    assert run.map("average_field")[3][round(Y[3]), round(X[3])] > 0.5
    assert ("intensity" in run.traces(3)) == (model == "window")


@pytest.mark.parametrize("model", MODELS)
def test_a_saved_settings_file_keeps_every_value(model):
    path = SAVED / model / "settings.toml"
    saved = dict(flatten(tomllib.loads(path.read_text("utf-8"))))
    again = dict(flatten(tomllib.loads(dump(load(path))[0].decode())))
    assert saved["format"] == 1 and any(key.startswith(f"measured.{model}.") for key in saved)
    assert {key: again.get(key) for key in saved} == saved


if __name__ == "__main__":
    y, x = np.mgrid[:20, :22]
    squares = (x - X[:, None, None]) ** 2 + (y - Y[:, None, None]) ** 2
    movie = 100 + 2 * np.random.default_rng(0).poisson(20 + 300 * np.exp(-squares / 2.4))
    shutil.rmtree(SAVED, ignore_errors=True)
    for model in MODELS:
        run = localize(movie, update(Settings(model=model), CHOICES), SAVED / model)
        run.set_drift(Drift(DRIFT_X, np.zeros(40), np.full(40, 0.01)))
        (SAVED / model / ".lock").unlink(missing_ok=True)
