"""The estimates that learning is made of, each from samplers on a few crops of the movie."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree

from napari_simpa.emitter.matching import unroll
from napari_simpa.emitter.prior import log_brightness
from napari_simpa.emitter.sampler import Sampler
from napari_simpa.emitter.spots import tabulate
from napari_simpa.emitter.state import Record
from napari_simpa.jit import kernel
from napari_simpa.priors.emitter import brightness
from napari_simpa.psf import KNOTS, STEPS
from napari_simpa.psf.families import POWERS, Basis
from napari_simpa.settings.emitter import EmitterPriors


def first_width(stacks: list[np.ndarray]) -> float:
    """The spots' sigma, from how the blinking is correlated between nearby pixels.

    Molecules blink independently, so neither their density nor the structure shows in it.
    """
    lags = np.arange(1, min(9, max(stacks[0].shape[1:]) - 1))
    for images in (
        [stack - stack[::-1] for stack in stacks],
        stacks,
    ):  # the second, if nothing blinks
        covariance, power, pixels = np.zeros(len(lags)), 0.0, sum(i.size for i in images)
        for image in images:
            image = np.nan_to_num(image - np.nanmedian(image))
            limit = 3 * np.quantile(np.abs(image), 0.99)  # a fiducial must not decide alone
            image = (
                np.clip(image, -limit, limit)
                if np.quantile(image, 0.99) > 4 * np.quantile(image, 0.75)
                else image
            )
            power += float(np.sum(image**2))
            for i, lag in enumerate(lags):
                covariance[i] += np.sum(image[:, lag:] * image[:, :-lag])
                covariance[i] += np.sum(image[..., lag:] * image[..., :-lag])
        if len(lags) >= 3 and np.ptp(covariance) > 20 * power / np.sqrt(pixels):
            widths = np.geomspace(0.6, 3.5, 100)
            curves = np.exp(-((lags / (2 * widths[:, None])) ** 2))
            curves -= curves.mean(1, keepdims=True)
            best = widths[np.argmax(curves @ covariance / np.linalg.norm(curves, axis=1))]
            return float(np.sqrt(best**2 - 1 / 12))
    return 1.2


@kernel
def _log_brightness(chains: Record, blinks: Record) -> float:
    result = 0.0
    for i in range(len(blinks)):
        result += log_brightness(chains[0], blinks[i])
    return result


def refit_brightness(sampler: Sampler, blinks: np.ndarray, priors: EmitterPriors) -> EmitterPriors:
    """The brightness prior under which these blinks are likeliest."""
    chains, faintest = sampler.chains.copy(), 4 * float(sampler.chain["noise"]) * sampler.excess
    bounds = {
        "photons": (faintest, 1e5 * faintest),
        "photons_spread": (0.05, 1.5),
        "flicker": (0.03, 1.0),
        "erratic": (0.005, 0.5),
        "partial": (0.02, 1.0),
        "ramp": (0.05, 4.0),
        "unresolved": (0.01, 0.6),
    }
    limits = np.log(list(bounds.values()))

    def candidate(point: np.ndarray) -> EmitterPriors:
        return priors.model_copy(update=dict(zip(bounds, np.exp(point[:-1]).tolist(), strict=False)))

    def cost(point: np.ndarray) -> float:
        trial = candidate(point)
        light = brightness(trial)
        pairs = np.gradient(light.level) * np.exp(-0.5 * ((light.level - 0.8) / np.hypot(0.2, trial.photons_spread)) ** 2)
        chains["class_share"] = light.class_share + np.exp(point[-1]) * (pairs / pairs.sum() - light.class_share)
        chains["amplitude_density"] = light.density
        chains["typical"] = trial.photons / sampler.excess
        return 0.02 * len(blinks) * np.exp(point[-1]) - _log_brightness(chains, blinks)

    start = np.clip(np.log([getattr(priors, name, 0.1) for name in bounds]), *limits.T)
    steps = np.diag([0.15, 0.4, 0.5, 1.0, 0.7, 1.0, 1.2]) * np.where(start > limits.mean(1), -1, 1)
    options = {
        "initial_simplex": [start, *(start + steps)],
        "maxfev": 180,
        "fatol": 0.5,
        "xatol": 1,
    }
    return candidate(minimize(cost, start, method="Nelder-Mead", bounds=limits, options=options).x)


def blink_frames(blinks: np.ndarray, frames: int) -> float:
    """The mean length, allowing for blinks that the crop cuts short."""
    ends = np.sum(blinks["last"] < frames - 1) + np.sum(blinks["first"] > 0)
    joins = np.sum(blinks["last"] - blinks["first"])
    return float(1 + 2 * (joins + 1) / (ends + 2))


def shape_error(samplers: list[Sampler]) -> float:
    """The relative error of the spots' pixels that best explains their residuals."""
    errors, cost = np.geomspace(0.01, 0.3, 30)[:, None], np.zeros(30)
    for sampler in samplers:
        spots = sampler.signal - sampler.background - sampler.residual
        noise = spots + sampler.background + sampler.floor
        bright = (spots > 2 * np.sqrt(np.abs(noise))) & (noise > 0) & (sampler.weight > 0)
        spots, noise, residual = (
            image[bright][:20_000] for image in (spots, noise, sampler.residual)
        )
        variance = noise + (errors * spots) ** 2
        cost += (np.log(variance) + 9 * np.log1p(residual**2 / variance / 8)).sum(1)
    return float(errors[np.argmin(cost), 0])


