"""Where the residual looks like a spot: the seeds of births."""

import numpy as np

from napari_simpa.emitter.state import PAD, Record
from napari_simpa.jit import kernel


def matched_filter(sigma_px: float) -> np.ndarray:
    """One axis of a Gaussian filter that leaves white noise with unit variance."""
    reach = int(2 * sigma_px + 0.5)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma_px) ** 2)
    return (taps / np.linalg.norm(taps)).astype(np.float32)


@kernel
def find_peaks(pixels: np.ndarray, taps: np.ndarray, level: float, seeds: Record) -> int:
    """Fill `seeds` with the filtered residual's maxima above `level`, and return their number."""
    frames, height, _, width = pixels.shape
    reach, count, columns = len(taps) // 2, 0, width - 2 * PAD
    scaled, score = np.zeros((height, width), np.float32), np.zeros((height, width), np.float32)
    line = np.empty(width, np.float32)
    for frame in range(frames):
        for row in range(PAD, height - PAD):
            residual, weight, out = pixels[frame, row, 0], pixels[frame, row, 1], scaled[row]
            for column in range(width):
                out[column] = residual[column] * np.sqrt(weight[column])
        for row in range(PAD, height - PAD):
            out = score[row, PAD:]
            line[:] = out[:] = 0
            for k in range(len(taps)):
                source, tap = scaled[row + k - reach], taps[k]
                for column in range(width):
                    line[column] += tap * source[column]
            for k in range(len(taps)):
                source, tap = line[PAD + k - reach :], taps[k]
                for column in range(columns):
                    out[column] += tap * source[column]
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
def _vertex(before: float, peak: float, after: float) -> float:
    return 0.5 * (after - before) / (2 * peak - before - after)
