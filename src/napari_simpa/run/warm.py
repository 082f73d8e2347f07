"""Compile the kernels into numba's cache, ahead of their first use."""


def warm_up() -> None:
    """Run tiny jobs with both models."""
    from napari_simpa.run.runner import localize
    from napari_simpa.settings import Frames, Settings
    from napari_simpa.simulate.blinking import Scene, simulate

    movie = simulate(Scene(), 0)[0]
    for model in ("emitter", "window"):
        localize(movie, Settings(model=model, effort="fast", frames=Frames(stop=2)))
