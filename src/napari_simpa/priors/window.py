"""The window model's priors, elicited from quantiles of the pixels (Kiagias 2019, section 5.2)."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from napari_simpa.errors import SimpaError
from napari_simpa.priors.curve import PriorCurve
from napari_simpa.psf import simpa
from napari_simpa.settings import Settings
from napari_simpa.settings.window import Spots, WindowPriors, WindowSettings

QUANTILE_KEYS = ("window.background_quantile", "window.single_quantile")
_TRIM = 0.1
_USUAL_D = 0.3
# Real spots differ in brightness. A vague precision takes that for noise and loses the dim ones.
_NOISE_SHAPES = {"simpa": 2.0, "gaussian": 1e6}


def elicit(
    pixels: np.ndarray, peaks: np.ndarray, spots: Spots, binning: int, typed: WindowSettings
) -> WindowPriors:
    """Priors from counts with a level background. Spots' `peaks` show where to cut them."""
    ordered = np.sort(pixels, axis=None).astype(float)
    low, high = _quantiles(ordered, peaks, typed)
    first = int(np.clip(round(low * len(ordered)), 1, len(ordered) - 1))
    last = max(round(high * len(ordered)), first + 1)
    dark, single = _trimmed(ordered[:first]), _trimmed(ordered[first:last])
    background = float(np.median(dark))
    height = single.mean() - background
    if single.mean() <= ordered[len(ordered) // 2]:
        raise SimpaError("The pixels between the two quantiles are no brighter than most.")
    baseline, intensity, d = _scale(background, height, spots, typed)
    c_steep, c_flat = _c_prior(spots, d, typed)
    counts, edges = np.histogram(ordered, 512)
    elicited = WindowPriors(
        binning=binning,
        spots=spots,
        background=background,
        histogram_edges=edges,
        histogram_counts=counts,
        background_quantile=low,
        single_quantile=high,
        baseline=baseline,
        intensity=intensity,
        intensity_sd=max(single.std(), height / 100),
        # The thesis's Gamma(2, 4 variances) has the mean 1 / (2 variances).
        noise_sd=max(np.sqrt(2) * dark.std(), height / 100),
        noise_shape=_NOISE_SHAPES[spots.shape],
        d=d,
        c_steep=c_steep,
        c_flat=c_flat,
    )
    return _overlay(elicited, typed)


def _trimmed(ordered: np.ndarray) -> np.ndarray:
    cut = int(_TRIM * len(ordered))
    return ordered[cut : len(ordered) - cut]


def _quantiles(
    ordered: np.ndarray, peaks: np.ndarray, typed: WindowSettings
) -> tuple[float, float]:
    """Unless they are typed, the quantiles that enclose the middle half of the spots' peaks."""
    reach = stats.median_abs_deviation(peaks)
    start = min(np.searchsorted(ordered, np.median(peaks) - reach), len(ordered) - 1)
    stop = max(np.searchsorted(ordered, np.median(peaks) + reach, "right"), start + 1)
    low = typed.background_quantile or max(start, 1) / len(ordered)
    high = typed.single_quantile or stop / len(ordered)
    if low >= high:
        raise SimpaError(
            f"The background quantile ({low:.6g}) must be under "
            f"the single-molecule quantile ({high:.6g})."
        )
    return float(low), float(high)


def _scale(
    background: float, height: float, spots: Spots, typed: WindowSettings
) -> tuple[float, float, float]:
    """The baseline, I and d, of which the background is baseline + I * d."""
    if typed.baseline is None:
        d = typed.d or _natural_d(background, height, spots)
        intensity = typed.intensity or height / (1 - d)
        return background - intensity * d, intensity, d
    intensity = typed.intensity or background + height - typed.baseline
    if not 0 < background - typed.baseline < intensity:
        raise SimpaError(
            f"The background ({background:.6g} ADU) must lie above the baseline, "
            "by less than a molecule's intensity."
        )
    return typed.baseline, intensity, typed.d or (background - typed.baseline) / intensity


def _natural_d(background: float, height: float, spots: Spots) -> float:
    """The counts' own ratio where it can be the model's; beyond that lies a camera's offset."""
    if spots.shape == "simpa" and background > height / 20:
        return min(background / (background + height), _USUAL_D)
    return _USUAL_D


def _c_prior(spots: Spots, d: float, typed: WindowSettings) -> tuple[float, float]:
    """Window sums overestimate c. Counting bears that, but localisation needs the measured c."""
    if typed.scheme != "localisation":
        return 4.0, 1.75
    share = float(np.clip(spots.slope * (1 - d) / simpa.c_bound(), 0.05, 0.95))
    return 1e5 * share, 1e5 * (1 - share)


def _overlay(priors: WindowPriors, typed: WindowSettings) -> WindowPriors:
    shared_names = set(WindowPriors.model_fields)
    return priors.model_copy(update=typed.model_dump(include=shared_names, exclude_none=True))


def in_force(settings: Settings) -> WindowPriors:
    """The elicited priors, with the typed ones laid over them."""
    if settings.measured.window is None:
        raise SimpaError("The window model's priors have not been elicited from a movie yet.")
    return _overlay(settings.measured.window, settings.window)


class Histogram(NamedTuple):
    """The sampled pixels in ADU. The quantiles, named by QUANTILE_KEYS, cut them in three."""

    edges: np.ndarray
    counts: np.ndarray
    quantiles: tuple[float, float]

    @property
    def _shares(self) -> np.ndarray:
        return np.append(0, np.cumsum(self.counts)) / self.counts.sum()

    @property
    def cuts(self) -> np.ndarray:
        """Where the background ends, and where the single molecules end."""
        return np.interp(self.quantiles, self._shares, self.edges)

    def quantile_at(self, value: float) -> float:
        """The setting that puts a cut at this value."""
        return float(np.clip(np.interp(value, self.edges, self._shares), 1e-9, 1 - 1e-9))


def histogram(settings: Settings) -> Histogram:
    priors = in_force(settings)
    quantiles = priors.background_quantile, priors.single_quantile
    return Histogram(priors.histogram_edges, priors.histogram_counts, quantiles)


def curves(settings: Settings) -> list[PriorCurve]:
    """The prior of every parameter that these settings sample."""
    typed, priors = settings.window, in_force(settings)
    intensity = stats.norm(priors.intensity, priors.intensity_sd)
    precision = stats.gamma(priors.noise_shape, scale=priors.noise_sd**-2 / priors.noise_shape)
    c = stats.beta(priors.c_steep, priors.c_flat, scale=simpa.c_bound())
    beta = stats.norm(0, typed.beta_sd)
    result = [
        _curve("intensity", "Intensity I", "ADU", intensity, "intensity", "intensity_sd"),
        _curve("precision", "Noise precision τ", "1/ADU²", precision, "noise_sd", "noise_shape"),
        _curve("c", "Spot steepness c", "1/px", c, "c_steep", "c_flat"),
        _curve("beta_0", "Field bias β0", "", beta, "beta_sd"),
        _curve("beta_f", "Field coupling βf", "", beta, "beta_sd"),
    ]
    if typed.sample_d:
        d = stats.beta(priors.d * typed.d_weight, (1 - priors.d) * typed.d_weight)
        result.append(_curve("d", "Background share d", "", d, "d", "d_weight"))
    if typed.switching:
        on = stats.beta(typed.on_to_on, typed.on_to_off)
        off = stats.beta(typed.off_to_off, typed.off_to_on)
        result += [
            _curve("stay_on", "Chance to stay on ξ11", "", on, "on_to_on", "on_to_off"),
            _curve("stay_off", "Chance to stay off ξ00", "", off, "off_to_off", "off_to_on"),
        ]
    return result


def _curve(name: str, label: str, unit: str, distribution: Any, *keys: str) -> PriorCurve:
    x = np.linspace(distribution.ppf(0.001), distribution.ppf(0.999), 200)
    setting_keys = tuple(f"window.{key}" for key in keys)
    x = x[np.isfinite(distribution.pdf(x))]
    return PriorCurve(name, label, unit, x, distribution.pdf(x), setting_keys)
