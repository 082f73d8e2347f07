import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from napari_simpa.analysis.filters import apply_filters
from napari_simpa.errors import SimpaError
from napari_simpa.settings import Settings
from napari_simpa.settings.file import load, save, update
from napari_simpa.settings.filters import FilterSettings

ROWS = pd.DataFrame(
    {"x_px": [1.0, 5, 9, 1], "y_px": [1.0, 1, 1, 8], "photons": [100, 200, 300, np.nan]}
)


def kept(rows=ROWS, **filters):
    return apply_filters(rows, FilterSettings(**filters)).index.tolist()


def test_ranges_include_their_ends_and_combine():
    assert kept() == [0, 1, 2, 3]
    assert kept(ranges={"photons": {"low": 200}}) == [1, 2]
    assert kept(ranges={"photons": {"high": 200}, "x_px": {"low": 2}}) == [1]
    assert kept(ranges={"photons": {"low": 999}}, neighbours=1) == []


def test_regions_are_united():
    first, second = [(0, 0), (3, 0), (0, 3)], [(8, 0), (10, 0), (10, 2), (8, 2)]
    assert kept(regions=[first, second]) == [0, 2]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 6), st.floats(0.05, 30), st.sampled_from([0, 1e6]))
def test_density_matches_all_pairs(seed, neighbours, radius, outlier):
    points = np.random.default_rng(seed).normal(0, 3, (200, 2))
    points[0] += outlier
    expected = np.flatnonzero((cdist(points, points) <= radius).sum(axis=1) > neighbours)
    rows = pd.DataFrame(points, columns=["x_px", "y_px"])
    assert kept(rows, neighbours=neighbours, radius_px=radius) == expected.tolist()


def test_a_long_blink_is_not_its_own_neighbour():
    rows = pd.DataFrame({"x_px": [1, 1, 1, 9, 9.1], "y_px": 0.0, "blink": [7, 7, 7, 2, 3]})
    assert kept(rows, neighbours=1) == [3, 4]


def test_impossible_filters_are_explained():
    with pytest.raises(SimpaError, match=r"'photon'.*photons"):
        kept(ranges={"photon": {"low": 1}})
    with pytest.raises(SimpaError, match="lower limit is above"):
        update(Settings(), {"filters.ranges.photons": {"low": 2, "high": 1}})


def test_filters_survive_a_settings_file(tmp_path):
    changes = {"filters.ranges.photons.low": 5, "filters.regions": [[[0, 0], [3, 0], [0, 3.5]]]}
    save(chosen := update(Settings(), changes), tmp_path / "settings.toml")
    assert load(tmp_path / "settings.toml").filters == chosen.filters != FilterSettings()
