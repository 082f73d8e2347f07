"""The two models behind one interface, and what must be measured before they can sample."""

import hashlib
import json
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from napari_simpa.blocks import Model
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint, carry_on, part
from napari_simpa.run.blas import serial_blas
from napari_simpa.settings import Measured, Section, Settings


def build_model(settings: Settings) -> Model:
    return getattr(_package(settings), f"{settings.model.title()}Model")(settings)


def _package(settings: Settings) -> Any:
    """Only the chosen model is imported."""
    return import_module(f"napari_simpa.{settings.model}")


def measure(movie: Movie, settings: Settings, checkpoint: Checkpoint = carry_on) -> Settings:
    """Fill in `measured` from the whole movie, reusing each part whose inputs are unchanged."""
    learn = _package(settings).learn
    if settings.model == "window":
        return _refresh(
            movie,
            settings,
            ("window",),
            [settings.window],
            lambda: [learn(movie, settings, checkpoint)],
        )
    settings = measure_camera(movie, settings, part(checkpoint, 0, 0.3))
    return _refresh(
        movie,
        settings,
        ("psf", "emitter"),
        [settings.measured.camera, settings.psf],
        lambda: learn(movie, settings, part(checkpoint, 0.3, 1)),
    )


def measure_camera(movie: Movie, settings: Settings, checkpoint: Checkpoint = carry_on) -> Settings:
    """The first step of `measure`. The window model works on raw counts and goes without it."""
    from napari_simpa.camera import calibrate

    return _refresh(
        movie,
        settings,
        ("camera",),
        [settings.camera, _file_digest(settings.camera.maps)],
        lambda: [calibrate(movie, settings.camera, checkpoint)],
    )


def digest(value: Any) -> str:
    """A short name for JSON values and sections of settings."""
    text = json.dumps(value, default=Section.model_dump, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _file_digest(name: str | None) -> str | None:
    if not name or not Path(name).is_file():
        return None
    with Path(name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _refresh(
    movie: Movie,
    settings: Settings,
    parts: tuple[str, ...],
    inputs: list[Any],
    learn: Callable[[], Any],
) -> Settings:
    """Learn these parts of `measured`, unless they came from this movie and these inputs."""
    source, known = digest([movie.fingerprint, *inputs]), settings.measured
    if known.inputs.get("movie") != movie.fingerprint:
        known = Measured(inputs={"movie": movie.fingerprint})
    if all(getattr(known, name) and known.inputs.get(name) == source for name in parts):
        return settings
    with serial_blas():
        learned = dict(zip(parts, learn(), strict=True))
    learned["inputs"] = known.inputs | dict.fromkeys(parts, source)
    return settings.model_copy(update={"measured": known.model_copy(update=learned)})
