"""The prior on the stage's path: a random walk, smooth creep and rare jumps, of learned strength.

The path is held at evenly spaced knots. Strengths follow MacKay's (1992) evidence updates, and
jumps are switched on and off as in Tipping and Faul (2003).
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

_CREEP_TIMES = (1 / 32, 1 / 8, 1 / 2)  # how long a velocity lasts, as a share of the movie
# The least movement over the movie that each part allows, so that no data never mean no doubt.
_LEAST_PX = np.array([0.005, 0.002, 0.002, 0.2])
_JUMP_LOG_ODDS = 5.0  # against a jump anywhere in the movie


class Evidence(NamedTuple):
    """A Gaussian log-likelihood of each axis's path d: `pull @ d - d @ precision @ d / 2`."""

    precision: np.ndarray
    pull: np.ndarray


class Posterior(NamedTuple):
    """`path` is indexed [knot, axis]. `log_odds` are those of drift against none at all."""

    path: np.ndarray
    uncertainty: np.ndarray
    log_odds: float


class PathPrior:
    """The covariance of the steps from knot to knot, adapted at each call of `fit`."""

    def __init__(self, knots: int) -> None:
        time = np.linspace(0, 1, knots - 1)
        lag = time[:, None] - time
        parts = [np.eye(knots - 1), *(np.exp(-((lag / t) ** 2) / 2) for t in _CREEP_TIMES)]
        self.parts = np.array([part / part.sum() for part in parts])
        self.strengths = np.array([0.3, 0.1, 0.1, 1.0]) ** 2
        self.jumps = np.zeros(knots - 1)

    def fit(self, evidence: Evidence, rounds: int = 1) -> Posterior:
        """Adapt the prior to the evidence, and return the posterior under the last one tried."""
        precision, pull = _on_steps(evidence)
        for _ in range(rounds):
            prior, factors = self._factorise(precision)
            surprise = linalg.lu_solve(factors, pull)
            expected = linalg.lu_solve(factors, precision)  # the covariance of `surprise`
            self._adapt_strengths(surprise, expected)
            self._adapt_jumps(surprise, np.diag(expected))
        steps = prior @ surprise
        log_odds = np.sum(pull * steps) / 2 - np.log(np.abs(np.diag(factors[0]))).sum()
        covariance = linalg.lu_solve(factors, prior, trans=1)
        covariance = np.pad(covariance, (1, 0)).cumsum(0).cumsum(1)
        variance = np.diag(covariance) - 2 * covariance.mean(0) + covariance.mean()
        return Posterior(_walk(steps), np.sqrt(variance.clip(0)), float(log_odds))

    def path(self, evidence: Evidence) -> np.ndarray:
        """The posterior mean under the prior as it is."""
        precision, pull = _on_steps(evidence)
        prior, factors = self._factorise(precision)
        return _walk(prior @ linalg.lu_solve(factors, pull))

    def _factorise(self, precision: np.ndarray) -> tuple[np.ndarray, tuple]:
        prior = np.tensordot(self.strengths, self.parts, 1) + np.diag(self.jumps)
        return prior, linalg.lu_factor(np.eye(len(prior)) + precision @ prior)

    def _adapt_strengths(self, surprise: np.ndarray, expected: np.ndarray) -> None:
        seen = np.tensordot(self.parts, surprise @ surprise.T / 2) + 1e-9
        ratio = seen / (np.tensordot(self.parts, expected).clip(0) + 1e-9)
        self.strengths = np.maximum(self.strengths * ratio.clip(0.1, 30), _LEAST_PX**2)

    def _adapt_jumps(self, surprise: np.ndarray, expected: np.ndarray) -> None:
        """Drop the jumps that no longer pay for themselves, and add the best new one."""
        without = (1 - self.jumps * expected).clip(1e-9)
        information = (expected / without).clip(1e-9)
        ratio = (np.mean(surprise**2, axis=1) / without**2 / information).clip(1)
        gain = ratio - 1 - np.log(ratio) - np.log(len(ratio)) - _JUMP_LOG_ODDS
        kept = self.jumps > 0
        best = np.argmax(np.where(kept, -np.inf, gain))
        kept[best] = True
        self.jumps = np.where(kept & (gain > 0), (ratio - 1) / information, 0)


def _on_steps(evidence: Evidence) -> Evidence:
    """A step moves every later knot, so what acts on it is the sum over those."""
    precision = evidence.precision[::-1, ::-1].cumsum(0).cumsum(1)[-2::-1, -2::-1]
    return Evidence(precision.copy(), evidence.pull[::-1].cumsum(0)[-2::-1])


def _walk(steps: np.ndarray) -> np.ndarray:
    return np.pad(steps, ((1, 0), (0, 0))).cumsum(0)
