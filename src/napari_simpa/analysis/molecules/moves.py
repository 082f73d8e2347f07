"""Gibbs moves on the grouping of blinks, with each molecule's position integrated out.

A molecule is a chain of blinks, in order of time. A grouping's probability is the product over its
molecules of: the intensity of new molecules at the first blink, the chance of each dark time, the
chance of staying dark to the end, and the likelihood of the positions.
"""

from typing import NamedTuple

import numpy as np

from napari_simpa.jit import inner, kernel

NONE = -1
_OVERLAP = 0.01  # two blinks of one molecule at once, relative to two that touch
_FAR = 25.0  # squared distance over variance, beyond which a place is not considered


class Blinks(NamedTuple):
    """What is observed. `variance` is indexed [blink, class of error].

    A blink's `neighbours` end at the first `NONE`.
    """

    x: np.ndarray
    y: np.ndarray
    first: np.ndarray
    last: np.ndarray
    variance: np.ndarray
    neighbours: np.ndarray


class Weights(NamedTuple):
    """`dark` is indexed by the dark time, `classes` by class of error, and the rest by blink."""

    birth: np.ndarray
    end: np.ndarray
    stray: np.ndarray
    dark: np.ndarray
    classes: np.ndarray
    variance_scale: float


class Grouping(NamedTuple):
    """Each blink's place in its chain and its class of error. A stray belongs to no molecule.

    `head` is the first blink of its chain. At a head, `sums` holds the chain's precision, and its
    x and y weighted by precision. `tally` brings these two up to date.
    """

    before: np.ndarray
    after: np.ndarray
    stray: np.ndarray
    error_class: np.ndarray
    head: np.ndarray
    sums: np.ndarray

    @classmethod
    def apart(cls, blinks: Blinks) -> "Grouping":
        """Every blink is a molecule."""
        size = len(blinks.x)
        before, after, head = np.full((3, size), NONE)
        usual = np.zeros(size, np.int64)
        grouping = cls(before, after, np.zeros(size, bool), usual, head, np.zeros((size, 3)))
        tally(blinks, grouping)
        return grouping

    def chain(self, blinks: Blinks, molecule: np.ndarray) -> None:
        """Link the blinks that have the same label."""
        order = np.argsort(molecule * (blinks.first.max() + 1) + blinks.first, kind="stable")
        same = np.diff(molecule[order]) == 0
        earlier, later = order[:-1][same], order[1:][same]
        self.before[:] = self.after[:] = NONE
        self.before[later], self.after[earlier] = earlier, later
        tally(blinks, self)


