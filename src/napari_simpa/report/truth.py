"""Results against a table of true positions."""

from math import prod
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from napari_simpa.analysis import evaluate
from napari_simpa.report.findings import Chart, Finding, Length, Series
from napari_simpa.report.recording import as_recorded
from napari_simpa.run import Results, Run

Truth: TypeAlias = str | Path | pd.DataFrame


class Comparison(NamedTuple):
    """`marks` has frame, x_px, y_px and outcome (hit, false or miss), in order of frame."""

    findings: list[Finding]
    marks: pd.DataFrame


def load_truth(results: Results, truth: Truth) -> tuple[pd.DataFrame, int]:
    """The true positions in the part of the movie that was analysed, and its number of pixels."""
    rows = truth if isinstance(truth, pd.DataFrame) else evaluate.read_truth(truth, results.table)
    if not isinstance(results, Run):
        return rows.reset_index(drop=True), prod(results.shape)
    for name, axis in zip(("frame", "y_px", "x_px"), results.plan.job, strict=True):
        rows = rows[rows[name].between(axis.start - 0.5, axis.stop - 0.5, "left")]
    return rows.reset_index(drop=True), prod(map(len, results.plan.job))


def compare_with_truth(results: Results, source: Truth) -> Comparison:
    """The truth is where the camera saw the molecules, so drift correction is left out."""
    (truth, n_pixels), found = load_truth(results, source), as_recorded(results)
    scores = evaluate.scores(found, truth)
    if not scores.paired:
        text = f"None of {scores.found:,} localisations is near one of {scores.true:,} true ones."
        return Comparison([Finding("Against the truth", text, False)], _marks(found, truth))
    length = Length.of(results.pixel_size_nm)
    text = (
        f"{scores.paired:,} hits within {length(evaluate.RADIUS_PX)}, "
        f"{scores.true - scores.paired:,} misses and "
        f"{scores.found - scores.paired:,} false points. "
        f"Recall {scores.recall:.1%}, precision {scores.precision:.1%}, "
        f"Jaccard index {scores.jaccard:.1%}, RMSE {length(scores.rmse_px)}. "
        "The curves are stricter: they count a hit only in the true camera pixel."
    )
    curves = evaluate.curves(results.candidates, truth, n_pixels)
    axes = {
        "Precision-recall, by pixel": ("recall", "precision"),
        "ROC, by pixel": ("false_positive_rate", "recall"),
    }
    charts = tuple(
        Chart(title, _label(x), _label(y), [Series("line", 100 * curves[x], 100 * curves[y])])
        for title, (x, y) in axes.items()
        if len(curves)
    )
    return Comparison([Finding("Against the truth", text, None, charts)], _marks(found, truth))


def _label(column: str) -> str:
    return f"{column.replace('_', ' ').capitalize()} (%)"


def _marks(found: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    mine, theirs = evaluate.match(found, truth)
    outcome = np.repeat(["false", "miss"], [len(found), len(truth) - len(theirs)])
    outcome[mine] = "hit"
    places = [rows[["frame", "x_px", "y_px"]] for rows in (found, truth.drop(theirs))]
    marks = pd.concat(places).assign(outcome=outcome)
    return marks.sort_values("frame", kind="stable", ignore_index=True)
