"""What a run records of its origin, so that nothing else is ever mixed into it."""

import os
from contextlib import suppress
from pathlib import Path

from napari_simpa import __version__
from napari_simpa.blocks import Model
from napari_simpa.errors import AlreadyFinished, SimpaError
from napari_simpa.io.movie import Movie
from napari_simpa.io.store import Record, Store
from napari_simpa.run.models import digest
from napari_simpa.run.plan import job_box
from napari_simpa.run.stored import Run
from napari_simpa.settings import Settings
from napari_simpa.settings.file import differences, update

# These leave the candidates as they are, so they may change when a run is resumed.
_FREE = {"workers", "pixel_size_nm", "thresholds", "filters", "render"}


def fits(movie: Movie, settings: Settings, folder: str | Path) -> bool:
    """Whether `run` would start or resume in this folder, rather than refuse it."""
    try:
        admit(Store(Path(folder)), movie, settings)
    except SimpaError:
        return False
    return True


def admit(store: Store, movie: Movie, settings: Settings) -> Settings:
    """The settings to run with, if the folder is blank or holds this very job, unfinished."""
    settings = update(settings, {"channel": movie.channel, "position": movie.position})
    if store.is_blank():
        return settings
    if not store.has_record():
        raise SimpaError(f"{store.folder} already exists and is not a run; choose another folder.")
    stored = Run(store.folder)
    changed = sampling_changes(settings, stored.settings)
    if stored.record.fingerprint != movie.fingerprint:
        obstacle = "a run of another movie"
    elif changed:
        obstacle = f"a run with other settings ({', '.join(changed)})"
    elif stored.record.version != __version__:
        obstacle = f"a run by version {stored.record.version}"
    elif stored.record.settings_digest != _digest(stored.settings):
        obstacle = "a run whose settings.toml was edited after it began"
    elif stored.complete:
        raise AlreadyFinished(
            f"{store.folder} already holds this run, finished; `simpa adjust` changes its "
            "thresholds, and another folder takes a new run."
        )
    else:
        return settings.model_copy(update={"measured": stored.settings.measured})
    raise SimpaError(f"{store.folder} already holds {obstacle}; choose another folder.")


def sampling_changes(settings: Settings, stored: Settings) -> list[str]:
    """The keys at which `settings` would give other candidates than the stored ones."""
    new, old = settings.measured, stored.measured
    changed = [key for key in differences(settings, stored) if key.partition(".")[0] not in _FREE]
    return changed + [
        f"measured.{name}"
        for name, source in new.inputs.items()
        if old.inputs.get(name) == source and getattr(new, name, None) != getattr(old, name, None)
    ]


def begin(store: Store, movie: Movie, settings: Settings, model: Model) -> Run:
    """Write the record and the measured settings. The caller holds the store's lock."""
    admit(store, movie, settings)  # Another process may have come first.
    if store.is_blank():
        store.write_record(_record(store.folder, movie, settings, model))
    elif store.read_record().settings_digest != _digest(settings):
        raise SimpaError(
            f"{store.folder} already holds a run with another calibration; choose another folder."
        )
    store.write_settings(settings)
    result = Run(store.folder)
    result.set_drift(None)  # One that was estimated from a part would not hold for the whole.
    return result


def _digest(settings: Settings) -> str:
    return digest(settings.model_dump(exclude=_FREE))


def _record(folder: Path, movie: Movie, settings: Settings, model: Model) -> Record:
    frames, rows, columns = job = job_box(movie.shape, settings)
    relative = None
    if movie.path:
        with suppress(ValueError):  # Windows has no relative path between drives.
            relative = Path(os.path.relpath(movie.path.resolve(), folder.resolve())).as_posix()
    return Record(
        version=__version__,
        movie=str(movie.path.absolute()) if movie.path else None,
        movie_relative=relative,
        fingerprint=movie.fingerprint,
        shape=movie.shape,
        pixel_size_nm=movie.metadata.pixel_size_nm,
        settings_digest=_digest(settings),
        job=[(axis.start, axis.stop) for axis in job],
        tiling=model.tiling((len(frames), len(rows), len(columns))),
    )
