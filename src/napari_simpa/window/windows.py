"""Each window draws a configuration for its pattern (Kiagias 2019, section 3.3.4.2)."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_simpa.jit import kernel
from napari_simpa.settings.window import Parameters
from napari_simpa.window.field import SURE
from napari_simpa.window.patterns import MOST_GROUPS, MOST_MOLECULES, OFFSETS, Tables


class Windows(NamedTuple):
    """The windows that lie wholly inside the frames, indexed [frame, top, left].

    While a window keeps its pattern, its draws are tallied by group, and only then spread over
    the counters. Counting tallies each group's probability, which is less noisy than the draw.
    """

    sums: np.ndarray
    totals: np.ndarray  # the sum of the sums, and of their squares
    held: np.ndarray  # the pattern at the last iteration
    stay: np.ndarray  # for how many recorded iterations it has been held
    tally: np.ndarray  # [..., group within the pattern]
    drawn: np.ndarray  # localisation: [..., (group, configuration, a realisation a molecule)]
    counters: np.ndarray  # [(visits, positions, doubles), frame, row + 1, column + 1]
    places: np.ndarray  # localisation: [frame, row + 1, column + 1, realisation]


def start(pixels: np.ndarray, tables: Tables) -> Windows:
    sums = 9 * ndimage.uniform_filter(pixels.astype(float), (1, 3, 3))[:, 1:-1, 1:-1]
    padded = (len(pixels), pixels.shape[1] + 2, pixels.shape[2] + 2)
    realisations = tables.realised.shape[1]
    localising = realisations > 1
    return Windows(
        sums=sums,
        totals=np.array([sums.sum(), np.sum(sums**2)]),
        held=np.zeros(sums.shape, np.int16),
        stay=np.zeros(sums.shape, np.int32),
        tally=np.zeros((*sums.shape, 0 if localising else MOST_GROUPS), np.float32),
        drawn=np.zeros((*sums.shape, 2 + MOST_MOLECULES if localising else 0), np.int16),
        counters=np.zeros((3, *padded)),
        places=np.zeros((*padded, realisations if localising else 0), np.int32),
    )


@kernel
def _spread(windows: Windows, tables: Tables, frame: int, top: int, left: int) -> None:
    pattern, stay = windows.held[frame, top, left], windows.stay[frame, top, left]
    counters, tally, once, twice = windows.counters, windows.tally, tables.once, tables.twice
    visited, first = tables.visited, tables.first_group[pattern]
    for offset in range(OFFSETS):
        counters[0, frame, top + offset // 5, left + offset % 5] += stay * visited[pattern, offset]
    for k in range(min(tables.first_group[pattern + 1] - first, tally.shape[3])):
        weight = tally[frame, top, left, k]
        if weight > 0:
            tally[frame, top, left, k] = 0
            for i in range(5):
                for j in range(5):
                    counters[1, frame, top + i, left + j] += weight * once[first + k, 5 * i + j]
                    counters[2, frame, top + i, left + j] += weight * twice[first + k, 5 * i + j]
    windows.stay[frame, top, left] = 0


@kernel
def settle(windows: Windows, tables: Tables) -> None:
    """Bring the counters up to date."""
    for frame, top, left in np.ndindex(windows.stay.shape):
        if windows.stay[frame, top, left]:
            _spread(windows, tables, frame, top, left)


@kernel
def _pick(weights: np.ndarray, count: int, target: float) -> int:
    for index in range(count - 1):
        target -= weights[index]
        if target < 0:
            return index
    return count - 1


@kernel
def draw(
    windows: Windows,
    patterns: np.ndarray,
    tables: Tables,
    now: Parameters,
    record: bool,
    rng: np.random.Generator,
) -> tuple[np.ndarray, int]:
    """Draw for every window. Returns the Gram matrix and number of those that the model explains.

    With several realisations, a group's weight is that of a Gaussian fitted to its sums, and
    serves as a Metropolis-Hastings proposal.
    """
    sums, totals, held, stay, tally, drawn, counters, places = windows
    first_group, off_pixels, _, first_member, areas, distances, variances = tables[:7]
    members, realised = tables.members, tables.realised
    localising = realised.shape[1] > 1
    intensity, steepness, noise = now.intensity, now.intensity * now.c, 9 / now.precision
    weights, scales, gram = np.zeros(MOST_GROUPS), np.ones(len(areas)), np.zeros((4, 4))
    for group in range(len(areas) if localising else 0):
        scales[group] = 1 / math.sqrt(1 + steepness**2 / noise * variances[group])
    trial = np.zeros(2 + MOST_MOLECULES, np.int16)
    dark, dark_sum, dark_square, count = sums.size, totals[0], totals[1], 0
    for frame in range(sums.shape[0]):
        for top in range(sums.shape[1]):
            for left in range(sums.shape[2]):
                pattern = patterns[frame, top + 1, left + 1]
                fresh = pattern != held[frame, top, left]
                if fresh:
                    if stay[frame, top, left]:
                        _spread(windows, tables, frame, top, left)
                    held[frame, top, left] = pattern
                if pattern == 0:
                    continue
                total, off = sums[frame, top, left], off_pixels[pattern]
                dark, dark_sum, dark_square = dark - 1, dark_sum - total, dark_square - total**2
                first = first_group[pattern]
                groups = first_group[pattern + 1] - first
                if groups == 0:
                    continue
                light = total - intensity * now.d * off
                least, unexplained = math.inf, math.inf
                for k in range(groups):
                    error = light - intensity * areas[first + k] + steepness * distances[first + k]
                    weights[k] = (error * scales[first + k]) ** 2 * (0.5 / noise)
                    least, unexplained = min(least, weights[k]), min(unexplained, error)
                weight = 0.0
                for k in range(groups):
                    size = first_member[first + k + 1] - first_member[first + k]
                    behind, share = weights[k] - least, size * scales[first + k]
                    weights[k] = share * math.exp(-behind) if behind < SURE else 0.0
                    weight += weights[k]
                group = first + _pick(weights, groups, weight * rng.random())
                if localising:
                    state = drawn[frame, top, left]
                    distance = _realise(state, fresh, group, light, tables, now, trial, rng)
                    group = state[0]
                    if record:
                        _count(members[state[1]], state, counters, places, frame, top, left)
                else:
                    distance = distances[group]
                    if record:
                        for k in range(groups):
                            tally[frame, top, left, k] += weights[k] / weight
                stay[frame, top, left] += record
                # A pile-up brighter than any configuration would be taken for noise.
                if unexplained <= intensity:
                    count += 1
                    values = (total, off, areas[group], distance)
                    for i in range(4):
                        for j in range(4):
                            gram[i, j] += values[i] * values[j]
    gram[0, 0] += dark_square
    gram[0, 1] += 9 * dark_sum
    gram[1, 1] += 81 * dark
    return gram, count + dark


@kernel
def _distance(state: np.ndarray, members: np.ndarray, realised: np.ndarray) -> float:
    distance = 0.0
    for molecule in range(MOST_MOLECULES):
        offset = members[state[1], molecule]
        if offset < 0:
            break
        distance += realised[offset, state[2 + molecule]]
    return distance


@kernel
def _realise(
    state: np.ndarray,
    fresh: bool,
    group: int,
    light: float,
    tables: Tables,
    now: Parameters,
    trial: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """Propose a member of the group with random realisations, then a new one for one molecule."""
    members, realised, first_member = tables.members, tables.realised, tables.first_member
    areas, means, variances = tables.area, tables.distance, tables.distance_variance
    steepness, noise, choices = now.intensity * now.c, 9 / now.precision, realised.shape[1]
    size = first_member[group + 1] - first_member[group]
    trial[0], trial[1] = group, first_member[group] + int(size * rng.random())
    for molecule in range(MOST_MOLECULES):
        if members[trial[1], molecule] < 0:
            break
        trial[2 + molecule] = int(choices * rng.random())

    def importance(candidate: np.ndarray) -> tuple[float, float]:
        """The likelihood over the proposal's Gaussian, as an exponent and a squared factor."""
        own = candidate[0]
        excess, spread = light - now.intensity * areas[own], noise + steepness**2 * variances[own]
        exact = (excess + steepness * _distance(candidate, members, realised)) ** 2 / noise
        return 0.5 * ((excess + steepness * means[own]) ** 2 / spread - exact), spread

    if not fresh:
        (new, new_spread), (old, old_spread) = importance(trial), importance(state)
        fresh = rng.random() < math.exp(new - old) * math.sqrt(new_spread / old_spread)
    if fresh:
        for index in range(len(state)):
            state[index] = trial[index]

    excess = light - now.intensity * areas[state[0]]
    distance = _distance(state, members, realised)
    molecules = 1
    while molecules < MOST_MOLECULES and members[state[1], molecules] >= 0:
        molecules += 1
    molecule = int(molecules * rng.random())
    offset = members[state[1], molecule]
    choice = int(choices * rng.random())
    moved = distance + realised[offset, choice] - realised[offset, state[2 + molecule]]
    gain = ((excess + steepness * distance) ** 2 - (excess + steepness * moved) ** 2) / (2 * noise)
    if gain > 0 or rng.random() < math.exp(gain):
        state[2 + molecule], distance = choice, moved
    return distance


@kernel
def _count(
    offsets: np.ndarray,
    state: np.ndarray,
    counters: np.ndarray,
    places: np.ndarray,
    frame: int,
    top: int,
    left: int,
) -> None:
    for molecule in range(MOST_MOLECULES):
        offset = offsets[molecule]
        if offset < 0:
            break
        row, column = top + offset // 5, left + offset % 5
        double = molecule > 0 and offsets[molecule - 1] == offset
        counters[1 + double, frame, row, column] += 1
        places[frame, row, column, state[2 + molecule]] += 1
