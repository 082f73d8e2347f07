"""Measure the camera from the movie that is to be analysed."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_simpa.camera.alignment import align_maps, apply_maps
from napari_simpa.camera.defects import find_bad_pixels, find_padding, find_saturation
from napari_simpa.camera.line import NoiseLine, fit_line
from napari_simpa.camera.maps import load_maps
from napari_simpa.camera.quiet import QuietNoise, measure_quiet_noise
from napari_simpa.camera.sample import choose_tiles, read_pairs
from napari_simpa.camera.split import EXCESS, Value, share_out
from napari_simpa.errors import SimpaError
from napari_simpa.io.movie import Movie, as_movie
from napari_simpa.progress import Checkpoint, carry_on, part
from napari_simpa.settings.camera import Camera, CameraSettings, Source

LINE_PIXELS = 3_000_000
CLEANEST = 3000  # no camera's signal is this many times its noise
STATED = ("kind", "gain", "offset", "read_variance")


@dataclass(frozen=True)
class Evidence:
    """What the movie shows and what is stated. `fields` go into the camera as they are."""

    line: NoiseLine
    quiet: QuietNoise | None
    stated: dict[str, Value]
    fields: dict[str, Any]
    notes: list[str]

    def camera(self) -> Camera:
        camera = share_out(self.line, self.quiet, self.stated)
        return camera.model_copy(update={**self.fields, "notes": (*camera.notes, *self.notes)})


def calibrate(
    movie: Any, settings: CameraSettings | None = None, checkpoint: Checkpoint = carry_on
) -> Camera:
    """The noise model of a movie, a path or an array, from a fixed sample of its frames."""
    movie, settings = as_movie(movie), settings or CameraSettings()
    try:
        return gather_evidence(movie, settings, checkpoint).camera()
    except SimpaError as error:
        typed = {name: getattr(settings, name) for name in STATED}
        if None in typed.values() or settings.maps:
            raise
        return Camera(
            **typed,
            excess=EXCESS[typed["kind"]],
            saturation=settings.saturation,
            sources=dict.fromkeys(STATED, "typed"),
            notes=(f"{error} The typed values are used unchecked.",),
        )


def gather_evidence(movie: Movie, settings: CameraSettings, checkpoint: Checkpoint) -> Evidence:
    pairs = read_pairs(movie, part(checkpoint, 0, 0.2))
    fields, notes = _mask_defects(pairs, movie.dtype, settings.saturation)

    def fit(start: float) -> NoiseLine:
        return fit_line(choose_tiles(pairs, LINE_PIXELS), part(checkpoint, start, start + 0.2))

    maps = None
    if settings.maps:
        maps, placing = align_maps(load_maps(settings.maps), pairs, settings)
        notes += placing
    line = fit(0.3)
    if assumed := _line_if_noiseless(line, float(np.nanmax(pairs))):
        return Evidence(assumed, None, _stated(movie, {}, settings), fields, notes)
    quiet = measure_quiet_noise(pairs, line, part(checkpoint, 0.5, 0.8))
    # The line describes a typical pixel, so it is fitted again without the noisy ones.
    from_maps: dict[str, float] = {}
    if maps is not None:
        from_maps = apply_maps(maps, pairs, line, fields, notes)
        line = fit(0.8)
    elif quiet and (suspect := quiet.noisy(1e-3)).mean() > 5e-4:
        pairs[..., suspect] = np.nan
        with suppress(SimpaError):  # a tiny movie may have nothing left
            line = fit(0.8)
    if maps is None and quiet and (noisy := quiet.noisy(0.01 / quiet.ratio.size)).any():
        fields["extra_variance"] = np.where(noisy, (quiet.ratio - 1) * quiet.expected, 0)
    return Evidence(line, quiet, _stated(movie, from_maps, settings), fields, notes)


def _line_if_noiseless(line: NoiseLine, brightest: float) -> NoiseLine | None:
    """For a simulation without noise, a line on which the brightest pixel has 1000 photons."""
    span = brightest - line.darkest
    if max(line.variance(brightest), line.level_variance) > (span / CLEANEST) ** 2:
        return None
    slope = span / 1000
    return NoiseLine(slope, span, line.darkest, slope**2, 0, line.darkest, False, True, line.points)


def _stated(movie: Movie, from_maps: dict[str, Any], settings: CameraSettings) -> dict[str, Value]:
    """Typed values come before the maps', and those before the file's."""
    metadata = movie.metadata
    from_file = {"kind": metadata.camera_kind, "gain": metadata.gain, "offset": metadata.offset}
    typed = {name: getattr(settings, name) for name in STATED}
    sources: dict[Source, dict[str, Any]] = {"file": from_file, "maps": from_maps, "typed": typed}
    return {
        name: Value(value, source)
        for source, values in sources.items()
        for name, value in values.items()
        if value is not None
    }


def _mask_defects(
    pairs: np.ndarray, dtype: np.dtype, saturation: float | None
) -> tuple[dict[str, Any], list[str]]:
    """Set bad, padded and saturated pixels to NaN; return the camera's fields and notes on them."""
    if saturation is None:
        saturation = find_saturation(pairs, dtype)
    bad, notes = find_bad_pixels(pairs), []
    padding = find_padding(pairs) & ~bad
    pairs[padding | bad] = np.nan
    if padding.any():
        notes.append(f"Margins of zeros are left out: {padding.mean():.1%} of the counts.")
    if bad.any():
        notes.append(f"Hot or dead pixels are left out: {bad.sum():,} of {bad.size:,}.")
    if saturation is not None:
        saturated = pairs >= saturation
        pairs[saturated] = np.nan
        if (share := saturated.mean()) > 0.5:
            raise SimpaError(f"The movie is too saturated to calibrate: {share:.0%} of its counts.")
        if share > 1e-5:
            notes.append(
                f"{share:.3%} of the counts are saturated, at {saturation:g}; they are left out."
            )
    return {"saturation": saturation, "bad_pixels": bad if bad.any() else None}, notes
