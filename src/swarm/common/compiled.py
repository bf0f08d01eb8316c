"""The decorator for numba kernels, with a cache that is never stale."""

import hashlib
import sys
from collections.abc import Callable
from enum import EnumMeta
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from platformdirs import user_cache_path

from swarm.common.kernel_cache import keep

F = TypeVar("F", bound=Callable[..., Any])

_CONFIG: Any = numba.config
_CACHE = Path(_CONFIG.CACHE_DIR or user_cache_path("swarm"))
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "forceinline": True}


def kernel(function: F) -> F:
    """Compile `function` on first use, and keep the machine code in the user's cache folder.

    A row does not keep its array alive in compiled code: never take one from a temporary.

    numba notices a change to a kernel's own file but not to the files that it calls into, so each
    module gets a folder named after its own source, and the kernels and constants that it imports.
    """
    compiled = numba.njit(**_OPTIONS)(function)
    keep(compiled, function, _CACHE / _fingerprint(function.__module__))
    return cast(F, compiled)


@cache
def _fingerprint(name: str) -> str:
    module = sys.modules[name]
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes() + repr(_OPTIONS).encode())
    for key, value in vars(module).items():
        if hasattr(value, "py_func") and value.__module__ != name:
            digest.update(_fingerprint(value.__module__).encode())
        elif key.isupper() and isinstance(value, int | float | tuple | np.dtype):  # compiled in
            digest.update(repr(value).encode())
        elif isinstance(value, EnumMeta):
            digest.update(repr(value.__members__).encode())
    return digest.hexdigest()[:16]
