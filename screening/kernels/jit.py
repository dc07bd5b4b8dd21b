"""The one way kernels are compiled: serial, without the GIL, cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: Any) -> Function:
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))
    except RuntimeError:  # A read-only install with no writable home has nowhere to cache.
        return cast(Function, numba.njit(nogil=True, error_model="numpy", **options)(function))


def kernel(function: Function) -> Function:
    """Compile a function whose caller has validated its arrays: nothing is bounds-checked."""
    return _compile(function)


def checked_kernel(function: Function) -> Function:
    """Compile a function that reads untrusted bytes, with bounds checks on."""
    return _compile(function, boundscheck=True)


def inline(function: Function) -> Function:
    """Compile a helper of the kernels in the same module. numba's cache does not see edits in other modules."""
    return cast(Function, numba.njit(nogil=True, error_model="numpy", forceinline=True)(function))


def shared(function: Function) -> Function:
    """A helper for both kernels and Python. Kernels inline it, and Python runs it uncompiled."""
    return cast(Function, register_jitable(forceinline=True)(function))
