"""How numba compiles this package."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_COMPILED_SOURCES = ("jit.py", "draws.py", "rules/*.py", "timing/*.py", "fitting/bursty.py")


@cache
def _sources_digest() -> bytes:
    package = Path(__file__).parent
    files = [file for pattern in _COMPILED_SOURCES for file in sorted(package.glob(pattern))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def _cached(function: F, allocates: bool) -> F:
    dispatcher = numba.njit(cache=True, nogil=True, _nrt=allocates, **_OPTIONS)(function)
    # numba stamps a cache entry with the function's own file, and would miss an edit to a callee elsewhere.
    dispatcher._cache._cache_file._source_stamp = _sources_digest()
    return dispatcher


def kernel(function: F) -> F:
    """A cached entry point from Python that allocates nothing.

    Without reference counting, threads do not contend for the counters of the arrays they share.
    """
    return _cached(function, allocates=False)


def allocating_kernel(function: F) -> F:
    """A cached entry point from Python that may create arrays and lists."""
    return _cached(function, allocates=True)


def jitable(function: F) -> F:
    """A function that is compiled into the kernels that call it."""
    return register_jitable(_nrt=False, **_OPTIONS)(function)
