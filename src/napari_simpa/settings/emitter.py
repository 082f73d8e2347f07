"""The emitter model: the user's choices, and the spot shape and priors learned from the movie."""

from typing import Literal

from napari_simpa.settings.base import Array, Section, option


class PsfSettings(Section):
    shape: Literal["learned", "gaussian", "simpa", "simpa_x"] = option(
        "learned", "Spot shape", "The image of one molecule.", symbol="PSF"
    )


class Psf(Section):
    """Spot images from the sharpest to the widest, indexed [shape, y, x] on a sub-pixel grid."""

    images: Array
    sigma_px: Array


class EmitterSettings(Section):
    """Priors left at None are learned from the movie."""

    photons: float | None = option(
        None, "Brightness", "A typical molecule's light in a full frame.", unit="photons", gt=0
    )
    photons_spread: float | None = option(
        None, "Brightness spread", "Standard deviation of its logarithm.", ge=0.05, le=3
    )
    density: float | None = option(
        None, "Density", "Molecules that shine in one frame.", unit="per 100 px", gt=0, le=30
    )
    blink_frames: float | None = option(
        None, "Blink length", "Mean number of frames that a blink shows in.", unit="frames", ge=1
    )
    width_px: float | None = option(
        None, "Spot width", "A typical spot's standard deviation.", unit="px", gt=0
    )
    width_spread_px: float | None = option(
        None, "Spot width spread", "How much defocus varies the width.", unit="px", gt=0
    )
    frame_by_frame: bool = option(
        False, "Frame by frame", "Ignore that blinks last several frames.", expert=True
    )
    sweeps: int | None = option(
        None, "Iterations", "By default, what the effort sets.", expert=True, ge=10, le=1_000_000
    )


class EmitterPriors(Section):
    """The first six are described in `EmitterSettings`."""

    photons: float
    photons_spread: float
    density: float
    blink_frames: float
    width_px: float
    width_spread_px: float
    flicker: float = 0.2  # sd of the log brightness between the frames of a blink
    erratic: float = 0.05  # share of frames whose brightness is far from their blink's
    partial: float = 0.8  # share of blinks that start and end within a frame
    ramp: float = 0.5  # how much likelier a short part of a frame is than a long one
    shape_error: float = 0.05  # relative error allowed in each pixel of a spot
    step_px: float = 0.0  # how far molecules move between frames, on one axis
    linked: bool = True  # whether molecules stay in place for long enough to join their frames
