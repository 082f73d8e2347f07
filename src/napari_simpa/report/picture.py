"""A run's or a table's reconstruction, as a file."""

from pathlib import Path

import numpy as np

from napari_simpa.analysis.reconstruction import Reconstruction
from napari_simpa.io.files import refuse_existing
from napari_simpa.io.images import white_level, write_image
from napari_simpa.run import Results
from napari_simpa.settings.render import RenderSettings


def reconstruct(results: Results, settings: RenderSettings | None = None) -> Reconstruction:
    settings = settings or results.settings.render
    rows = results.unthresholded if settings.method == "posterior" else results.selection
    return Reconstruction(rows.among, results.shape, results.pixel_size_nm, settings, rows.kept)


def save_picture(reconstruction: Reconstruction, path: str | Path) -> None:
    """Write a .png with a scale bar, or an OME-TIFF (.tif) of localisations per pixel."""
    refuse_existing(path)
    image, pixel_px = reconstruction.image(), reconstruction.pixel_px
    if reconstruction.settings.colour_by_time:
        image = _true_colour(image)
    camera_nm = reconstruction.pixel_size_nm
    write_image(image, path, camera_nm and camera_nm * pixel_px, pixel_px=pixel_px)


def _true_colour(image: np.ndarray) -> np.ndarray:
    """Pixels that are too bright keep their hue."""
    brightest = image.max(axis=-1, keepdims=True)
    image *= 255 / np.maximum(brightest, white_level(brightest))
    return image.round().astype(np.uint8)
