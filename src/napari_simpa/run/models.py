"""The two models behind one interface, and what must be measured before they can sample."""

import hashlib
import json
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from napari_simpa import camera
from napari_simpa.blocks import Model
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint, carry_on, part
from napari_simpa.settings import Section, Settings


def build_model(settings: Settings) -> Model:
    return getattr(_package(settings), f"{settings.model.title()}Model")(settings)


def _package(settings: Settings) -> Any:
    """Only the chosen model is imported."""
    return import_module(f"napari_simpa.{settings.model}")


def measure(movie: Movie, settings: Settings, checkpoint: Checkpoint = carry_on) -> Settings:
    """Fill in `measured` from the whole movie, reusing each part whose inputs are unchanged."""
    calibrating, learning = part(checkpoint, 0, 0.3), part(checkpoint, 0.3, 1)
    settings = _refresh(
        settings,
        ("camera",),
        [movie.fingerprint, settings.camera, _file_digest(settings.camera.maps)],
        lambda: [camera.calibrate(movie, settings.camera, calibrating)],
    )
    source = [movie.fingerprint, settings.measured.camera]
    if settings.model == "window":
        return _refresh(
            settings,
            ("window",),
            [*source, settings.window],
            lambda: [_package(settings).learn(movie, settings, learning)],
        )
    return _refresh(
        settings,
        ("psf", "emitter"),
        [*source, settings.psf],
        lambda: _package(settings).learn(movie, settings, learning),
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
    settings: Settings, parts: tuple[str, ...], inputs: list[Any], learn: Callable[[], Any]
) -> Settings:
    """Learn these parts of `measured`, unless they already came from these inputs."""
    source = digest(inputs)
    known = settings.measured
    if all(getattr(known, name) and known.inputs.get(name) == source for name in parts):
        return settings
    learned = dict(zip(parts, learn(), strict=True))
    learned["inputs"] = known.inputs | dict.fromkeys(parts, source)
    return settings.model_copy(update={"measured": known.model_copy(update=learned)})
