"""Writes files whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from swarm.common.errors import InputError

FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_ROOM = 1 << 20  # bytes


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds.

    Enter it before long work: a place that cannot be written is refused at once.
    """
    _check_writable(path)
    if path.exists() and not path.is_file():  # a device or a pipe must not be renamed over
        with _naming_in_errors(path):
            yield path
        return
    target = path.resolve()
    scratch = target.with_name(f".{target.stem[:50]}.{os.urandom(4).hex()}.part{target.suffix}")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with _naming_in_errors(path):
            scratch.touch()
            if target.exists():  # a private file stays private
                scratch.chmod(target.stat().st_mode | 0o600)
            yield scratch
            with scratch.open("rb") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def _naming_in_errors(path: Path) -> Iterator[None]:
    """Name `path` in a failed write, unless it is the temporary folder that has no room."""
    try:
        yield
    except OSError as error:
        if error.errno not in (*FULL, errno.EPIPE):
            raise
        has_room = [
            shutil.disk_usage(at).free > _ROOM for at in (path.parent, tempfile.gettempdir())
        ]
        if error.errno == errno.ENOSPC and has_room == [True, False]:
            raise
        raise _unwritable(path, error) from error


def refuse_overwriting(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse an output file that cannot be written, or that the same command also uses."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path}: this command already uses that file; name another output")
        taken.add(path.resolve())
        _check_writable(path)


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file")
    if path.is_file() or not path.exists():
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise _unwritable(path, error) from error


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"{path}: cannot be written: {error.strerror}")
