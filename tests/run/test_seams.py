import numpy as np
import pandas as pd
import pytest

from napari_simpa import localize
from napari_simpa.emitter import EmitterModel
from napari_simpa.run.seams import join_blinks
from napari_simpa.settings import Settings

SEAM = 30


def table(*pieces):
    """Pieces are (first frame, rows, x_px, uncertainty_px, probability), numbered in order."""
    rows = [
        (frame, x, 5.0, sd, probability, blink)
        for blink, (first, length, x, sd, probability) in enumerate(pieces)
        for frame in range(first, first + length)
    ]
    names = ["frame", "x_px", "y_px", "uncertainty_px", "probability", "blink"]
    return pd.DataFrame(rows, columns=names).sort_values("frame", ignore_index=True)


def joined_at(rows, seam=SEAM, stop=60):
    columns = {name: column.to_numpy(copy=True) for name, column in rows.items()}
    join_blinks(columns, range(seam), range(seam, stop))
    return pd.DataFrame(columns)


def test_the_pieces_share_a_number_and_their_weighted_position():
    rows = table((6, 24, 8.0, 0.1, 1), (30, 2, 8.1, 0.2, 1), (30, 3, 20.0, 0.1, 1))
    joined, cut = joined_at(rows), rows["blink"] < 2
    assert set(joined["blink"][cut]) == {0}
    np.testing.assert_allclose(joined["x_px"][cut], 8.02, rtol=1e-6)
    assert joined[~cut].equals(rows[~cut])


@pytest.mark.parametrize(
    ("second", "seam", "stop"),
    [
        pytest.param((30, 2, 9.0, 0.1, 1), SEAM, 60, id="too far"),
        pytest.param((31, 2, 8.0, 0.1, 1), SEAM, 60, id="after a dark frame"),
        pytest.param((30, 2, 8.0, 0.1, 0.2), SEAM, 60, id="improbable"),
        pytest.param((30, 25, 8.0, 0.1, 1), SEAM, 60, id="a bead"),
        pytest.param((30, 2, 8.0, 0.1, 1), 10, 60, id="not at a seam"),
        pytest.param((30, 8, 8.0, 0.1, 1), SEAM, 38, id="fills its block"),
    ],
)
def test_other_pieces_stay_apart(second, seam, stop):
    rows = table((27, 3, 8.0, 0.1, 1), second)
    pd.testing.assert_frame_equal(joined_at(rows, seam, stop), rows)


def test_a_run_is_read_with_blinks_that_cross_its_seams(movie_path, monkeypatch):
    tiling = EmitterModel.tiling
    monkeypatch.setattr(EmitterModel, "tiling", lambda *given: tiling(*given)._replace(frames=10))
    rows = localize(movie_path, Settings(effort="fast", frames={"stop": 30})).localizations
    blinks = rows.assign(block=rows["frame"] // 10).groupby("blink").nunique()
    assert (blinks["block"] > 1).sum() >= 5
    assert (blinks["x_px"] == 1).all()
