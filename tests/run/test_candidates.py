import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from napari_simpa import localize, open_run
from napari_simpa.io.store import Store


@pytest.fixture
def whole(toy, stack, tmp_path):
    """Many of its blinks are cut by a seam."""
    return localize(np.maximum(stack, np.roll(stack, 1, axis=0)), folder=tmp_path / "run")


def arriving(run, order):
    """Take the blocks away, and put them back one by one."""
    paths = [run.path / "blocks" / f"{number:06}.parquet" for number in order]
    hidden = [path.rename(path.with_suffix(".hidden")) for path in paths]
    for away, path in zip(hidden, paths, strict=True):
        yield away.rename(path)


@pytest.mark.parametrize("disorder", [0, 3, 30])
def test_a_growing_table_equals_one_read_at_once(whole, disorder):
    expected, growing, seen = whole.candidates, open_run(whole.path), []
    assert not expected["blink"].is_unique
    numbers = np.arange(len(whole.plan))
    order = np.argsort(np.random.default_rng(0).normal(numbers, disorder))
    for _ in arriving(whole, order):
        seen.append((growing.candidates, open_run(whole.path).candidates))
    for grown, fresh in seen:
        assert_frame_equal(grown, fresh)
    assert_frame_equal(growing.candidates, expected)


def test_settled_blocks_are_not_read_again(whole, monkeypatch):
    growing, read, original = open_run(whole.path), [], Store.read_candidates
    monkeypatch.setattr(Store, "read_candidates", lambda s, n: read.extend(n) or original(s, n))
    for _ in arriving(whole, range(len(whole.plan))):
        read.clear()
        _ = growing.candidates
    assert set(read) == {block.number for block in whole.plan if 10 in block.owned.frames}
