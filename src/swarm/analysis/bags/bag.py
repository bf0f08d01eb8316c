"""A bag: a rosbag2 folder, one bare MCAP or SQLite file, or a ROS 1 bag."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import yaml
import zstandard

from swarm.analysis.bags import mcap, ros1, sqlite
from swarm.analysis.bags.contents import (
    ZSTD,
    BagFile,
    BulkReader,
    Contents,
    DamageError,
    Row,
    Topic,
    decompressed,
)
from swarm.common import yaml_reader
from swarm.common.documents import read_bytes
from swarm.common.errors import InputError

_SUFFIXES = (".mcap", ".db3", ".zstd", ".bag", ".active")


class BagMessage(NamedTuple):
    """One serialized message, and the time in ns at which it was recorded."""

    topic: Topic
    time: int
    data: bytes


class Bag:
    """Reads messages from start to end, and collects the topics and the damage in `contents`."""

    def __init__(self, path: Path) -> None:
        self.path = path.parent if path.name == "metadata.yaml" else path
        self.contents = Contents()
        self.files = [self.path]
        if not self.path.exists():
            raise InputError(f"{path}: no such file or folder")
        if self.path.is_dir():
            found = {file for file in self.path.iterdir() if file.suffix in _SUFFIXES}
            # A recorder that died while compressing a file leaves both forms.
            whole = (file for file in found if file.with_suffix("") not in found)
            self.files = sorted(whole, key=lambda file: natural(file.name))
            if not self.files:
                raise InputError(f"{path}: holds no .mcap, .db3 or .bag file")
            if any(file.suffix not in (".bag", ".active") for file in self.files):
                self._read_metadata()

    def messages(self, wanted: Callable[[Topic], bool] = lambda _: True) -> Iterator[BagMessage]:
        """Each message of the wanted topics, in the order of recording."""
        return map(BagMessage._make, self.rows(wanted))

    def rows(
        self, wanted: Callable[[Topic], bool], bulk: BulkReader | None = None
    ) -> Iterator[Row]:
        """The same messages as plain tuples, which are quicker to make. `bulk` may take some."""
        return chain.from_iterable(self._rows(path, wanted, bulk) for path in self.files)

    def _rows(
        self, path: Path, wanted: Callable[[Topic], bool], bulk: BulkReader | None
    ) -> Iterator[Row]:
        file = BagFile(str(path), self.contents, wanted, bulk)
        rows = self._read(path, file)
        first = list(islice(rows, 1))
        # rosbag2 may compress each message of a file. None that is plain begins like that.
        packed = first and first[0][2].startswith(ZSTD)
        return _inflated(chain(first, rows), file) if packed else chain(first, rows)

    def _read(self, path: Path, file: BagFile) -> Iterator[Row]:
        with path.open("rb") as stream, TemporaryDirectory(prefix="swarm-") as folder:
            head, copy = stream.read(16), Path(folder, "copy")
            if head.startswith(mcap.MAGIC):
                yield from mcap.mcap_rows(stream, file)
            elif head.startswith(ros1.MAGIC):
                yield from ros1.ros1_rows(stream, file)
            elif head == sqlite.MAGIC:
                if Path(f"{path}-wal").exists():  # SQLite writes in order to read these
                    shutil.copyfile(f"{path}-wal", f"{copy}-wal")
                    path = shutil.copyfile(path, copy)
                yield from sqlite.sqlite_rows(path, file)
            elif head.startswith(ZSTD) and file.label == str(path):
                stream.seek(0)
                with copy.open("wb") as plain, suppress(zstandard.ZstdError):
                    zstandard.ZstdDecompressor().copy_stream(stream, plain)
                yield from self._read(copy, file)
            else:
                file.lose("is cut short" if len(head) < 16 else "is not a bag file")

    def _read_metadata(self) -> None:
        path = self.path / "metadata.yaml"
        try:
            about = yaml_reader.read(read_bytes(path))["rosbag2_bagfile_information"]
            listed = [Path(name).name for name in about["relative_file_paths"]]
        except (InputError, yaml.YAMLError, LookupError, TypeError, ValueError):
            state = "unreadable" if path.exists() else "missing"
            self.contents.notes.append(f"{path} is {state}; the folder's bag files were read")
            return
        there = {file.name.removesuffix(".zstd") for file in self.files}
        self.contents.lost += [
            f"{self.path / name} is listed in metadata.yaml but missing"
            for name in listed
            if name.removesuffix(".zstd") not in there
        ]


def _inflated(rows: Iterator[Row], file: BagFile) -> Iterator[Row]:
    for topic, time, data in rows:
        try:
            yield topic, time, decompressed(data, "zstd")
        except DamageError as error:
            file.lose(f"has a damaged message: {error}")


def is_bag_file(path: Path) -> bool:
    """Whether a file is a bag or a part of one, by its name or its first bytes."""
    if path.suffix in _SUFFIXES or path.name == "metadata.yaml":
        return True
    with path.open("rb") as file:
        return file.read(16).startswith((mcap.MAGIC, ros1.MAGIC, sqlite.MAGIC))


def natural(name: str) -> list[Any]:
    """A sort key that puts `uav2` before `uav10`."""
    parts = re.split(r"([0-9]{1,18})", name)
    return [(int(part), part) if index % 2 else part for index, part in enumerate(parts)]
