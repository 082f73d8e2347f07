"""One BLAS thread for each of ours: more would compete for the cores and change the rounding."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_users = 0
_limit = ExitStack()


@cache
def _libraries() -> ThreadpoolController:
    """Finding them is slow, so it is done once, when SciPy's has been loaded beside NumPy's."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """The limit holds for the whole process, so the last thread to leave lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
