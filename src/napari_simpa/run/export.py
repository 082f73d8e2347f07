"""What the command line and napari's Save write from a run or an imported table."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from napari_simpa.analysis.drift import apply_drift
from napari_simpa.errors import SimpaError
from napari_simpa.io.images import write_image
from napari_simpa.io.tables import check_target, write_table
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.run.results import Results
from napari_simpa.run.stored import Run


def export_table(
    results: Results,
    path: str | Path,
    per: Literal["frames", "blinks", "molecules"] = "frames",
    every_candidate: bool = False,
    checkpoint: Checkpoint = carry_on,
) -> tuple[int, tuple[str, ...]]:
    """Write the rows, corrected for drift, and return their number and notes for the user."""
    check_target(path)
    if every_candidate and per == "molecules":
        raise SimpaError("Molecules are counted from the rows above the threshold; drop --all.")
    table = results.table
    rows, notes = table.rows, table.notes
    if every_candidate:
        rows = apply_drift(results.candidates, results.drift)
    if per == "blinks":
        from napari_simpa.analysis.blinks import merge_blinks

        rows = merge_blinks(rows)
    elif per == "molecules":
        from napari_simpa.run.counting import count_results

        molecules, found = count_results(results, checkpoint)
        rows, notes = molecules.table, tuple(found)
    return len(rows), notes + write_table(replace(table, rows=rows), path)


def export_map(results: Results, name: str, path: str | Path, frame: int | None = None) -> None:
    """Write one frame of a map, or all of them."""
    if not isinstance(results, Run):
        raise SimpaError(f"{results.path.name} is a table; only a run's folder has maps.")
    stack, size_nm = results.map(name), results.pixel_size_nm
    if frame is not None and not 0 <= frame < len(stack):
        raise SimpaError(f"There is no frame {frame}; they run from 0 to {len(stack) - 1}.")
    image = stack if frame is None else stack[frame]
    pixel_px = 1 / stack.zoom
    write_image(image, path, size_nm and size_nm * pixel_px, limits=(0, 1), pixel_px=pixel_px)
