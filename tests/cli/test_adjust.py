import shutil

import pytest

from napari_simpa import Settings, localize, open_run


@pytest.fixture(scope="module")
def original(movie_path):
    return localize(movie_path, Settings(effort="fast", frames={"stop": 20}))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original.path, tmp_path / "run")


def test_a_change_is_stored_and_can_be_undone(simpa, folder):
    before = open_run(folder)
    expected = before.candidates.query("probability > 0.9 and photons >= 1500")
    done = simpa("adjust", folder, "--thresholds", 0.9, "--set", "filters.ranges.photons.low=1500")
    assert f": {len(expected)} localisations" in done.stdout
    assert 0 < len(expected) < len(before.localizations)
    assert open_run(folder).localizations.equals(expected)
    simpa("adjust", folder, "--thresholds", "adaptive", "--set", "filters={}")
    assert open_run(folder).localizations.equals(before.localizations)


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("seed=1", "seed takes a new run"),
        ("measured.camera.gain=9", "measured.camera takes a new run"),
        ("filters.ranges.colour.low=1", "colour"),
    ],
)
def test_what_cannot_apply_is_refused_and_not_stored(simpa, folder, assignment, cause):
    before = (folder / "settings.toml").read_bytes()
    done = simpa("adjust", folder, "--set", assignment)
    assert (done.exit_code, cause in done.stderr) == (1, True)
    assert (folder / "settings.toml").read_bytes() == before
