"""The moves, one family a file.

A move's first function chooses `chain.old` and writes a guess at `chain.new`; it returns False if
there is nothing to try. Once the new group is drawn, its `reverse_` function writes the guess that
the opposite move would start from in `chain.back`, and returns the log ratio of the two moves'
chances. Birth and death, and split and merge, must be tried equally often.
"""

from napari_simpa.emitter.moves import births, refits, splits
from napari_simpa.emitter.state import BIRTH, DEATH, EXCHANGE, MERGE, RESIZE, SPLIT, Record, Rng
from napari_simpa.jit import inner


@inner
def guess(chain: Record, rng: Rng, move: int) -> bool:
    """Set up a move on a blink drawn from the cell."""
    if move == BIRTH:
        return births.birth(chain, rng)
    if chain.count == 0:
        return False
    index = int(rng.random() * chain.count)
    if move == DEATH:
        return births.death(chain, rng, index)
    if move == SPLIT:
        return splits.split(chain, rng, index)
    if move == MERGE:
        return splits.merge(chain, rng, index)
    if move == RESIZE:
        return refits.resize(chain, rng, index)
    if move == EXCHANGE:
        return refits.exchange(chain, rng, index)
    return refits.shift(chain, rng, index)


@inner
def reverse(chain: Record, rng: Rng, move: int) -> float:
    if move == BIRTH:
        return births.reverse_birth(chain)
    if move == DEATH:
        return births.reverse_death(chain, rng)
    if move == SPLIT:
        return splits.reverse_split(chain)
    if move == MERGE:
        return splits.reverse_merge(chain, rng)
    return refits.reverse_refit(chain)
