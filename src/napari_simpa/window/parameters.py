"""Updates of I, tau_b, c and d from the window sums (Kiagias 2019, section 3.3.4.1).

The windows enter only through `gram`, the sums of products of (sum, off, area, distance), and
their number. A window's sum has the mean I * (d * off + area - c * distance) and variance 9 / tau.
"""

import math
from typing import NamedTuple

import numpy as np

from napari_simpa.jit import kernel
from napari_simpa.psf import simpa
from napari_simpa.settings.window import Parameters

C_BOUND = simpa.c_bound()
_DISTANCE = float(simpa.alpha(0, 0, 1).mean())  # of a centred spot's pixels


class Hyperparameters(NamedTuple):
    """Named as in the settings. A `d_weight` of 0 holds d fixed."""

    background: float  # as measured, above the baseline
    intensity: float
    intensity_sd: float
    noise_sd: float
    noise_shape: float
    d: float
    d_weight: float
    c_steep: float
    c_flat: float
    beta_sd: float
    on_to_on: float
    on_to_off: float
    off_to_on: float
    off_to_off: float


@kernel
def _products(gram: np.ndarray, c: float, d: float) -> tuple[float, float]:
    """The sums of S * B and of B * B, where I * B is the mean of the window sum S."""
    cross = d * gram[0, 1] + gram[0, 2] - c * gram[0, 3]
    square = d * d * gram[1, 1] + gram[2, 2] + c * c * gram[3, 3]
    return cross, square + 2 * (d * gram[1, 2] - d * c * gram[1, 3] - c * gram[2, 3])


@kernel
def _misfit(gram: np.ndarray, intensity: float, c: float, d: float) -> float:
    """Minus the log likelihood, over tau."""
    cross, square = _products(gram, c, d)
    return max(gram[0, 0] - 2 * intensity * cross + intensity**2 * square, 0.0) / 18


@kernel
def _log_density(
    gram: np.ndarray, prior: Hyperparameters, intensity: float, tau: float, c: float, d: float
) -> float:
    if not (0 < c < C_BOUND and 0 < d < 1):
        return -math.inf
    total = -tau * _misfit(gram, intensity, c, d)
    total -= 0.5 * ((intensity - prior.intensity) / prior.intensity_sd) ** 2
    total += (prior.c_steep - 1) * math.log(c) + (prior.c_flat - 1) * math.log(C_BOUND - c)
    if prior.d_weight:
        total += (prior.d * prior.d_weight - 1) * math.log(d)
        total += ((1 - prior.d) * prior.d_weight - 1) * math.log(1 - d)
    return total


@kernel
def update(
    now: Parameters, prior: Hyperparameters, gram: np.ndarray, count: int, rng: np.random.Generator
) -> Parameters:
    """Gibbs steps for I and tau (3.3.16, 3.3.17), then Metropolis steps for c and d."""
    intensity, tau, c, d, stay_off, stay_on = now
    cross, square = _products(gram, c, d)
    certainty = prior.intensity_sd**-2 + tau * square / 9
    mean = (prior.intensity * prior.intensity_sd**-2 + tau * cross / 9) / certainty
    drawn = mean + rng.standard_normal() / math.sqrt(certainty)
    if drawn > 0:
        intensity = drawn
    rate = prior.noise_shape * prior.noise_sd**2 + _misfit(gram, intensity, c, d)
    tau = rng.standard_gamma(prior.noise_shape + count / 2) / rate

    current = _log_density(gram, prior, intensity, tau, c, d)
    c_step = min(0.1, 7.2 / math.sqrt(tau * intensity**2 * gram[3, 3]))
    along = gram[2, 2] - 2 * gram[2, 3] / _DISTANCE + gram[3, 3] / _DISTANCE**2
    d_step = min(0.1, 7.2 / math.sqrt(tau * prior.intensity**2 * along))
    for step in range(6 if prior.d_weight else 3):
        if step < 3:
            new_c, stretch = c + c_step * rng.standard_normal(), 1.0
        else:
            # The data pin the background I * d and a spot's light, so I and c move along with d.
            stretch = math.exp(d_step * rng.standard_normal())
            new_c = (1 - stretch * (1 - _DISTANCE * c)) / _DISTANCE
        proposed = _log_density(gram, prior, intensity / stretch, tau, new_c, d * stretch)
        if math.log(rng.random() / stretch) < proposed - current:  # The Jacobian is the stretch.
            intensity, c, d, current = intensity / stretch, new_c, d * stretch, proposed
    return Parameters(intensity, tau, c, d, stay_off, stay_on)


@kernel
def _beta(a: float, b: float, rng: np.random.Generator) -> float:
    first = rng.standard_gamma(a) + 1e-12
    return min(first / (first + rng.standard_gamma(b)), 1 - 1e-12)


@kernel
def update_transitions(
    now: Parameters, prior: Hyperparameters, counts: np.ndarray, rng: np.random.Generator
) -> Parameters:
    """Draw the transition matrix's rows, given the field's transitions [from, to]."""
    stay_off = _beta(prior.off_to_off + counts[0, 0], prior.off_to_on + counts[0, 1], rng)
    stay_on = _beta(prior.on_to_on + counts[1, 1], prior.on_to_off + counts[1, 0], rng)
    return Parameters(now.intensity, now.precision, now.c, now.d, stay_off, stay_on)
