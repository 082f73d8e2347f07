"""The estimates that learning is made of, each from samplers on a few crops of the movie."""

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from napari_simpa.emitter.crops import Crop
from napari_simpa.emitter.matching import stacked, unroll
from napari_simpa.emitter.prior import log_brightness
from napari_simpa.emitter.sampler import Sampler
from napari_simpa.emitter.state import Record
from napari_simpa.jit import kernel
from napari_simpa.priors.emitter import brightness
from napari_simpa.settings.emitter import EmitterPriors


def _near_spots(image: np.ndarray) -> np.ndarray:
    """The image around its clear spots, with none outweighing the rest, and zero elsewhere."""
    blurred = np.abs(gaussian_filter(image, (0, 1.2, 1.2), mode="constant"))
    peak = maximum_filter(blurred, (1, 9, 9))
    noise = 0.15 * np.median(np.abs(np.diff(image, 2, 1)))  # of the blurred image
    clear = peak > 6.5 * noise
    return image * clear / np.maximum(peak, np.median(peak[clear]) if clear.any() else 1)


def first_width(stacks: list[np.ndarray]) -> float:
    """The spots' sigma, from how the blinking is correlated between nearby pixels.

    Molecules blink independently, so neither their density nor the structure shows in it.
    """
    lags = np.arange(1, min(9, max(stacks[0].shape[1:]) - 1))

    def sharpened(stack: np.ndarray) -> np.ndarray:
        stack = np.nan_to_num(stack - np.median(stack[np.isfinite(stack)]))
        return stack - gaussian_filter(stack, (0, 5, 5))

    # The frames themselves serve if nothing blinks.
    for images in ((stack - stack[::-1] for stack in stacks), map(sharpened, stacks)):
        covariance = np.zeros(len(lags))
        for image in map(np.nan_to_num, images):
            image -= np.median(image[:, ::3, ::3], (1, 2), keepdims=True)  # the background fades
            spots = _near_spots(image)
            for i, lag in enumerate(lags):
                covariance[i] += np.sum(spots[:, lag:] * image[:, :-lag])
                covariance[i] += np.sum(spots[..., lag:] * image[..., :-lag])
        if len(lags) >= 3 and covariance[0] > 0:
            widths = np.geomspace(0.6, 3.5, 100)
            curves = np.exp(-((lags / (2 * widths[:, None])) ** 2))
            curves -= curves.mean(1, keepdims=True)
            best = widths[np.argmax(curves @ covariance / np.linalg.norm(curves, axis=1))]
            return float(np.sqrt(best**2 - 1 / 12))
    return 1.2


def spot_height(crops: list[Crop]) -> float:
    """A rough peak of a bright spot, and at least that of a detectable one."""
    usable = np.concatenate([signal[np.isfinite(signal)][::7] for signal, _ in crops] + [[0]])
    level, peak = np.quantile(usable, [0.5, 0.998])
    return float(max(peak - level, 4 * np.sqrt(max(level + crops[0][1].mean(), 1))))


@kernel
def _log_brightness(chains: Record, blinks: Record) -> float:
    result = 0.0
    for i in range(len(blinks)):
        result += log_brightness(chains[0], blinks[i])
    return result


