"""The moves. Each changes the blink `index` of the cell, and refits its neighbours with it.

Birth and death, and split and merge, are each other's reverse and must be tried equally often.
"""

import math

import numpy as np

from napari_simpa.emitter.neighbours import gather, log_gathered, log_picked, take
from napari_simpa.emitter.replace import propose, settle
from napari_simpa.emitter.state import GROUP, Record, Rng
from napari_simpa.jit import inner

_ALL, _PAIR, _NONE = np.int64(GROUP), np.int64(2), np.int64(0)
_ANYWHERE = 0.2  # share of births that are not proposed near a seed
# In spot widths: around seeds, around a blink that dies, and for the separation of a split
_SEED_SD, _DEATH_SD, SPLIT_SD, _MERGE_SD = 1.0, 0.6, 0.9, 0.6
_MERGE_REACH = 3.0


@inner
def _log_normal(dx: float, dy: float, sd: float) -> float:
    return -0.5 * (dx * dx + dy * dy) / sd**2 - math.log(2 * math.pi * sd**2)


@inner
def _below(rng: Rng, n: int) -> int:
    return int(rng.random() * n)


@inner
def begin(chain: Record, rng: Rng, index: int, reach: int, limit: int) -> int:
    """Choose the old group around one blink, and return its size."""
    chain.old_count, chain.reach = 0, reach
    take(chain, index)
    gather(chain, rng, chain.old[0], limit)
    return chain.old_count


@inner
def _copy(source: Record, start: int, stop: int, target: Record, shift: int) -> None:
    for i in range(start, stop):
        target[i + shift] = source[i]


@inner
def _span(blink: Record, first: int, last: int) -> None:
    """Give a guess other frames; those that it gains have no amplitude yet."""
    for frame in range(first, last + 1):
        if not blink.first <= frame <= blink.last:
            blink.amplitude[frame] = 0
    blink.first, blink.last = first, last


@inner
def _refit(chain: Record, pixels: np.ndarray, rng: Rng) -> bool:
    """Finish a move that keeps the number of blinks, and is as likely as its reverse."""
    n = chain.old_count
    for i in range(n):
        first, last = chain.new[i].first, chain.new[i].last
        if not (0 <= first <= last < chain.frames and last - first < chain.longest):
            return False
    ratio = propose(chain, pixels, rng, n)
    if ratio > -math.inf:
        for i in range(n):
            chain.back[i] = chain.new[i]
            _span(chain.back[i], chain.old[i].first, chain.old[i].last)
        ratio += log_picked(chain, chain.new, n, _ALL) - log_picked(chain, chain.old, n, _ALL)
    return settle(chain, pixels, rng, ratio)


@inner
def retime(chain: Record, pixels: np.ndarray, rng: Rng, ends: tuple[int, int, int, int]) -> bool:
    """Add `ends` to the first and last frames of the group's first two blinks."""
    n = chain.old_count
    _copy(chain.old, _NONE, n, chain.new, _NONE)
    for i in range(min(n, 2)):
        first, last = chain.old[i].first + ends[2 * i], chain.old[i].last + ends[2 * i + 1]
        if first < 0 or last >= chain.frames:
            return False
        _span(chain.new[i], first, last)
    return _refit(chain, pixels, rng)


@inner
def shift(chain: Record, pixels: np.ndarray, rng: Rng, index: int) -> bool:
    """Redraw positions, shapes and amplitudes."""
    begin(chain, rng, index, _NONE, _ALL)
    return retime(chain, pixels, rng, (_NONE, _NONE, _NONE, _NONE))


@inner
def resize(chain: Record, pixels: np.ndarray, rng: Rng, index: int) -> bool:
    """Lengthen or shorten a blink at one end."""
    begin(chain, rng, index, _NONE + 1, _ALL)
    frames = (1 + int(0.6 * rng.standard_exponential())) * (2 * _below(rng, _PAIR) - 1)
    at_start = _below(rng, _PAIR)
    return retime(chain, pixels, rng, (frames * at_start, frames * (1 - at_start), _NONE, _NONE))


@inner
def exchange(chain: Record, pixels: np.ndarray, rng: Rng, index: int) -> bool:
    """Two blinks swap their first or last frames, or one hands a frame over to the other."""
    if begin(chain, rng, index, _NONE + 1, _ALL) < 2:
        return False
    a, b, way = chain.old[0], chain.old[1], rng.random()
    early, late, step = b.first - a.first, b.last - a.last, 2 * _below(rng, _PAIR) - 1
    if way < 0.3 and early != 0:
        ends = (early, _NONE, -early, _NONE)
    elif 0.3 <= way < 0.6 and late != 0:
        ends = (_NONE, late, _NONE, -late)
    elif way >= 0.6 and a.first < b.first and abs(b.first - a.last) <= 1:
        ends = (_NONE, step, step, _NONE)
        if not (a.first < b.first + step):
            return False
    else:
        return False
    return retime(chain, pixels, rng, ends)


