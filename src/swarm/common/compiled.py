"""The decorators for numba code. The machine code of each kernel is cached.

numba notices a change to a kernel's own file, but not to anything that the file imports. So each
module's kernels are cached in a folder named by a digest of its source and of what it imports.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from enum import EnumMeta
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted, register_jitable

from swarm.common import kernel_cache
from swarm.common.digests import digest

F = TypeVar("F", bound=Callable[..., Any])

_NOTICEABLE = 20  # kernels, which take a few seconds to compile
_CONFIG: Any = numba.config
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "forceinline": True}
_JITABLES: set[Callable[..., Any]] = set()


def kernel(function: F) -> F:
    """Compile `function` on first use, and keep the machine code in the user's cache folder.

    For the cache to see a change, the kernel's module must import the class of each NamedTuple
    that the kernel takes, and define each constant above the kernels that use it.

    A row does not keep its array alive in compiled code: never take one from a temporary.
    """
    if not _CONFIG.DISABLE_JIT and (folder := kernel_cache.folder(_digest(function.__module__))):
        usual, _CONFIG.CACHE_DIR = _CONFIG.CACHE_DIR, str(folder)
        try:
            with suppress(RuntimeError):  # numba found no folder that it can write to
                cached = numba.njit(cache=True, **_OPTIONS)(function)
                # If it cannot write to ours it picks another, where stale code would go unnoticed.
                if Path(cached.stats.cache_path).is_relative_to(folder):
                    return cast(F, cached)
        finally:
            _CONFIG.CACHE_DIR = usual
    return cast(F, numba.njit(**_OPTIONS)(function))


def jitable(function: F) -> F:
    """As `kernel`, for a function that only compiled code calls. It compiles faster, since it needs
    no entry from Python, and it is cached as part of each kernel that calls it."""
    _JITABLES.add(function)
    return cast(F, register_jitable(**_OPTIONS)(function))


def is_missing(function: Any) -> bool:
    """Whether a kernel has a cache, and has not been compiled into it."""
    folder = function.stats.cache_path if is_jitted(function) else None
    return folder is not None and not any(Path(folder).glob(f"*.{function.__name__}-*.nbi"))


def _digest(name: str) -> str:
    """A digest of a module's source, and of each of its globals that a kernel could compile in."""
    module = sys.modules[name]
    parts = [_describe(value, name) for key, value in vars(module).items() if key[:2] != "__"]
    return digest(Path(str(module.__file__)), repr([_OPTIONS, *filter(None, parts)]))[:16]


_imported_digest = cache(_digest)  # a module gains no more globals once it has been imported


def _describe(value: Any, user: str) -> str:
    """Text that changes whenever `value` would compile differently in the module named `user`."""
    if isinstance(value, ModuleType):
        return _imported_digest(value.__name__) if _is_project_file(value, user) else ""
    compiled = is_jitted(value) or (isinstance(value, FunctionType) and value in _JITABLES)
    if compiled or (isinstance(value, type) and hasattr(value, "_fields")):
        return _describe(sys.modules.get(value.__module__), user)
    if isinstance(value, EnumMeta):
        return repr(value.__members__)
    if isinstance(value, tuple):
        return repr([_describe(item, user) for item in (type(value), *value)])
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape} {digest(value.tobytes())}"
    if isinstance(value, int | float | str | bytes | type | np.generic | np.dtype):
        return repr(value)
    return ""


def _is_project_file(module: ModuleType, user: str) -> bool:
    """Whether `module` is another module, and no package, of `user`'s top-level package."""
    name = module.__name__
    same_project = name.partition(".")[0] == user.partition(".")[0]
    return same_project and name != user and not hasattr(module, "__path__")


class _CompileNotice(event.Listener):
    """Tells a user at a terminal, once, why the command is slow."""

    count = 0

    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("swarm."):
            self.count += 1
            if self.count == _NOTICEABLE and sys.stderr and sys.stderr.isatty():
                print("compiling code that this install has not run before", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
