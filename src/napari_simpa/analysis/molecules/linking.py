"""The usual way to count, for comparison: link what is close in space and time."""

import pandas as pd

from napari_simpa.analysis.blinks import link, with_uncertainty

GAP_FRAMES = 10


def count_by_linking(rows: pd.DataFrame, gap: int = GAP_FRAMES) -> int:
    """The number of tracks, if a track may be dark for `gap` frames."""
    return int(link(with_uncertainty(rows), gap).max(initial=-1)) + 1
