"""Moves that keep the number of blinks. Each is as likely as its reverse."""

from napari_simpa.emitter.moves.groups import (
    ALL,
    ONE,
    TWO,
    ZERO,
    begin,
    below,
    copy,
    log_picked,
    respan,
)
from napari_simpa.emitter.state import Record, Rng
from napari_simpa.jit import inner


@inner
def retime(chain: Record, steps: tuple[int, int, int, int]) -> bool:
    """Add `steps` to the first and last frames of the old group's first two blinks."""
    chain.new_count = chain.old_count
    copy(chain.old, ZERO, chain.old_count, chain.new, ZERO)
    for i in range(min(chain.old_count, 2)):
        first, last = chain.old[i].first + steps[2 * i], chain.old[i].last + steps[2 * i + 1]
        if not (0 <= first <= last < chain.frames and last - first < chain.longest):
            return False
        respan(chain.new[i], first, last)
    return True


@inner
def shift(chain: Record, rng: Rng, index: int) -> bool:
    """Redraw positions, shapes and amplitudes."""
    begin(chain, rng, index, ZERO, ALL)
    return retime(chain, (ZERO, ZERO, ZERO, ZERO))


@inner
def resize(chain: Record, rng: Rng, index: int) -> bool:
    """Lengthen or shorten a blink at one end."""
    begin(chain, rng, index, ONE, ALL)
    frames = (1 + int(0.6 * rng.standard_exponential())) * (2 * below(rng, TWO) - 1)
    at_start = below(rng, TWO)
    return retime(chain, (frames * at_start, frames * (1 - at_start), ZERO, ZERO))


@inner
def exchange(chain: Record, rng: Rng, index: int) -> bool:
    """Two blinks trade frames. Each of the ways is its own reverse."""
    if begin(chain, rng, index, ONE, ALL) < 2:
        return False
    a, b, way = chain.old[0], chain.old[1], rng.random()
    early, late = b.first - a.first, b.last - a.last
    length = max(
        b.last - b.first + below(rng, TWO), 1
    )  # they may share the frame in which b turns on
    if way < 0.15:  # They swap their first frames, or their last.
        return early != 0 and retime(chain, (early, ZERO, -early, ZERO))
    if way < 0.3:
        return late != 0 and retime(chain, (ZERO, late, ZERO, -late))
    if way < 0.55:  # One shines on through the whole of the other, or stops short of it.
        step = length if late == length else -length
        return (late == 0 or late == length) and retime(chain, (ZERO, step, ZERO, ZERO))
    if way < 0.8:
        step = -length if early == -length else length
        return (early == 0 or early == -length) and retime(chain, (step, ZERO, ZERO, ZERO))
    step = 2 * below(rng, TWO) - 1  # The moment at which one takes over from the other moves.
    follows = a.first < min(b.first, b.first + step) and abs(b.first - a.last) <= 1
    return follows and retime(chain, (ZERO, step, step, ZERO))


@inner
def reverse_refit(chain: Record) -> float:
    n = chain.old_count
    for i in range(n):
        chain.back[i] = chain.new[i]
        respan(chain.back[i], chain.old[i].first, chain.old[i].last)
    return log_picked(chain, chain.new, n, ALL) - log_picked(chain, chain.old, n, ALL)
