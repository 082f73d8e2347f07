"""The options that every numba kernel is compiled with."""

import ast
import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


class _SelfContainedLibrary(JITCodeLibrary):
    """Machine code that calls its own copies of the functions that it uses.

    numba gives each caller a copy of a callee, optimised anew, and lets the first copy loaded stand
    for them all. Copies round differently, so a freshly compiled sampler and a cached one would
    give different tables for the same seed.
    """

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # Later callers link to this snapshot, as usual.
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._finalize_final_module()


class _RepeatableCompiler(Compiler):
    def compile_extra(self, func: Callable[..., Any]) -> Any:
        library = _SelfContainedLibrary(self.state.targetctx.codegen(), func.__qualname__)
        library.enable_object_caching()
        self.state.library = library
        return super().compile_extra(func)


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, and cache it on disk."""
    compiled: Any = numba.njit(
        nogil=True, error_model="numpy", fastmath=_FAST_MATH, pipeline_class=_RepeatableCompiler
    )(function)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        with suppress(RuntimeError):  # Neither the install nor the user's cache can be written.
            compiled.enable_caching()
            # numba watches only the kernel's own file, though it compiles in callees and constants.
            # It compares this version before it unpickles types, which may be gone by now.
            compiled._cache._cache_file._version += _digest(function.__module__)
    return compiled


def typed(*numbers: int) -> tuple[int, ...]:
    """Constants to pass between kernels. For each plain number, numba would compile a copy."""
    return tuple(np.array(numbers, np.int64))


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


@cache
def _digest(module: str) -> str:
    """Of a module's source, and of all in its package that it imports, however indirectly."""
    package = module.partition(".")[0]
    root = Path(sys.modules[package].__file__ or "").parents[1]
    sources, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in sources and name.partition(".")[0] == package:
            sources[name], imported = _read(root, name)
            waiting += imported
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()


@cache
def _read(root: Path, name: str) -> tuple[bytes, list[str]]:
    """A module's source and the dotted names that it imports; nothing, if `name` is no module."""
    stem = root.joinpath(*name.split("."))
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if not path.is_file():
        return b"", []
    source, imported = path.read_bytes(), []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = ".".join(path.parent.relative_to(root).parts)
            origin = resolve_name("." * node.level + (node.module or ""), package)
            imported += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
    return source, imported
