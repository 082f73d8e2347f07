"""`simpa count`: how many molecules there are, with a 95 % interval."""

import json

from typer import echo

from napari_simpa.cli.console import note, progress_bar
from napari_simpa.cli.options import Json, PixelSize, ResultsPath


def count(run: ResultsPath, pixel_size: PixelSize = None, as_json: Json = False) -> None:
    """Group blinks into molecules and count them. Drift is corrected first, if it is not yet."""
    from napari_simpa.analysis.molecules import linking
    from napari_simpa.run import open_results
    from napari_simpa.run.counting import count_results

    results = open_results(run, pixel_size)
    with progress_bar("Counting") as checkpoint:
        molecules, notes = count_results(results, checkpoint)
    note(*notes)
    total, kinetics = molecules.count(), molecules.kinetics
    linked = linking.count_by_linking(results.localizations)
    if not as_json:
        echo(f"{total}\n{kinetics}")
        echo(f"Plain linking, over gaps of up to {linking.GAP_FRAMES} frames, gives {linked:,}.")
        return
    figures = {
        "molecules": total.molecules,
        "molecules_low": total.low,
        "molecules_high": total.high,
        "blinks": total.blinks,
        "linked": linked,
        "on_frames": kinetics.on_frames,
        "dark_frames": kinetics.dark_frames._asdict(),
        "blinks_per_molecule": kinetics.blinks._asdict(),
        "notes": notes,
    }
    echo(json.dumps(figures))
