"""How localisations are chosen among the stored candidates."""

from itertools import pairwise
from typing import Literal

from pydantic import field_validator

from napari_simpa.settings.base import Section, option

Steps = tuple[tuple[int, float], ...]
"""Pairs of a field sum and the level that holds from that sum upwards."""

# Tables 5.3.1, 5.5.1 and 5.6.1 of Kiagias (2019).
PRESETS: dict[str, Steps] = {
    "circles": ((0, 0.60), (12, 0.45), (15, 0.40), (18, 0.35)),
    "tubulin": ((0, 0.95), (5, 0.75), (7, 0.60), (8, 0.55), (10, 0.45), (13, 0.40), (16, 0.35)),
    "suresim": ((0, 0.65), (12, 0.50), (15, 0.45), (18, 0.40)),
}


class ThresholdSettings(Section):
    scheme: Literal["adaptive", "conventional", "fixed"] = option(
        "adaptive", "Scheme", "How to decide which candidates are molecules."
    )
    false_discovery_percent: float = option(
        0.5,
        "False localisations",
        "Emitter model, adaptive scheme: at most this share is expected to be false.",
        unit="%",
        symbol="FDR",
        gt=0,
        lt=100,
    )
    signal_to_noise: float = option(
        5.0,
        "Least signal to noise",
        "Window model, adaptive scheme: how clearly the pixels must show a molecule.",
        ge=4,
        le=1000,
    )
    level: float = option(
        0.5, "Fixed level", "Keep candidates whose probability or score is higher.", ge=0, le=1
    )
    preset: Literal["circles", "tubulin", "suresim"] = option(
        "circles", "Preset", "Conventional scheme: the thesis's levels for one of its data sets."
    )
    steps: Steps | None = option(
        None,
        "Levels",
        "Conventional scheme: pairs of a count of On pixels among 5x5 and the level that holds "
        "from that count upwards. By default, the preset's.",
        expert=True,
    )

    @field_validator("steps")
    @classmethod
    def _check_steps(cls, steps: Steps | None) -> Steps | None:
        if steps is None:
            return None
        sums = [field_sum for field_sum, _ in steps]
        if sums[:1] != [0] or sums[-1] > 25 or any(a >= b for a, b in pairwise(sums)):
            raise ValueError("the counts must start at 0 and rise to at most 25")
        if not all(0 <= level <= 1 for _, level in steps):
            raise ValueError("the levels must lie between 0 and 1")
        return steps

    @property
    def steps_in_force(self) -> Steps:
        return self.steps or PRESETS[self.preset]
