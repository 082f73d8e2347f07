"""How likely it is that two molecules lie too close to be told apart.

That cannot be seen directly. It is extrapolated from the pairs of molecules that are just far
enough apart, and is in doubt unless their density is level over some range of distances.
"""

from typing import NamedTuple

import numpy as np
from scipy import spatial

_RADII = np.array([3, 4.5, 6, 8, 10, 13, 17, 22, 30])  # in typical uncertainties
_LEVEL_SHELLS = 4
_AROUND = 16


class Crowding(NamedTuple):
    """The density of other molecules at each blink, per px², and the error of its logarithm."""

    density: np.ndarray
    doubt: float


def search_tree(points: np.ndarray) -> spatial.KDTree:
    return spatial.KDTree(points, balanced_tree=False, compact_nodes=False)  # quick to build


def estimate_crowding(
    molecules: np.ndarray, variance: np.ndarray, owner: np.ndarray, uncertainty: np.ndarray
) -> Crowding:
    """From the molecules' positions and variances, and each blink's molecule and uncertainty."""
    typical = np.median(uncertainty)
    radius = search_tree(molecules).query(molecules, [_AROUND + 1])[0][:, 0]
    broad = (_AROUND - 1) / (np.pi * (radius**2 + typical**2))
    sure = variance <= np.quantile(variance, 0.9)
    radii, sure_tree = _RADII * typical, search_tree(molecules[sure])
    pairs = np.diff(sure_tree.count_neighbors(sure_tree, radii)) / 2
    expected = broad[sure].sum() * sure.mean() * np.pi * np.diff(radii**2) / 2
    level = 1
    while level < _LEVEL_SHELLS and _alike(pairs[: level + 1], expected[: level + 1]):
        level += 1
    contrast = (pairs + 1) / (expected + 1)
    contrast[:level] = (pairs[:level].sum() + 1) / (expected[:level].sum() + 1)
    doubt = np.hypot(0.1 * (10 / _RADII[level]) ** 2, (pairs[:level].sum() + 1) ** -0.5)

    # A vague blink could be confused with molecules farther away, so it sees a wider average.
    reach = 2 * uncertainty**2 + typical**2
    seen = contrast[0]
    for radius, step in zip(radii[1:], np.diff(contrast, append=1), strict=True):
        seen = seen + step * np.exp(-(radius**2) / (2 * reach))
    density = broad[owner] * seen
    # In a crowd, the pairs that were counted have themselves lost molecules to merging.
    lost = min(np.median(density) * np.pi * (radii[0] ** 2), 0.7)
    return Crowding(density * np.exp(1.5 * lost), float(np.hypot(doubt, lost)))


def _alike(pairs: np.ndarray, expected: np.ndarray) -> bool:
    """Whether the last shell is as dense as those within, up to chance."""
    share = expected[-1] / expected.sum()
    noise = np.sqrt(pairs.sum() * share * (1 - share))
    return bool(abs(pairs[-1] - share * pairs.sum()) <= 2.5 * noise)
