"""What a short chain, or a single fit, has not seen.

In a crowd the sampler passes slowly between arrangements of molecules, so its samples agree more
than they should. Probabilities and error bars allow for that, by how slow it was in this block. The
allowance fades with more sweeps. The constants are empirical, from simulated movies.
"""

import numpy as np
from scipy.ndimage import uniform_filter

_WIDENING = 8.0  # of the variance that comes from the crowd, for each unit of slowness
_WIDEST = 1.3  # beyond which the errors grow only in their tails
_DOUBT = 1.2  # the pull on an ambiguous row's probability, for each unit of slowness
_AMBIGUITY = 10.0  # how ambiguous that variance makes a row, for each spot width squared
_FIT_WIDENING = 16.0
_STAND_IN = 0.9  # the fall in log doubt for each unit of spare probability, times the unlikeness
_SURE = 0.97  # from which a row is never spare
_USUAL_SPARE = 0.4  # up to which spare probability is no help


def slowness(present: np.ndarray) -> float:
    """By how much one over the effective number of samples exceeds one over their number.

    `present[sample, reference]` is taken as a two-state Markov chain for each doubtful reference.
    """
    share = present.mean(0)
    doubtful = (share > 0.2) & (share < 0.95)
    switches = (present[1:] != present[:-1])[:, doubtful].mean(0).sum()
    if_independent = np.sum(2 * share * (1 - share), where=doubtful)
    freshness = min((switches + 0.5) / (if_independent + 1.5), 1)  # one minus the autocorrelation
    return float(2 * (1 / freshness - 1) / len(present))


def allow_for(rows: np.ndarray, least_variance: np.ndarray, slow: float, sigma_px: float) -> None:
    """Widen the rows' variances, and draw their probabilities towards a half.

    `least_variance` is what each would have if its neighbours were known. The rest of its variance
    comes from the crowd, and only that is slow to sample.
    """
    from_crowd = np.maximum(rows["variance"] - least_variance, 0)
    rows["variance"] = least_variance + from_crowd * (1 + min(_WIDENING * slow, _WIDEST))
    ambiguity = (rows["count"] < 1) + _AMBIGUITY * from_crowd / sigma_px**2
    rows["count"] = 0.5 + (rows["count"] - 0.5) / (1 + _DOUBT * slow * ambiguity)


def count_stand_ins(probability: np.ndarray, pairs: np.ndarray, unlikeness: float) -> np.ndarray:
    """A row that a sample lacks is still real if a less likely row's molecule is there instead.

    `unlikeness` is the relative spread of one molecule's light in a frame. The smaller it is, the
    better the light fixes the number of molecules, and the likelier such a stand-in is.
    """
    mine, theirs = probability[pairs]
    spare = np.bincount(pairs[0], theirs * (theirs < np.minimum(mine, _SURE)), len(probability))
    relief = np.exp(-_STAND_IN / unlikeness * np.maximum(spare - _USUAL_SPARE, 0))
    return np.where(probability > 0.5, 1 - (1 - probability) * relief, probability)


def fit_widening(
    rows: np.ndarray, blink: np.ndarray, shape: tuple[int, ...], sigma_px: float
) -> np.ndarray:
    """The factor on a fit's variance, which knows just one arrangement of the molecules.

    It grows with the number of other molecules that shine within two spot widths in a mean frame.
    """
    frames, height, width = shape
    pixel = np.ravel_multi_index(
        (np.rint(rows["y"]).astype(int), np.rint(rows["x"]).astype(int)), (height, width), "clip"
    )
    side = 2 * round(1.8 * sigma_px - 0.5) + 1
    seen = np.bincount(pixel, minlength=height * width).reshape(height, width)
    nearby = uniform_filter(seen.astype(np.float32), side, mode="constant").ravel()[pixel]
    others = (nearby - np.bincount(blink)[blink] / side**2) * 4 * np.pi * sigma_px**2 / frames
    return 1 + _FIT_WIDENING * others.clip(0) ** 2
