"""The loops over frames, for series indexed [pixel, frame]."""

import math

import numpy as np
from scipy import special

from napari_simpa.jit import kernel

FASTEST_RATE = 2.0  # per frame
NEGLIGIBLE = 16.0  # terms this far below the largest, in logarithms, are left out
LOG_FACTORIALS = special.gammaln(np.arange(1, 2**17))


@kernel
def fit_decays(series: np.ndarray, offset: float, decays: np.ndarray, steps: int) -> np.ndarray:
    """Improve each pixel's (amplitude, rate) in place by least squares, at a fixed offset.

    Returns each pixel's summed residual, and how fast that falls as the offset rises.
    """
    pixels, frames = series.shape
    out = np.zeros((pixels, 2))
    for pixel in range(pixels):
        amplitude, rate = decays[pixel, 0], decays[pixel, 1]
        for step in range(steps + 1):
            e = et = ee = eet = eett = total = re = ret = 0.0
            fading, ratio = 1.0, math.exp(-rate)
            for t in range(frames):
                light = series[pixel, t] - offset
                e, et, total = e + fading, et + fading * t, total + light
                ee, eet, eett = ee + fading**2, eet + fading**2 * t, eett + (fading * t) ** 2
                re, ret = re + light * fading, ret + light * fading * t
                fading *= ratio
            amplitude = max(re / ee, 0.0)
            spread = eett - eet**2 / ee
            free = amplitude > 0 and 0 < rate < FASTEST_RATE
            out[pixel, 0] = total - amplitude * e
            out[pixel, 1] = frames - e**2 / ee * (amplitude > 0)
            out[pixel, 1] -= (et - e * eet / ee) ** 2 / spread * free
            if step == steps or amplitude == 0:
                break
            change, limit = (amplitude * eet - ret) / (amplitude * spread), rate / 2 + 2 / frames
            rate = min(max(rate + min(max(change, -limit), limit), 0.0), FASTEST_RATE)
        decays[pixel, 0], decays[pixel, 1] = amplitude, rate
    return out


@kernel
def expect(
    series: np.ndarray, decays: np.ndarray, noise: np.ndarray, log_factorials: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The E-step, given each pixel's (amplitude, rate) and `noise` = (gain, offset, variance).

    For each pixel it returns the log likelihood and the sums over frames of E[q], t E[q], E[q²],
    E[d], E[d q] and E[d²], where q is the photon count and d the read noise; the score for
    (log amplitude, rate, gain, offset, variance); and the summed outer products of that score.
    """
    pixels, frames = series.shape
    gain, offset, variance = noise[0], noise[1], noise[2]
    sums, scores, outer = np.zeros((pixels, 7)), np.zeros((pixels, 5)), np.zeros((pixels, 5, 5))
    blur, precision = variance / gain**2, 1 / variance  # blur is in photons squared
    for pixel in range(pixels):
        log_first, rate = math.log(decays[pixel, 0] / gain), decays[pixel, 1]
        mean, ratio = math.exp(log_first), math.exp(-rate)
        for t in range(frames):
            reading = (series[pixel, t] - offset) / gain
            log_sum, q, spread = _posterior(
                reading, mean, log_first - rate * t, blur, log_factorials
            )
            d = gain * (reading - q)
            dq, dd = d * q - gain * spread, d * d + gain**2 * spread
            terms = (log_sum - mean, q, t * q, q * q + spread, d, dq, dd)
            for i in range(7):
                sums[pixel, i] += terms[i]
            score = (
                q - mean,
                t * (mean - q),
                dq * precision - (q - mean) / gain,
                d * precision,
                (dd * precision - 1) * precision / 2,
            )
            for i in range(5):
                scores[pixel, i] += score[i]
                for j in range(5):
                    outer[pixel, i, j] += score[i] * score[j]
            mean *= ratio
        sums[pixel, 0] -= frames * math.log(2 * math.pi * variance) / 2
    return sums, scores, outer


@kernel
def _posterior(
    reading: float, mean: float, log_mean: float, blur: float, log_factorials: np.ndarray
) -> tuple[float, float, float]:
    """Log of the sum of mean^q / q! exp(-(reading - q)² / 2 blur), and q's mean and variance.

    The terms are log-concave, so the sum runs outwards from near their peak until they vanish.
    A wide peak is smooth, and every few terms give its sum.
    """
    # The peak of a Gaussian in place of the Poisson, corrected by Newton's method.
    peak = max(mean * (reading + blur) / (mean + blur), 0.0)
    if blur < 1:
        peak = max(reading, 0.0) if reading > 3 * mean + 3 else peak
    else:
        for _ in range(3):
            pull = log_mean - math.log(peak + 0.5) + (reading - peak) / blur
            peak = max(peak + pull / (1 / (peak + 0.5) + 1 / blur), 0.0)
    start, stride = int(peak + 0.5), 1
    if blur > 4 and peak > 50:
        stride = int(math.sqrt(peak * blur / (peak + blur)))

    half = 0.5 / blur
    top = total = first = second = 0.0
    for step in (stride, -stride):
        away = 0 if step > 0 else step
        while start + away >= 0:
            q = start + away
            factorial = log_factorials[q] if q < len(log_factorials) else math.lgamma(q + 1.0)
            term = q * log_mean - factorial - half * (reading - q) ** 2
            if away == 0:
                top, total = term, 1.0
            elif not term > top - NEGLIGIBLE:
                break
            else:
                weight = math.exp(-abs(term - top))
                if term > top:
                    total, first, second = total * weight, first * weight, second * weight
                    top, weight = term, 1.0
                total, first, second = (
                    total + weight,
                    first + weight * away,
                    second + weight * away**2,
                )
            away += step
    first /= total
    return top + math.log(total * stride), start + first, second / total - first**2
