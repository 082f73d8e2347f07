import pickle

import numba
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from napari_simpa import Settings, camera, emitter, localize, open_movie
from napari_simpa.emitter.maps import derive
from napari_simpa.io.movie import as_movie
from napari_simpa.run import measure, runner, warm_up
from napari_simpa.run.models import build_model
from napari_simpa.settings.file import load, save, update


@pytest.fixture(scope="module")
def measured(movie_path):
    return measure(open_movie(movie_path), Settings(effort="fast"))


@pytest.mark.parametrize(
    ("changes", "steps"),
    [
        ({"seed": 1, "effort": "thorough", "frames.stop": 5, "emitter.photons": 99}, []),
        ({"psf.shape": "gaussian"}, ["learn"]),
        ({"camera.offset": 90}, ["calibrate", "learn"]),
    ],
)
def test_only_what_a_change_affects_is_measured_again(
    measured, movie_path, tmp_path, monkeypatch, changes, steps
):
    taken, known = [], measured.measured
    other_camera = known.camera.model_copy(update={"offset": 90.0})
    monkeypatch.setattr(camera, "calibrate", lambda *_: taken.append("calibrate") or other_camera)
    monkeypatch.setattr(
        emitter, "learn", lambda *_: taken.append("learn") or (known.psf, known.emitter)
    )
    save(measured, tmp_path / "settings.toml")
    measure(open_movie(movie_path), update(load(tmp_path), changes))
    assert taken == steps


def test_on_another_movie_the_choices_carry_over_and_nothing_measured_does(measured, movie_path):
    other = as_movie(open_movie(movie_path)[:50])
    window = {"model": "window", "window.d": 0.25}
    carried = measure(other, update(measured, window))
    assert carried == measure(other, update(Settings(effort="fast"), window))
    assert carried.measured.camera is None


@pytest.mark.parametrize("model", ["emitter", "window"])
def test_two_workers_and_a_pickled_model_give_one_workers_table(
    measured, movie_path, monkeypatch, model
):
    brief = {"model": model, "emitter.sweeps": 10, "window.iterations": 20, "workers": 1}
    one = localize(movie_path, update(measured, brief))
    monkeypatch.setattr(runner, "build_model", lambda s: pickle.loads(pickle.dumps(build_model(s))))
    two = localize(movie_path, update(one.settings, {"workers": 2}))
    assert len(one.plan) > 1
    assert len(one.localizations) > 500
    assert_frame_equal(one.candidates, two.candidates, check_exact=True)


def test_warming_up_leaves_nothing_to_compile(movie_path):
    warm_up()
    with numba.core.event.install_recorder("numba:compile") as compilations:
        for model in ("emitter", "window"):
            localize(movie_path, Settings(model=model, frames={"stop": 2})).map("posterior")[0]
    assert [event.data["dispatcher"] for _, event in compilations.buffer] == []


def test_maps_that_are_not_stored_are_derived_from_the_candidates(measured, movie_path):
    result = localize(movie_path, measured)
    for frame in (0, 60, 119):
        expected = derive(result.candidates.query(f"frame == {frame}"), result.shape[1:])
        assert set(expected) == set(result.map_names)
        assert expected["posterior"].any()
        for name, image in expected.items():
            np.testing.assert_array_equal(result.map(name)[frame], image)
