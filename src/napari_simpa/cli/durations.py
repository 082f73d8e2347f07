"""`simpa durations`: the window model's On and Off times, and its merged count."""

import json
import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from napari_simpa.cli.console import note, progress_bar
from napari_simpa.cli.options import Json
from napari_simpa.errors import SimpaError


def durations(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder of a window model's run.")],
    within: Annotated[
        int | None,
        Option(metavar="N", min=0, help="Merge reappearances within N frames, not a mean cycle."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Report how long pixels stay On and Off, and count molecules with reappearances merged."""
    from napari_simpa.run import open_run
    from napari_simpa.window import durations as analysis

    results = open_run(run)
    if results.settings.model != "window":
        raise SimpaError("Durations need a run of the window model; for this one use simpa count.")
    with progress_bar("Reading the field") as checkpoint:
        spells = analysis.durations(
            results.map("average_field"), results.plan.job.frames, checkpoint
        )
    within = spells.reappearance_frames if within is None else within
    table = results.table
    molecules = analysis.merged_count(table.rows, within)
    note(*table.notes)
    states = {"on": (spells.on, spells.expected_on), "off": (spells.off, spells.expected_off)}
    if as_json:
        figures: dict[str, object] = {
            "localisations": len(table.rows),
            "molecules": molecules,
            "within_frames": within,
        }
        for name, (counts, mean) in states.items():
            figures[f"expected_{name}_frames"] = None if math.isnan(mean) else mean
            figures[f"{name}_spells_by_length"] = counts.tolist()
        echo(json.dumps(figures))
        return
    for name, (counts, mean) in states.items():
        shares = (f"{n}: {count / counts.sum():.1%}" for n, count in enumerate(counts[1:6], 1))
        found = f"{mean:.2f} frames on average ({', '.join(shares)})"
        echo(f"{name.title()}: {found if counts.any() else 'no complete spell'}")
    echo(
        f"{len(table.rows):,} localisations; {molecules:,} molecules, merged within {within} frames"
    )
