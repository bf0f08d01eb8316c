"""Keeps a kernel's machine code on disk. Trouble with that disk costs time, and never the run."""

import fcntl
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching
from numba.core.runtime import rtsys


def keep(kernel: Any, function: Callable[..., Any], folder: Path) -> None:
    """Have `kernel`, made from `function`, kept in `folder` or else in a private temporary one."""
    if usable := _usable(folder):
        function.folder = usable  # type: ignore[attr-defined]
        kernel._cache = _Cache(function)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep out of the block any other process that names `folder`, if there is anywhere to meet."""
    with ExitStack() as stack:
        with suppress(OSError):
            if usable := _usable(folder):
                usable.mkdir(exist_ok=True)
                stack.callback(os.close, lock := os.open(usable, os.O_RDONLY))
                fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@cache
def _usable(folder: Path) -> Path | None:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)  # one that was filled earlier may be read-only
        return folder
    with suppress(OSError):
        spare = Path(tempfile.gettempdir(), f"swarm-cache-{os.getuid()}")
        spare.mkdir(0o700, exist_ok=True)
        found = spare.lstat()
        if found.st_uid == os.getuid() and not found.st_mode & 0o077:  # what is there gets run
            return spare / folder.name
    return None


@cache
def _announce() -> None:
    if sys.stderr and sys.stderr.isatty():
        print("compiling, which takes up to a minute on a first run", file=sys.stderr)


class _Locator(caching._CacheLocator):
    """numba's own would turn to a folder in which it cannot tell that the code is stale."""

    def __init__(self, function: Any, file: str) -> None:
        self._function, self._py_file = function, file

    @classmethod
    def from_function(cls, function: Any, file: str) -> "_Locator":
        return cls(function, file)

    def get_cache_path(self) -> str:
        return str(self._function.folder / self.get_suitable_cache_subpath(self._py_file))

    def get_source_stamp(self) -> bytes:
        return hashlib.sha256(Path(self._py_file).read_bytes()).digest()

    def get_disambiguator(self) -> str:
        return str(self._function.__code__.co_firstlineno)


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Start only numba's runtime: the rest of its compiler takes a third of a second."""
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except (OSError, EOFError, pickle.UnpicklingError):  # as a power cut leaves a file
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        _announce()
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, compiled)