@kernel
def prune_neighbours(blinks: Blinks) -> None:
    """Drop the blink itself, repeats, and those too far away to be of its molecule."""
    x, y, _, _, variance, neighbours = blinks
    for j in range(len(x)):
        kept = 0
        for k in range(neighbours.shape[1]):
            i = neighbours[j, k]
            squared = (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2
            near = squared < _FAR * (variance[i, -1] + variance[j, -1])
            if near and i != j and not _among(neighbours[j], kept, i):
                neighbours[j, kept], kept = i, kept + 1
        neighbours[j, kept:] = NONE


@kernel
def tally(blinks: Blinks, grouping: Grouping) -> None:
    for j in range(len(blinks.x)):
        if grouping.before[j] == NONE:
            _tally_chain(blinks, grouping, j)


@inner
def _tally_chain(blinks: Blinks, grouping: Grouping, member: int) -> None:
    start = member
    while grouping.before[start] != NONE:
        start = grouping.before[start]
    total, sum_x, sum_y, i = 0.0, 0.0, 0.0, start
    while i != NONE:
        precision = 1 / blinks.variance[i, grouping.error_class[i]]
        total += precision
        sum_x, sum_y = sum_x + precision * blinks.x[i], sum_y + precision * blinks.y[i]
        grouping.head[i], i = start, grouping.after[i]
    grouping.sums[start, 0], grouping.sums[start, 1], grouping.sums[start, 2] = total, sum_x, sum_y


@inner
def _precedes(first: np.ndarray, i: int, j: int) -> bool:
    return first[i] < first[j] or (first[i] == first[j] and i < j)


@inner
def _dark(dark: np.ndarray, gap: int) -> float:
    return dark[gap] if gap >= 0 else _OVERLAP * dark[0]


@inner
def _join(before: np.ndarray, after: np.ndarray, earlier: int, later: int) -> None:
    if earlier != NONE:
        after[earlier] = later
    if later != NONE:
        before[later] = earlier


@kernel
def sweep(
    blinks: Blinks,
    weights: Weights,
    grouping: Grouping,
    chosen: np.ndarray,
    whole_tail: bool,
    greedy: bool,
    rng: np.random.Generator,
) -> None:
    """Take each chosen blink out of its molecule, alone or with all later ones, and place it anew.

    It can join a neighbour's molecule, start one or, if alone, be a stray. `greedy` takes the
    likeliest place instead of drawing one.
    """
    x, y, first, _, variance, neighbours = blinks
    birth, end, stray_weight, _, classes, scale = weights
    before, after, stray, error_class, head, sums = grouping
    met = np.empty(neighbours.shape[1], np.int64)  # the heads of the molecules around a blink
    room = (neighbours.shape[1] + 2) * len(classes)
    odds, places = np.empty(room), np.full((room, 3), NONE)
    for j in chosen:
        if whole_tail and after[j] == NONE:
            continue
        tail, own, own_x, own_y, i = j, 0.0, 0.0, 0.0, j
        while i != NONE:
            precision = 1 / variance[i, error_class[i]]
            own, own_x, own_y = own + precision, own_x + precision * x[i], own_y + precision * y[i]
            tail, i = i, after[i] if whole_tail else NONE
        was_before, was_after = before[j], after[tail]
        reversible = was_before == NONE and was_after == NONE

        options, molecules = 2, 0  # a stray, then a new molecule
        odds[0], odds[1] = 0.0 if whole_tail else stray_weight[j], birth[j] * end[tail]
        for k in range(neighbours.shape[1]):
            i = neighbours[j, k]
            if i == NONE:
                break
            other, home = head[i], head[i] == head[j]
            moving = i == j or (whole_tail and home and _precedes(first, j, i))
            if moving or stray[i] or _among(met, molecules, other):
                continue
            met[molecules], molecules = other, molecules + 1
            reversible |= home
            spread = 1 / (sums[other, 0] - home * own)
            squared = ((sums[other, 1] - home * own_x) * spread - own_x / own) ** 2
            squared += ((sums[other, 2] - home * own_y) * spread - own_y / own) ** 2
            if squared > _FAR * scale * (variance[j, -1] + spread):
                continue
            earlier, later = (was_before, was_after) if home else (NONE, other)
            while later != NONE and _precedes(first, later, j):
                earlier, later = later, after[later]
            if whole_tail and later != NONE:
                continue
            timing = _timing(blinks, weights, earlier, j, tail, later)
            for c in range(1 if whole_tail else len(classes)):
                v = scale * ((1 / own if whole_tail else variance[j, c]) + spread)
                if squared < _FAR * v:
                    share = 1.0 if whole_tail else classes[c]
                    odds[options] = timing * share * np.exp(-squared / (2 * v)) / (2 * np.pi * v)
                    places[options, 0], places[options, 1], places[options, 2] = earlier, later, c
                    options += 1
        if not reversible:  # A move that could not be undone would bias the chain.
            continue

        pick = _pick(odds, options, greedy, rng.random())
        earlier, later, c = places[pick, 0], places[pick, 1], places[pick, 2]
        if whole_tail:
            c = error_class[j]
        elif c == NONE:
            c = _pick(classes, len(classes), greedy, rng.random())
        stray[j] = pick == 0
        if earlier != was_before or later != was_after or c != error_class[j]:
            error_class[j] = c
            _join(before, after, was_before, was_after)
            _join(before, after, earlier, j)
            _join(before, after, tail, later)
            _tally_chain(blinks, grouping, j)
            left = was_after if was_before == NONE else was_before
            if left != NONE:
                _tally_chain(blinks, grouping, left)


@inner
def _timing(blinks: Blinks, weights: Weights, earlier: int, j: int, tail: int, later: int) -> float:
    """The factor by which a molecule gains if blinks `j` to `tail` come between two of its own."""
    first, last, dark = blinks.first, blinks.last, weights.dark
    if later == NONE:
        ending = weights.end[tail] / weights.end[earlier]
        return _dark(dark, first[j] - last[earlier] - 1) * ending
    onward = _dark(dark, first[later] - last[j] - 1)
    if earlier == NONE:
        return onward * weights.birth[j] / weights.birth[later]
    whole = _dark(dark, first[later] - last[earlier] - 1)
    return onward * _dark(dark, first[j] - last[earlier] - 1) / whole


@inner
def _among(values: np.ndarray, count: int, value: int) -> bool:
    found = False
    for k in range(count):
        found |= values[k] == value
    return found


@inner
def _pick(odds: np.ndarray, count: int, greedy: bool, uniform: float) -> int:
    best, total = 0, 0.0
    for k in range(count):
        best, total = k if odds[k] > odds[best] else best, total + odds[k]
    if greedy:
        return best
    left = uniform * total
    for k in range(count - 1):
        left -= odds[k]
        if left < 0:
            return k
    return count - 1
