"""Chooses the folder in which numba keeps compiled kernels, and checks what is in it.

numba raises an error if it cannot read or write a cache file, so both are checked beforehand.
"""

import fcntl
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from pickle import STOP

from platformdirs import user_cache_path

MIN_FREE = 100_000_000  # bytes; several times what all the kernels take


@cache
def folder(digest: str) -> Path | None:
    """The writable cache folder for the kernels of one digest, or None if there can be none."""
    if not (root := _writable_root()):
        return None
    path = root / digest
    if not path.exists():
        with suppress(OSError), tempfile.TemporaryDirectory(dir=root) as scratch:
            # numba does not read a read-only cache, such as that of a container's image.
            shutil.copytree(_preferred_root() / digest, Path(scratch, digest)).rename(path)
    try:
        for file in path.glob("*/*.nb[ic]"):
            if not _is_complete(file):
                file.unlink(missing_ok=True)
    except OSError:
        return None
    return path


@contextmanager
def compile_lock() -> Iterator[None]:
    """Let one process of this install at a time into the block, so that the others load the
    kernels that it compiled. Without a cache there is nothing to share, and nobody waits."""
    with ExitStack() as stack:
        if root := _writable_root():
            with suppress(OSError):
                lock = root / f"{zlib.crc32(os.fsencode(__file__)):x}.lock"
                lock.mkdir(exist_ok=True)
                stack.callback(os.close, descriptor := os.open(lock, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _preferred_root() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("swarm"))


@cache
def _writable_root() -> Path | None:
    """The user's cache folder, or else a private temporary one."""
    with suppress(OSError):
        (root := _preferred_root()).mkdir(parents=True, exist_ok=True)
        if _has_room(root):
            return root
    with suppress(OSError):
        (root := Path(tempfile.gettempdir(), f"swarm-cache-{os.getuid()}")).mkdir(0o700, True, True)
        found = root.lstat()  # its files are run, so no other user may be able to write them
        if found.st_uid == os.getuid() and not found.st_mode & 0o077 and _has_room(root):
            return root
    return None


def _has_room(root: Path) -> bool:
    return os.access(root, os.W_OK) and shutil.disk_usage(root).free >= MIN_FREE


def _is_complete(file: Path) -> bool:
    """A cache file is a pickle. A power cut can leave it empty, cut short or full of zeros."""
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - 1, 0))
        return stream.read() == STOP
