"""One pass over a block, cell by cell.

A cell is a small box in space and time, on a grid that shifts at random between sweeps. Its moves
change only the blinks within it, so its pixels stay in the processor's cache. How many moves it
gets depends on the seeds, which are fixed, and not on the state: the posterior stays exact.
"""

import numpy as np

from napari_simpa.emitter import moves
from napari_simpa.emitter.greedy import fit_cell
from napari_simpa.emitter.moves.groups import ZERO, affinity
from napari_simpa.emitter.replace import attempt
from napari_simpa.emitter.spots import paint
from napari_simpa.emitter.state import CELL_BLINKS, DEATH, OUTSIDE_PX, SHIFT, Record, Rng
from napari_simpa.jit import inner, kernel

_SLIGHT, _FULL = 0.08, 0.8  # a seed's affinity to others, where crowding begins and is complete
_SHAPE_DAMPING = 4.0  # a spot is far from linear in its shape, so draws stay near the guess
_LONG = 48  # frames in a cell, with which a guess needs one more step to come close enough
_SHORTEST_VISIT = 4.0  # moves: fewer are not worth fetching a cell's pixels for


@inner
def _sample_cell(
    chain: Record, pixels: np.ndarray, rng: Rng, shares: np.ndarray, effort: float
) -> None:
    chain.shape_damping = _SHAPE_DAMPING
    for _ in range(int(effort + rng.random())):
        move, choice = SHIFT, rng.random() - shares[0]
        while choice > 0 and move < DEATH:
            move += 1
            choice -= shares[move]
        chain.stride = chain.sigma * (0.1 if move == SHIFT and rng.random() < 0.1 else 0.5)
        chain.looseness = 3.0 if rng.random() < 0.15 else 1.0
        chain.steps = 1 + (move != SHIFT and rng.random() < 0.7)
        chain.steps += (
            move != SHIFT and rng.random() * _LONG < chain.cell_last - chain.cell_first - _LONG / 4
        )
        accepted = moves.guess(chain, rng, move) and attempt(chain, pixels, rng, move)
        chain.accepted[move] += accepted


@inner
def _bucket(
    chain: Record,
    items: Record,
    n: int,
    grid: tuple[float, float, float],
    heads: np.ndarray,
    links: np.ndarray,
) -> None:
    """List, for each cell of the current frames, the blinks or seeds that lie in it."""
    left, top, side = grid
    for row in range(heads.shape[0]):
        for column in range(heads.shape[1]):
            heads[row, column] = -1
    for i in range(n - 1, -1, -1):
        item = items[i]
        if item.first <= chain.cell_last and item.last >= max(chain.cell_first, item.first):
            cell = int((item.y - top) / side), int((item.x - left) / side)
            links[i], heads[cell] = heads[cell], i


@kernel
def sweep(
    chains: Record,
    pixels: np.ndarray,
    rng: Rng,
    blinks: Record,
    count: int,
    seeds: Record,
    shares: np.ndarray,
    cell: tuple[int, float],
    idle_effort: float,
) -> int:
    """Update `blinks[:count]` and return their new number. Cells are `cell` frames and pixels.

    `shares` are the moves' chances, and `idle_effort` is the moves per pixel and frame.
    """
    chain, (window, side) = chains[0], cell
    left, top = -OUTSIDE_PX - side * rng.random(), -OUTSIDE_PX - side * rng.random()
    right, bottom = chain.columns - 1 + OUTSIDE_PX, chain.rows - 1 + OUTSIDE_PX
    heads = np.empty((2, int((bottom - top) / side) + 1, int((right - left) / side) + 1), np.int64)
    links, seed_links = np.empty(len(blinks), np.int64), np.empty(len(seeds), np.int64)
    homes = np.empty(CELL_BLINKS, np.int64)
    for start in range(-int(window * rng.random()), chain.frames, window):
        chain.cell_first = max(start, 0) - chain.greedy  # a fit links to the frame before
        chain.cell_last = min(start + window, chain.frames) - 1
        _bucket(chain, blinks, count, (left, top, side), heads[0], links)
        _bucket(chain, seeds, len(seeds), (left, top, side), heads[1], seed_links)
        for row in range(heads.shape[1]):
            for column in range(heads.shape[2]):
                x, y = left + column * side, top + row * side
                chain.cell_x[0], chain.cell_x[1] = max(x, -OUTSIDE_PX), min(x + side, right)
                chain.cell_y[0], chain.cell_y[1] = max(y, -OUTSIDE_PX), min(y + side, bottom)
                effort = idle_effort * side * side * (chain.cell_last - chain.cell_first + 1)
                effort += _enter_seeds(chain, seeds, heads[1, row, column], seed_links)
                skipped = not chain.greedy and rng.random() * _SHORTEST_VISIT > effort
                if skipped or count + CELL_BLINKS > len(blinks):
                    continue
                chain.count, i = 0, heads[0, row, column]
                while i >= 0 and chain.count < CELL_BLINKS - 16:
                    chain.blinks[chain.count], homes[chain.count] = blinks[i], i
                    chain.count, i = chain.count + 1, links[i]
                entered = chain.count
                if chain.greedy:
                    fit_cell(chain, pixels, rng)
                else:
                    _sample_cell(chain, pixels, rng, shares, max(effort, _SHORTEST_VISIT))
                for i in range(max(entered, chain.count)):
                    if i >= entered:
                        homes[i], count = count, count + 1
                    if i < chain.count:
                        blinks[homes[i]] = chain.blinks[i]
                    else:
                        blinks[homes[i]].last = -1
    i = 0
    while i < count:
        if blinks[i].last < 0:
            count -= 1
            blinks[i] = blinks[count]
        else:
            i += 1
    return count


@inner
def _enter_seeds(chain: Record, seeds: Record, i: int, links: np.ndarray) -> float:
    """Give the cell its seeds, cut to its frames, and return the moves that they earn it."""
    chain.seed_count, effort = 0, 0.0
    while i >= 0 and chain.seed_count < CELL_BLINKS:
        chain.seeds[chain.seed_count] = seeds[i]
        seed, whole = chain.seeds[chain.seed_count], seeds[i].last - seeds[i].first + 1
        seed.first, seed.last = max(seed.first, chain.cell_first), min(seed.last, chain.cell_last)
        seed.effort *= (seed.last - seed.first + 1) / whole
        chain.seed_count, i = chain.seed_count + 1, links[i]
    for i in range(0 if chain.greedy else chain.seed_count):
        crowding = _FULL * chain.seeds[i].suspicion - 1  # each seed meets itself
        for j in range(chain.seed_count):
            crowding += affinity(
                chain.seeds[i], chain.seeds[j], chain.sigma, min(chain.longest - 1, 1)
            )
        effort += chain.seeds[i].effort * (
            1 + chain.crowd_effort * min(max(crowding - _SLIGHT, 0) / _FULL, 1)
        )
    return effort


@kernel
def paint_all(chains: Record, pixels: np.ndarray, blinks: Record, sign: float) -> None:
    """Add these blinks' light to the residual, or with sign -1 take it away."""
    for i in range(len(blinks)):
        paint(chains[0], pixels, ZERO, blinks[i], sign)
