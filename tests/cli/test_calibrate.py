import json

import numpy as np
import pytest
import tifffile

from napari_simpa.camera import profiles
from napari_simpa.simulate.bleaching import simulate_bleaching


@pytest.fixture(autouse=True)
def own_profiles(monkeypatch, tmp_path):
    monkeypatch.setattr(profiles, "folder", lambda: tmp_path / "cameras")


def test_bleaching_series_is_fitted_unless_told_otherwise(simpa, tmp_path):
    path = tmp_path / "series.tif"
    series, u, _ = simulate_bleaching((180, 32, 32))
    tifffile.imwrite(path, series)
    found = json.loads(simpa("calibrate", path, "--json").stdout)
    assert found["method"] == "bleaching"
    numbers = [found[name] for name in ("gain", "offset", "read_variance")]
    assert numbers == pytest.approx([30, 10, 100], rel=0.03)
    assert "Method: blinking" in simpa("calibrate", path, "--method", "blinking").stdout
    assert simpa("calibrate", path, "--images", tmp_path / "fit.tif").exit_code == 0
    assert np.std(tifffile.imread(tmp_path / "fit-u.tif") - u) < 1
    assert "already exists" in simpa("calibrate", path, "--images", tmp_path / "fit.tif").stderr


def test_wrong_value_is_noted(simpa, movie_path):
    result = simpa("calibrate", movie_path, "--set", "camera.offset=5000")
    assert "contradicts" in result.stderr
    assert "(assumed)" in result.stdout


def test_profile_keeps_what_is_known_and_is_never_replaced(simpa, movie_path):
    saving = "calibrate", movie_path, "--json", "--set", "camera.kind=scmos", "--save-profile"
    first = json.loads(simpa(*saving, "Prime 95B").stdout)
    again = json.loads(simpa("calibrate", movie_path, "--json", "--profile", "Prime 95B").stdout)
    assert again["gain"] == first["gain"]
    assert (again["sources"]["gain"], again["sources"]["offset"]) == ("typed", "assumed")
    assert "already exists" in simpa(*saving, "Prime 95B").stderr
    assert "name is up to" in simpa(*saving, "488/561").stderr
    assert "Prime 95B" in simpa("calibrate", movie_path, "--profile", "other").stderr


def test_maps_command(simpa, tmp_path):
    tifffile.imwrite(tmp_path / "dark.tif", np.random.default_rng(0).normal(100, 3, (200, 16, 16)))
    assert simpa("maps", tmp_path / "dark.tif", "-o", tmp_path / "maps.tif").exit_code == 0
    assert tifffile.imread(tmp_path / "maps.tif")[:2].mean((1, 2)) == pytest.approx([100, 9], 0.03)
