"""The emitter model's priors, as the tables that its sampler reads and as curves to plot.

A molecule has a brightness, log-normal with heavy tails and held on a grid of classes. Its light
in a frame is that brightness times a share, whose law depends on the frame's role in the blink:
middle frames flicker around 1, and in first and last frames it was on for only part of the time.
A few frames are erratic: dimmer by any amount, but hardly brighter, which takes two molecules.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, ndtr

from napari_simpa.priors.curve import PriorCurve
from napari_simpa.settings import Settings
from napari_simpa.settings.emitter import EmitterPriors

MAX_FRAMES = 64  # in a block, and so in a blink
ROLES = 4
MIDDLE, END, ONLY, ANY = range(ROLES)
CLASSES = 32
AMPLITUDE_BINS, LOG_FAINTEST, BIN_WIDTH = 320, -4.5, 1 / 32  # of log(light / typical brightness)

_EDGES = np.exp(LOG_FAINTEST + BIN_WIDTH * np.arange(AMPLITUDE_BINS + 1))
_LOG_LIGHT = LOG_FAINTEST + BIN_WIDTH * (np.arange(AMPLITUDE_BINS, dtype=np.float32) + 0.5)
LIGHT, BIN_SIZE = np.exp(_LOG_LIGHT), np.diff([0, *_EDGES[1:]]).astype(np.float32)
_OUTLIERS = 0.003  # share of molecules, such as fiducials, far from the typical brightness


class Brightness(NamedTuple):
    class_share: np.ndarray
    density: np.ndarray  # of light / typical brightness, indexed [role, bin, class]
    role_mean: np.ndarray  # of the share
    role_sd: np.ndarray


def effective(settings: Settings) -> EmitterPriors:
    """The learned priors, with whatever the user typed in their place."""
    assert settings.measured.emitter is not None
    typed = settings.emitter.model_dump(include=set(EmitterPriors.model_fields), exclude_none=True)
    learned = settings.measured.emitter
    typed["linked"] = not settings.emitter.frame_by_frame and learned.linked
    return learned.model_copy(update=typed)


def lengths(priors: EmitterPriors) -> np.ndarray:
    """The chance that a blink shows in 0, 1, ... `MAX_FRAMES` frames.

    On-times are exponential. They start anywhere in a frame or, if not `partial`, with it.
    """
    n, extra = np.arange(1, MAX_FRAMES + 1), max(priors.blink_frames - 1, 1e-3)
    stay = np.exp(-1 / extra)
    free = extra * (1 - stay) ** 2 * stay ** np.maximum(n - 2, 0)
    free[0] = 1 - extra * (1 - stay)
    whole = (extra / (1 + extra)) ** (n - 1) / (1 + extra)
    rare = 1 / (n * (n + 1))
    usual = priors.partial * free + (1 - priors.partial) * whole
    return np.concatenate([[0], 0.99 * usual + 0.01 * rare])


def brightness(priors: EmitterPriors) -> Brightness:
    core = min(2.75 * priors.photons_spread, 2.6)
    dim, bright = np.geomspace(core, 3.0, 3)[1:], np.geomspace(core, 4.5, 8)[1:]
    level = np.concatenate([-dim[::-1], np.linspace(-core, core, CLASSES - 9), bright])
    spacing = np.gradient(level)
    share = spacing * np.exp(-0.5 * (level / priors.photons_spread) ** 2)
    tails = spacing * np.exp(-np.abs(level))
    share = (1 - _OUTLIERS) * share / share.sum() + _OUTLIERS * tails / tails.sum()

    def normalised(density: np.ndarray) -> np.ndarray:
        return density / (BIN_SIZE @ density + 1e-30)

    flicker = np.hypot(priors.flicker, 0.5 * spacing).astype(np.float32)
    log_ratio = _LOG_LIGHT[:, None] - level.astype(np.float32)
    ratio, z = np.exp(log_ratio), log_ratio / flicker
    steady = normalised(np.exp(-0.5 * np.minimum(z * z, 100)) / ratio)
    ramp = np.exp(-np.minimum(priors.ramp * ratio, 20)) * ndtr(np.clip(-z, -7, 7))
    parts = np.array([steady, normalised(ramp), normalised(ramp * np.maximum(1 - ratio, flicker))])
    parts[1:] = priors.partial * parts[1:] + (1 - priors.partial) * steady
    parts = (1 - priors.erratic) * parts + priors.erratic * normalised(1 / (1 + ratio**4) ** 2)

    chance = lengths(priors)
    counts = np.array([max(priors.blink_frames - 2 + chance[1], 0), 2 * (1 - chance[1]), chance[1]])
    density = np.concatenate([parts, np.tensordot(counts / counts.sum(), parts, 1)[None]])
    typical = np.argmin(np.abs(level))
    mass = density[:, :, typical] * BIN_SIZE * (LIGHT < 3)
    mean = mass @ LIGHT
    sd = np.sqrt(mass @ LIGHT**2 - mean**2)
    sd[MIDDLE] = 1.1 * flicker[typical]  # without the erratic frames, which are few
    return Brightness(share, density + 1e-12, mean, sd)


def typical_pixel(priors: EmitterPriors) -> float:
    """Photons on the central pixel of a typical molecule, in a full frame."""
    return priors.photons / (2 * np.pi * priors.width_px**2)


def brightest_pixel(priors: EmitterPriors) -> float:
    """Photons on one pixel that a single molecule will hardly exceed."""
    return float(2 * typical_pixel(priors) * np.exp(2 * priors.photons_spread))


def faintest_pixel(priors: EmitterPriors) -> float:
    """Photons on one pixel that a molecule, in a full frame, will nearly always reach."""
    return float(0.4 * typical_pixel(priors) * np.exp(-2 * priors.photons_spread))


def mean_share(priors: EmitterPriors) -> float:
    """A frame's mean light over the typical brightness."""
    light = brightness(priors)
    return float((LIGHT * BIN_SIZE) @ light.density[ANY] @ light.class_share)


