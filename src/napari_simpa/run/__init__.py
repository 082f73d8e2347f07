"""Plans blocks, hands them to threads or Dask, stores them and reports progress."""

from napari_simpa.run.imported import open_results
from napari_simpa.run.models import measure, measure_camera
from napari_simpa.run.results import Results
from napari_simpa.run.resume import fits
from napari_simpa.run.runner import Progress, localize, run
from napari_simpa.run.stored import Run, open_run
from napari_simpa.run.warm import warm_up

__all__ = [
    "Progress",
    "Results",
    "Run",
    "fits",
    "localize",
    "measure",
    "measure_camera",
    "open_results",
    "open_run",
    "run",
    "warm_up",
]
