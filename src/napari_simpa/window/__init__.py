"""The window model of Kiagias (2019): 3x3 sums over a hidden field of On and Off pixels."""

from napari_simpa.window.learning import learn
from napari_simpa.window.model import WindowModel

__all__ = ["WindowModel", "learn"]
