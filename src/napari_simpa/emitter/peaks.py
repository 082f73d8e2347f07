"""Where the residual looks like a spot: the seeds of births."""

import numpy as np

from napari_simpa.emitter.lanes import LANES, load, spread, store
from napari_simpa.emitter.state import PAD, Record
from napari_simpa.jit import kernel


def matched_filter(sigma_px: float) -> np.ndarray:
    """One axis of a Gaussian filter that leaves white noise with unit variance."""
    reach = min(int(2 * sigma_px + 0.5), PAD - 1)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma_px) ** 2)
    return (taps / np.linalg.norm(taps)).astype(np.float32)


@kernel
def find_peaks(pixels: np.ndarray, taps: np.ndarray, level: float, seeds: Record) -> int:
    """Fill `seeds` with the filtered residual's maxima above `level`, and return their number."""
    frames, height, _, width = pixels.shape
    count = 0
    scaled, line, score = np.zeros((3, height, width), np.float32)
    for frame in range(frames):
        for row in range(PAD, height - PAD):
            residual, weight, out = pixels[frame, row, 0], pixels[frame, row, 1], scaled[row]
            for column in range(width):
                out[column] = residual[column] * np.sqrt(weight[column])
        _filter(scaled, taps, width, line)
        _filter(line, taps, 1, score)
        for row in range(PAD, height - PAD):
            above, here, below = score[row - 1], score[row], score[row + 1]
            high = 0
            for x in range(width):  # This loop vectorises, and spares most rows the next.
                high += here[x] > level
            for x in range(PAD, width - PAD if high else 0):
                peak = here[x]
                if (
                    peak > level
                    and peak > max(here[x - 1], above[x - 1], above[x], above[x + 1])
                    and peak >= max(here[x + 1], below[x - 1], below[x], below[x + 1])
                    and count < len(seeds)
                ):
                    seed, count = seeds[count], count + 1
                    seed.first = seed.last = frame
                    seed.x = x - PAD + _vertex(here[x - 1], peak, here[x + 1])
                    seed.y = row - PAD + _vertex(above[x], peak, below[x])
    return count


@kernel
def _filter(image: np.ndarray, taps: np.ndarray, stride: int, out: np.ndarray) -> None:
    """Convolve a padded frame along one axis, whose neighbours lie `stride` values apart."""
    width = image.shape[1]
    for at in range(PAD * width, (len(image) - PAD) * width, LANES):
        sums, start = spread(0), at - len(taps) // 2 * stride
        for k in range(len(taps)):
            sums += spread(taps[k]) * load(image, start + k * stride)
        store(out, at, sums)


@kernel
def _vertex(before: float, peak: float, after: float) -> float:
    return 0.5 * (after - before) / (2 * peak - before - after)
