"""Birth and death of a blink of one frame, which its neighbours make room for."""

import math

from napari_simpa.emitter.moves.groups import (
    ALL,
    ONE,
    TWO,
    ZERO,
    begin,
    below,
    copy,
    gather,
    log_gathered,
    log_normal,
    log_picked,
)
from napari_simpa.emitter.state import GROUP, Record, Rng
from napari_simpa.jit import inner

_ANYWHERE = 0.2  # share of births that are not guessed near a seed
_SEED_SD, _DEATH_SD = 1.0, 0.6  # in spot widths: around a seed, and around a blink that dies
_SPARE = GROUP - 1  # the place in `chain.back` that a birth's reverse does not need


@inner
def birth(chain: Record, rng: Rng) -> bool:
    if chain.seed_count and rng.random() >= _ANYWHERE:
        seed, sd = chain.seeds[below(rng, chain.seed_count)], _SEED_SD * chain.sigma
        frame = seed.first + below(rng, seed.last - seed.first + 1)
        x, y = seed.x + sd * rng.standard_normal(), seed.y + sd * rng.standard_normal()
    else:
        frame = chain.cell_first + below(rng, chain.cell_last - chain.cell_first + 1)
        x = chain.cell_x[0] + rng.random() * (chain.cell_x[1] - chain.cell_x[0])
        y = chain.cell_y[0] + rng.random() * (chain.cell_y[1] - chain.cell_y[0])
    return birth_at(chain, rng, frame, x, y)


@inner
def birth_at(chain: Record, rng: Rng, frame: int, x: float, y: float) -> bool:
    _newborn(chain.back[_SPARE], frame, x, y)
    chain.old_count = chain.reach = 0
    gather(chain, rng, chain.back[_SPARE], TWO)
    chain.new[0], chain.new_count = chain.back[_SPARE], chain.old_count + 1
    copy(chain.old, ZERO, chain.old_count, chain.new, ONE)
    return True


@inner
def reverse_birth(chain: Record) -> float:
    copy(chain.new, ONE, chain.new_count, chain.back, -ONE)
    return _log_factor(chain, chain.back[_SPARE], chain.old, chain.new, chain.old_count)


@inner
def death(chain: Record, rng: Rng, index: int) -> bool:
    if chain.blinks[index].first != chain.blinks[index].last:
        return False
    chain.new_count = begin(chain, rng, index, ZERO, ALL) - 1
    copy(chain.old, ONE, chain.old_count, chain.new, -ONE)
    return True


@inner
def reverse_death(chain: Record, rng: Rng) -> float:
    dying, sd = chain.old[0], _DEATH_SD * chain.sigma
    x, y = dying.x + sd * rng.standard_normal(), dying.y + sd * rng.standard_normal()
    _newborn(chain.back[0], dying.first, x, y)
    copy(chain.new, ZERO, chain.new_count, chain.back, ONE)
    return -_log_factor(chain, chain.back[0], chain.new, chain.old, chain.new_count)


@inner
def _newborn(blink: Record, frame: int, x: float, y: float) -> None:
    blink.first = blink.last = frame
    blink.x, blink.y, blink.shape, blink.amplitude[frame] = x, y, 0, 0


@inner
def _log_factor(chain: Record, guess: Record, few: Record, many: Record, n: int) -> float:
    """Death's chance over birth's, for `n` blinks that become `many` by a birth at `guess`."""
    dying = log_picked(chain, many, n + 1, ALL)
    dying += log_normal(guess.x - many[0].x, guess.y - many[0].y, _DEATH_SD * chain.sigma)
    return dying - _log_birthplace(chain, guess) - log_gathered(chain, guess, few, ZERO, n, TWO)


@inner
def _log_birthplace(chain: Record, guess: Record) -> float:
    """The density with which `birth` guesses a frame and a position."""
    x, y, density = chain.cell_x, chain.cell_y, 0.0
    if x[0] <= guess.x < x[1] and y[0] <= guess.y < y[1]:
        volume = (chain.cell_last - chain.cell_first + 1) * (x[1] - x[0]) * (y[1] - y[0])
        density = (_ANYWHERE if chain.seed_count else 1.0) / volume
    for i in range(chain.seed_count):
        seed = chain.seeds[i]
        if seed.first <= guess.first <= seed.last:
            near = math.exp(log_normal(guess.x - seed.x, guess.y - seed.y, _SEED_SD * chain.sigma))
            density += (1 - _ANYWHERE) * near / (chain.seed_count * (seed.last - seed.first + 1))
    return math.log(density)
