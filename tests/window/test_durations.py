import json

import numpy as np
import pandas as pd
import tifffile

from napari_simpa.simulate import thesis
from napari_simpa.window.durations import durations, merged_count


def test_only_complete_spells_count():
    histories = [[1, 1, 0, 0, 0, 1, 0, 0], [0, 0, 0, 0.8, 0.7, 1, 1, 1], [0] * 8]
    spells = durations(np.transpose(histories)[:, None])
    assert spells.on.tolist() == [0, 2, 1] and spells.off.tolist() == [0, 1, 0, 1]
    assert (spells.expected_on, spells.expected_off, spells.reappearance_frames) == (4 / 3, 2, 3)


def test_a_dark_field_has_no_expectations():
    spells = durations(np.zeros((4, 3, 3)))
    assert np.isnan(spells.expected_on) and spells.reappearance_frames == 0


def test_reappearances_merge_but_double_events_do_not():
    rows = pd.DataFrame(
        [(0, 1.2, 1), (3, 0.9, 1), (9, 1, 1), (3, 5, 5), (3, 5, 5), (4, 5, 5)],
        columns=["frame", "x_px", "y_px"],
    )
    assert [merged_count(rows, within) for within in (0, 1, 3, 6)] == [6, 5, 4, 3]


def test_the_command_counts_molecules_that_blink_in_bursts(simpa, tmp_path):
    blinks = [(t + 3 * k, 5 + 4 * t, 6 + 3 * t) for t in range(8) for k in range(3)]
    truth = pd.DataFrame(blinks, columns=["frame", "x_px", "y_px"])
    stack = thesis.draw(truth, 16, thesis.THESIS, np.random.default_rng(0))
    tifffile.imwrite(tmp_path / "movie.tif", stack)
    options = "--model", "window", "--set", "window.switching=true"
    assert (
        simpa("localize", tmp_path / "movie.tif", "-o", tmp_path / "run", *options).exit_code == 0
    )
    figures = json.loads(simpa("durations", tmp_path / "run", "--json").stdout)
    assert (figures["localisations"], figures["molecules"]) == (24, 8)
    assert (figures["expected_on_frames"], figures["expected_off_frames"]) == (1, 2)
    assert "8 molecules" in simpa("durations", tmp_path / "run").stdout
