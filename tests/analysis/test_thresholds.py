import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from napari_simpa.analysis.thresholds import select
from napari_simpa.settings.thresholds import ThresholdSettings

CANDIDATES = pd.DataFrame(
    {
        "score": np.float32([0.58, 0.62, 0.44, 0.46, 0.36, 0.1]),
        "field_sum": np.uint8([11, 9, 14, 12, 18, 4]),
        "signal_to_noise": np.float32([0, 20, 4.5, 0, 9, 6]),
    }
)


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({}, [1, 4, 5]),
        ({"signal_to_noise": 7}, [1, 4]),
        ({"scheme": "fixed", "level": 0.46}, [0, 1]),
        ({"scheme": "conventional"}, [1, 3, 4]),
        ({"scheme": "conventional", "preset": "tubulin"}, [0, 1, 2, 3, 4]),
        ({"scheme": "conventional", "preset": "suresim"}, []),
        ({"scheme": "conventional", "steps": [(0, 0.05), (9, 0.6)]}, [1, 5]),
    ],
)
def test_schemes_of_the_window_model(settings, kept):
    assert select(CANDIDATES, ThresholdSettings(**settings)).index.tolist() == kept


@given(st.integers(0, 10**6), st.integers(0, 3000), st.floats(0.5, 60), st.sampled_from([2, 7]))
def test_the_false_share_is_bounded_as_a_full_sort_would(seed, rows, percent, digits):
    probability = np.random.default_rng(seed).beta(2, 0.4, rows).round(digits).astype(np.float32)
    settings = ThresholdSettings(false_discovery_percent=percent)
    kept = select(pd.DataFrame({"probability": probability}), settings).probability
    levels = np.unique(probability[probability >= 0.5])
    sets = (probability[probability >= level].astype(float) for level in levels)
    assert len(kept) == next((len(p) for p in sets if np.mean(1 - p) <= percent / 100), 0)
    assert not len(kept) or kept.min() > np.delete(probability, kept.index).max(initial=0)


@pytest.mark.parametrize("steps", [[], [(3, 0.5)], [(0, 0.5), (0, 0.4)], [(0, 2.0)]])
def test_impossible_steps_are_refused(steps):
    with pytest.raises(ValidationError):
        ThresholdSettings(steps=steps)
