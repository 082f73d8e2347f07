"""What a short chain has not seen.

In a crowd the sampler passes slowly between arrangements of molecules, so its samples agree more
than they should. Probabilities and error bars allow for that, by how slow it was in this block. The
allowance fades with more sweeps. Its constants were fitted to simulated movies.
"""

import numpy as np

_WIDENING = 10.0
_DOUBT = 0.6
_AMBIGUITY = 10.0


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
    rows["variance"] = least_variance + from_crowd * (1 + _WIDENING * slow)
    ambiguity = (rows["count"] < 1) + _AMBIGUITY * from_crowd / sigma_px**2
    rows["count"] = 0.5 + (rows["count"] - 0.5) / (1 + 2 * _DOUBT * slow * ambiguity)
