"""The Poisson-Gaussian camera model and its estimation."""

from napari_simpa.camera.calibration import calibrate
from napari_simpa.camera.units import standardize

__all__ = ["calibrate", "standardize"]
