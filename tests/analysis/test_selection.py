import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from napari_simpa.analysis.selection import Selection


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=40))
def test_a_selection_behaves_like_its_table(entries):
    frame, kept = np.array(sorted(entries), int).reshape(-1, 2).T
    rows = pd.DataFrame({"frame": frame, "x_px": np.arange(len(frame)) / 2})
    selection, expected = Selection(rows, kept > 0), rows[kept > 0]
    assert len(selection) == len(expected)
    assert_frame_equal(selection.table, expected)
    assert_frame_equal(selection.columns("x_px", "absent"), expected[["x_px"]])
    assert_frame_equal(selection.frame(3), expected.query("frame == 3"))
    assert_frame_equal(selection.sample(100), expected)
    assert selection.sample(4).index.isin(expected.index).all()
