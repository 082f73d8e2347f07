"""How localisations are chosen among the stored candidates."""

from typing import Literal

from napari_simpa.settings.base import Section, option


class ThresholdSettings(Section):
    scheme: Literal["adaptive", "conventional", "fixed"] = option(
        "adaptive", "Scheme", "How to decide which candidates are molecules."
    )
    false_discovery_percent: float = option(
        5.0,
        "False localisations",
        "Emitter model, adaptive scheme: at most this share is expected to be false.",
        unit="%",
        symbol="FDR",
        gt=0,
        lt=100,
    )
    level: float = option(
        0.5, "Fixed level", "Keep candidates whose probability or score is higher.", ge=0, le=1
    )