def refit_brightness(
    sampler: Sampler, blinks: np.ndarray, priors: EmitterPriors
) -> tuple[float, EmitterPriors]:
    """The brightness prior near `priors` under which these blinks are likeliest, after its cost."""
    chains, faintest = sampler.chains.copy(), 4 * float(sampler.chain["noise"]) * sampler.excess
    # Lowest, highest, and the first step in the logarithm
    ranges = {
        "photons": (faintest, 1e5 * faintest, 0.15),
        "photons_spread": (0.05, 1.5, 0.4),
        "erratic": (0.005, 0.2, 1.0),
        "partial": (0.02, 1.0, 0.7),
    }
    # Blinks show the flicker, and their length fixes the ramp. Single frames show only the ramp.
    ranges |= {"flicker": (0.03, 0.5, 0.5)} if priors.linked else {"ramp": (0.05, 4.0, 1.0)}
    table = np.array(list(ranges.values()))
    limits = np.log(table[:, :2])

    def candidate(point: np.ndarray) -> EmitterPriors:
        return priors.model_copy(update=dict(zip(ranges, np.exp(point).tolist(), strict=True)))

    def cost(point: np.ndarray) -> float:
        trial = candidate(point)
        light = brightness(trial)
        chains["class_share"], chains["amplitude_density"] = light.class_share, light.density
        chains["typical"] = trial.photons / sampler.excess
        return -_log_brightness(chains, blinks)

    start = np.clip(np.log([getattr(priors, name) for name in ranges]), *limits.T)
    steps = np.diag(table[:, 2] * np.where(start > limits.mean(1), -1, 1))
    options = {
        "initial_simplex": [start, *(start + steps)],
        "maxfev": 120,
        "fatol": 0.5,
        "xatol": 1,
    }
    best = minimize(cost, start, method="Nelder-Mead", bounds=limits, options=options)
    return best.fun, candidate(best.x)


def quantum(samplers: list[Sampler]) -> tuple[float, float] | None:
    """One molecule's photons and their relative spread, if clusters come in clear multiples.

    A cluster's total does not depend on how the sampler has divided it, so this sees through
    crowds in which EM would take very long to find that all molecules are alike.
    """
    sums = []
    for sampler in samplers:
        rows = unroll(sampler.blinks, len(sampler.signal))[0]
        tree = KDTree(stacked(rows))
        touching = tree.sparse_distance_matrix(tree, 2.5 * sampler.priors.width_px)
        sums.append(
            np.bincount(connected_components(touching)[1], rows["amplitude"]) * sampler.excess
        )
    totals = np.concatenate(sums)
    if len(totals) < 200 or (quartile := np.quantile(totals, 0.25)) <= 0:
        return None
    edges = np.linspace(0, 5 * quartile, 101)
    counts, light = np.histogram(totals, edges)[0], (edges[1:] + edges[:-1]) / 2
    grid = np.ix_(
        edges[8:31], np.geomspace(0.06, 0.4, 12), np.linspace(0.05, 0.8, 8), np.arange(1, 13), light
    )
    unit, spread, more, k, light = grid
    sd = unit * spread * np.sqrt(k)
    density = (more ** (k - 1) * np.exp(-0.5 * ((light - k * unit) / sd) ** 2) / sd).sum(3)
    fit = np.log(0.97 * density / density.sum(-1, keepdims=True) + 0.03 / len(counts)) @ counts
    best = np.unravel_index(np.argmax(fit), fit.shape)
    photons, relative = float(unit.flat[best[0]]), float(spread.flat[best[1]])
    return (photons, relative) if relative < 0.26 else None


def blink_frames(blinks: np.ndarray, frames: int) -> float:
    """The mean length, allowing for blinks that the crop cuts short."""
    ends = np.sum(blinks["last"] < frames - 1) + np.sum(blinks["first"] > 0)
    joins = np.sum(blinks["last"] - blinks["first"])
    return float(1 + 2 * (joins + 1) / (ends + 2))


def shape_error(samplers: list[Sampler]) -> float:
    """The relative error of the spots' pixels that best explains their residuals."""
    errors, cost = np.geomspace(0.01, 0.3, 30)[:, None], np.zeros(30)
    for sampler in samplers:
        background = sampler.background.image
        spots = sampler.signal - background - sampler.residual
        noise = spots + background + sampler.floor
        variance = noise + (sampler.priors.shape_error * spots) ** 2
        usable = sampler.weight * variance > 0.99  # neither bad nor in the glare of a brighter spot
        bright = usable & (spots > 2 * np.sqrt(np.abs(noise)))
        spots, noise, residual = (
            image[bright][:20_000] for image in (spots, noise, sampler.residual)
        )
        variance = noise + (errors * spots) ** 2
        cost += (np.log(variance) + 9 * np.log1p(residual**2 / variance / 8)).sum(1)
    return float(errors[np.argmin(cost), 0])
