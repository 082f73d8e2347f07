"""Split and merge. The two blinks may follow each other in time, so these also cut and link."""

import math

from napari_simpa.emitter.moves.groups import (
    ALL,
    ONE,
    TWO,
    begin,
    below,
    copy,
    log_normal,
    log_picked,
    respan,
)
from napari_simpa.emitter.state import Record, Rng
from napari_simpa.jit import inner

# In spot widths. A split guesses a separation of `_SPLIT_SD`; a merge's reverse guesses one within
# `_MERGE_SD` of `_SHRINK` times the true one.
_SPLIT_SD, _MERGE_SD, _SHRINK, _FARTHEST = 0.9, 0.6, 0.7, 3.0
_TOGETHER = 0.15  # extra chance that both start, or both end, in the same frame


@inner
def split(chain: Record, rng: Rng, index: int) -> bool:
    first, last = chain.blinks[index].first, chain.blinks[index].last
    start = first if rng.random() < _TOGETHER else first + below(rng, last - first + 1)
    end = last if rng.random() < _TOGETHER else first + below(rng, last - first + 1)
    a_first, b_first = (first, start) if rng.random() < 0.5 else (start, first)
    a_last, b_last = (last, end) if rng.random() < 0.5 else (end, last)
    if a_first > a_last or b_first > b_last or start > end + 1:
        return False
    for axis in range(2):
        chain.separation[axis] = _SPLIT_SD * chain.sigma * rng.standard_normal()
    return split_as(chain, rng, index, (a_first, a_last, b_first, b_last))


@inner
def split_as(chain: Record, rng: Rng, index: int, ends: tuple[int, int, int, int]) -> bool:
    """Split into blinks with these first and last frames, `chain.separation` apart."""
    chain.new_count = begin(chain, rng, index, min(chain.longest - 1, 1), TWO) + 1
    _divide(chain, chain.old, chain.old_count, chain.new, ends)
    return True


@inner
def reverse_split(chain: Record) -> float:
    _unite(chain.new, chain.new_count, chain.back)
    return _log_factor(chain, chain.old, chain.new, chain.old_count)


@inner
def merge(chain: Record, rng: Rng, index: int) -> bool:
    begin(chain, rng, index, min(chain.longest - 1, 1), ALL)
    return merge_chosen(chain)


@inner
def merge_chosen(chain: Record) -> bool:
    """Merge the first two blinks of the old group."""
    if chain.old_count < 2 or not _mergeable(chain, chain.old[0], chain.old[1]):
        return False
    chain.new_count = chain.old_count - 1
    _unite(chain.old, chain.old_count, chain.new)
    return True


@inner
def reverse_merge(chain: Record, rng: Rng) -> float:
    a, b, sd = chain.old[0], chain.old[1], _MERGE_SD * chain.sigma
    chain.separation[0] = _SHRINK * (b.x - a.x) + sd * rng.standard_normal()
    chain.separation[1] = _SHRINK * (b.y - a.y) + sd * rng.standard_normal()
    _divide(chain, chain.new, chain.new_count, chain.back, (a.first, a.last, b.first, b.last))
    return -_log_factor(chain, chain.new, chain.old, chain.new_count)


@inner
def _mergeable(chain: Record, a: Record, b: Record) -> bool:
    frames = max(a.last, b.last) - min(a.first, b.first) + 1
    squared = (a.x - b.x) ** 2 + (a.y - b.y) ** 2
    return frames <= chain.longest and squared < (_FARTHEST * chain.sigma) ** 2


@inner
def _log_factor(chain: Record, few: Record, many: Record, n: int) -> float:
    """Merge's chance over split's, for `n` blinks that become `many` by a split."""
    a, b, dx, dy = many[0], many[1], chain.separation[0], chain.separation[1]
    if not _mergeable(chain, a, b):
        return -math.inf
    off_x, off_y = dx - _SHRINK * (b.x - a.x), dy - _SHRINK * (b.y - a.y)
    merging = log_picked(chain, many, n + 1, ALL) + log_normal(
        off_x, off_y, _MERGE_SD * chain.sigma
    )
    splitting = log_picked(chain, few, n, TWO) + log_normal(dx, dy, _SPLIT_SD * chain.sigma)
    anywhere = (1 - _TOGETHER) / (few[0].last - few[0].first + 1)
    starts = _TOGETHER + anywhere if a.first == b.first else anywhere / 2
    ends = _TOGETHER + anywhere if a.last == b.last else anywhere / 2
    return merging - splitting - math.log(starts * ends)


@inner
def _divide(
    chain: Record, few: Record, n: int, many: Record, ends: tuple[int, int, int, int]
) -> None:
    """Guess at two blinks in place of the first of `few`, keeping the centre of their light."""
    many[0] = many[1] = few[0]
    a, b, dx, dy = many[0], many[1], chain.separation[0], chain.separation[1]
    a.first, a.last, b.first, b.last = ends
    for frame in range(max(a.first, b.first), min(a.last, b.last) + 1):
        a.amplitude[frame] = b.amplitude[frame] = 0.5 * few[0].amplitude[frame]
    share = _second_share(a, b)
    a.x, a.y = a.x - share * dx, a.y - share * dy
    b.x, b.y = a.x + dx, a.y + dy
    copy(few, ONE, n, many, ONE)


@inner
def _unite(many: Record, n: int, few: Record) -> None:
    """Guess at one blink in place of the first two of `many`."""
    a, b = many[0], many[1]
    few[0] = a
    whole, share = few[0], _second_share(a, b)
    respan(whole, min(a.first, b.first), max(a.last, b.last))
    for frame in range(b.first, b.last + 1):
        whole.amplitude[frame] += b.amplitude[frame]
    whole.x, whole.y = a.x + share * (b.x - a.x), a.y + share * (b.y - a.y)
    whole.shape += share * (b.shape - a.shape)
    copy(many, TWO, n, few, -ONE)


@inner
def _second_share(a: Record, b: Record) -> float:
    first = second = 0.0
    for frame in range(a.first, a.last + 1):
        first += a.amplitude[frame]
    for frame in range(b.first, b.last + 1):
        second += b.amplitude[frame]
    return second / (first + second)
