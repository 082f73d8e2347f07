"""The window model: the user's choices, and the priors elicited from the movie."""

from napari_simpa.settings.base import Section, option


class WindowSettings(Section):
    d: float | None = option(
        None, "Background share", "Background over a molecule's peak.", symbol="d", gt=0, lt=1
    )


class WindowPriors(Section):
    d: float
