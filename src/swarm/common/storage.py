"""Small files in which an aircraft's processes keep what must outlast them."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

from swarm.common.errors import InputError
from swarm.common.outputs import replacing


class Storage(Protocol):
    """Keeps bytes by name for longer than a process lives. A dict will do."""

    def get(self, name: str, /) -> bytes | None:
        """What was last stored under a name; empty if that cannot be read."""

    def __setitem__(self, name: str, content: bytes, /) -> None: ...


class FolderStorage:
    """A `Storage` in files. A thread writes them, so that a slow disk delays no tick."""

    def __init__(self, folder: Path) -> None:
        self.failure = ""
        """Why the last write failed, if it did."""
        self._folder, self._writer = folder, ThreadPoolExecutor(1)
        self._unwritten: dict[str, bytes] = {}

    def get(self, name: str) -> bytes | None:
        """See `Storage`."""
        try:
            return (self._folder / name).read_bytes()
        except OSError:
            return b"" if os.path.lexists(self._folder / name) else None

    def __setitem__(self, name: str, content: bytes) -> None:
        self._unwritten[name] = content
        self._writer.submit(self._write, name)

    def _write(self, name: str) -> None:
        if (content := self._unwritten.pop(name, None)) is None:
            return
        try:
            with replacing(self._folder / name) as scratch:
                scratch.write_bytes(content)
            self.failure = ""
        except (OSError, InputError) as error:
            self.failure = str(error)
