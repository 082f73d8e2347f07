"""The Poisson-Gaussian camera model and its estimation."""

from napari_simpa.camera.calibration import calibrate
from napari_simpa.camera.maps import compute_maps, load_maps, save_maps
from napari_simpa.camera.study import Study, study_camera
from napari_simpa.camera.units import standardize

__all__ = [
    "Study",
    "calibrate",
    "compute_maps",
    "load_maps",
    "save_maps",
    "standardize",
    "study_camera",
]
