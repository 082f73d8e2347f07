import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_simpa.analysis.blinks import central, link, merge_blinks, with_uncertainty


def table(**columns):
    return pd.DataFrame({"y_px": 5.0, "uncertainty_px": 0.1, **columns})


def test_own_positions_are_averaged_by_precision():
    rows = table(frame=[3, 4], x_px=[1.0, 1.1], uncertainty_px=[0.1, 0.2], photons=[400, 100])
    (blink,) = merge_blinks(rows).itertuples()
    assert (blink.frame, blink.frames, blink.photons) == (3, 2, 500)
    assert blink.x_px == pytest.approx(1.02)
    assert blink.uncertainty_px == pytest.approx(125**-0.5)


def test_a_shared_position_counts_once():
    blinks = merge_blinks(table(frame=[0, 1, 2, 1], x_px=[1, 1, 1, 9.0], blink=[7, 7, 7, 2]))
    assert blinks["blink"].tolist() == [7, 2]
    assert blinks["uncertainty_px"].tolist() == pytest.approx([0.1, 0.1])


def test_links_need_nearness_in_time_and_space():
    rows = table(frame=[0, 1, 1, 3, 4], x_px=[1, 1.1, 8, 1, 2.0])
    assert link(rows).tolist() == [0, 0, 1, 2, 3]
    assert link(rows, gap=1).tolist() == [0, 0, 1, 0, 2]


@given(st.lists(st.tuples(st.integers(0, 6), st.floats(0, 2)), max_size=30))
def test_merging_loses_no_row_and_takes_one_a_frame(points):
    rows = table(frame=np.int32([p[0] for p in points]), x_px=[p[1] for p in points], photons=1.0)
    blinks = merge_blinks(rows)
    assert blinks["frames"].sum() == len(rows)
    assert (blinks["photons"] == blinks["frames"]).all()
    assert blinks["frame"].is_monotonic_increasing


def test_missing_uncertainties_are_measured(blinking):
    rows = blinking(500, error=0.07)
    assert with_uncertainty(rows.drop(columns="uncertainty_px"))["uncertainty_px"].to_numpy() == (
        pytest.approx(0.07, rel=0.12)
    )
    rows.loc[:2, "uncertainty_px"] = [0, np.nan, np.inf]
    assert with_uncertainty(rows)["uncertainty_px"][:3].tolist() == pytest.approx([0.07] * 3, 0.1)


def test_central_keeps_a_square():
    grid = np.indices((9, 9)).reshape(2, -1).T
    assert np.ptp(grid[central(grid, 25)], axis=0).tolist() == [4, 4]
    assert central(grid, 81).all()
