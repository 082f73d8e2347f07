"""`simpa adjust`: change what a run's later tables keep, without sampling again."""

from pathlib import Path
from typing import Annotated

from typer import Argument, echo

from napari_simpa.cli import options
from napari_simpa.errors import SimpaError


def adjust(
    folder: Annotated[Path, Argument(metavar="RUN", help="A run's folder.")],
    thresholds: options.Thresholds = None,
    pixel_size: options.PixelSize = None,
    assignments: options.Assignments = None,
) -> None:
    """Change a run's thresholds, filters or pixel size, reversibly and without sampling again."""
    from napari_simpa.run import open_run
    from napari_simpa.run.resume import sampling_changes

    run = open_run(folder)
    flags = options.threshold_flags(thresholds)
    wanted = options.gather_settings(folder, assignments, pixel_size_nm=pixel_size, **flags)
    if changed := sampling_changes(wanted, run.settings):
        raise SimpaError(f"Changing {', '.join(changed)} takes a new run of `simpa localize`.")
    run.settings = wanted
    kept = len(run.selection)  # Refuses an impossible filter before it is stored.
    run.store.write_settings(wanted)
    echo(f"{folder}: {kept:,} localisations among {len(run.candidates):,} candidates")