@inner
def _log_birthplace(chain: Record, guess: Record) -> float:
    """The density with which `birth` guesses a frame and a position."""
    frames = chain.cell_last - chain.cell_first + 1
    density = 1 / (
        frames * (chain.cell_x[1] - chain.cell_x[0]) * (chain.cell_y[1] - chain.cell_y[0])
    )
    inside = (
        chain.cell_x[0] <= guess.x < chain.cell_x[1]
        and chain.cell_y[0] <= guess.y < chain.cell_y[1]
    )
    density *= inside * (_ANYWHERE if chain.seed_count else 1.0)
    for i in range(chain.seed_count):
        seed = chain.seeds[i]
        if seed.first <= guess.first <= seed.last:
            near = math.exp(_log_normal(guess.x - seed.x, guess.y - seed.y, _SEED_SD * chain.sigma))
            density += (1 - _ANYWHERE) * near / (chain.seed_count * (seed.last - seed.first + 1))
    return math.log(density)


@inner
def _log_birth_factor(chain: Record, guess: Record, few: Record, many: Record, n: int) -> float:
    """Death's chance over birth's, for `n` blinks that become `many` by a birth at `guess`."""
    death = log_picked(chain, many, n + 1, _ALL)
    death += _log_normal(guess.x - many[0].x, guess.y - many[0].y, _DEATH_SD * chain.sigma)
    return death - _log_birthplace(chain, guess) - log_gathered(chain, guess, few, _NONE, n, _PAIR)


@inner
def _newborn(chain: Record, blink: Record, frame: int, x: float, y: float) -> None:
    blink.first = blink.last = frame
    blink.x, blink.y, blink.shape, blink.amplitude[frame] = x, y, 0, 0


@inner
def birth_at(chain: Record, pixels: np.ndarray, rng: Rng, frame: int, x: float, y: float) -> bool:
    """Add a blink of one frame."""
    guess = chain.back[GROUP - 1]
    _newborn(chain, guess, frame, x, y)
    chain.old_count = chain.reach = 0
    gather(chain, rng, guess, _PAIR)
    n = chain.old_count
    chain.new[0] = guess
    _copy(chain.old, _NONE, n, chain.new, _NONE + 1)
    ratio = propose(chain, pixels, rng, n + 1)
    if ratio > -math.inf:
        ratio += _log_birth_factor(chain, guess, chain.old, chain.new, n)
        _copy(chain.new, _NONE + 1, n + 1, chain.back, _NONE - 1)
    return settle(chain, pixels, rng, ratio)


@inner
def birth(chain: Record, pixels: np.ndarray, rng: Rng) -> bool:
    if chain.seed_count and rng.random() >= _ANYWHERE:
        seed, sd = chain.seeds[_below(rng, chain.seed_count)], _SEED_SD * chain.sigma
        frame = seed.first + _below(rng, seed.last - seed.first + 1)
        x, y = seed.x + sd * rng.standard_normal(), seed.y + sd * rng.standard_normal()
    else:
        frame = chain.cell_first + _below(rng, chain.cell_last - chain.cell_first + 1)
        x = chain.cell_x[0] + rng.random() * (chain.cell_x[1] - chain.cell_x[0])
        y = chain.cell_y[0] + rng.random() * (chain.cell_y[1] - chain.cell_y[0])
    return birth_at(chain, pixels, rng, frame, x, y)


@inner
def death(chain: Record, pixels: np.ndarray, rng: Rng, index: int) -> bool:
    """Remove a blink of one frame."""
    if chain.blinks[index].first != chain.blinks[index].last:
        return False
    n = begin(chain, rng, index, _NONE, _ALL) - 1
    _copy(chain.old, _NONE + 1, n + 1, chain.new, _NONE - 1)
    ratio = propose(chain, pixels, rng, n)
    if ratio > -math.inf:
        dying, sd = chain.old[0], _DEATH_SD * chain.sigma
        x, y = dying.x + sd * rng.standard_normal(), dying.y + sd * rng.standard_normal()
        _newborn(chain, chain.back[0], dying.first, x, y)
        ratio -= _log_birth_factor(chain, chain.back[0], chain.new, chain.old, n)
        _copy(chain.new, _NONE, n, chain.back, _NONE + 1)
    return settle(chain, pixels, rng, ratio)


@inner
def _divide(
    few: Record, n: int, many: Record, ends: tuple[int, int, int, int], dx: float, dy: float
) -> None:
    """Guess at two blinks, (dx, dy) apart and with these ends, in place of the first of `few`."""
    many[0] = many[1] = few[0]
    a, b = many[0], many[1]
    a.first, a.last, b.first, b.last = ends
    for frame in range(max(a.first, b.first), min(a.last, b.last) + 1):
        a.amplitude[frame] = b.amplitude[frame] = 0.5 * few[0].amplitude[frame]
    share = _light(b) / (_light(a) + _light(b))
    a.x, a.y = a.x - share * dx, a.y - share * dy
    b.x, b.y = a.x + dx, a.y + dy
    _copy(few, _NONE + 1, n, many, _NONE + 1)


