"""The Gaussian approximation to a group's posterior, from which every move draws.

Around a guess, the image is linear in the group's positions, shapes and amplitudes. Each blink's
amplitudes are tied to a helper variable, its rate, in a Gaussian stand-in for the brightness prior.
Amplitudes are eliminated frame by frame, so the cost is linear in the number of frames.

The sixteen lanes of the normal equations are x, y, shape and this frame's amplitude for each of
three blinks, then their three rates, then the right-hand side.
"""

import math
from typing import Any

import numpy as np

from napari_simpa.emitter.lanes import LANES, load, spread, store, total
from napari_simpa.emitter.prior import LOG_ROOT_TWO_PI, MAX_SHAPE, role
from napari_simpa.emitter.spots import products, projections, stamp
from napari_simpa.emitter.state import GROUP, OUTSIDE_PX, Record, Rng
from napari_simpa.jit import inner, typed
from napari_simpa.priors.emitter import MIDDLE

_AMPLITUDE, _RATES, _RIGHT = 3, 4 * GROUP, LANES - 1
MODE, DRAW, EVALUATE = typed(0, 1, 2)


@inner
def approximate(chain: Record, pixels: np.ndarray, bank: int, group: Record, n: int) -> None:
    """Factorise the approximation around a guess at a group that is absent from the residual."""
    equations = chain.equations
    for lane in range(LANES):
        store(equations, lane * LANES, spread(0))
    chain.pivot_count, first, last = 0, chain.frames, -1
    for i in range(n):
        blink, peak, level = group[i], 0.0, 0.0
        stamp(chain, bank + i, blink)
        first, last = min(first, blink.first), max(last, blink.last)
        for frame in range(blink.first, blink.last + 1):
            peak = max(peak, blink.amplitude[frame])
            level += blink.amplitude[frame] if blink.first < frame < blink.last else 0.0
        chain.scale[i] = chain.looseness * max(chain.typical, peak / 1.5)
        level /= max(blink.last - blink.first - 1, 1)
        chain.level[i] = chain.looseness * max(level, 0.5 * chain.typical)
        equations[4 * i, 4 * i] = equations[4 * i + 1, 4 * i + 1] = 1 / chain.stride**2
        equations[4 * i + 2, 4 * i + 2] = 1 / chain.shape_sd**2 + chain.shape_damping
        equations[4 * i + 2, _RIGHT] = -blink.shape / chain.shape_sd**2
        precision = 1 / (chain.spread * chain.scale[i]) ** 2
        equations[_RATES + i, _RATES + i] = precision
        equations[_RATES + i, _RIGHT] = precision * chain.typical
    for frame in range(first, last + 1):
        for i in range(n):
            if group[i].first <= frame <= group[i].last:
                _observe(chain, pixels, bank, group, i, frame)
        for i in range(n):
            if group[i].first <= frame <= group[i].last:
                _eliminate(chain, 4 * i + _AMPLITUDE, frame, 4 * n, n)
    _add_pairs(chain, n)
    for i in range(n - 1, -1, -1):
        _eliminate(chain, _RATES + i, 0, 4 * n, i)
    for lane in range(4 * n - 1, -1, -1):
        if lane % 4 != _AMPLITUDE:
            _eliminate(chain, lane, 0, lane, 0)


