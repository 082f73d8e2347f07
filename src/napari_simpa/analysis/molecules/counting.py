"""Count molecules by sampling the ways in which their blinks could be grouped."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import special

from napari_simpa.analysis.blinks import (
    POSITION,
    central,
    leading,
    merge_blinks,
    nearby_first,
    pool,
    with_blinks,
)
from napari_simpa.analysis.drift.fiducials import find_fiducials
from napari_simpa.analysis.molecules.crowding import search_tree
from napari_simpa.analysis.molecules.kinetics import missed_share, summarise, typical
from napari_simpa.analysis.molecules.moves import NONE
from napari_simpa.analysis.molecules.result import Molecules
from napari_simpa.analysis.molecules.sampler import Learned, Sampler
from napari_simpa.errors import SimpaError
from napari_simpa.progress import Checkpoint, carry_on, part

_LEARNING_BLINKS = 30_000
_WARM_UP, _SWEEPS = 60, 480
_SWEEPS_IF_LEARNED = 12
# Blinks above the faintest seen are missed too, if spread over frames or beside a brighter one.
_MISSED_PER_FAINT = 1.6
_LEAST_BLEACHED = 0.1
_CROWDED, _CONTINUOUS = 0.15, 0.5  # shares of molecules that have another within their reach


def count_molecules(rows: pd.DataFrame, checkpoint: Checkpoint = carry_on) -> Molecules:
    """Group the blinks of drift-corrected rows into molecules. Fiducials are left out."""
    rows = with_blinks(rows)
    blinks = merge_blinks(rows[find_fiducials(rows) < 0])
    if blinks.empty:
        raise SimpaError("There are no blinks to count molecules from.")
    blinks = blinks.iloc[nearby_first(blinks[POSITION].to_numpy())]
    chosen = central(blinks[POSITION].to_numpy(), _LEARNING_BLINKS)
    learning = part(checkpoint, 0, 1 if chosen.all() else 0.3)
    sampler = _warm_sampler(blinks[chosen], _WARM_UP, part(learning, 0, 0.1))
    starts, typicals = zip(*_draws(sampler, _SWEEPS, part(learning, 0.1, 1)), strict=True)
    spread = np.ones(_SWEEPS)
    if not chosen.all():  # The whole field borrows the parameters, and the doubt about them.
        counts = np.bitwise_count(starts).sum(axis=1)
        spread, whole = counts / counts.mean(), part(checkpoint, 0.3, 1)
        sampler = _warm_sampler(blinks, _SWEEPS_IF_LEARNED, part(whole, 0, 0.6), sampler.learned)
        sampler.doubt = 0
        starts = tuple(s for s, _ in _draws(sampler, _SWEEPS_IF_LEARNED, part(whole, 0.6, 1)))
    warning, fixed = _warning(sampler)

    for _ in range(2):
        sampler.regroup(lambda _: checkpoint(1), greedy=True)
    by_time = np.argsort(blinks.index)
    blinks, table = _tables(blinks, sampler, starts)
    draws = np.array([np.packbits(np.unpackbits(each)[by_time]) for each in starts])
    kinetics = summarise(blinks, typicals)
    unseen = _unseen(blinks[blinks["molecule"] != NONE])
    return Molecules(table, blinks, kinetics, warning, fixed, unseen, draws, spread)


def group_blinks(blinks: pd.DataFrame, checkpoint: Checkpoint = carry_on) -> np.ndarray:
    """One plausible grouping of merged blinks, quickly: the first blink of each one's molecule."""
    return _warm_sampler(blinks, _WARM_UP // 2, checkpoint).grouping.head


def _warm_sampler(
    blinks: pd.DataFrame, sweeps: int, checkpoint: Checkpoint, learned: Learned | None = None
) -> Sampler:
    sampler = Sampler(blinks, lambda _: checkpoint(0), learned)
    for step in range(sweeps):
        sampler.regroup(part(checkpoint, step / sweeps, step / sweeps))
        if step in (1, 3, sweeps // 4):
            sampler.fuse_twins()
        sampler.learn()
        if step in (2, sweeps // 3, 2 * sweeps // 3):
            sampler.learn_crowding()
    return sampler


def _draws(
    sampler: Sampler, sweeps: int, checkpoint: Checkpoint
) -> Iterator[tuple[np.ndarray, tuple[float, float]]]:
    """Draw which blinks start a molecule (as bits), and the typical kinetics.

    Meanwhile the crowding, which the grouping cannot fix, moves through its distribution.
    """
    quantiles = 0.5 + np.arcsin(np.sin(np.linspace(0, 4 * np.pi, sweeps))) / np.pi
    for step, deviate in enumerate(special.ndtri(quantiles.clip(0.01, 0.99))):
        crowding = np.exp(sampler.doubt * deviate)
        sampler.regroup(part(checkpoint, step / sweeps, step / sweeps), crowding)
        sampler.learn()
        yield np.packbits(sampler.starts), typical(sampler.learned.dark)


def _unseen(blinks: pd.DataFrame) -> float:
    """The molecules that were never seen, for each that was: those whose only blink was missed."""
    if "photons" not in blinks or blinks.empty:
        return 0.0
    missed = _MISSED_PER_FAINT * missed_share(blinks["photons"].to_numpy())
    return missed * (blinks["molecule"].max() + 1) / len(blinks)


def _warning(sampler: Sampler) -> tuple[str, bool]:
    """What limits the count, and whether the data fix it at all."""
    survival = sampler.learned.dark.survival
    if np.mean(survival[-1] / survival[sampler.cut_off_times()]) < _LEAST_BLEACHED:
        return (
            "The molecules do not bleach, as in DNA-PAINT, so one busy site cannot be told from "
            "several. The count is that of distinct sites; the data do not fix that of molecules."
        ), False
    centres = sampler.molecules()[1]
    nearest = search_tree(centres).query(centres, [2])[0]
    confused = np.mean(nearest < 3.5 * sampler.precision_px) if len(centres) else 0
    if confused > _CONTINUOUS:
        return (
            "The structure is continuous at this precision: most molecules cannot be told from a "
            "neighbour. The count rests on the kinetics alone, and the data do not fix it."
        ), False
    if confused > _CROWDED:
        return (
            f"The structure is partly continuous: {confused:.0%} of the molecules cannot be told "
            "from a neighbour by position, which makes the count uncertain."
        ), True
    return "", True


def _tables(
    blinks: pd.DataFrame, sampler: Sampler, starts: Sequence[np.ndarray]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The blinks with their molecule's number (-1 for strays), and the molecules, both by time."""
    heads, centres, variance = sampler.molecules()
    number = sampler.numbers()
    real = number != NONE
    table = pool(blinks[real], number[real])
    table[POSITION] = centres.astype("float32")
    table["uncertainty_px"] = np.sqrt(variance).astype("float32")
    # The expected number of molecules among these blinks, which is below 1 if they may be false
    # or belong to a neighbour.
    begun = sum(np.unpackbits(each, count=len(blinks))[real].astype(int) for each in starts)
    table["probability"] = (np.bincount(number[real], begun) / len(starts)).clip(0, 1)
    table["blinks"] = np.bincount(number[real])
    by_time = np.argsort(blinks.index[heads])
    table = table.iloc[by_time].reset_index(drop=True)
    table["molecule"] = table.index
    blinks = blinks.assign(molecule=np.append(np.argsort(by_time), NONE)[number])
    return blinks.sort_index(), leading(table.drop(columns="score", errors="ignore"))
