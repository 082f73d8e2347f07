"""Starting values: the cumulant estimate, and one start for each likely mode."""

import numpy as np
from scipy import fft

from napari_simpa.camera.bleaching.em import Series
from napari_simpa.camera.bleaching.kernels import fit_decays
from napari_simpa.errors import SimpaError

ALTERNATIONS = 12
NO_GAIN = "The series' noise does not grow with its light, so it shows no gain."


def least_squares_decays(series: Series, offset: float) -> np.ndarray:
    """Each pixel's (amplitude, rate) at this offset."""
    decays = np.full((len(series.counts), 2), 1 / series.counts.shape[1])
    series.map(lambda run: fit_decays(series.counts[run], offset, decays[run], 8))
    return decays


def light_of(decays: np.ndarray, frames: int) -> np.ndarray:
    """The counts above the offset that these decays give, indexed [pixel, frame]."""
    return decays[:, :1] * np.exp(-decays[:, 1:] * np.arange(frames))


def cumulant_start(series: Series) -> np.ndarray:
    """(gain, offset, variance): decays and offset by alternating least squares, then the rest.

    The offset's step allows for the decays' response to it, so it needs few alternations.
    """
    counts = series.counts
    frames, means = counts.shape[1], counts.mean(1)
    offset, stride = float(means.min()), float(np.ptp(means) + counts[0].std())
    decays = least_squares_decays(series, offset)
    for _ in range(ALTERNATIONS):
        series.tick()
        residual, response = fit_decays(counts, offset, decays, 3).sum(0)
        offset += float(np.clip(residual / max(response, 1e-9), -stride / 8, stride / 8))
    fit_decays(counts, offset, decays, 3)

    light = light_of(decays, frames)
    squares = ((counts - offset - light) ** 2).ravel() * frames / (frames - 2)
    light = light.ravel()
    if not light.std() > 0:
        raise SimpaError("The series is constant, so it shows no bleaching to calibrate from.")
    expected = np.ones_like(light)
    for _ in range(3):
        gain, variance = np.polyfit(light, squares, 1, w=1 / expected)
        expected = np.maximum(gain * light + variance, 0.2 * squares.mean())
    if not gain > 0:
        raise SimpaError(NO_GAIN)
    return np.array([gain, offset, variance])


def mode_starts(series: Series, start: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """A start for the smooth mode, and one for the mode of whole photons if they show.

    When read noise is small beside the gain, the counts' histogram is a comb. Its period, phase
    and contrast give the gain, the offset to within whole photons, and the variance.
    """
    gain, offset, variance = start

    def offset_with(wanted: float) -> float:
        return offset + (wanted - variance) / gain

    smooth = max(variance, gain**2 / 3)  # too noisy for a comb, whose false modes would trap it
    comb = None

    lowest, width = float(series.counts.min()), gain / 32
    bins = np.minimum(np.round((series.counts.ravel() - lowest) / width), 2**19).astype(int)
    size = fft.next_fast_len(16 * (int(bins.max()) + 256), real=True)
    spectrum = fft.rfft(np.bincount(bins), size) / bins.size
    first = size // 40
    peak = first + int(np.abs(spectrum[first : size // 26]).argmax())
    if (contrast := abs(spectrum[peak])) > 4 / bins.size**0.5:
        period = size * width / peak
        tooth = lowest - np.angle(spectrum[peak]) / (2 * np.pi) * period
        blur = -np.log(contrast) * period**2 / (2 * np.pi**2)
        nearest = round((offset_with(blur) - tooth) / period)
        comb = np.array([period, tooth + nearest * period, blur])
    return np.array([gain, offset_with(smooth), smooth]), comb