@inner
def _observe(
    chain: Record, pixels: np.ndarray, bank: int, group: Record, i: int, frame: int
) -> None:
    """Add one blink's terms in one frame, and those it shares with earlier members.

    An amplitude's terms go in its own row only, as its column is never read.
    """
    equations, sums, blink = chain.equations, chain.sums, group[i]
    seen = projections(chain, pixels, bank + i, frame)
    amplitude, rate = 4 * i + _AMPLITUDE, _RATES + i
    for j in range(i, -1, -1):
        if group[j].first <= frame <= group[j].last:
            products(chain, pixels, bank + i, bank + j, frame)
            if j == i and blink.amplitude[frame] <= 0:  # a new frame: guess half of what is there
                blink.amplitude[frame] = max(0.5 * seen[3] / (sums[15] + 1e-20), chain.noise)
            mine, theirs = blink.amplitude[frame], group[j].amplitude[frame]
            pair, other = (GROUP * i + j) * LANES, 4 * j + _AMPLITUDE
            store(
                chain.pairs, pair, load(chain.pairs, pair) + spread(mine * theirs) * load(sums, 0)
            )
            for k in range(_AMPLITUDE):
                equations[other, 4 * i + k] = mine * sums[4 * k + _AMPLITUDE]
                equations[amplitude, 4 * j + k] = theirs * sums[4 * _AMPLITUDE + k]
            equations[amplitude, other] = equations[other, amplitude] = sums[15]
    for k in range(_AMPLITUDE):
        equations[4 * i + k, _RIGHT] += blink.amplitude[frame] * seen[k]
    equations[amplitude, _RIGHT] = seen[_AMPLITUDE]
    share, precision = _tie(chain, blink, i, frame)
    equations[amplitude, amplitude] += precision
    equations[amplitude, rate] -= precision * share
    equations[rate, rate] += precision * share * share


@inner
def _add_pairs(chain: Record, n: int) -> None:
    """Move the terms between positions and shapes, summed over frames, into the equations."""
    for i in range(n):
        for j in range(i + 1):
            for k in range(_AMPLITUDE):
                for m in range(_AMPLITUDE):
                    term = chain.pairs[i, j, k, m]
                    chain.equations[4 * i + k, 4 * j + m] += term
                    if j != i:
                        chain.equations[4 * j + m, 4 * i + k] += term
            store(chain.pairs, (GROUP * i + j) * LANES, spread(0))


@inner
def _tie(chain: Record, blink: Record, i: int, frame: int) -> tuple[float, float]:
    """The share of its blink's rate that an amplitude is expected to be, and the precision."""
    kind = role(chain, blink, frame)
    scale = chain.level[i] if kind == MIDDLE else chain.scale[i]
    return chain.role_mean[kind], 1 / (chain.role_sd[kind] * scale) ** 2


@inner
def _eliminate(chain: Record, lane: int, frame: int, lanes: int, rates: int) -> None:
    """Integrate one unknown out of the first `lanes` and `rates` equations, keeping its row."""
    equations, at = chain.equations, chain.pivot_count
    row, keep = load(equations, lane * LANES), load(chain.all_but, lane * LANES)
    store(chain.pivot_rows, at * LANES, row)
    chain.pivot_lane[at], chain.pivot_frame[at], chain.pivot_count = lane, frame, at + 1
    row *= spread(np.float32(1) / equations[lane, lane])
    for k in range(lanes + rates):
        other = k if k < lanes else _RATES + k - lanes
        reduced = load(equations, other * LANES) - spread(chain.pivot_rows[at, other]) * row
        store(equations, other * LANES, reduced * keep)
    store(equations, lane * LANES, spread(0))


@inner
def _rate_given(chain: Record, blink: Record, i: int) -> tuple[float, float]:
    """Mean and precision of the helper rate, given the amplitudes."""
    precision = 1 / (chain.spread * chain.scale[i]) ** 2
    weighted = precision * chain.typical
    for frame in range(blink.first, blink.last + 1):
        share, tie = _tie(chain, blink, i, frame)
        precision += tie * share * share
        weighted += tie * share * blink.amplitude[frame]
    return weighted / precision, precision


@inner
def _conditional_mean(chain: Record, at: int, point: Any) -> Any:
    """A pivot's mean given the later ones; the point without its lane; and that lane's mask."""
    lane = chain.pivot_lane[at]
    keep = load(chain.all_but, lane * LANES)
    point *= keep
    mean = -total(load(chain.pivot_rows, at * LANES) * point) / chain.pivot_rows[at, lane]
    return mean, point, spread(1) - keep


