"""A prior distribution, ready to be plotted."""

from typing import NamedTuple

import numpy as np


class PriorCurve(NamedTuple):
    """`name` is that of the parameter's trace, if any; `setting_keys` are the settings it obeys."""

    name: str
    label: str
    unit: str
    x: np.ndarray
    density: np.ndarray
    setting_keys: tuple[str, ...]