def movement(samplers: list[Sampler]) -> tuple[float, bool]:
    """The molecules' step between frames on one axis, and whether joining frames would help.

    From fits of single frames: pairs of spots one frame apart, less those that chance gives, are
    compared with the distances that their uncertainties lead one to expect.
    """
    distances, variances, signs, spots = [], [], [], 0
    for sampler in samplers:
        blinks, frames = sampler.blinks, len(sampler.signal)
        blinks = (
            blinks[blinks["variance"] <= np.median(blinks["variance"])] if len(blinks) else blinks
        )
        reach, spots = 3 * sampler.priors.width_px, spots + len(blinks)
        tree = KDTree(np.stack([blinks["x"], blinks["y"], 2 * reach * blinks["first"]], 1))
        for lag, sign in ((1, 1), (frames // 2, -1)):
            later = tree.data.copy()
            later[:, 2] = 2 * reach * ((blinks["first"] + lag) % frames)
            pairs = tree.sparse_distance_matrix(KDTree(later), reach, output_type="ndarray")
            distances.append(pairs["v"])
            variances.append(blinks["variance"][pairs["i"]] + blinks["variance"][pairs["j"]])
            signs.append(np.full(len(pairs), sign))
    distance, variance, sign = map(np.concatenate, (distances, variances, signs))
    if sign.sum() < 4 * np.sqrt(len(sign)) + 10:
        still = np.sum((sign > 0) & (distance**2 < 9 * variance)) > 0.5 * spots
        return 0.0, bool(still)  # molecules either never switch, or never last
    order = np.argsort(distance)
    excess = np.cumsum(sign[order])
    median = distance[order][np.argmax(excess >= excess[-1] / 2)]
    expected = float(np.median(variance[sign > 0]))
    step = float(np.sqrt(max(median**2 / np.log(4) - 1.3 * expected, 0)))
    return step, step < float(np.sqrt(expected / 2))


def isolated(sampler: Sampler) -> np.ndarray:
    """Of blinks of one frame, the third that lie farthest from any other."""
    blinks = sampler.blinks
    points = np.stack([blinks["x"], blinks["y"], 100 * blinks["first"]], 1)
    return blinks[np.argsort(-KDTree(points).query(points, [2])[0][:, 0])[: len(blinks) // 4 + 100]]
