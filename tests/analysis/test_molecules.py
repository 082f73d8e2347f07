from collections import Counter
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from napari_simpa.analysis.molecules import count_by_linking, count_molecules, counting
from napari_simpa.analysis.molecules.kinetics import draw_dark_times, missed_share, typical
from napari_simpa.analysis.molecules.moves import Blinks, Grouping, Weights, prune_neighbours, sweep
from napari_simpa.errors import SimpaError


@pytest.fixture(autouse=True)
def short_chains(monkeypatch):
    monkeypatch.setattr(counting, "_SWEEPS", 160)


def tiny(nearest):
    rng = np.random.default_rng(2)
    x, y = rng.normal(0, 0.15, (2, 4))
    order = np.argsort(np.hypot(x - x[:, None], y - y[:, None]))[:, : nearest + 1].astype(np.int32)
    first, variance = np.array([0, 2, 5, 9]), np.outer([1, 2, 1.5, 1], [0.01, 0.04])
    birth, end, stray = rng.uniform(0.3, 1, (3, 4)) * [[0.5], [1], [0.1]]
    weights = Weights(birth, end, stray, rng.uniform(0.1, 0.5, 10), np.array([0.7, 0.3]), 1.2)
    return Blinks(x, y, first, first + 1, variance, order), weights


def molecule_weight(members, blinks, weights):
    """The position is integrated out by differences from the first blink."""
    timing = weights.birth[members[0]] * weights.end[members[-1]]
    for a, b in pairwise(members):
        timing *= weights.dark[blinks.first[b] - blinks.last[a] - 1]
    if len(members) == 1:
        return timing
    total = 0
    for classes in product(range(2), repeat=len(members)):
        variance = weights.variance_scale * blinks.variance[members, classes]
        law = stats.multivariate_normal(cov=np.diag(variance[1:]) + variance[0])
        fit = [law.pdf(axis[members[1:]] - axis[members[0]]) for axis in (blinks.x, blinks.y)]
        total += np.prod(fit) * weights.classes[list(classes)].prod()
    return timing * total


def exact(blinks, weights):
    """The probability of each grouping, named by every blink's first blink, or -1 for a stray."""
    law = {}
    for labels in product(*(range(-1, j + 1) for j in range(4))):
        if all(label < 0 or labels[label] == label for label in labels):
            groups = [np.flatnonzero(np.equal(labels, head)) for head in set(labels) - {-1}]
            law[labels] = weights.stray[np.less(labels, 0)].prod() * np.prod(
                [molecule_weight(members, blinks, weights) for members in groups]
            )
    return {labels: weight / sum(law.values()) for labels, weight in law.items()}


@pytest.mark.parametrize("nearest", [3, 2])
def test_moves_sample_the_exact_posterior(nearest):
    blinks, weights = tiny(nearest)
    prune_neighbours(blinks)
    grouping, rng = Grouping.apart(blinks), np.random.default_rng(0)
    seen, draws = Counter(), 20_000
    for _ in range(draws):
        for whole_tail in (False, True):
            sweep(blinks, weights, grouping, np.arange(4), whole_tail, False, rng)
        seen[tuple(np.where(grouping.stray, -1, grouping.head))] += 1

    def distance(law):
        return sum(abs(seen[labels] / draws - p) for labels, p in law.items()) / 2

    assert distance(exact(blinks, weights)) < 0.025
    assert distance(exact(blinks, weights._replace(birth=weights.birth * 1.5))) > 0.08


def test_kinetics_allow_for_the_end_of_the_movie():
    rng = np.random.default_rng(0)
    left = rng.integers(1, 1000, 20_000)
    dark = np.where(rng.random(len(left)) < 0.25, 10**6, rng.geometric(1 / 150, len(left)))
    ended = dark < left
    median, blinks = typical(draw_dark_times(dark[ended], left[~ended], 1000, rng))
    assert median == pytest.approx(150 * np.log(2), rel=0.06)
    assert blinks == pytest.approx(4, rel=0.08)
    assert 1 / np.mean(~ended) < 3  # what ignoring the end would give


