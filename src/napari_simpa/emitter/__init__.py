"""The default model: a reversible-jump sampler over blinks. See docs/emitter-model.md."""

from napari_simpa.emitter.learning import learn
from napari_simpa.emitter.model import EmitterModel

__all__ = ["EmitterModel", "learn"]
