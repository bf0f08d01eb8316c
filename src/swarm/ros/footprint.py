"""Keeps a node's memory to what it uses in flight."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_LIBC = ctypes.CDLL(None)


@contextmanager
def without_scipy() -> Iterator[None]:
    """Hide SciPy. numba loads its linear algebra on sight, and no kernel uses that."""
    modules: dict = sys.modules
    hidden = modules.setdefault("scipy.linalg", None) is None
    try:
        yield
    finally:
        if hidden:
            del modules["scipy.linalg"]


def shed() -> None:
    """Give back to the system what only starting needed."""
    if hasattr(_LIBC, "malloc_trim"):  # glibc
        _LIBC.malloc_trim(0)
