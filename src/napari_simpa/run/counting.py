"""Count the molecules of a run or an imported table, as the command line and the GUI do."""

from contextlib import suppress

from napari_simpa.analysis.drift import describe, estimate_drift
from napari_simpa.analysis.molecules import Molecules, count_molecules
from napari_simpa.errors import SimpaError
from napari_simpa.progress import Checkpoint, carry_on, part
from napari_simpa.run.results import Results


def count_results(
    results: Results, checkpoint: Checkpoint = carry_on
) -> tuple[Molecules, list[str]]:
    """The molecules, and notes for the user. Drift is estimated and stored first, if it is not."""
    notes = list(results.notes)
    if results.drift is None:
        rows = results.uncorrected
        try:
            drift = estimate_drift(rows, results.shape[0], checkpoint=part(checkpoint, 0, 0.4))
        except SimpaError as error:
            notes.append(f"{error} The count assumes none.")
        else:
            with suppress(PermissionError):  # In a read-only folder it still holds for this count.
                results.set_drift(drift)
            notes.append(describe(drift, rows, results.pixel_size_nm))
            notes[-1] += " The drift is now corrected." * (drift.blur_px > 0)
    molecules = count_molecules(results.localizations, part(checkpoint, 0.4, 1))
    return molecules, notes + [molecules.warning] * bool(molecules.warning)
