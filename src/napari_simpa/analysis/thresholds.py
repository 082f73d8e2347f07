"""Choose localisations among a run's candidates.

The fixed and conventional schemes are those of Kiagias (2019), section 5.3.1. The adaptive scheme
bounds the expected share of false rows where there are probabilities, and otherwise keeps the rows
that the window model confirmed on the pixel values.
"""

import numpy as np
import pandas as pd

from napari_simpa.settings.thresholds import Steps, ThresholdSettings

_ISOLATED_FIELD_SUM = 9
_BINS = 2**14
_CHUNK = 2**18  # rows, which stay in the processor's cache


def select(candidates: pd.DataFrame, settings: ThresholdSettings) -> pd.DataFrame:
    """The rows that pass, in their order."""
    return candidates[passing(candidates, settings)]


def passing(candidates: pd.DataFrame, settings: ThresholdSettings) -> np.ndarray:
    name = "probability" if "probability" in candidates else "score"
    values = candidates[name].to_numpy(np.float32)
    if settings.scheme == "fixed":
        return values > np.float32(settings.level)
    if settings.scheme == "adaptive" and name == "probability":
        return values > _highest_refused(values, settings.false_discovery_percent / 100)
    if settings.scheme == "adaptive" and "signal_to_noise" in candidates:
        return candidates["signal_to_noise"].to_numpy() >= settings.signal_to_noise
    field_sum = np.asarray(candidates.get("field_sum", _ISOLATED_FIELD_SUM), np.uint8)
    return values > _levels_by_field_sum(settings.steps_in_force)[field_sum]


def _levels_by_field_sum(steps: Steps) -> np.ndarray:
    levels = np.empty(256, np.float32)
    for field_sum, level in steps:
        levels[field_sum:] = level
    return levels


def _highest_refused(probabilities: np.ndarray, false_share: float) -> np.float32:
    """The probability of the first row, from the top, that would break the bound.

    Rows that tie with it go too. A histogram finds its bin, so that only one bin is sorted.
    """
    chunks = np.array_split(probabilities, len(probabilities) // _CHUNK + 1)
    excess = np.zeros(_BINS)
    for doubts, bins in map(_binned_doubts, chunks):
        excess += np.bincount(bins, doubts - np.float64(false_share), _BINS)
    excess = excess.cumsum()
    if excess[-1] <= 0:
        return np.nextafter(np.float32(0.5), np.float32(0))
    last = np.argmax(excess > 0)
    rivals = np.sort(np.hstack([each[bins == last] for each, bins in map(_binned_doubts, chunks)]))
    within = np.cumsum(rivals - np.float64(false_share)) + (excess[last - 1] if last else 0)
    return 1 - rivals[min(int(np.sum(within <= 0)), len(rivals) - 1)]


def _binned_doubts(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    doubts = np.maximum(1 - probabilities[probabilities >= 0.5], 0)
    return doubts, (doubts * _BINS).astype(np.intp)
