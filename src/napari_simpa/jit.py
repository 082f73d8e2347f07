"""The options that every numba kernel is compiled with."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, and cache it on disk."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath=_FAST_MATH)(function)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        with suppress(RuntimeError):  # Neither the install nor the user's cache can be written.
            compiled.enable_caching()
    return compiled


def inner(function: Function) -> Function:
    """Compile a step of a hot loop: it allocates nothing, and only kernels may call it.

    Doing without reference counts and Python wrappers makes it faster to call and to compile.
    """
    compile_ = numba.njit(  # type: ignore[call-overload]
        error_model="numpy",
        fastmath=_FAST_MATH,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    return compile_(function)