@inner
def _unite(many: Record, n: int, few: Record) -> None:
    """Guess at one blink in place of the first two of `many`."""
    a, b = many[0], many[1]
    few[0] = a
    whole, share = few[0], _light(b) / (_light(a) + _light(b))
    _span(whole, min(a.first, b.first), max(a.last, b.last))
    for frame in range(b.first, b.last + 1):
        whole.amplitude[frame] += b.amplitude[frame]
    whole.x, whole.y = a.x + share * (b.x - a.x), a.y + share * (b.y - a.y)
    whole.shape += share * (b.shape - a.shape)
    _copy(many, _PAIR, n, few, _NONE - 1)


@inner
def _light(blink: Record) -> float:
    light = 0.0
    for frame in range(blink.first, blink.last + 1):
        light += blink.amplitude[frame]
    return light


@inner
def _mergeable(chain: Record, a: Record, b: Record) -> bool:
    frames = max(a.last, b.last) - min(a.first, b.first) + 1
    return frames <= chain.longest and math.hypot(a.x - b.x, a.y - b.y) < _MERGE_REACH * chain.sigma


@inner
def _log_split_factor(
    chain: Record, few: Record, many: Record, n: int, dx: float, dy: float
) -> float:
    """Merge's chance over split's, for `n` blinks that become `many` by a split of (dx, dy)."""
    a, b = many[0], many[1]
    if not _mergeable(chain, a, b):
        return -math.inf
    merge = log_picked(chain, many, n + 1, _ALL)
    merge += _log_normal(dx - 0.7 * (b.x - a.x), dy - 0.7 * (b.y - a.y), _MERGE_SD * chain.sigma)
    ways = (
        (few[0].last - few[0].first + 1) ** 2
        * (1 + (a.first != b.first))
        * (1 + (a.last != b.last))
    )
    split = log_picked(chain, few, n, _PAIR) + _log_normal(dx, dy, SPLIT_SD * chain.sigma)
    return merge - split + math.log(ways)


@inner
def split_as(
    chain: Record,
    pixels: np.ndarray,
    rng: Rng,
    index: int,
    ends: tuple[int, int, int, int],
    dx: float,
    dy: float,
) -> bool:
    """Replace a blink by two that overlap in time, or follow each other."""
    n = begin(chain, rng, index, np.int64(chain.longest > 1), _PAIR)
    _divide(chain.old, n, chain.new, ends, dx, dy)
    ratio = propose(chain, pixels, rng, n + 1)
    if ratio > -math.inf:
        ratio += _log_split_factor(chain, chain.old, chain.new, n, dx, dy)
        _unite(chain.new, n + 1, chain.back)
    return settle(chain, pixels, rng, ratio)


@inner
def split(chain: Record, pixels: np.ndarray, rng: Rng, index: int) -> bool:
    first, last = chain.blinks[index].first, chain.blinks[index].last
    start, end = first + _below(rng, last - first + 1), first + _below(rng, last - first + 1)
    a_first, b_first = (first, start) if rng.random() < 0.5 else (start, first)
    a_last, b_last = (last, end) if rng.random() < 0.5 else (end, last)
    if a_first > a_last or b_first > b_last or start > end + 1:
        return False
    sd = SPLIT_SD * chain.sigma
    dx, dy = sd * rng.standard_normal(), sd * rng.standard_normal()
    return split_as(chain, pixels, rng, index, (a_first, a_last, b_first, b_last), dx, dy)


@inner
def merge_chosen(chain: Record, pixels: np.ndarray, rng: Rng) -> bool:
    """Replace the first two blinks of the old group by one."""
    n, a, b = chain.old_count - 1, chain.old[0], chain.old[1]
    if n == 0 or not _mergeable(chain, a, b):
        return False
    _unite(chain.old, n + 1, chain.new)
    ratio = propose(chain, pixels, rng, n)
    if ratio > -math.inf:
        sd = _MERGE_SD * chain.sigma
        dx = 0.7 * (b.x - a.x) + sd * rng.standard_normal()
        dy = 0.7 * (b.y - a.y) + sd * rng.standard_normal()
        ratio -= _log_split_factor(chain, chain.new, chain.old, n, dx, dy)
        _divide(chain.new, n, chain.back, (a.first, a.last, b.first, b.last), dx, dy)
    return settle(chain, pixels, rng, ratio)


@inner
def merge(chain: Record, pixels: np.ndarray, rng: Rng, index: int) -> bool:
    begin(chain, rng, index, np.int64(chain.longest > 1), _ALL)
    return merge_chosen(chain, pixels, rng)
