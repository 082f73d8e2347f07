import gc
import time
from contextlib import closing

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from napari_simpa import Settings, SimpaError, localize, open_run
from napari_simpa.analysis.drift import Drift
from napari_simpa.io.movie import as_movie
from napari_simpa.run import fits, run
from napari_simpa.settings.file import update


def cancel_midway(stack, folder, settings=None):
    with closing(run(stack, settings or Settings(workers=1), folder)) as reports:
        return next(r.run for r in reports if r.stage == "Sampling" and r.fraction > 0.3)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_spot_is_stored_once_in_order_of_frame(toy, stack):
    rows = localize(stack).candidates
    assert sorted(rows[["frame", "y_px", "x_px"]].values.tolist()) == (
        np.argwhere(stack >= 1000).tolist()
    )
    assert rows["frame"].is_monotonic_increasing
    across_seams = sum((stack[t - 1 : t + 1] >= 1000).all(axis=0).sum() for t in (3, 7))
    assert rows["blink"].nunique() == len(rows) - across_seams < len(rows)


def test_a_crop_keeps_the_full_frames_coordinates(toy, stack):
    roi = {"x_px": 11, "y_px": 5, "width_px": 9, "height_px": 12}
    rows = localize(stack, Settings(roi=roi, frames={"start": 6, "stop": 9})).candidates
    expected = np.argwhere(stack[6:9, 5:17, 11:20] >= 1000) + np.array([6, 5, 11])
    assert sorted(rows[["frame", "y_px", "x_px"]].values.tolist()) == expected.tolist()


def test_the_table_depends_on_the_seed_but_not_on_the_workers(toy, stack):
    one, five = (localize(stack, Settings(workers=count)).candidates for count in (1, 5))
    assert_frame_equal(one, five, check_exact=True)
    assert one["probability"].is_unique
    other = localize(stack, Settings(seed=1)).candidates
    assert not set(one["probability"]) & set(other["probability"])


def test_progress_rises_and_counts_the_stored_blocks(toy, stack, tmp_path):
    toy.seconds = 0.02
    reports = list(run(stack, Settings(), tmp_path))
    sampling = [report for report in reports if report.stage == "Sampling"]
    assert np.diff([report.fraction for report in sampling]).min() >= -1e-9
    assert (sampling[-1].fraction, sampling[-1].seconds_left) == (1, 0)
    stored = [report.stored for report in sampling]
    assert stored == sorted(stored) and (stored[0], stored[-1]) == (0, len(toy.sampled))


def test_a_cancelled_run_resumes_without_repeating_a_block(toy, stack, tmp_path):
    partial = cancel_midway(stack, tmp_path)
    assert not partial.complete
    assert "unfinished" in partial.table.notes[0]
    assert 0 < len(partial.candidates) < (stack >= 1000).sum()
    partial.set_drift(Drift(*np.ones((3, 11))))
    stored = {int(path.stem) for path in tmp_path.glob("blocks/*.parquet")}
    resumed = localize(stack, Settings(workers=3, thresholds={"level": 0.7}), tmp_path)
    assert all(toy.sampled.count(number) == 1 for number in stored)
    assert resumed.complete
    assert open_run(tmp_path).drift is None
    assert resumed.settings.thresholds.level == 0.7
    assert_frame_equal(resumed.candidates, localize(stack).candidates, check_exact=True)
    assert_frame_equal(partial.candidates, resumed.candidates)


def test_workers_pause_when_nobody_listens_and_stop_on_closing(toy, stack, tmp_path):
    def is_working():
        before = toy.checkpoints
        time.sleep(0.4)
        return toy.checkpoints > before

    toy.seconds = 600
    with closing(run(stack, Settings(), tmp_path)) as reports:
        next(report for report in reports if toy.checkpoints)
        time.sleep(1.5)
        assert not is_working()
        paused_at = toy.checkpoints
        next(report for report in reports if toy.checkpoints > paused_at)
    time.sleep(0.3)
    assert not is_working()


def test_a_workers_error_reaches_the_caller_and_the_run_resumes(toy, stack, tmp_path):
    toy.fail_at = 7
    with pytest.raises(ZeroDivisionError):
        localize(stack, folder=tmp_path)
    toy.fail_at = None
    assert localize(stack, folder=tmp_path).complete


@pytest.mark.parametrize(
    ("changes", "flip", "cause"),
    [
        ({}, True, "another movie"),
        ({"seed": 3}, False, r"other settings \(seed\)"),
        ({"window.d": 0.2, "frames.stop": 9}, False, r"other settings \(frames.stop, window.d\)"),
    ],
)
def test_nothing_else_mixes_into_a_run(toy, stack, tmp_path, changes, flip, cause):
    cancel_midway(stack, tmp_path)
    before = snapshot(tmp_path)
    movie, settings = stack[::-1] if flip else stack, update(Settings(), changes)
    assert fits(as_movie(stack), Settings(), tmp_path)
    assert not fits(as_movie(movie), settings, tmp_path)
    with pytest.raises(SimpaError, match=cause):
        localize(movie, settings, tmp_path)
    assert snapshot(tmp_path) == before


def test_editing_a_runs_settings_file_neither_mixes_nor_misreads(toy, stack, tmp_path):
    posterior = cancel_midway(stack, tmp_path).map("posterior")[:]
    path = tmp_path / "settings.toml"
    path.write_text(path.read_text().replace("start = 0", "start = 5"))
    edited = open_run(tmp_path)
    np.testing.assert_array_equal(edited.map("posterior"), posterior)
    with pytest.raises(SimpaError, match="was edited"):
        localize(stack, edited.settings, tmp_path)


def test_an_impossible_filter_stops_the_run_at_once_and_can_be_dropped(toy, stack, tmp_path):
    with pytest.raises(SimpaError, match="colour"):
        localize(stack, Settings(workers=1, filters={"ranges": {"colour": {"low": 1}}}), tmp_path)
    assert len(toy.sampled) < 9
    assert localize(stack, folder=tmp_path).complete


def test_a_finished_run_is_left_alone(toy, stack, tmp_path):
    localize(stack, folder=tmp_path)
    before = snapshot(tmp_path)
    with pytest.raises(SimpaError, match="finished"):
        localize(stack, Settings(thresholds={"level": 0.1}), tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["notes.txt", "settings.toml", "run.json"])
def test_a_foreign_folder_or_file_is_left_alone(toy, stack, tmp_path, name):
    (tmp_path / name).write_text("{}")
    for folder in (tmp_path, tmp_path / name):
        with pytest.raises(SimpaError, match=r"is not a run|another program"):
            localize(stack, folder=folder)
    assert snapshot(tmp_path) == {tmp_path / name: b"{}"}


def test_a_start_that_was_cut_short_begins_again(toy, stack, tmp_path):
    localize(stack, folder=tmp_path / "whole")
    (tmp_path / "cut").mkdir()
    (tmp_path / "whole" / "run.json").rename(tmp_path / "cut" / "run.json")
    assert localize(stack, folder=tmp_path / "cut").complete


def test_a_temporary_folder_lasts_while_its_run_or_a_map_is_in_use(toy, stack):
    result = localize(stack)
    path, posterior = result.path, result.map("posterior")
    del result
    gc.collect()
    np.testing.assert_array_equal(posterior, stack >= 1000)
    del posterior
    gc.collect()
    assert not path.exists()
