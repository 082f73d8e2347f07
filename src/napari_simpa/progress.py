"""How long computations report progress and are cancelled."""

from collections.abc import Callable

Checkpoint = Callable[[float], None]
"""Called several times a second with the fraction done. It raises `Cancelled` to stop the work."""


class Cancelled(Exception):
    """Raised by a checkpoint once the result is no longer wanted."""


def carry_on(fraction: float) -> None:
    """The checkpoint of work that nobody watches."""


def part(checkpoint: Checkpoint, start: float, stop: float) -> Checkpoint:
    """The checkpoint of a step that spans `start` to `stop` of the whole."""
    return lambda fraction: checkpoint(start + fraction * (stop - start))
