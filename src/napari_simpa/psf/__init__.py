"""Spot shapes, in one form for the samplers.

A `Psf` holds one image for each of `KNOTS`, values of a shape coordinate that is standard normal
among molecules and stands for defocus. An image gives the share of the light on a pixel against
that pixel's offset from the molecule, sampled `STEPS` times a pixel.
"""

import numpy as np
from scipy.ndimage import map_coordinates

from napari_simpa.settings.emitter import Psf

STEPS = 8
MAX_RADIUS_PX = 8
KNOTS = np.arange(-2.0, 3.0)


def offsets(radius_px: int) -> tuple[np.ndarray, np.ndarray]:
    """The y and x of an image's samples, in pixels from the molecule."""
    axis = np.arange(-radius_px * STEPS, radius_px * STEPS + 1) / STEPS
    return axis[:, None], axis[None, :]


def radius_for(sigma_px: float) -> int:
    """How far a spot of this width is followed."""
    return int(np.clip(np.ceil(5.5 * sigma_px), 4, MAX_RADIUS_PX))


def from_images(spots: np.ndarray) -> Psf:
    """Normalise each image, and give it the width of the Gaussian that best matches it."""
    spots = spots / spots.sum((1, 2), keepdims=True) * STEPS**2
    _, x = offsets(spots.shape[-1] // (2 * STEPS))
    widths = np.geomspace(0.35, 6, 1000)
    profiles = np.exp(-0.5 * (x / widths[:, None]) ** 2)
    match = (profiles.T * (spots @ profiles.T)).sum(1) / (profiles**2).sum(1)
    sigma_px = np.sqrt(widths[match.argmax(1)] ** 2 - 1 / 12)  # less the pixel's own width
    return Psf(images=spots.astype(np.float32), sigma_px=sigma_px)


def magnified(psf: Psf, factor: float) -> Psf:
    """The same spot, this many times wider."""
    if factor == 1:
        return psf
    centre = psf.images.shape[-1] // 2
    reach = int(np.clip(np.ceil(radius(psf) * factor), 2, MAX_RADIUS_PX))
    source = [axis * STEPS / factor + centre for axis in np.broadcast_arrays(*offsets(reach))]
    return from_images(np.array([map_coordinates(image, source, order=1) for image in psf.images]))


def radius(psf: Psf) -> int:
    """How far this spot is followed, in pixels."""
    return psf.images.shape[-1] // (2 * STEPS)


def width(psf: Psf) -> float:
    """The typical spot's sigma, in pixels."""
    return float(psf.sigma_px[len(KNOTS) // 2])


def width_spread(psf: Psf) -> float:
    """The standard deviation of sigma among molecules."""
    return float(np.hypot(np.std(psf.sigma_px) / np.std(KNOTS), 1e-3))
