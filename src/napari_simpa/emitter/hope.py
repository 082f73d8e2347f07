"""A cheap first look at a move, which drops most of those that leave light unexplained.

The chance of going on enters the acceptance ratio in both directions, so the posterior stays exact
(delayed acceptance: Christen and Fox 2005).
"""

from napari_simpa.emitter.state import Record
from napari_simpa.jit import inner

_TOLERATED, _DOUBT = (
    20.0,
    0.2,
)  # a chi-square of stranded light, and the log cost of each further unit
_LEAST = -3.0  # so that a misjudged move, and its reverse, are slowed but not barred


@inner
def information(chain: Record, amplitude: float) -> float:
    """The squared signal to noise of a spot in one frame."""
    return amplitude**2 / (2 * chain.noise**2 + amplitude)


@inner
def log_hope(chain: Record, group: Record, n: int, guess: Record, n_guessed: int) -> float:
    """The log chance of trying to replace a group, starting from this guess."""
    stranded = 0.0
    for i in range(n):
        blink = group[i]
        for frame in range(blink.first, blink.last + 1):
            squared = 1e6  # distance to the nearest guessed blink that could take this light over
            for j in range(n_guessed):
                if guess[j].first <= frame <= guess[j].last:
                    dx, dy = blink.x - guess[j].x, blink.y - guess[j].y
                    squared = min(squared, dx * dx + dy * dy)
            lost = squared / (squared + 6 * chain.sigma**2)
            stranded += lost * lost * information(chain, blink.amplitude[frame])
    return max(_DOUBT * min(_TOLERATED - stranded, 0.0), _LEAST)
