"""`simpa localize`: analyse one movie, or a batch of them."""

import os
import re
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option, echo

from napari_simpa.cli import options
from napari_simpa.cli.console import complain, note, progress_bar
from napari_simpa.errors import AlreadyFinished, SimpaError

if TYPE_CHECKING:
    from napari_simpa.run import Run
    from napari_simpa.settings import Settings

MOST_ROWS_COUNTED = 1_000_000


def localize(
    movies: Annotated[list[Path], Argument(metavar="MOVIE...", help="One movie, or several.")],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="RUN",
            help="A new folder, or an unfinished run to resume. Several movies get one each in it.",
        ),
    ],
    model: Annotated[
        Literal["emitter", "window"] | None, Option(help="By default, emitter.")
    ] = None,
    effort: Annotated[
        Literal["fast", "standard", "thorough"] | None, Option(help="By default, standard.")
    ] = None,
    thresholds: options.Thresholds = None,
    pixel_size: options.PixelSize = None,
    frames: Annotated[
        str | None, Option(metavar="A:B", help="From frame A to before B, counting from 0.")
    ] = None,
    roi: Annotated[
        str | None, Option(metavar="X,Y,WIDTH,HEIGHT", help="A region, in pixels from top left.")
    ] = None,
    channel: options.Channel = None,
    position: options.Position = None,
    seed: Annotated[int | None, Option(metavar="N", help="By default, 0.")] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Threads. By default, one per core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send the work to this Dask scheduler.")
    ] = None,
    settings_file: options.SettingsFile = None,
    assignments: options.Assignments = None,
) -> None:
    """Find the molecules in a movie. The same command resumes a run that was cut short."""
    settings = options.gather_settings(
        settings_file,
        assignments,
        model=model,
        effort=effort,
        pixel_size_nm=pixel_size,
        frames=frames and _frames(frames),
        roi=roi and _region(roi),
        channel=channel,
        position=position,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
        **options.threshold_flags(thresholds),
    )
    if len(movies) == 1:
        analyse(movies[0], settings, output)
    else:
        _batch(movies, settings, output)


def analyse(path: Path, settings: "Settings", folder: Path, prefix: str = "") -> "Run":
    """Run one movie, showing its progress, its notes and what was found."""
    from napari_simpa.io.movie import as_movie
    from napari_simpa.run import run

    movie = as_movie(path, settings.channel, settings.position)
    note(*movie.notes)
    result = None
    with progress_bar(path.name) as bar, closing(run(movie, settings, folder)) as reports:
        for report in reports:
            if result is None and (result := report.run):
                note(*getattr(result.settings.measured.camera, "notes", ()))
            bar.label = f"{prefix}{path.name}: {report.stage}"
            bar(report.fraction, report.seconds_left)
    assert result is not None
    # A long run's table is not loaded just to be counted.
    if (count := result.count_candidates()) > MOST_ROWS_COUNTED:
        found = f"{count:,} candidates"
    else:
        found = f"{len(result.selection):,} localisations"
    echo(f"{prefix}{path}: {found} in {len(result.plan.job.frames):,} frames, stored in {folder}")
    return result


def _batch(movies: list[Path], settings: "Settings", output: Path) -> None:
    from napari_simpa.io import open_movie

    failed, seen = [], dict[tuple[Path, str], Path]()
    for index, (path, name) in enumerate(_folder_names(movies).items(), 1):
        prefix = f"[{index}/{len(movies)}] "
        try:
            # Each part of a split acquisition opens the whole of it.
            fingerprint = open_movie(path, settings.channel, settings.position).fingerprint
            if (first := seen.setdefault((path.parent, fingerprint), path)) != path:
                echo(f"{prefix}{path}: the same movie as {first.name}")
            else:
                analyse(path, settings, output / name, prefix)
        except AlreadyFinished:
            echo(f"{prefix}{path}: already analysed into {output / name}")
        except Exception as error:  # Whatever one movie does, the night's other movies are run.
            complain(error, f"{prefix}{path}: ")
            failed.append(str(path))
    if failed:
        complain(SimpaError(f"{len(failed)} of {len(movies)} movies failed: {', '.join(failed)}."))
        raise Exit(1)


def _folder_names(movies: list[Path]) -> dict[Path, Path]:
    """Each movie's path below the folder that they share, less its extension where that is safe."""
    full = {path: Path(os.path.abspath(path)) for path in movies}  # noqa: PTH100
    try:
        shared = os.path.commonpath([path.parent for path in full.values()])
    except ValueError:
        raise SimpaError("The movies of one batch must be on the same drive.") from None
    names = {path: whole.relative_to(shared) for path, whole in full.items()}
    stems = Counter(str(name.with_suffix("")).casefold() for name in names.values())
    return {
        path: name.with_suffix("") if stems[str(name.with_suffix("")).casefold()] == 1 else name
        for path, name in names.items()
    }


def _frames(text: str) -> dict[str, Any]:
    if not (match := re.fullmatch(r"\s*(\d*)\s*:\s*(\d*)\s*", text)):
        raise SimpaError(f"--frames takes A:B, such as 0:1000 or 500:, not {text!r}.")
    return {"start": match[1] or 0, "stop": match[2] or None}


def _region(text: str) -> dict[str, str]:
    if len(numbers := text.split(",")) != 4:
        raise SimpaError(f"--roi takes X,Y,WIDTH,HEIGHT, such as 10,20,64,64, not {text!r}.")
    return dict(zip(("x_px", "y_px", "width_px", "height_px"), numbers, strict=True))
