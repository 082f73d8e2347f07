"""The simulators by name, with their parameters checked as users type them."""

import math
from dataclasses import fields, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from napari_simpa.errors import SimpaError
from napari_simpa.simulate import blinking, thesis

Kind = Literal["blinking", "circles", "frames", "switching"]
MOST_PIXELS = 2 * 10**9
MOST_ROWS = 5 * 10**7
WIDEST_SPOT_PX = 20
_MOLECULES = {"frames": 20, "switching": 600}


def simulate(
    kind: Kind, frames: int | None, seed: int, parameters: dict[str, Any]
) -> tuple[np.ndarray, pd.DataFrame, float | None]:
    """The movie, its truth and its pixel size in nm. Parameters are fields of Scene or Imaging."""
    if kind == "blinking":
        scene = _checked(blinking.Scene, parameters)
        shape = _checked_shape((frames or scene.shape[0], *scene.shape[1:]))
        area_um2 = shape[1] * shape[2] * (scene.pixel_size_nm / 1000) ** 2
        span = shape[0] + 3 * scene.blinks * (scene.on_frames + scene.off_frames)
        if not scene.density * area_um2 * span <= MOST_ROWS:
            raise SimpaError(f"These parameters ask for more than {MOST_ROWS:,} spots.")
        if scene.sigma_nm * (1 + scene.defocus) > WIDEST_SPOT_PX * scene.pixel_size_nm:
            raise SimpaError(f"sigma_nm and defocus give spots wider than {WIDEST_SPOT_PX} pixels.")
        try:
            movie = blinking.simulate(replace(scene, shape=shape), seed)
        except ValueError as error:  # More light than numpy can draw.
            raise SimpaError(f"These parameters describe no possible movie ({error}).") from error
        return *movie, scene.pixel_size_nm

    parameters = dict(parameters)
    molecules = parameters.pop("molecules", _MOLECULES[kind]) if kind in _MOLECULES else 602
    imaging = _checked(thesis.Imaging, parameters)
    frames = _checked_shape((frames or 100, *imaging.shape))[0]
    most = MOST_ROWS // (frames if kind == "frames" else 50)  # A switching one shines ten times.
    if not (isinstance(molecules, int) and 0 <= molecules <= most):
        raise SimpaError(
            f"With {frames:,} frames, molecules must be a whole number up to {most:,}."
        )
    if kind == "circles":
        return *thesis.circle_within_circle(frames, imaging, seed), None
    if kind == "frames":
        return *thesis.independent_frames(frames, molecules, imaging, seed), None
    positions = thesis.scatter(molecules, imaging, np.random.default_rng(seed))
    return *thesis.switching(positions, frames, imaging, seed=seed), None


def showcase() -> tuple[np.ndarray, pd.DataFrame, float | None]:
    """The demo's and the tutorial's movie. Many brief molecules draw its filaments without gaps."""
    scene = blinking.Scene((1500, 56, 56), photons=1200, density=1.0, on_frames=1.2, blinks=1.5)
    return *blinking.simulate(scene, 5), scene.pixel_size_nm


def _checked(kind: Any, parameters: dict[str, Any]) -> Any:
    names = [field.name for field in fields(kind)]
    if unknown := sorted(set(parameters) - set(names)):
        raise SimpaError(f"This simulator has no '{unknown[0]}'; it has {', '.join(names)}.")
    try:
        return TypeAdapter(kind).validate_python(parameters)
    except ValidationError as error:
        first = error.errors()[0]
        raise SimpaError(f"{first['loc'][0]}: {first['msg']}.") from None


def _checked_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    if shape[0] < 1 or min(shape[1:]) < 3 or math.prod(shape) > MOST_PIXELS:
        raise SimpaError(
            f"A movie needs a frame of at least 3x3 pixels, and at most {MOST_PIXELS:,} in all."
        )
    return shape
