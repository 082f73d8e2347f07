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


def inner(function: Function) -> Function:
    """Compile a step of a hot loop: it allocates nothing, and only kernels may call it.

    Doing without reference counts and Python wrappers makes it faster to call and to compile.
    """
    compile_ = numba.njit(
        error_model="numpy",
        fastmath=_FAST_MATH,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    return compile_(function)  # type: ignore[return-value]
