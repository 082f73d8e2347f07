"""One Markov chain over a frame, or over a stack whose pixels switch in time."""

import math
from typing import NamedTuple

import numpy as np

from napari_simpa.jit import kernel
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.settings.window import Parameters
from napari_simpa.window import field, windows
from napari_simpa.window.field import Field, is_on, sweep, sweep_through_time, update_betas
from napari_simpa.window.parameters import C_BOUND, Hyperparameters, update, update_transitions
from napari_simpa.window.patterns import Tables
from napari_simpa.window.windows import Windows, draw

TRACES = (*Parameters._fields, "beta_0", "beta_f")
_CORNER_DISTANCE = math.sqrt(0.5)
_BETA_STEPS = 2
_PIXELS_BETWEEN_CHECKPOINTS = 200_000


class Plan(NamedTuple):
    iterations: int
    burn_in: int
    switching: bool = False
    frozen: bool = False  # whether the parameters that frames share keep their starting values


class Posterior(NamedTuple):
    """Maps [frame, row, column], before any filtering by the field."""

    average_field: np.ndarray
    molecule: np.ndarray  # positions over visits
    double: np.ndarray  # double events over positions
    places: np.ndarray  # [..., realisation]: shares; empty when counting
    traces: dict[str, np.ndarray]  # [frame, draw], thinned, of the parameters that were sampled


def starting_point(prior: Hyperparameters) -> Parameters:
    """Values that fit the background. From a draw of the prior, the field can stick at all On."""
    c = (40 + C_BOUND * prior.c_steep) / (100 + prior.c_steep + prior.c_flat)  # 0.4 if vague
    # A sampled d starts where the pixels put it, since its prior's mean may be far off.
    d = np.clip(prior.background / prior.intensity, 0.001, 0.999) if prior.d_weight else prior.d
    return Parameters(prior.background / d, prior.noise_sd**-2, c, float(d), 0.5, 0.5)


def sample(
    pixels: np.ndarray,
    now: Parameters,
    prior: Hyperparameters,
    tables: Tables,
    plan: Plan,
    rng: np.random.Generator,
    checkpoint: Checkpoint = carry_on,
) -> Posterior:
    """Run the chain on frames [frame, row, column] from which the baseline has been taken."""
    pixels = np.ascontiguousarray(pixels, np.float32)
    states = field.start(pixels > _evidence(now, prior.background, tables.realised.shape[1] > 1)[1])
    update_betas(states, prior.beta_sd, 100, rng)
    moving = windows.start(pixels, tables)
    kept = plan.iterations - plan.burn_in
    times_on = np.zeros(pixels.shape, np.int32)
    traces = np.zeros((len(TRACES), len(pixels), min(max(kept // 20, 30), 500, kept)), np.float32)
    stride = max(_PIXELS_BETWEEN_CHECKPOINTS // pixels.size, 1)
    for first in range(0, plan.iterations, stride):
        checkpoint(first / plan.iterations)
        span = first, min(first + stride, plan.iterations)
        now = _advance(
            pixels, states, moving, tables, now, prior, plan, span, times_on, traces, rng
        )
    windows.settle(moving, tables)
    visits, positions, doubles = moving.counters[:, :, 1:-1, 1:-1]
    places = moving.places[:, 1:-1, 1:-1].astype(np.float32)
    return Posterior(
        average_field=times_on / kept,
        molecule=_ratio(positions, visits),
        double=_ratio(doubles, positions),
        places=_ratio(places, places.sum(axis=-1, keepdims=True)),
        traces={name: traces[TRACES.index(name)] for name in _sampled(prior, plan)},
    )


def _sampled(prior: Hyperparameters, plan: Plan) -> list[str]:
    shared = ["intensity", "precision", "c"] + ["d"] * (prior.d_weight > 0)
    shared += ["stay_off", "stay_on"] * plan.switching
    return [*([] if plan.frozen else shared), "beta_0", "beta_f"]


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.minimum(np.divide(part, whole, out=np.zeros_like(part), where=whole > 0), 1)


@kernel
def _evidence(now: Parameters, background: float, localising: bool) -> tuple[float, float]:
    """The slope and zero of a pixel's log odds for On.

    An On pixel is expected at a spot's corner value, but never within the background's noise.
    Were Off pixels expected below the background, a dip in I could turn the whole field On.
    """
    off = max(now.intensity * now.d, background)
    # Away from its pixel's centre, a molecule's farthest corner is dimmer.
    corner = max(1 - (1.5 if localising else 1.0) * _CORNER_DISTANCE * now.c, 0.5)
    on = max(now.intensity * corner, off + 3 / math.sqrt(now.precision))
    return now.precision * (on - off), (on + off) / 2


@kernel
def _advance(
    pixels: np.ndarray,
    states: Field,
    moving: Windows,
    tables: Tables,
    now: Parameters,
    prior: Hyperparameters,
    plan: Plan,
    span: tuple[int, int],
    times_on: np.ndarray,
    traces: np.ndarray,
    rng: np.random.Generator,
) -> Parameters:
    patterns, betas = states.patterns, states.betas
    flat_patterns, flat_times = patterns.reshape(-1), times_on.reshape(-1)
    for iteration in range(span[0], span[1]):
        record = iteration >= plan.burn_in
        if record or not plan.frozen:
            gram, count = draw(moving, patterns, tables, now, record, rng)
            if not plan.frozen:
                now = update(now, prior, gram, count, rng)
        update_betas(states, prior.beta_sd, _BETA_STEPS, rng)
        slope, middle = _evidence(now, prior.background, tables.realised.shape[1] > 1)
        if plan.switching:
            counts = sweep_through_time(
                states, pixels, slope, middle, now.stay_off, now.stay_on, rng
            )
            if not plan.frozen:
                now = update_transitions(now, prior, counts, rng)
        else:
            sweep(states, pixels, slope, middle, rng)
        if record:
            for pixel in range(len(flat_times)):
                flat_times[pixel] += is_on(flat_patterns[pixel])
            slot = (iteration - plan.burn_in) * traces.shape[2] // (plan.iterations - plan.burn_in)
            for frame in range(len(pixels)):
                for index in range(len(now)):
                    traces[index, frame, slot] = now[index]
                traces[-2, frame, slot], traces[-1, frame, slot] = betas[frame, 0], betas[frame, 1]
    return now
