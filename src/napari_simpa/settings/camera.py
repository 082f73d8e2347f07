"""The camera: what the user states, and what is measured."""

from typing import Literal

from napari_simpa.settings.base import Array, Section, option


class CameraSettings(Section):
    kind: Literal["emccd", "scmos"] | None = option(
        None, "Camera type", "An EMCCD's noise makes its gain look twice as large."
    )
    gain: float | None = option(
        None, "Gain", "Counts per photoelectron, EM gain included.", unit="ADU/e-", gt=0
    )
    offset: float | None = option(None, "Offset", "Mean count in the dark.", unit="ADU")
    read_variance: float | None = option(
        None, "Read variance", "Variance of the counts in the dark.", unit="ADU²", ge=0
    )


class Camera(Section):
    """variance = excess * gain * (mean - offset) + read_variance, in camera counts."""

    gain: float
    offset: float
    read_variance: float
    excess: float = 1.0
    bad_pixels: Array | None = None
    saturation: float | None = None
