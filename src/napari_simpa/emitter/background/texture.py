"""Steady background that is too fine for the bins, such as a cell's edge.

Left in, it would be fitted as faint molecules that never go out. It is measured in the frames where
each bin is dark, so it cannot take over the light of molecules that blink.
"""

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter

from napari_simpa.emitter.background.start import Guess
from napari_simpa.emitter.state import PAD
from napari_simpa.jit import kernel
from napari_simpa.priors.emitter import faintest_pixel, typical_pixel
from napari_simpa.settings.emitter import EmitterPriors

_LEAST_SHARE, _FEWEST_FRAMES = 0.25, 6  # that must be dark, or the bin may never be
_BLINKS = 4  # that must fit in the block end to end, or steady light may well be a blink
_HARMLESS = 0.3  # of a pixel's noise: too faint to pass for a molecule


class Texture:
    def __init__(
        self, guess: Guess, priors: EmitterPriors, excess: float, size: tuple[int, ...]
    ) -> None:
        frames = len(guess.dark)
        self.dark = guess.dark & (guess.dark.sum(0) >= max(_LEAST_SHARE * frames, _FEWEST_FRAMES))
        self.sigma_px, self.harmless = priors.width_px, _HARMLESS * guess.noise
        self.faintest = faintest_pixel(priors) / excess
        self.typical = typical_pixel(priors) / excess
        self.image = np.zeros(size, np.float32)
        self.possible = frames >= _BLINKS * priors.blink_frames

    def improve(self, pixels: np.ndarray) -> bool:
        """Take up what the residual shows, and say whether the image changed.

        What may be a molecule is left to the fit. Once nothing is found, it stays so.
        """
        if not self.possible:
            return False
        sums, counts = _dark_sums(pixels, self.dark)
        both = np.array([sums + counts * self.image, counts])
        sums, counts = gaussian_filter(both, 0.7 * self.sigma_px, axes=(1, 2))
        mean = sums / (counts + 1)
        clear = mean * (1 - self.harmless**2 / np.maximum(mean**2, self.harmless**2))
        if mean.max() > self.faintest:
            clear *= ~maximum_filter(self._molecules(mean), 2 * int(4 * self.sigma_px) + 1)
        self.possible = bool(self.image.any() or clear.max() > self.harmless)
        self.image = clear * self.possible
        return self.possible

    def _molecules(self, image: np.ndarray) -> np.ndarray:
        """Peaks that fall away on all sides, as edges and ridges do not; and whatever is bright."""
        reach = round(3 * self.sigma_px)
        ring = np.rint(np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1])) == reach
        around = maximum_filter(image, footprint=ring, mode="constant")
        return (image - around > self.faintest) | (image > self.typical)


@kernel
def _dark_sums(pixels: np.ndarray, dark: np.ndarray) -> np.ndarray:
    """Each pixel's total residual over the frames in which its bin is dark, and their number."""
    rows, columns = pixels.shape[1] - 2 * PAD, pixels.shape[3] - 2 * PAD
    sums, chosen = np.zeros((2, rows, columns), np.float32), np.empty(columns, np.float32)
    owner = (np.arange(1, columns + 1) * dark.shape[2] - 1) // columns
    for frame in range(len(dark)):
        for i in range(dark.shape[1]):
            for column in range(columns):
                chosen[column] = dark[frame, i, owner[column]]
            for row in range(i * rows // dark.shape[1], (i + 1) * rows // dark.shape[1]):
                line, total, count = pixels[frame, PAD + row], sums[0, row], sums[1, row]
                residual, weight = line[0, PAD:], line[1, PAD:]
                for column in range(columns):
                    used = chosen[column] if weight[column] > 0 else np.float32(0)
                    total[column] += used * residual[column]
                    count[column] += used
    return sums