def unlikeness(priors: EmitterPriors) -> float:
    """The relative standard deviation of one molecule's light in a frame."""
    light = brightness(priors)
    return float(np.hypot(priors.photons_spread, light.role_sd[ANY] / light.role_mean[ANY]))


def curves(settings: Settings) -> list[PriorCurve]:
    """The priors that a run with these settings would use."""
    priors = effective(settings)
    light = brightness(priors)
    shown = np.exp(3 * np.hypot(priors.photons_spread, priors.flicker)) > LIGHT
    in_a_frame = light.density[ANY] @ light.class_share / priors.photons
    frames = np.arange(1, min(int(5 * priors.blink_frames), MAX_FRAMES) + 1)
    z = np.linspace(-3.5, 3.5, 141)
    normal = np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)
    count = np.arange(int(priors.density + 4 * np.sqrt(priors.density)) + 3)  # in one frame
    return [
        PriorCurve(
            "photons",
            "Brightness in a frame",
            "photons",
            priors.photons * LIGHT[shown],
            in_a_frame[shown],
            ("emitter.photons", "emitter.photons_spread"),
        ),
        PriorCurve(
            "density",
            "Density",
            "per 100 px",
            count,
            np.exp(count * np.log(priors.density) - priors.density - gammaln(count + 1)),
            ("emitter.density",),
        ),
        PriorCurve(
            "blink_frames",
            "Blink length",
            "frames",
            frames,
            lengths(priors)[frames],
            ("emitter.blink_frames",),
        ),
        PriorCurve(
            "width_px",
            "Spot width",
            "px",
            priors.width_px + priors.width_spread_px * z,
            normal / priors.width_spread_px,
            ("emitter.width_px", "emitter.width_spread_px"),
        ),
    ]
