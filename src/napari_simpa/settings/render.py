"""How the reconstruction is drawn."""

from typing import Literal

from napari_simpa.settings.base import Section, option

Method = Literal["gaussian", "histogram", "posterior"]


class RenderSettings(Section):
    method: Method = option(
        "gaussian",
        "Draw as",
        "Gaussian blurs each localisation by its uncertainty. Histogram counts them. "
        "Posterior uses no threshold: it weighs every candidate by its probability.",
    )
    pixel_nm: float | None = option(
        None, "Image pixel", "By default, as fine as the zoom needs.", unit="nm", ge=0.1
    )
    magnification: float | None = option(
        None,
        "Magnification",
        "Image pixels per camera pixel, for a movie whose pixel size is unknown.",
        ge=0.1,
        le=1000,
    )
    colour_by_time: bool = option(False, "Colour by time", "Early frames blue, late frames red.")
