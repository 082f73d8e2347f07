"""The profile of localisations along a line, and the width of its peaks.

Positions are projected on the line, so the result does not depend on any image. One and two
Gaussian peaks on a flat floor are fitted by Poisson maximum likelihood; the Bayesian information
criterion chooses between them and no peak at all. A molecule's repeated blinks are not independent,
so the likelihood is weakened by the dispersion that the band shows (a quasi-likelihood).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import least_squares
from scipy.special import ndtr, xlogy
from scipy.stats.contingency import chi2_contingency, crosstab

from napari_simpa.errors import SimpaError

_BINS = 960  # of the fit; those shown are sums of them
_FEWEST_POINTS = 10
_STRIPS, _GROUPS = 8, 4  # the cells whose counts give the dispersion
_FWHM_PER_SD = np.sqrt(8 * np.log(2))
_EDGES = np.linspace(0, 1, _BINS + 1)


class Peak(NamedTuple):
    centre_px: float
    fwhm_px: float
    fwhm_error_px: float  # one standard error


@dataclass(frozen=True)
class Profile:
    """`counts` of blinks and their `fit`, in bins whose `edges_px` run from the line's start."""

    edges_px: np.ndarray
    counts: np.ndarray
    fit: np.ndarray
    peaks: tuple[Peak, ...]


def line_profile(
    rows: pd.DataFrame, start: tuple[float, float], end: tuple[float, float], thickness_px: float
) -> Profile:
    """The profile in a band around the line between two points, each given as (x_px, y_px)."""
    line = np.subtract(end, start)
    length = float(np.hypot(*line))
    if length == 0:
        raise SimpaError("The line has no length: drag it across a structure.")
    cosine, sine = (line / length).tolist()
    x, y = rows["x_px"] - float(start[0]), rows["y_px"] - float(start[1])
    along, across = x * cosine + y * sine, y * cosine - x * sine
    inside = along.between(0, length) & (across.abs() <= thickness_px / 2)
    along, across = along[inside], across[inside]
    if "blink" in rows:
        blink = rows["blink"][inside].to_numpy()
        along, across = along.groupby(blink).mean(), across.groupby(blink).mean()
    if len(along) < _FEWEST_POINTS:
        raise SimpaError(
            f"A profile needs {_FEWEST_POINTS} blinks, and this line has {len(along)}: "
            "make it thicker or move it."
        )
    counts = np.histogram(along / length, _EDGES)[0]
    dispersion = _dispersion(along, across / thickness_px)
    best = _best_fit(counts, dispersion)
    peaks = _peaks(best, length, dispersion)
    finest = min((peak.fwhm_px for peak in peaks), default=length / 4) / 5
    group = max(
        n for n in range(1, 49) if _BINS % n == 0 and (n == 1 or n <= finest / length * _BINS)
    )
    shown = (values.reshape(-1, group).sum(axis=1) for values in (counts, _expected(best)))
    return Profile(_EDGES[::group] * length, *shown, peaks)  # type: ignore[call-arg]


def _dispersion(along: pd.Series, across: pd.Series) -> float:
    """How much more the profile differs between strips of the band than independent points would.

    `across` is in band thicknesses.
    """
    group = (along.rank() - 1) * _GROUPS // len(along)
    test = chi2_contingency(crosstab(np.floor(across * _STRIPS), group).count)
    return max(test.statistic / max(test.dof, 1), 1.0)


def _expected(parameters: np.ndarray) -> np.ndarray:
    """Counts per bin. The floor's total comes first, then each peak's total, centre and sd."""
    total, centre, sd = parameters[1:].reshape(-1, 3, 1).transpose(1, 0, 2)
    return parameters[0] / _BINS + (total * np.diff(ndtr((_EDGES - centre) / sd))).sum(axis=0)


def _residuals(parameters: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Signed roots of the Poisson deviance, whose squares sum to -2 log likelihood + constant."""
    mean = _expected(parameters)
    return np.sign(counts - mean) * np.sqrt(
        2 * np.abs(xlogy(counts, counts / mean) - counts + mean)
    )


def _best_fit(counts: np.ndarray, dispersion: float) -> np.ndarray:
    total = counts.sum()

    def criterion(parameters: np.ndarray) -> float:
        deviance = np.sum(_residuals(parameters, counts) ** 2)
        return deviance / dispersion + len(parameters) * np.log(total)

    def fitted(*peaks: tuple[float, float]) -> np.ndarray:
        guess = [0.1 * total, *(v for peak in peaks for v in (0.9 * total / len(peaks), *peak))]
        low, high = (
            [1e-3, *[0, 0, 1 / _BINS] * len(peaks)],
            [np.inf, *[np.inf, 1, 0.25] * len(peaks)],
        )
        start = np.clip(guess, low, high)
        return least_squares(_residuals, start, bounds=(low, high), x_scale="jac", args=(counts,)).x

    def highest(values: np.ndarray, sd: float) -> tuple[float, float]:
        return (gaussian_filter1d(values * 1.0, sd * _BINS).argmax() + 0.5) / _BINS, sd

    one = min((fitted(highest(counts, sd)) for sd in (0.01, 0.1)), key=criterion)
    centre, sd = one[2:]
    split = fitted((centre - sd, sd / 2), (centre + sd, sd / 2))
    added = fitted((centre, sd), highest(counts - _expected(one), sd))
    # Two Gaussians with no dip between them describe one peak with long tails.
    pairs = [two for two in (split, added) if _has_dip(two)]
    fits = [fit for fit in (one, *pairs) if fit[1::3].min() >= _FEWEST_POINTS]
    return min([np.array([total], float), *fits], key=criterion)


def _has_dip(two: np.ndarray) -> bool:
    first, last = np.sort(two[2::3] * (_BINS - 1)).astype(int)
    between = _expected(two)[first : last + 1]
    return between.min() < 0.95 * min(between[0], between[-1])


def _peaks(parameters: np.ndarray, length: float, dispersion: float) -> tuple[Peak, ...]:
    """Errors come from the Fisher information."""
    mean = _expected(parameters)
    steps = 1e-5 * np.maximum(parameters, 1e-2)
    slopes = np.array([_expected(parameters + step) - mean for step in np.diag(steps)])
    slopes /= steps[:, None]
    errors = np.sqrt(dispersion * np.diag(np.linalg.inv(slopes / mean @ slopes.T)))
    widths, width_errors = (_FWHM_PER_SD * length * v[3::3] for v in (parameters, errors))
    return tuple(sorted(map(Peak, parameters[2::3] * length, widths, width_errors)))
