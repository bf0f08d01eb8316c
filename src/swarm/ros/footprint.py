"""Keeps a node's memory to what it uses in flight."""

import ctypes
import mmap
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LIBC = ctypes.CDLL(None)
_LOADER = re.compile(r"(\w+)-(\w+) r-.p .*/(libllvmlite|onnxruntime_pybind11)")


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
    """Let go of what only starting needed: freed heap, and the pages of LLVM and onnxruntime.

    Those pages stay in the kernel's cache until it wants the room, so the few that a tick does use
    come back without a read, and so does a process that is started again.
    """
    if hasattr(_LIBC, "malloc_trim"):  # glibc
        _LIBC.malloc_trim(0)
    for start, end in _unwritten(_LOADER):
        _LIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)


def _unwritten(heading: re.Pattern[str]) -> list[tuple[int, int]]:
    """The addresses of each mapping with such a heading that is still a true copy of its file."""
    found = []
    with Path("/proc/self/smaps").open(errors="replace") as lines:
        for line in lines:
            if match := heading.match(line):
                written = next(field for field in lines if field.startswith("Anonymous:"))
                if written.split()[1] == "0":
                    found.append((int(match[1], 16), int(match[2], 16)))
    return found
