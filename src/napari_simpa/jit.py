"""The options that every numba kernel is compiled with."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, and cache it on disk."""
    compile_ = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=_FAST_MATH)
    return compile_(function)  # type: ignore[return-value]
