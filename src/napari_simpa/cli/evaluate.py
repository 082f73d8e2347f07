"""`simpa evaluate`: score a run or a table against the truth."""

import json
import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from napari_simpa.cli.console import note
from napari_simpa.cli.options import Json, PixelSize, ResultsPath


def evaluate(
    run: ResultsPath,
    truth: Annotated[Path, Argument(metavar="TRUTH", help="A table of the true positions.")],
    radius: Annotated[
        float, Option(metavar="PX", help="How far a localisation may lie from its molecule.")
    ] = 1.5,
    curves: Annotated[
        Path | None, Option(metavar="FILE", help="Write precision-recall and ROC curves as CSV.")
    ] = None,
    pixel_size: PixelSize = None,
    as_json: Json = False,
) -> None:
    """Compare localisations with the truth: Jaccard index, RMSE, and right and wrong pixels."""
    from napari_simpa.analysis import evaluate as analysis
    from napari_simpa.io.files import write_new
    from napari_simpa.report.recording import as_recorded
    from napari_simpa.report.truth import load_truth
    from napari_simpa.run import open_results

    results = open_results(run, pixel_size)
    table, found = results.table, as_recorded(results)
    known, pixels = load_truth(results, truth)
    scores = analysis.scores(found, known, radius)
    percent = analysis.pixel_counts(found, known, pixels).percent
    if curves:
        with write_new(curves) as temporary:
            analysis.curves(results.candidates, known, pixels).to_csv(temporary, index=False)
    note(*table.notes)
    if table.nominal:
        note(f"The pixel size is unknown, so a pixel is taken as {table.pixel_size_nm:g} nm.")
    rmse_nm = scores.rmse_px * (table.pixel_size_nm or math.nan)
    if as_json:
        figures = scores._asdict() | {"rmse_nm": rmse_nm}
        figures |= {f"{name.lower()}_percent": value for name, value in percent.items()}
        echo(json.dumps({name: None if math.isnan(x) else x for name, x in figures.items()}))
        return
    echo(f"{scores.paired:,} pairs among {scores.found:,} rows and {scores.true:,} true ones")
    echo(
        f"Recall {scores.recall:.1%}, precision {scores.precision:.1%}, "
        f"Jaccard index {scores.jaccard:.1%}"
    )
    echo(f"RMSE {scores.rmse_px:.3f} px" + (f", {rmse_nm:.1f} nm" if table.pixel_size_nm else ""))
    echo("Pixels: " + ", ".join(f"{name} {value:.1f}%" for name, value in percent.items()))