def test_missed_blinks_are_extrapolated_only_from_faint_ones():
    photons = np.random.default_rng(0).exponential(5000, 50_000)
    assert missed_share(photons[photons > 250]) == pytest.approx(0.05, abs=0.015)
    assert missed_share(np.random.default_rng(0).normal(5000, 500, 5000)) == 0


def rings(count, seed):
    centres = np.random.default_rng([seed, 1]).uniform(0, 30, (count, 1, 2))
    angles = np.arange(8) * np.pi / 4
    return (centres + 0.55 * np.c_[np.cos(angles), np.sin(angles)]).reshape(-1, 2)


def test_intervals_cover_the_count_in_rings(blinking):
    covered = 0
    for seed in range(12):
        rows = blinking(rings(50, seed), blinks=2 + seed % 3, dark=60 + 20 * seed, seed=seed)
        count = count_molecules(rows).count()
        assert count.molecules == pytest.approx(400, rel=0.05)
        assert count.high - count.low < 0.15 * 400
        assert count_by_linking(rows) > 500
        covered += count.low <= 400 <= count.high
    assert covered >= 10


def test_the_table_has_better_positions_and_the_kinetics(blinking):
    places = np.random.default_rng(1).uniform(0, 40, (600, 2))
    rows = blinking(places)
    found = count_molecules(rows)
    table, kinetics = found.table, found.kinetics
    miss = np.linalg.norm(table[["x_px", "y_px"]].to_numpy()[:, None] - places, axis=2).min(axis=1)
    assert np.median(miss) < 0.6 * 0.03
    assert np.mean(miss < 2.45 * table["uncertainty_px"]) > 0.9
    assert table["frame"].is_monotonic_increasing and found.blinks["frame"].is_monotonic_increasing
    first = found.blinks.query("molecule >= 0").groupby("molecule").first()
    assert first["frame"].tolist() == table["frame"].tolist()
    np.testing.assert_allclose(first["x_px"], table["x_px"], atol=0.25)
    assert table["frames"].sum() == pytest.approx(len(rows), rel=0.005)
    assert kinetics.on_frames == pytest.approx(2, rel=0.07)
    assert kinetics.dark_frames.value == pytest.approx(80 * np.log(2), rel=0.1)
    assert kinetics.blinks.low - 0.2 < 4 < kinetics.blinks.high + 0.2
    assert (found.warning, found.fixed) == ("", True)

    left = found.count([((0, 0), (15, 0), (15, 40), (0, 40))])
    assert left.low <= np.sum(places[:, 0] < 15) <= left.high < left.low + 15
    assert found.count([((90, 90), (91, 90), (91, 91))])[:3] == (0, 0, 0)


def test_false_rows_and_understated_errors_are_not_counted(blinking):
    rows = blinking(800, blinks=6)
    false = rows.sample(80, random_state=0)
    rows = pd.concat([rows, false.assign(x_px=false["x_px"] + 1.7)], ignore_index=True)
    count = count_molecules(rows.assign(uncertainty_px=rows["uncertainty_px"] / 1.4)).count()
    assert count.low <= 800 + 30 and count.molecules < 860 and count.high >= 800


def test_a_large_field_borrows_its_parameters(blinking, monkeypatch):
    monkeypatch.setattr(counting, "_LEARNING_BLINKS", 1500)
    count = count_molecules(blinking(1500)).count()
    assert count.low <= 1500 <= count.high < 1600


def test_without_bleaching_the_count_is_not_fixed(blinking):
    found = count_molecules(blinking(100, blinks=10**6, dark=150))
    count = found.count()
    assert "DNA-PAINT" in found.warning
    assert count.molecules == pytest.approx(100, abs=3)
    assert count.high > 500


def test_a_continuous_structure_is_not_fixed(blinking, filaments):
    found = count_molecules(blinking(filaments(3000), error=0.12, blinks=2))
    count = found.count()
    assert "continuous" in found.warning
    assert count.low < 3000 < count.high > 2 * count.low


@pytest.mark.parametrize("size", [1, 2, 30])
def test_a_single_frame_is_counted(size):
    rows = pd.DataFrame({"frame": 7, "x_px": 3.0 * np.arange(size), "y_px": 1.0})
    assert count_molecules(rows).count().molecules == size
    with pytest.raises(SimpaError, match="no blinks"):
        count_molecules(rows[:0])
