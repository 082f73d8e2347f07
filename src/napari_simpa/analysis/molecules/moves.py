"""Gibbs moves on the grouping of blinks, with each molecule's position integrated out.

Blinks are in order of time, and a molecule is a chain of them. A grouping's probability is the
product over its molecules of: the intensity of new molecules at the first blink, the chance of each
dark time, the chance of staying dark to the end, and the likelihood of the positions.
"""

from typing import NamedTuple

import numpy as np

from napari_simpa.jit import kernel

NONE = -1
_OVERLAP = 0.01  # two blinks of one molecule at once, relative to two that touch


class Blinks(NamedTuple):
    """What is observed. `variance` is indexed [blink, class of error]."""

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
    """Each blink's place in its chain and its class of error. A stray belongs to no molecule."""

    before: np.ndarray
    after: np.ndarray
    stray: np.ndarray
    error_class: np.ndarray

    @classmethod
    def apart(cls, size: int) -> "Grouping":
        """Every blink is a molecule."""
        unlinked = np.full(size, NONE)
        return cls(unlinked, unlinked.copy(), np.zeros(size, bool), np.zeros(size, np.int64))

    def chain(self, molecule: np.ndarray) -> None:
        """Link the blinks that have the same label."""
        order = np.argsort(molecule, kind="stable")
        same = np.diff(molecule[order]) == 0
        earlier, later = order[:-1][same], order[1:][same]
        self.before[:] = self.after[:] = NONE
        self.before[later], self.after[earlier] = earlier, later


@kernel
def heads(before: np.ndarray) -> np.ndarray:
    """The first blink of each blink's chain."""
    head = np.arange(len(before))
    for j in range(len(before)):
        if before[j] != NONE:
            head[j] = head[before[j]]
    return head


@kernel
def _dark(dark: np.ndarray, gap: int) -> float:
    return dark[gap] if gap >= 0 else _OVERLAP * dark[0]


@kernel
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
    x, y, first, last, variance, neighbours = blinks
    birth, end, stray_weight, dark, classes, scale = weights
    before, after, stray, error_class = grouping
    visited = np.full(len(x), NONE, np.int32)
    room = (neighbours.shape[1] + 2) * len(classes)
    odds, places = np.empty(room), np.empty((room, 3), np.int64)
    for j in chosen:
        if whole_tail and after[j] == NONE:
            continue
        tail, own, own_x, own_y, i = j, 0.0, 0.0, 0.0, j
        while i != NONE:
            precision = 1 / variance[i, error_class[i]]
            own, own_x, own_y = own + precision, own_x + precision * x[i], own_y + precision * y[i]
            tail, visited[i] = i, j
            i = after[i] if whole_tail else NONE
        own_x, own_y = own_x / own, own_y / own
        was_before, was_after = before[j], after[tail]
        _join(before, after, was_before, was_after)
        reversible = was_before == NONE and was_after == NONE

        options = 2  # a stray, then a new molecule
        odds[0], odds[1] = 0.0 if whole_tail else stray_weight[j], birth[j] * end[tail]
        places[:2] = NONE
        for i in neighbours[j]:
            if visited[i] == j or stray[i]:
                continue
            while before[i] != NONE:
                i = before[i]
            total, sum_x, sum_y, earlier, later = 0.0, 0.0, 0.0, NONE, i
            while i != NONE:
                precision = 1 / variance[i, error_class[i]]
                total += precision
                sum_x, sum_y = sum_x + precision * x[i], sum_y + precision * y[i]
                if i < j:
                    earlier, later = i, after[i]
                visited[i], i = j, after[i]
            reversible |= earlier == was_before and later == was_after
            squared = (sum_x / total - own_x) ** 2 + (sum_y / total - own_y) ** 2
            if (whole_tail and later != NONE) or squared > 40 * scale * (
                variance[j, -1] + 1 / total
            ):
                continue
            if earlier == NONE:
                timing = birth[j] * _dark(dark, first[later] - last[j] - 1) / birth[later]
            else:
                timing = _dark(dark, first[j] - last[earlier] - 1)
                if later == NONE:
                    timing *= end[tail] / end[earlier]
                else:
                    timing *= _dark(dark, first[later] - last[j] - 1)
                    timing /= _dark(dark, first[later] - last[earlier] - 1)
            for c in range(1 if whole_tail else len(classes)):
                v = scale * ((1 / own if whole_tail else variance[j, c]) + 1 / total)
                share = 1.0 if whole_tail else classes[c]
                odds[options] = timing * share * np.exp(-squared / (2 * v)) / (2 * np.pi * v)
                places[options, 0], places[options, 1], places[options, 2] = earlier, later, c
                options += 1

        earlier, later = was_before, was_after
        if reversible:  # otherwise the move could not be undone, which would bias the chain
            pick = _pick(odds[:options], greedy, rng)
            earlier, later, c = places[pick, 0], places[pick, 1], places[pick, 2]
            stray[j] = pick == 0
            if not whole_tail:
                error_class[j] = c if c != NONE else _pick(classes, greedy, rng)
        _join(before, after, earlier, j)
        _join(before, after, tail, later)


@kernel
def _pick(odds: np.ndarray, greedy: bool, rng: np.random.Generator) -> int:
    if greedy:
        return int(np.argmax(odds))
    left = rng.random() * odds.sum()
    for k in range(len(odds) - 1):
        left -= odds[k]
        if left < 0:
            return k
    return len(odds) - 1
