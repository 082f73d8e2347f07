"""Share a measured noise line out among camera type, gain, offset and read variance.

The line's slope is gain times excess factor, and its height fixes only a combination of offset and
read variance. Stated values choose among the cameras that have this line; they never move it.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from napari_simpa.camera.line import NoiseLine
from napari_simpa.camera.quiet import QuietNoise
from napari_simpa.settings.camera import Camera, Kind, Source

EXCESS: dict[Kind, float] = {"scmos": 1.0, "emccd": 2.0}
TYPICAL_READ_NOISE: dict[Kind, float] = {"scmos": 1.5, "emccd": 0.3}  # photoelectrons
KIND_NAMES = {"scmos": "sCMOS", "emccd": "EMCCD"}
TOLERANCE = 0.15  # real cameras are not quite linear
ERRORS = 4.0
_WHOSE = {"typed": "The typed", "file": "The file's", "maps": "The maps'", "measured": "The fitted"}


class Value(NamedTuple):
    value: Any
    source: Source
    error: float | None = None


def share_out(line: NoiseLine, quiet: QuietNoise | None, stated: dict[str, Value]) -> Camera:
    """`stated` holds whichever of kind, gain, offset and read_variance are known from elsewhere."""
    notes: list[str] = []
    kind = _kind(line, quiet, stated, notes)
    if not line.sloped:
        line = _assume_slope(line, quiet, stated.get("gain"), kind.value, notes)
    gain = _gain(line, kind.value, stated.get("gain"), notes)
    if kind.source == "assumed" and gain.source == "measured":
        other = "EMCCD, the gain is half" if kind.value == "scmos" else "sCMOS, the gain is twice"
        notes.append(
            f"The camera type is assumed to be {KIND_NAMES[kind.value]}. If it is an {other} as "
            "large, which changes photon counts but not positions."
        )
    typical = (TYPICAL_READ_NOISE[kind.value] * line.slope / EXCESS[kind.value]) ** 2
    offset, read = _dark(line, stated.get("offset"), stated.get("read_variance"), typical, notes)
    values = {"kind": kind, "gain": gain, "offset": offset, "read_variance": read}
    return Camera(
        **{name: each.value for name, each in values.items()},
        excess=line.slope / gain.value,
        misfit=line.variance(offset.value) - read.value,
        sources={name: each.source for name, each in values.items()},
        errors={name: each.error for name, each in values.items() if each.error is not None},
        notes=tuple(notes),
    )


def fits_slope(line: NoiseLine, slope: float) -> bool:
    return abs(slope - line.slope) < ERRORS * line.slope_error + TOLERANCE * abs(line.slope)


def contradiction(stated: Value, name: str, unit: str, reason: str) -> str:
    return (
        f"{_WHOSE[stated.source]} {name} of {stated.value:.4g} {unit} contradicts the movie, "
        f"{reason}, so it is not used."
    )


def _kind(
    line: NoiseLine, quiet: QuietNoise | None, stated: dict[str, Value], notes: list[str]
) -> Value:
    seen = _kind_from_skewness(line, quiet)
    if kind := stated.get("kind"):
        if seen.source == "measured" and seen.value != kind.value:
            notes.append(
                f"{_WHOSE[kind.source]} camera type is {KIND_NAMES[kind.value]}, but the noise is "
                f"that of an {KIND_NAMES[seen.value]}, so photons may be off by a factor of 2."
            )
        return kind
    if seen.source == "assumed" and line.sloped and (gain := stated.get("gain")):
        fitting = [name for name, excess in EXCESS.items() if fits_slope(line, excess * gain.value)]
        if len(fitting) == 1:
            return Value(fitting[0], gain.source)
    return seen


def _kind_from_skewness(line: NoiseLine, quiet: QuietNoise | None) -> Value:
    if quiet is None or not line.sloped:
        return Value("scmos", "assumed")
    skew = quiet.third / line.slope  # 1 or 1.5, or less where read noise dilutes it
    error = np.hypot(quiet.third_error, skew * line.slope_error) / line.slope
    if skew > max(1.18, 1 + ERRORS * error):
        return Value("emccd", "measured" if 1.3 < skew < 1.8 else "assumed")
    plain = line.white and line.variance(line.darkest) > 3 * line.slope**2
    sure = plain and 0.8 < skew < min(1.12, 1.5 - ERRORS * error)
    return Value("scmos", "measured" if sure else "assumed")


def _assume_slope(
    line: NoiseLine, quiet: QuietNoise | None, gain: Value | None, kind: Kind, notes: list[str]
) -> NoiseLine:
    """A positive slope through the one point that the movie fixes."""
    if gain and fits_slope(line, EXCESS[kind] * gain.value):
        slope = EXCESS[kind] * gain.value
    else:
        guess = max(line.slope, line.slope_error)
        if quiet and quiet.third > ERRORS * quiet.third_error:
            guess = quiet.third
        noise = line.level_variance**0.5
        slope = float(np.clip(guess, noise / 300, noise))
        notes.append(
            "The movie does not show how noise grows with light, so the gain is assumed and photon "
            "counts are rough."
        )
    return replace(line, slope=slope)


def _gain(line: NoiseLine, kind: Kind, stated: Value | None, notes: list[str]) -> Value:
    excess = EXCESS[kind]
    own = Value(line.slope / excess, "measured", line.slope_error / excess)
    if not line.sloped:
        own = Value(own.value, "assumed")
    if stated is None:
        return own
    if fits_slope(line, excess * stated.value):
        return stated
    inverted = fits_slope(line, excess / stated.value)
    typed = stated.source == "typed"
    notes.append(
        f"{_WHOSE[stated.source]} gain of {stated.value:.4g} ADU/e- contradicts the movie's noise, "
        f"which gives {own.value:.3g}"
        + (" (is it in electrons per ADU?)" if inverted else "")
        + ("; it scales the photon counts only." if typed else ", so it is not used.")
    )
    return stated if typed else own


def _dark(
    line: NoiseLine, offset: Value | None, read: Value | None, typical: float, notes: list[str]
) -> tuple[Value, Value]:
    """The offset and the read variance."""

    def slack(mean: float) -> float:
        return ERRORS * line.error(mean) + TOLERANCE * line.slope * abs(line.level - mean)

    def level_of(variance: float) -> float:
        return line.level + (variance - line.level_variance) / line.slope

    darkest_variance = max(line.variance(line.darkest), 0)
    highest = line.darkest + 0.5 * darkest_variance**0.5
    if offset and offset.value > highest:
        notes.append(
            contradiction(offset, "offset", "ADU", f"whose darkest parts are at {line.darkest:.4g}")
        )
        offset = None
    if offset and line.variance(offset.value) < -slack(offset.value):
        notes.append(
            contradiction(offset, "offset", "ADU", f"whose noise needs at least {level_of(0):.4g}")
        )
        offset = None
    if read:
        mean = offset.value if offset else min(level_of(read.value), highest)
        room = max(line.variance(mean), 0)
        if abs(read.value - line.variance(mean)) > slack(mean) + 2 * TOLERANCE * room:
            notes.append(
                contradiction(read, "read variance", "ADU²", f"which leaves about {room:.3g}")
            )
            read = None
        else:
            error = line.error(mean) / line.slope
            return offset or _derived(mean, error, line), read
    if offset:
        error = line.error(offset.value)
        return offset, _derived(max(line.variance(offset.value), 0), error, line)
    # No camera has a negative offset.
    mean = max(level_of(min(typical, darkest_variance)), min(line.darkest, 0), level_of(0))
    return Value(mean, "assumed"), Value(max(line.variance(mean), 0), "assumed")


def _derived(value: float, error: float, line: NoiseLine) -> Value:
    return Value(value, "measured", error) if line.sloped else Value(value, "assumed")
