import shutil

import numpy as np
import pytest
import tifffile
from pandas.testing import assert_frame_equal

from napari_simpa import SimpaError, localize, open_run
from napari_simpa.analysis.drift import Drift
from napari_simpa.io.tables import write_table
from napari_simpa.run import open_results
from napari_simpa.settings.filters import FilterSettings
from napari_simpa.settings.thresholds import ThresholdSettings

DRIFT = Drift(np.arange(11) * 0.5, np.zeros(11), np.zeros(11))


@pytest.fixture
def result(toy, stack, tmp_path):
    (tmp_path / "day").mkdir()
    tifffile.imwrite(tmp_path / "day" / "movie.tif", stack)
    return localize(tmp_path / "day" / "movie.tif", folder=tmp_path / "day" / "runs" / "first")


def test_thresholds_drift_and_filters_apply_in_order_and_are_stored(result):
    original = result.localizations
    result.set_thresholds(ThresholdSettings(scheme="fixed", level=0.9))
    result.set_drift(DRIFT)
    result.set_filters(FilterSettings(ranges={"x_px": {"high": 10}}))
    result.set_pixel_size(130)
    rows = result.candidates
    moved = rows.assign(x_px=rows["x_px"] - rows.groupby("blink")["frame"].transform("mean") / 2)
    expected = moved.query("probability > 0.9 and x_px <= 10")
    assert_frame_equal(result.unthresholded.table, moved.query("x_px <= 10"))
    for each in (result, open_run(result.path)):
        assert_frame_equal(each.localizations, expected)
        assert each.table.pixel_size_nm == 130
    result.set_thresholds(ThresholdSettings())
    result.set_drift(None)
    result.set_filters(FilterSettings())
    assert_frame_equal(open_run(result.path).localizations, original)


def test_an_impossible_filter_is_not_stored(result):
    with pytest.raises(SimpaError, match="colour"):
        result.set_filters(FilterSettings(ranges={"colour": {"low": 1}}))
    assert len(open_run(result.path).localizations)


def test_a_pixel_size_given_on_opening_is_not_stored(result):
    opened = open_results(result.path, 160)
    opened.set_thresholds(ThresholdSettings(level=0.3))
    assert opened.pixel_size_nm == 160
    assert open_run(result.path).pixel_size_nm is None


def test_one_frames_rows(result):
    for frame in range(-1, 13):
        assert_frame_equal(result.rows(frame), result.localizations.query(f"frame == {frame}"))


@pytest.mark.parametrize(
    "key", [np.s_[:], 5, -1, np.s_[2:9:3, 4], np.s_[..., 3:], np.s_[7, 1, 2], np.s_[4:4]]
)
def test_a_map_is_indexed_like_an_array(result, stack, key):
    expected = (stack >= 1000).astype(np.float32)
    np.testing.assert_array_equal(result.map("posterior")[key], expected[key], strict=True)
    np.testing.assert_array_equal(result.map("fine")[key], expected.repeat(2, 1).repeat(2, 2)[key])


def test_an_unknown_map_is_refused_with_the_known_ones(result):
    with pytest.raises(SimpaError, match=r"posterior.*fine"):
        result.map("prior")


def test_traces_are_the_frames_own_or_its_blocks(result):
    for frame in range(11):
        traces = result.traces(frame)
        assert traces["by_frame"].tolist() == [frame, frame]
        assert traces["by_block"].shape == (5,)
    assert result.traces(11) == {}


def test_the_movie_is_found_after_a_move(result, tmp_path):
    alone = shutil.copytree(result.path, tmp_path / "elsewhere" / "run")
    assert open_run(alone).movie_path.samefile(tmp_path / "day" / "movie.tif")
    moved = (tmp_path / "day").rename(tmp_path / "archive")
    assert open_run(moved / "runs" / "first").movie_path.samefile(moved / "movie.tif")
    assert open_run(alone).movie_path is None
    beside = (moved / "movie.tif").rename(alone.parent / "movie.tif")
    assert open_run(alone).movie_path.samefile(beside)


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:60] + b"\xaa\x55" + b[62:]])
def test_a_damaged_block_is_named_and_can_be_computed_again(result, damage):
    expected, block = result.candidates, result.path / "blocks" / "000005.parquet"
    block.write_bytes(damage(block.read_bytes()))
    with pytest.raises(SimpaError, match=r"delete 000005\.parquet"):
        _ = open_run(result.path).candidates
    block.unlink()
    assert_frame_equal(localize(result.movie_path, folder=result.path).candidates, expected)


def test_a_folder_that_has_gone_is_not_an_empty_run(result):
    shutil.rmtree(result.path)
    with pytest.raises(SimpaError, match="does not exist"):
        _ = result.localizations


def test_a_later_format_is_refused(result):
    record = result.path / "run.json"
    record.write_text(record.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(SimpaError, match="format 2"):
        open_run(result.path)


def test_an_imported_tables_drift_holds_at_any_pixel_size_and_for_it_alone(result, tmp_path):
    path = tmp_path / "table.csv"
    result.set_pixel_size(160)
    write_table(result.table, path)
    content = path.read_bytes()
    open_results(path, 160).set_drift(DRIFT)
    result.set_drift(DRIFT)
    for pixel_size in (160, 80, None):
        imported = open_results(path, pixel_size)
        x_nm = (imported.localizations["x_px"] + 0.5) * imported.pixel_size_nm
        np.testing.assert_allclose(x_nm, (result.localizations["x_px"] + 0.5) * 160, atol=0.1)
    assert path.read_bytes() == content
    path.write_bytes(b"".join(content.splitlines(keepends=True)[:-5]))
    assert open_results(path).drift is None
