"""Choose localisations among a run's candidates.

The fixed and conventional schemes are those of Kiagias (2019), section 5.3.1. The adaptive scheme
bounds the expected share of false rows where there are probabilities, and otherwise keeps the rows
that the window model confirmed on the pixel values.
"""

import numpy as np
import pandas as pd

from napari_simpa.settings.thresholds import Steps, ThresholdSettings

_ISOLATED_FIELD_SUM = 9
_BINS = 2**16


def select(candidates: pd.DataFrame, settings: ThresholdSettings) -> pd.DataFrame:
    """The rows that pass, in their order. A table with no probability or score passes whole."""
    name = next((name for name in ("probability", "score") if name in candidates), None)
    if name is None:
        return candidates
    values = candidates[name].to_numpy(np.float32)
    if settings.scheme == "fixed":
        keep = values > np.float32(settings.level)
    elif settings.scheme == "adaptive" and name == "probability":
        keep = values > _highest_refused(values, settings.false_discovery_percent / 100)
    elif settings.scheme == "adaptive" and "signal_to_noise" in candidates:
        keep = candidates["signal_to_noise"].to_numpy() >= settings.signal_to_noise
    else:
        field_sum = np.asarray(candidates.get("field_sum", _ISOLATED_FIELD_SUM), np.uint8)
        keep = values > _levels_by_field_sum(settings.steps_in_force)[field_sum]
    # Column by column is three times as fast as pandas' own selection.
    kept = np.flatnonzero(keep)
    columns = {name: column.to_numpy().take(kept) for name, column in candidates.items()}
    return pd.DataFrame(columns, candidates.index[kept], copy=False)


def _levels_by_field_sum(steps: Steps) -> np.ndarray:
    levels = np.empty(256, np.float32)
    for field_sum, level in steps:
        levels[field_sum:] = level
    return levels


def _highest_refused(probabilities: np.ndarray, false_share: float) -> np.float32:
    """The probability of the first row, from the top, that would break the bound.

    Rows that tie with it go too. A histogram finds its bin, so that only one bin is sorted.
    """
    likely = probabilities[probabilities >= 0.5]
    doubts = np.maximum(1 - likely, 0)
    bins = (doubts * _BINS).astype(np.intp)
    excess = np.cumsum(np.bincount(bins, doubts - np.float64(false_share), minlength=1))
    if excess[-1] <= 0:
        return np.nextafter(np.float32(0.5), np.float32(0))
    last = np.argmax(excess > 0)
    rivals = np.sort(doubts[bins == last])
    within = np.cumsum(rivals - np.float64(false_share)) + (excess[last - 1] if last else 0)
    return 1 - rivals[min(int(np.sum(within <= 0)), len(rivals) - 1)]
