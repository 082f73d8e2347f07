"""The Gaussian approximation to a group's posterior, from which every move draws.

Around a guess, the image is linear in the group's positions, shapes and amplitudes. Each blink's
amplitudes are tied to a helper variable, its rate, in a Gaussian stand-in for the brightness prior.
Amplitudes are eliminated frame by frame, so the cost is linear in the number of frames.

The sixteen lanes of the normal equations are x, y, shape and this frame's amplitude for each of
three blinks, then their three rates, then the right-hand side.
"""

import math

import numpy as np

from napari_simpa.emitter.lanes import LANES, load, spread, store, total
from napari_simpa.emitter.prior import LOG_ROOT_TWO_PI, MAX_SHAPE, role
from napari_simpa.emitter.spots import products, projections, stamp
from napari_simpa.emitter.state import GROUP, OUTSIDE_PX, Record, Rng
from napari_simpa.jit import inner, typed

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
        blink, peak = group[i], 0.0
        stamp(chain, bank + i, blink)
        first, last = min(first, blink.first), max(last, blink.last)
        for frame in range(blink.first, blink.last + 1):
            peak = max(peak, blink.amplitude[frame])
        chain.scale[i] = chain.looseness * max(chain.typical, peak / 1.5)
        equations[4 * i, 4 * i] = equations[4 * i + 1, 4 * i + 1] = 1 / chain.stride**2
        equations[4 * i + 2, 4 * i + 2] = 1 / chain.shape_sd**2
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
    for i in range(n - 1, -1, -1):
        _eliminate(chain, _RATES + i, 0, 4 * n, i)
    for lane in range(4 * n - 1, -1, -1):
        if lane % 4 != _AMPLITUDE:
            _eliminate(chain, lane, 0, lane, 0)


@inner
def _observe(
    chain: Record, pixels: np.ndarray, bank: int, group: Record, i: int, frame: int
) -> None:
    """Add one blink's terms in one frame, and those it shares with earlier members."""
    equations, sums, blink = chain.equations, chain.sums, group[i]
    seen, one = projections(chain, pixels, bank + i, frame), np.float32(1)
    for j in range(i, -1, -1):
        if group[j].first <= frame <= group[j].last:
            products(chain, pixels, bank + i, bank + j, frame)
            if j == i and blink.amplitude[frame] <= 0:  # a new frame: guess half of what is there
                blink.amplitude[frame] = max(0.5 * seen[3] / (sums[15] + 1e-20), chain.noise)
            for k in range(4):
                mine = one if k == _AMPLITUDE else blink.amplitude[frame]
                for m in range(4):
                    theirs = one if m == _AMPLITUDE else group[j].amplitude[frame]
                    term = mine * theirs * sums[4 * k + m]
                    equations[4 * i + k, 4 * j + m] += term
                    if j != i:
                        equations[4 * j + m, 4 * i + k] += term
    for k in range(4):
        equations[4 * i + k, _RIGHT] += seen[k] * (
            one if k == _AMPLITUDE else blink.amplitude[frame]
        )
    share, precision = _tie(chain, blink, i, frame)
    amplitude, rate = 4 * i + _AMPLITUDE, _RATES + i
    equations[amplitude, amplitude] += precision
    equations[amplitude, rate] -= precision * share
    equations[rate, amplitude] -= precision * share
    equations[rate, rate] += precision * share * share


@inner
def _tie(chain: Record, blink: Record, i: int, frame: int) -> tuple[float, float]:
    """The share of its blink's rate that an amplitude is expected to be, and the precision."""
    kind = role(chain, blink, frame)
    return chain.role_mean[kind], 1 / (chain.role_sd[kind] * chain.scale[i]) ** 2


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
def substitute(chain: Record, rng: Rng, group: Record, n: int, task: int) -> float:
    """Move the guess to the MODE or to a DRAW, or EVALUATE the old group around it.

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
        keep, precision = load(chain.all_but, lane * LANES), chain.pivot_rows[at, lane]
        point *= keep
        mean = -total(load(chain.pivot_rows, at * LANES) * point) / precision
        is_amplitude = lane < _RATES and lane % 4 == _AMPLITUDE
        if task == EVALUATE:
            value = result[lane // 4].amplitude[frame] if is_amplitude else values[lane]
        else:
            value = mean + (rng.standard_normal() / math.sqrt(precision) if task == DRAW else 0.0)
            values[lane] = value
            if is_amplitude:
                result[lane // 4].amplitude[frame] = value if task == DRAW else max(value, 1e-3)
        point += spread(value) * (spread(1) - keep)
        log_density -= 0.5 * precision * (value - mean) ** 2
        determinant *= precision if precision > 0 else math.nan
        if not 1e-200 < determinant < 1e200:
            log_density, determinant = log_density + 0.5 * math.log(determinant), 1.0
    for i in range(n):
        rate, precision = _rate_given(chain, result[i], i)
        log_density += 0.5 * precision * (values[_RATES + i] - rate) ** 2
        determinant /= precision
        if task != EVALUATE:
            _advance(chain, group[i], values[4 * i], values[4 * i + 1], values[4 * i + 2], task)
    return log_density + 0.5 * math.log(determinant)


@inner
def _advance(chain: Record, blink: Record, dx: float, dy: float, dshape: float, task: int) -> None:
    if task == MODE:  # keep within the distance over which a spot is nearly linear
        shrink = 1 / max(1.0, math.sqrt(dx * dx + dy * dy) / chain.sigma, abs(dshape) / 2)
        blink.x, blink.y = blink.x + shrink * dx, blink.y + shrink * dy
        blink.shape += shrink * dshape
        confine(chain, blink)
    else:
        blink.x, blink.y, blink.shape = blink.x + dx, blink.y + dy, blink.shape + dshape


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
