"""Which of the cell's blinks take part in a move, and the chance of that choice."""

import math

from napari_simpa.emitter.state import GROUP, Record, Rng
from napari_simpa.jit import inner, typed

ZERO, ONE, TWO, ALL = typed(0, 1, 2, GROUP)
_ALONE = 0.08  # the weight of adding no further neighbour


@inner
def affinity(a: Record, b: Record, sigma: float, reach: int) -> float:
    """The weight of taking b along when a moves."""
    squared = ((a.x - b.x) ** 2 + (a.y - b.y) ** 2) / sigma**2
    near = (squared < 16) & (a.first <= b.last + reach) & (b.first <= a.last + reach)
    return 1 / (1 + 0.5 * squared) ** 2 if near else 0.0


@inner
def _weight(chain: Record, centre: Record, index: int) -> float:
    weight = affinity(centre, chain.blinks[index], chain.sigma, chain.reach)
    if weight > 0:
        for i in range(chain.old_count):
            if chain.chosen[i] == index:
                return 0.0
    return weight


@inner
def _unchosen(chain: Record, centre: Record) -> float:
    weight = _ALONE
    for index in range(chain.count):
        weight += _weight(chain, centre, index)
    return weight


@inner
def take(chain: Record, index: int) -> None:
    chain.chosen[chain.old_count] = index
    chain.old[chain.old_count] = chain.blinks[index]
    chain.old_count += 1


@inner
def gather(chain: Record, rng: Rng, centre: Record, limit: int) -> None:
    """Add neighbours to the old group, up to `limit` members. A greedy chain takes the nearest."""
    while chain.old_count < limit:
        pick, running, best = -1, _ALONE, 0.3 * _ALONE
        for index in range(chain.count):
            weight = _weight(chain, centre, index)
            if weight > 0:
                running += weight
                if weight > best if chain.greedy else rng.random() * running < weight:
                    pick, best = index, weight
        if pick < 0:
            return
        take(chain, pick)


@inner
def log_gathered(
    chain: Record, centre: Record, group: Record, start: int, n: int, limit: int
) -> float:
    """The chance that `gather`, around `centre`, adds just `group[start:n]`."""
    running = _unchosen(chain, centre)
    chance = _ALONE / running if n < limit else 1.0
    for i in range(n - 1, start - 1, -1):
        weight = affinity(centre, group[i], chain.sigma, chain.reach)
        running += weight
        chance *= weight / running
    return math.log(chance)


@inner
def log_picked(chain: Record, group: Record, n: int, limit: int) -> float:
    """The chance of picking a group's first member from the cell, and gathering the others."""
    population = chain.count - chain.old_count + n
    return log_gathered(chain, group[0], group, ONE, n, limit) - math.log(population)


@inner
def begin(chain: Record, rng: Rng, index: int, reach: int, limit: int) -> int:
    """Choose the old group around one blink, and return its size."""
    chain.old_count, chain.reach = 0, reach
    take(chain, index)
    gather(chain, rng, chain.old[0], limit)
    return chain.old_count


@inner
def copy(source: Record, start: int, stop: int, target: Record, shift: int) -> None:
    for i in range(start, stop):
        target[i + shift] = source[i]


@inner
def respan(blink: Record, first: int, last: int) -> None:
    """Give a guess other frames; those that it gains have no amplitude yet."""
    for frame in range(first, last + 1):
        if not blink.first <= frame <= blink.last:
            blink.amplitude[frame] = 0
    blink.first, blink.last = first, last


@inner
def below(rng: Rng, n: int) -> int:
    return int(rng.random() * n)


@inner
def log_normal(dx: float, dy: float, sd: float) -> float:
    return -0.5 * (dx * dx + dy * dy) / sd**2 - math.log(2 * math.pi * sd**2)