@inner
def find_mode(chain: Record, group: Record) -> None:
    """Put the mode's amplitudes in the guess, and the steps to it in `chain.values`."""
    point = load(chain.all_but, _RIGHT * LANES) - spread(1)
    for at in range(chain.pivot_count - 1, -1, -1):
        lane = chain.pivot_lane[at]
        chain.values[lane], point, mask = _conditional_mean(chain, at, point)
        point += spread(chain.values[lane]) * mask
        if lane < _RATES and lane % 4 == _AMPLITUDE:
            group[lane // 4].amplitude[chain.pivot_frame[at]] = max(chain.values[lane], 1e-3)


@inner
def substitute(chain: Record, rng: Rng, group: Record, n: int, task: int) -> float:
    """Move the guess to a DRAW, or EVALUATE the old group around it.

    Returns the log density of the result, with the rates integrated out.
    """
    values, point = chain.values, spread(0)
    result = chain.old if task == EVALUATE else group
    store(values, 0, point)
    if task == EVALUATE:
        for i in range(n):
            values[4 * i], values[4 * i + 1] = result[i].x - group[i].x, result[i].y - group[i].y
            values[4 * i + 2] = result[i].shape - group[i].shape
            values[_RATES + i] = _rate_given(chain, result[i], i)[0]
    point = load(chain.all_but, _RIGHT * LANES) - spread(1)
    log_density, determinant = -LOG_ROOT_TWO_PI * (chain.pivot_count - n), 1.0
    for at in range(chain.pivot_count - 1, -1, -1):
        lane, frame = chain.pivot_lane[at], chain.pivot_frame[at]
        precision = chain.pivot_rows[at, lane]
        mean, point, mask = _conditional_mean(chain, at, point)
        is_amplitude = lane < _RATES and lane % 4 == _AMPLITUDE
        if task == EVALUATE:
            value = result[lane // 4].amplitude[frame] if is_amplitude else values[lane]
        else:
            value = mean + rng.standard_normal() / math.sqrt(precision)
            values[lane] = value
            if is_amplitude:
                result[lane // 4].amplitude[frame] = value
        point += spread(value) * mask
        log_density -= 0.5 * precision * (value - mean) ** 2
        determinant *= precision if precision > 0 else math.nan
        if not 1e-200 < determinant < 1e200:
            log_density, determinant = log_density + 0.5 * math.log(determinant), 1.0
    for i in range(n):
        rate, precision = _rate_given(chain, result[i], i)
        log_density += 0.5 * precision * (values[_RATES + i] - rate) ** 2
        determinant /= precision
        if task != EVALUATE:
            _displace(group[i], values, i, 1.0)
    return log_density + 0.5 * math.log(determinant)


@inner
def _displace(blink: Record, steps: np.ndarray, i: int, share: float) -> None:
    blink.x, blink.y = blink.x + share * steps[4 * i], blink.y + share * steps[4 * i + 1]
    blink.shape += share * steps[4 * i + 2]


@inner
def advance(chain: Record, group: Record, n: int) -> None:
    """Step towards the mode, within the distance over which a spot is nearly linear."""
    for i in range(n):
        dx, dy, dshape = chain.values[4 * i], chain.values[4 * i + 1], chain.values[4 * i + 2]
        excess = max(1.0, math.sqrt(dx * dx + dy * dy) / chain.sigma, abs(dshape) / 2)
        _displace(group[i], chain.values, i, 1 / excess)
        confine(chain, group[i])


@inner
def confine(chain: Record, blink: Record) -> None:
    """Bring a guess, even NaN, to where its spot can be drawn."""
    edge = OUTSIDE_PX - 0.01
    blink.x = min(blink.x, chain.columns - 1 + edge) if blink.x > -edge else -edge
    blink.y = min(blink.y, chain.rows - 1 + edge) if blink.y > -edge else -edge
    blink.shape = min(blink.shape, MAX_SHAPE) if blink.shape > -MAX_SHAPE else -MAX_SHAPE


@inner
def position_variance(chain: Record) -> float:
    """The first blink's variance on one axis, with all other unknowns integrated out."""
    x, y = chain.pivot_rows[chain.pivot_count - 1], chain.pivot_rows[chain.pivot_count - 2]
    return 0.5 * ((1 + (y[0] / y[1]) ** 2) / x[0] + 1 / y[1])
