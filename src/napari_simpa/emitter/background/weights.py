"""Each pixel's weight: one over the variance of its noise and of what the model gets wrong."""

import numpy as np

from napari_simpa.emitter.background.bins import blur
from napari_simpa.emitter.state import PAD
from napari_simpa.jit import kernel

LEAST_VARIANCE = 0.5  # below about one count, noise is far from Gaussian
_SPOT_BINS, _INNER_BINS, _OUTER_BINS = 0.6, 1.2, 1.8  # blurs: of a spot, and of a ring's two sides
_BEYOND = 3.9  # the error of leaving out the far halo: enough for the tail of an Airy pattern
_WITHIN, _BEST_SHAPE, _WORST_SHAPE = 9.0, 0.01, 0.05  # that of the near halo, over the shape's


def glare(light: np.ndarray) -> np.ndarray:
    """The mean square of the light in a ring around each bin."""
    squared = blur(np.maximum(light, 0), _SPOT_BINS, 0) ** 2
    hole = (_INNER_BINS / _OUTER_BINS) ** 2 * blur(squared, _INNER_BINS, 0)
    return blur(squared, _OUTER_BINS, 0) - hole


def halo_share(shape_error: float, sigma_px: float, radius_px: int) -> np.float32:
    """The variance for each unit of `glare`, from the far light of spots.

    That light is not modelled beyond a spot's radius, and within it only as well as the shape is
    known. Around a bright spot it would be fitted as a ring of faint molecules.
    """
    within = _WITHIN * (np.clip(shape_error, _BEST_SHAPE, _WORST_SHAPE) - _BEST_SHAPE)
    return np.float32((sigma_px * (_BEYOND * (sigma_px / radius_px) ** 2 + within)) ** 2)


@kernel
def _between(length: int, bins: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two bins that each pixel is interpolated from, and the share of the second."""
    low, high = np.empty(length, np.uint32), np.empty(length, np.uint32)
    share = np.empty(length, np.float32)
    for index in range(length):
        place = (index + 0.5) * bins / length - 0.5
        first = max(min(int(place), bins - 2), 0)
        low[index], high[index], share[index] = first, min(first + 1, bins - 1), place - first
    return low, high, share


@kernel
def _widen(bins: np.ndarray, between: tuple[np.ndarray, ...], wide: np.ndarray) -> None:
    """Interpolate each row of one frame's bins to all columns."""
    left, right, across = between
    for i in range(len(wide)):
        coarse, fine = bins[i], wide[i]
        for column in range(len(fine)):
            start = coarse[left[column]]
            fine[column] = start + across[column] * (coarse[right[column]] - start)


@kernel
def reweigh(
    pixels: np.ndarray,
    signal: np.ndarray,
    floor: np.ndarray,
    background: np.ndarray,
    bins: np.ndarray,
    texture: np.ndarray,
    halo_variance: np.ndarray,
    shape_error: float,
    fitted: bool,
) -> None:
    """Put `bins` and `texture` in place of the old `background`, and set the weights to match.

    Before anything is `fitted`, the data stand in for the spots. The `halo_variance`, also in bins,
    counts only where it exceeds that of the spots, so it costs their cores nothing.
    """
    frames, rows, columns = signal.shape
    levels, halos = np.empty((2, bins.shape[1], columns), np.float32)
    zero, least, error = np.float32(0), np.float32(LEAST_VARIANCE), np.float32(shape_error**2)
    sideways = _between(columns, bins.shape[2])
    top, bottom, downward = _between(rows, bins.shape[1])
    for frame in range(frames):
        _widen(bins[frame], sideways, levels)
        _widen(halo_variance[frame], sideways, halos)
        for row in range(rows):
            residual, weight = pixels[frame, PAD + row, 0, PAD:], pixels[frame, PAD + row, 1, PAD:]
            seen, level, dark = signal[frame, row], background[frame, row], floor[row]
            above, below, down = levels[top[row]], levels[bottom[row]], downward[row]
            fine, halo_above, halo_below = texture[row], halos[top[row]], halos[bottom[row]]
            for column in range(columns):
                new = above[column] + down * (below[column] - above[column]) + fine[column]
                halo = halo_above[column] + down * (halo_below[column] - halo_above[column])
                spots = seen[column] - (level[column] + residual[column] if fitted else new)
                residual[column] += level[column] - new
                level[column], spots = new, max(spots, zero)
                variance = max(new + dark[column], least) + max(spots + error * spots * spots, halo)
                weight[column] = np.float32(1) / variance if weight[column] > 0 else zero
