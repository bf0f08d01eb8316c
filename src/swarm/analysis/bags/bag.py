"""A bag: a rosbag2 folder, one bare MCAP or SQLite file, or a ROS 1 bag."""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import yaml
import zstandard

from swarm.analysis.bags import mcap, ros1, sqlite
from swarm.analysis.bags.contents import Batch, Contents, DamageError, Topic, decompressed, grouped
from swarm.common import yaml_reader
from swarm.common.documents import read_bytes
from swarm.common.errors import InputError

_SUFFIXES = (".mcap", ".db3", ".zstd", ".bag", ".active")
_MESSAGES = 1 << 16  # of a batch, at most
_ZSTD = b"\x28\xb5\x2f\xfd"


class Message(NamedTuple):
    """One serialized message, and the time in ns at which it was recorded."""

    topic: Topic
    time: int
    data: bytes


class Bag:
    """Reading goes from start to end; `contents` fills with topics and damage."""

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

    def messages(self, wanted: Callable[[Topic], bool] = lambda _: True) -> Iterator[Message]:
        """Each message of the wanted topics, in the order of recording."""
        for batch in self.batches(wanted):
            topics = list(self.contents.topics)
            for topic, time, start, end in batch.messages.tolist():
                yield Message(topics[topic], time, batch.data[start:end])

    def batches(self, wanted: Callable[[Topic], bool] = lambda _: True) -> Iterator[Batch]:
        """The same messages, thousands at a time."""
        keep: list[bool] = []
        for file in self.files:
            for batch in self._read(file, str(file), wanted):
                keep += map(wanted, list(self.contents.topics)[len(keep) :])
                messages = batch.messages[np.array(keep, bool)[batch.messages["topic"]]]
                for first in range(0, len(messages), _MESSAGES):
                    yield from self._unpacked(
                        Batch(batch.data, messages[first : first + _MESSAGES])
                    )
        self.contents.lost[:] = dict.fromkeys(self.contents.lost)

    def _read(self, path: Path, label: str, wanted: Callable[[Topic], bool]) -> Iterator[Batch]:
        with path.open("rb") as file, TemporaryDirectory(prefix="swarm-") as folder:
            head, copy = file.read(16), Path(folder, "copy")
            if head.startswith(mcap.MAGIC):
                yield from mcap.McapFile(file, label, self.contents).batches()
            elif head.startswith(ros1.MAGIC):
                yield from ros1.Ros1File(file, label, self.contents).batches()
            elif head == sqlite.MAGIC:
                if Path(f"{path}-wal").exists():  # SQLite writes in order to read these
                    shutil.copyfile(f"{path}-wal", f"{copy}-wal")
                    path = shutil.copyfile(path, copy)
                yield from sqlite.sqlite_batches(path, label, self.contents, wanted)
            elif head.startswith(_ZSTD) and label == str(path):
                file.seek(0)
                with copy.open("wb") as plain, suppress(zstandard.ZstdError):
                    zstandard.ZstdDecompressor().copy_stream(file, plain)
                yield from self._read(copy, label, wanted)
            else:
                cause = "is cut short" if len(head) < 16 else "is not a bag file"
                self.contents.lost.append(f"{label} {cause}")

    def _unpacked(self, batch: Batch) -> Iterable[Batch]:
        """Undo rosbag2's compression of each message, which no serialized message resembles."""
        if not batch.data.startswith(_ZSTD, batch.messages["start"][0]):
            return [batch]
        rows = (
            (topic, time, self._inflated(batch.data[start:end]))
            for topic, time, start, end in batch.messages.tolist()
        )
        return (Batch.of(*zip(*group, strict=True)) for group in grouped(rows))

    def _inflated(self, message: bytes) -> bytes:
        try:
            return decompressed(message, "zstd")
        except DamageError as error:
            self.contents.lose(f"{self.path} has a damaged message: {error}")
            return b""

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
