import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_simpa import Settings, SimpaError
from napari_simpa.blocks import Box, Tiling
from napari_simpa.run.plan import Plan, job_box


@st.composite
def plans(draw):
    shape = tuple(draw(st.integers(1, 14)) for _ in range(3))
    starts = [draw(st.integers(0, size - 1)) for size in shape]
    job = [range(a, draw(st.integers(a + 1, size))) for a, size in zip(starts, shape, strict=True)]
    sizes, margins = st.integers(1, 9), st.integers(0, 4)
    tiling = draw(st.tuples(sizes, sizes, margins, margins, st.booleans()))
    return Plan(shape, Box(*job), Tiling(*tiling))


@given(plans())
def test_blocks_own_each_pixel_of_the_job_once(plan):
    owners = np.zeros(plan.shape, int)
    for block in plan:
        owners[block.owned.slices] += 1
    assert (owners[plan.job.slices] == 1).all()
    assert owners.sum() == owners[plan.job.slices].size
    assert [block.number for block in plan] == list(range(len(plan)))


@given(plans())
def test_blocks_are_near_equal_and_have_their_margins(plan):
    frames, side, margin_frames, margin, short_ends = plan.tiling
    sizes = np.array([list(map(len, block.owned)) for block in plan])
    assert (sizes <= (frames, side, side)).all()
    assert np.ptp(sizes, axis=0)[int(short_ends) :].max() <= 1
    for block in plan:
        axes = zip(*block[1:], (margin_frames, margin, margin), plan.shape, strict=True)
        for owned, read, extra, limit in axes:
            assert read == range(max(owned.start - extra, 0), min(owned.stop + extra, limit))


@given(plans(), st.integers(0, 14))
def test_finds_the_blocks_that_read_a_frame(plan, frame):
    assert plan.reading(frame) == [block for block in plan if frame in block.read.frames]


def test_the_first_and_last_blocks_can_be_short():
    plan = Plan((120, 4, 4), Box(range(120), range(4), range(4)), Tiling(40, 4, 2, 0, True))
    assert [len(block.owned.frames) for block in plan] == [10, 30, 40, 30, 10]


def test_the_job_is_cut_to_the_movie():
    roi = {"x_px": 15, "y_px": 2, "width_px": 100, "height_px": 4}
    settings = Settings(frames={"start": 3, "stop": 99}, roi=roi)
    assert job_box((10, 20, 30), settings) == (range(3, 10), range(2, 6), range(15, 30))


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"frames": {"start": 10}}, "No frame"),
        ({"frames": {"start": 5, "stop": 5}}, "No frame"),
        ({"roi": {"x_px": 28, "y_px": 0, "width_px": 9, "height_px": 9}}, "less than 3x3"),
    ],
)
def test_an_empty_job_is_refused(choice, cause):
    with pytest.raises(SimpaError, match=cause):
        job_box((10, 20, 30), Settings(**choice))
