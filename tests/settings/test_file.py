import os
import shlex

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_simpa import Settings, SimpaError
from napari_simpa.cli import app, localize
from napari_simpa.settings.command import command_line
from napari_simpa.settings.file import load, parse_assignment, save, update

MEASURED = {"camera": {"gain": 2, "offset": 9, "read_variance": 1, "bad_pixels": np.eye(3) > 0}}
names = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1)
choices = st.fixed_dictionaries(
    {},
    optional={
        "model": st.just("window"),
        "seed": st.integers(0, 2**40),
        "channel": names | st.sampled_from(["1", "auto", "true", "$(x); 'y'"]),
        "pixel_size_nm": st.floats(1, 1e6),
        "frames.stop": st.integers(1, 99),
        "roi": st.just({"x_px": 1, "y_px": 2, "width_px": 30, "height_px": 40}),
        "window.d": st.floats(0.01, 0.99),
        "window.switching": st.booleans(),
        "thresholds.scheme": st.just("conventional"),
        "filters.ranges.photons.low": st.floats(0, 1e4),
        "filters.regions": st.just([[(0, 0), (1.5, 0), (0, 2)]]),
    },
)


@given(changes=choices)
def test_a_saved_file_loads_the_same(tmp_path_factory, changes):
    settings = update(Settings(measured=MEASURED), changes)
    path = tmp_path_factory.mktemp("settings") / "settings.toml"
    save(settings, path)
    assert load(path) == load(path.parent) == settings
    np.testing.assert_array_equal(load(path).measured.camera.bad_pixels, np.eye(3) > 0)


@pytest.mark.skipif(os.name == "nt", reason="splits the line as a POSIX shell does")
@given(changes=choices)
def test_the_command_line_makes_the_same_choices(changes):
    settings, calls = update(Settings(), changes), []
    words = shlex.split(command_line(settings, "/data/-my movie; 1.tif"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(localize, "analyse", lambda *arguments: calls.append(arguments))
        app(words[1:], standalone_mode=False)
    ((movie, parsed, _),) = calls
    assert (movie.name, parsed) == ("-my movie; 1.tif", settings)


def test_saving_never_overwrites(tmp_path):
    (path := tmp_path / "mine.toml").write_text("seed = 4")
    with pytest.raises(SimpaError, match="already exists"):
        save(Settings(), path)
    assert load(path).seed == 4


def test_saving_where_nothing_can_be_written_says_so(tmp_path):
    with pytest.raises(SimpaError, match="cannot be written"):
        save(Settings(), tmp_path / "no such folder" / "a.toml")


def test_a_file_without_its_arrays_keeps_the_choices(tmp_path):
    save(Settings(seed=4, measured=MEASURED), tmp_path / "a.toml")
    (tmp_path / "sent").mkdir()
    assert load((tmp_path / "a.toml").rename(tmp_path / "sent" / "a.toml")) == Settings(seed=4)


def test_a_pickled_array_is_not_loaded(tmp_path):
    save(Settings(measured=MEASURED), tmp_path / "a.toml")
    np.save(next(tmp_path.glob("arrays/*")), np.array([print], object))
    with pytest.raises(SimpaError, match=r"not a \.npy array"):
        load(tmp_path / "a.toml")


def test_a_scheduler_is_neither_saved_nor_loaded(tmp_path):
    save(Settings(scheduler="saved"), tmp_path / "a.toml")
    assert "saved" not in (tmp_path / "a.toml").read_text()
    (tmp_path / "b.toml").write_text('scheduler = "typed"')
    assert load(tmp_path / "b.toml").scheduler is None


def test_camera_maps_are_found_beside_the_file(tmp_path):
    (tmp_path / "a.toml").write_text('camera.maps = "maps.npz"')
    assert load(tmp_path / "a.toml").camera.maps == str(tmp_path / "maps.npz")


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (path := tmp_path / "a.toml").write_bytes('\ufeffchannel = "grün"\r\nseed = 3\r\n'.encode())
    assert load(path) == Settings(channel="grün", seed=3)


def test_choices_are_read_in_any_case_and_names_are_kept():
    settings = update(Settings(), {"camera.kind": "EMCCD", "effort": "Fast", "channel": "GFP"})
    assert (settings.camera.kind, settings.effort, settings.channel) == ("emccd", "fast", "GFP")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"format = 2", "format 2"),
        (b"[window]\nd = 0,3", "not valid TOML.*line 2.*d = 0,3"),
        (b"\n", "is empty"),
        (b"[window]\nd = 1.5", "window.d should be less than 1, not 1.5"),
        (b"[windows]\nd = 0.3", "windows.d is unknown; the nearest is window.d"),
        (b"Seed = 1", "Seed is unknown; the nearest is seed"),
        (b"pixel_size_nm = nan", "pixel_size_nm should be a finite number"),
        (b"pixel_size_nm = 0.108", "0.108 µm is written 108"),
        (b"[roi]\nx_px = 1", "roi.y_px is missing"),
        (b"filters.ranges.photons = {low = 2, high = 1}", "lower limit is above"),
        ("seed = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_gets_a_sentence_with_the_cause(tmp_path, content, cause):
    (path := tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(SimpaError, match=cause):
        load(path)


def test_updating_leaves_the_original_and_the_rest_alone():
    first = Settings(window={"d": 0.2}, scheduler="somewhere", filters={"ranges": {"x_px": {}}})
    second = update(first, dict(map(parse_assignment, ["window.d = auto", "filters.ranges.y={}"])))
    assert (first.window.d, second.window.d) == (0.2, None)
    assert (list(first.filters.ranges), list(second.filters.ranges)) == (["x_px"], ["x_px", "y"])
    assert second.scheduler == "somewhere"
