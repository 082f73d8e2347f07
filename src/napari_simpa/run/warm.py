"""Compile kernels into numba's cache ahead of their first use, by running tiny jobs."""

from napari_simpa.run.runner import localize
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update

_TINY = {"frames.stop": 8, "emitter.sweeps": 10, "window.iterations": 10}
_VARIANTS: dict[str, list[dict[str, object]]] = {
    "emitter": [{}, {"effort": "fast", "emitter.sweeps": None}],
    "window": [{}, {"window.scheme": "localisation"}],
}


def warm_up(*models: str) -> None:
    """Compile what it takes to run these models, or both, and to show their results."""
    from napari_simpa.analysis.blinks import link
    from napari_simpa.analysis.render import Extent, render
    from napari_simpa.simulate.blinking import Scene, simulate

    movie = simulate(Scene(shape=(100, 32, 32)))[0]
    for model in models or _VARIANTS:
        settings = update(Settings(), {"model": model, **_TINY})
        for variant in _VARIANTS[model]:
            result = localize(movie, update(settings, variant))
            settings = settings.model_copy(update={"measured": result.settings.measured})
            result.map("posterior")[0]
            render(result.localizations, Extent.of_frame(result.shape), 0.5)
            link(result.localizations.assign(uncertainty_px=1.0))
