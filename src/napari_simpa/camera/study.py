"""A calibration with what it was made from, by whichever method suits the series."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from napari_simpa.camera.bleaching import FEWEST_FRAMES, Bleaching, fit_bleaching
from napari_simpa.camera.calibration import Evidence, gather_evidence
from napari_simpa.camera.line import NoiseLine
from napari_simpa.camera.sample import read_pairs
from napari_simpa.camera.split import ERRORS, TOLERANCE, Value, contradiction, fits_slope
from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import Movie, as_movie
from napari_simpa.progress import Checkpoint, carry_on, part
from napari_simpa.settings.camera import Camera, CameraSettings

LEAST_FADING = 0.05  # of the light that would give all the noise
LEAST_FADING_IN_NOISE = 0.25  # standard deviations, where that light is unknown


@dataclass(frozen=True)
class Study:
    """`points` are rows of mean, variance and its error. `method` is the one that gave `camera`."""

    camera: Camera
    points: np.ndarray
    method: Literal["blinking", "bleaching"] = "blinking"
    bleaching: Bleaching | None = None


def study_camera(
    movie: Any,
    settings: CameraSettings | None = None,
    method: str = "auto",
    checkpoint: Checkpoint = carry_on,
) -> Study:
    """Calibrate a movie, path or array. "auto" fits decays if it fades without blinking."""
    if method not in ("auto", "blinking", "bleaching"):
        raise SimpaError(f"The method is auto, blinking or bleaching, not {method!r}.")
    movie = as_movie(movie)
    evidence = gather_evidence(movie, settings or CameraSettings(), part(checkpoint, 0, 0.2))
    plain = Study(evidence.camera(), evidence.line.points)
    if method == "blinking" or (
        method == "auto" and not _only_bleaches(movie, evidence.line, part(checkpoint, 0.2, 0.25))
    ):
        return plain
    defects = evidence.fields["bad_pixels"], evidence.fields["saturation"]
    try:
        fit = fit_bleaching(movie, *defects, part(checkpoint, 0.25, 1))
    except SimpaError:
        if method == "bleaching":
            raise
        return plain
    if plain.camera.kind == "emccd":
        reason = "An EMCCD's noise is not Poisson"
    elif not _predicts(fit, evidence.line):
        reason = "The pixels do not follow single decays"
    else:
        return Study(_camera_of(fit, evidence), plain.points, "bleaching", fit)
    note = f"{reason}, so the camera is measured as from blinking, and u and k are rough."
    camera = replace(evidence, notes=[note, *evidence.notes]).camera()
    return Study(camera, plain.points, "blinking", fit) if method == "bleaching" else plain


def _only_bleaches(movie: Movie, line: NoiseLine, checkpoint: Checkpoint) -> bool:
    """Whether the light fades, while neighbouring pixels change independently."""
    if len(movie) < FEWEST_FRAMES:
        return False
    pairs = np.nan_to_num(read_pairs(movie, checkpoint))
    if len(pairs) < 2:
        return False
    ends = max(len(pairs) // 10, 1)
    faded = pairs[:ends].mean() - pairs[-ends:].mean()
    change = pairs[:, 0] - pairs[:, 1]
    change -= change.mean(0)
    change -= change.mean((1, 2), keepdims=True)
    # The readout may mix neighbours along one axis, but blinking does so along both.
    shared = min(
        (change[:, 1:] * change[:, :-1]).mean(), (change[..., 1:] * change[..., :-1]).mean()
    )
    independent = shared < (0.01 + ERRORS / change.size**0.5) * change.var()
    least = LEAST_FADING_IN_NOISE * line.level_variance**0.5
    if line.sloped:
        least = LEAST_FADING * line.level_variance / line.slope
    return bool(independent and faded > least)


def _predicts(fit: Bleaching, seen: NoiseLine) -> bool:
    """Whether the noise that the fit predicts is the noise in the movie."""
    gain, offset, variance = fit.noise
    misfit = abs(gain * (seen.level - offset) + variance - seen.level_variance)
    slack = TOLERANCE * seen.level_variance + ERRORS * seen.level_error
    return bool(misfit < slack and fits_slope(seen, gain) and gain > ERRORS * fit.errors[0])


def _camera_of(fit: Bleaching, evidence: Evidence) -> Camera:
    (gain, offset, variance), seen = fit.noise.tolist(), evidence.line
    gain_error, offset_error, variance_error = fit.errors.tolist()
    line = replace(
        seen,
        slope=gain,
        slope_error=gain_error,
        level=offset,
        level_variance=variance,
        level_error=variance_error,
        sloped=True,
    )
    stated, notes = dict(evidence.stated), list(evidence.notes)
    given = stated.get("offset")
    # Real decays are not quite exponential, so the offset is less sure than its error says.
    slack = ERRORS * offset_error + TOLERANCE * abs(seen.level - offset)
    if given and abs(given.value - offset) > slack:
        notes.append(contradiction(given, "offset", "ADU", f"whose decays end at {offset:.4g}"))
        given = None
    line = replace(line, darkest=max(line.darkest, offset))
    stated["offset"] = given or Value(offset, "measured", offset_error)
    if not given:
        stated.setdefault("read_variance", Value(variance, "measured", variance_error))
    return replace(evidence, line=line, stated=stated, notes=notes).camera()
