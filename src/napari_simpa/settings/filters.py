"""Reversible filters, which hide localisations after thresholds and drift correction."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from napari_simpa.settings.base import Section, option

Polygon = Annotated[tuple[tuple[float, float], ...], Field(min_length=3)]
"""Corners as (x_px, y_px)."""


class Range(Section):
    low: float | None = option(None, "At least", "In the column's own unit.")
    high: float | None = option(None, "At most", "In the column's own unit.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("the lower limit is above the upper one")
        return self


class FilterSettings(Section):
    ranges: dict[str, Range] = option({}, "Ranges", "The values to keep, by column.")
    regions: tuple[Polygon, ...] = option((), "Regions", "Keep what lies in any of these outlines.")
    neighbours: int = option(
        0, "Fewest neighbours", "Hide blinks with fewer other blinks nearby.", ge=0, le=10_000
    )
    radius_px: float = option(
        0.5, "Neighbours within", "In camera pixels.", unit="px", ge=0.01, le=100
    )
