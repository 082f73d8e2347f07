"""Checks of a finished table: resolution, precision, counts over time and sub-pixel bias.

Fourier ring correlation: Nieuwenhuizen and others (2013), Nature Methods 10, 557.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import fft, stats

from napari_simpa.analysis.blinks import POSITION, central, merge_blinks
from napari_simpa.analysis.molecules import group_blinks
from napari_simpa.analysis.nena import Nena, nena
from napari_simpa.errors import SimpaError
from napari_simpa.progress import Checkpoint, carry_on

__all__ = ["Frc", "Nena", "SubPixel", "frc", "frc_between", "nena", "per_frame", "sub_pixel"]

FRC_THRESHOLD = 1 / 7
_SIDE = 2048
_SPLITS = 8
_SMOOTHING = 0.08  # as a share of the frequency
_FEWEST_BLINKS = 100
_MOST_BLINKS = 50_000
_SUB_PIXEL_BINS = 10

Halves = tuple[np.ndarray, np.ndarray]


class Frc(NamedTuple):
    """The smoothed curve, and where it falls to `FRC_THRESHOLD` (None if it does not)."""

    resolution_px: float | None
    frequency_per_px: np.ndarray
    correlation: np.ndarray


class SubPixel(NamedTuple):
    """`counts[axis]` (x, then y) is a histogram over one pixel, from -0.5 to 0.5 of its centre.

    `ripple` is the relative height of the strongest wave in them, and `p_value` the chance of one
    so high in unbiased positions.
    """

    counts: np.ndarray
    ripple: float
    p_value: float

    @property
    def uniform(self) -> bool:
        return self.p_value > 0.001 or self.ripple < 0.05


def frc(rows: pd.DataFrame, checkpoint: Checkpoint = carry_on) -> Frc:
    """The resolution, from random pairs of halves that share no molecule."""
    blinks = merge_blinks(rows)
    if len(blinks) < _FEWEST_BLINKS:
        raise SimpaError(f"The resolution needs at least {_FEWEST_BLINKS} blinks.")
    blinks = blinks[central(blinks[POSITION].to_numpy(), _MOST_BLINKS)]
    molecule = group_blinks(blinks, checkpoint)
    positions = blinks[POSITION].to_numpy(float)
    coins = np.random.default_rng(0).random((_SPLITS, len(blinks)))[:, molecule] < 0.5
    return _frc([(positions[half], positions[~half]) for half in coins])


def frc_between(first: pd.DataFrame, second: pd.DataFrame) -> Frc:
    """The ring correlation of two tables."""
    return _frc([(first[POSITION].to_numpy(float), second[POSITION].to_numpy(float))])


def _frc(splits: list[Halves]) -> Frc:
    """The mean of the splits' curves, on a grid that suits the resolution of the first."""
    extent_px = max(np.ptp(np.concatenate(splits[0]), axis=0).max(), 1.0)
    step_px = extent_px / _SIDE
    for _ in range(4):
        result = _on_grid(splits[:1], step_px, extent_px)
        if (result.resolution_px or 0) > 5 * step_px:
            break
        step_px /= 4
    if result.resolution_px is None:
        return result
    return _on_grid(splits, result.resolution_px / 10, extent_px)


def _correlation(halves: Halves, step_px: float, ring: np.ndarray) -> np.ndarray:
    """The field is wrapped around a fixed grid, which samples the same spectrum less densely."""
    spectra = []
    for positions in halves:
        column, row = (np.floor(positions / step_px).astype(np.int64) % _SIDE).T
        image = np.bincount(row * _SIDE + column, minlength=_SIDE**2).reshape(_SIDE, _SIDE)
        spectra.append(fft.rfft2(image.astype(np.float32)).ravel())
    a, b = spectra
    cross, power_a, power_b = (
        np.bincount(ring.ravel(), (u * v.conj()).real)[: _SIDE // 2]
        for u, v in ((a, b), (a, a), (b, b))
    )
    return cross / np.sqrt(power_a * power_b).clip(1e-12)


def _on_grid(splits: list[Halves], step_px: float, extent_px: float) -> Frc:
    ring = np.rint(_SIDE * np.hypot(fft.fftfreq(_SIDE)[:, None], fft.rfftfreq(_SIDE))).astype(int)
    correlation = np.mean([_correlation(halves, step_px, ring) for halves in splits], axis=0)
    frequency = np.arange(_SIDE // 2) / (_SIDE * step_px)
    # Rings are independent only if 1 / extent apart, so the low ones need a width of their own.
    width = _SMOOTHING * frequency + 2 / min(extent_px, _SIDE * step_px)
    weights = np.exp(-(((frequency - frequency[:, None]) / width[:, None]) ** 2) / 2)
    correlation = weights @ correlation / weights.sum(axis=1)
    below = int(np.argmax(correlation < FRC_THRESHOLD))
    if below == 0:
        return Frc(None, frequency, correlation)
    crossing = [below, below - 1]
    cutoff = np.interp(FRC_THRESHOLD, correlation[crossing], frequency[crossing])
    return Frc(float(1 / cutoff), frequency, correlation)


def per_frame(rows: pd.DataFrame, frames: int) -> np.ndarray:
    """The number of localisations in each frame of the movie."""
    return np.bincount(rows["frame"].to_numpy(np.int64), minlength=frames)


def sub_pixel(rows: pd.DataFrame) -> SubPixel:
    """Test whether positions, before drift correction, favour some part of the camera's pixel.

    Nearby blinks may come from one molecule or structure, so the test counts 2x2 pixels as one.
    """
    positions = merge_blinks(rows)[POSITION].to_numpy(float)
    pixel = np.floor(positions + 0.5)
    within = positions - pixel
    counts = np.array([np.histogram(axis, _SUB_PIXEL_BINS, (-0.5, 0.5))[0] for axis in within.T])
    if len(positions) == 0:
        return SubPixel(counts, 0.0, 1.0)
    unit = pd.factorize((pixel // 2) @ (1, 1j))[0]
    ripples, chances = [], []
    for phase in (2 * np.pi * harmonic * axis for harmonic in (1, 2) for axis in within.T):
        sums = np.array([np.bincount(unit, wave(phase)) for wave in (np.cos, np.sin)])
        total = np.hypot(*sums.sum(axis=1))
        ripples.append(2 * total / len(positions))
        chances.append(stats.chi2.sf(2 * total**2 / np.sum(sums**2), 2))
    strongest = np.lexsort((np.negative(ripples), chances))[0]
    return SubPixel(counts, float(ripples[strongest]), min(1.0, len(chances) * min(chances)))
