"""The camera: what the user states, and what is measured."""

from typing import Literal

from napari_simpa.settings.base import Array, Section, option

Kind = Literal["emccd", "scmos"]
Source = Literal["measured", "typed", "file", "maps", "assumed"]


class CameraSettings(Section):
    kind: Kind | None = option(
        None,
        "Camera type",
        "An EMCCD's noise makes its gain look twice as large. Without EM gain, choose sCMOS.",
    )
    gain: float | None = option(
        None, "Gain", "Counts per photoelectron, EM gain included.", unit="ADU/e-", gt=0
    )
    offset: float | None = option(None, "Offset", "Mean count in the dark.", unit="ADU")
    read_variance: float | None = option(
        None, "Read variance", "Variance of the counts in the dark.", unit="ADU²", ge=0
    )
    saturation: float | None = option(
        None, "Saturation", "Counts this high are not fitted.", unit="ADU", expert=True
    )
    maps: str | None = option(
        None, "Pixel maps", "A file with each pixel's offset, variance and gain.", expert=True
    )
    maps_x_px: int | None = option(
        None, "Movie's left edge", "Its column in larger maps.", unit="px", expert=True, ge=0
    )
    maps_y_px: int | None = option(
        None, "Movie's top edge", "Its row in larger maps.", unit="px", expert=True, ge=0
    )


class Camera(Section):
    """variance = excess * gain * (mean - offset) + read_variance + misfit, in camera counts.

    The movie fixes that line. Stated values only share it out: `excess` (2 for an EMCCD) and
    `misfit` take up what they leave over. The maps hold each pixel's departure from the line.
    `sources` says where kind, gain, offset and read_variance came from, and `errors` has the
    standard errors of those that were measured. `notes` are for the user.
    """

    gain: float
    offset: float
    read_variance: float
    excess: float = 1.0
    misfit: float = 0.0
    kind: Kind = "scmos"
    sources: dict[str, Source] = {}  # noqa: RUF012
    errors: dict[str, float] = {}  # noqa: RUF012
    notes: tuple[str, ...] = ()
    saturation: float | None = None
    bad_pixels: Array | None = None
    extra_offset: Array | None = None
    extra_variance: Array | None = None
    relative_gain: Array | None = None

    @property
    def slope(self) -> float:
        return self.gain * self.excess

    def variance(self, mean: "float | Array") -> "float | Array":
        """The noise variance of a typical pixel with this mean count."""
        return self.slope * (mean - self.offset) + self.read_variance + self.misfit
