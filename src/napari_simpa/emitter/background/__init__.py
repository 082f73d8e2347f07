"""A block's background and its pixels' weights, both estimated from the current fit."""

import numpy as np

from napari_simpa.emitter.background.bins import bin_image, bin_residual, blur, smooth
from napari_simpa.emitter.background.start import first_guess
from napari_simpa.emitter.background.texture import Texture
from napari_simpa.emitter.background.weights import LEAST_VARIANCE, glare, halo_share, reweigh
from napari_simpa.psf import radius
from napari_simpa.settings.emitter import EmitterPriors, Psf

_HASTE = 3.0  # extra steps down under a crowd, whose spots hide most of a high first guess


class Background:
    """Keeps `image` out of the residual in `pixels`, and sets the weights there."""

    def __init__(
        self,
        pixels: np.ndarray,
        signal: np.ndarray,
        floor: np.ndarray,
        excess: float,
        psf: Psf,
        priors: EmitterPriors,
    ) -> None:
        self.pixels, self.signal, self.floor = pixels, signal, floor
        guess = first_guess(pixels, floor, priors.width_px)
        self.image, self.bins, self.glare = np.zeros_like(signal), guess.level, glare(guess.light)
        self.calm, self.texture = guess.calm, Texture(guess, priors, excess, floor.shape)
        self.assume(psf, priors)
        self._settle(fitted=False)

    def assume(self, psf: Psf, priors: EmitterPriors) -> None:
        self.shape_error = priors.shape_error
        self.halo_variance = self.glare * halo_share(self.shape_error, priors.width_px, radius(psf))

    def variance(self) -> float:
        """Of a typical pixel without spots."""
        return max(self.bins.mean() + self.floor.mean(), LEAST_VARIANCE)

    def reweigh(self, fitted: bool = True) -> None:
        images = self.pixels, self.signal, self.floor, self.image
        errors = self.halo_variance, self.shape_error
        reweigh(*images, self.bins, self.texture.image, *errors, fitted)

    def refresh(self) -> None:
        """Estimate the background and the weights again."""
        change = bin_residual(self.pixels, self.bins.shape)
        haste = _HASTE * (1 - self.calm) * np.minimum(blur(change.mean(0), 1, 0), 0)
        texture = bin_image(self.texture.image, self.calm.shape)  # or the bins would drain into it
        self.bins = smooth(self.bins + texture + change + haste, self.calm)
        self._settle(fitted=True)

    def _settle(self, fitted: bool) -> None:
        self.reweigh(fitted)
        if self.texture.improve(self.pixels):
            self.reweigh(fitted)
