"""Whether molecules stay in place from frame to frame, and how far they move."""

import numpy as np
from scipy.spatial import KDTree

from napari_simpa.emitter.alone import each_frame_alone
from napari_simpa.emitter.matching import unroll
from napari_simpa.emitter.sampler import Sampler
from napari_simpa.settings.emitter import EmitterPriors

_MEDIAN = np.log(4)  # of a squared distance, over its variance on one axis


def worth_linking(samplers: list[Sampler]) -> bool:
    """Whether joining frames would help, from fits of single frames.

    Pairs of spots one frame apart, less those that chance gives, are compared with the distances
    that their uncertainties lead one to expect.
    """
    found, spots = [], 0
    for sampler in samplers:
        blinks, frames = sampler.blinks, len(sampler.signal)
        reach, spots = 3 * sampler.priors.width_px, spots + len(blinks)
        tree = KDTree(np.stack([blinks["x"], blinks["y"], 2 * reach * blinks["first"]], 1))
        for lag, sign in ((1, 1), (frames // 2, -1)):
            later = tree.data.copy()
            later[:, 2] = 2 * reach * ((blinks["first"] + lag) % frames)
            pairs = tree.sparse_distance_matrix(KDTree(later), reach, output_type="ndarray")
            variance = blinks["variance"][pairs["i"]] + blinks["variance"][pairs["j"]]
            found.append([pairs["v"] ** 2, variance, np.full(len(pairs), sign)])
    squared, variance, sign = np.concatenate(found, axis=1)

    def beyond_chance(chosen: np.ndarray) -> bool:
        return bool(sign[chosen].sum() > 4 * np.sqrt(chosen.sum()) + 5)

    precise = variance < (np.quantile(variance, 0.25) if len(variance) else 0)
    if not beyond_chance(precise):  # Molecules never switch, or seldom last, or never do.
        close = squared < 6 * variance
        return beyond_chance(close) or bool(np.sum(sign[close] > 0) > 0.4 * spots)
    order = np.flatnonzero(precise)[np.argsort(squared[precise])]
    excess = np.cumsum(sign[order])
    median = squared[order[np.argmax(excess >= excess.max() / 2)]]
    expected = np.median(variance[precise & (squared < 4 * median)])
    return bool(median / _MEDIAN < 4 * expected)  # crowds alone can double it


def allow_for_steps(priors: EmitterPriors, samplers: list[Sampler]) -> EmitterPriors:
    """Measure the step between frames, from what the samplers' fixed positions leave over.

    Frames are not joined if, over a blink, the steps add up to about the error of one frame.
    """
    found = []
    for sampler in samplers:
        rows = unroll(sampler.blinks, len(sampler.signal))[0]
        alone, continued = each_frame_alone(sampler, rows), rows["next"] >= 0
        before, after = alone[continued], alone[rows["next"][continued]]
        found.append([np.sum((after - before)[:, :2] ** 2, 1), (before + after)[:, 2]])
    squared, variance = np.concatenate(found, axis=1)
    if len(squared) < 30:
        return priors
    precise = variance <= np.median(variance)
    excess = np.median(squared[precise] / variance[precise]) / _MEDIAN - 1
    if excess < max(0.1, 4 / np.sqrt(precise.sum())):
        return priors
    step_px = float(np.sqrt(excess * np.median(variance[precise])))
    strays = excess > 0.5 and excess * priors.blink_frames > 5
    return priors.model_copy(update={"step_px": step_px, "linked": not strays})
