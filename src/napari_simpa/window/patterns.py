"""Patterns, configurations and realisations (Kiagias 2019, section 3.3.3), from their rule.

A pattern is the set of a window's On pixels, as nine bits in reading order. A molecule that
touches the window sits at one of 5x5 offsets from its centre. A configuration is a multiset of
offsets whose spots cover exactly the pattern, each sharing pixels with at most one other spot.
A realisation is a molecule's place inside its pixel.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from napari_simpa.psf import simpa

PATTERNS = 2**9
OFFSETS = 25
MOST_MOLECULES = 8  # in a configuration
MOST_GROUPS = 35  # of a pattern
BITS = 1 << np.arange(9).reshape(3, 3)


class Tables(NamedTuple):
    """Configurations, in groups that share a pattern and, at pixel centres, a window sum.

    A window's mean is I * (d * off + area - c * distance).
    """

    first_group: np.ndarray  # [pattern + 1]
    off: np.ndarray  # [pattern]: its number of Off pixels
    visited: np.ndarray  # [pattern, offset]: 1 if any configuration has a molecule there
    first_member: np.ndarray  # [group + 1]
    area: np.ndarray  # [group]: window pixels, summed over the spots
    distance: np.ndarray  # [group]: mean over members and realisations
    distance_variance: np.ndarray  # [group]
    once: np.ndarray  # [group, offset]: the share of members with a molecule there
    twice: np.ndarray  # [group, offset]: the share with two
    members: np.ndarray  # [configuration, molecule]: sorted offsets, filled up with -1
    realised: np.ndarray  # [offset, realisation]: one spot's distance, summed over the window


def realisations(angles: int, radii: int) -> np.ndarray:
    """A polar grid as [realisation, (x, y)], the centre first. No radii leave only the centre."""
    theta = np.tile(np.arange(angles) * 2 * np.pi / angles, radii)
    r = np.repeat(np.arange(1, radii + 1) / max(radii, 2), angles) * simpa.largest_r(theta)
    return np.vstack([[0, 0], np.column_stack(simpa.from_polar(r, theta))])


def _in_window(spot: np.ndarray) -> np.ndarray:
    """What a window sees of a 3x3 image at each offset, as [offset, row, column]."""
    views = np.lib.stride_tricks.sliding_window_view(np.pad(spot, 2), (3, 3))
    return views[::-1, ::-1].reshape(OFFSETS, 3, 3)


def configurations() -> Iterator[tuple[int, tuple[int, ...]]]:
    """Every configuration, after its pattern."""
    masks = np.sum(_in_window(np.ones((3, 3), int)) * BITS, axis=(1, 2)).tolist()
    pairs = combinations_with_replacement(range(OFFSETS), 2)
    # Lone spots and overlapping pairs, which may not touch each other.
    units: list[tuple[int, tuple[int, ...]]] = [(masks[a], (a,)) for a in range(OFFSETS)]
    units += [(masks[a] | masks[b], (a, b)) for a, b in pairs if masks[a] & masks[b]]

    def extend(pattern: int, offsets: tuple[int, ...], free: list) -> Iterator:
        for index, (mask, unit) in enumerate(free):
            yield pattern | mask, tuple(sorted(offsets + unit))
            apart = [other for other in free[index + 1 :] if not other[0] & mask]
            yield from extend(pattern | mask, offsets + unit, apart)

    return extend(0, (), units)


@cache
def tables(angles: int = 0, radii: int = 0) -> Tables:
    """The tables for a grid of realisations; by default, those of the counting scheme."""
    listed = list(configurations())
    pattern = np.array([pattern for pattern, _ in listed])
    members = np.array([(*offsets, *[-1] * 8)[:MOST_MOLECULES] for _, offsets in listed])
    counts = np.sum(members[:, :, None] == np.arange(OFFSETS), axis=1)

    kinds = np.abs(np.mgrid[-1:2, -1:2]).sum(axis=0)  # centre, edge or corner
    seen = np.column_stack([_in_window(kinds == kind).sum(axis=(1, 2)) for kind in range(3)])
    keys = np.column_stack([pattern, counts @ seen])
    groups, group, sizes = np.unique(keys, axis=0, return_inverse=True, return_counts=True)

    def mean(values: np.ndarray) -> np.ndarray:
        totals = np.zeros((len(groups), *values.shape[1:]))
        np.add.at(totals, group, values)
        return (totals.T / sizes).T

    x, y = realisations(angles, radii).T
    grid = simpa.distances(x, y, (3, 3))
    realised = np.column_stack([_in_window(image).sum(axis=(1, 2)) for image in grid])
    expected = counts @ realised.mean(axis=1)
    distance = mean(expected)
    visited = np.zeros((PATTERNS, OFFSETS), np.float32)
    np.maximum.at(visited, pattern, (counts > 0).astype(np.float32))
    return Tables(
        first_group=np.searchsorted(groups[:, 0], np.arange(PATTERNS + 1)),
        off=9.0 - np.bitwise_count(np.arange(PATTERNS)).astype(float),
        visited=visited,
        first_member=np.append(0, np.cumsum(sizes)),
        area=groups[:, 1:].sum(axis=1).astype(float),
        distance=distance,
        distance_variance=mean(counts @ realised.var(axis=1) + (expected - distance[group]) ** 2),
        once=np.ascontiguousarray(mean(1.0 * (counts > 0)), np.float32),
        twice=np.ascontiguousarray(mean(1.0 * (counts > 1)), np.float32),
        members=members[np.argsort(group, kind="stable")].astype(np.int8),
        realised=realised,
    )
