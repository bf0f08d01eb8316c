"""Writes a rosbag2 folder in the MCAP format, such that a power cut loses little."""

import os
import shutil
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import Writer

from swarm import __version__
from swarm.common.errors import InputError
from swarm.common.outputs import refuse_overwriting, replacing
from swarm.messages.typestore import typestore

_FOREVER = {"sec": 9223372036, "nsec": 854775807}  # how rosbag2 spells an infinite duration


def require_new(folder: Path) -> None:
    """Refuse a place that is taken, or that cannot be written."""
    if os.path.lexists(folder):
        raise InputError(
            f"{folder}: already exists, and a bag is never overwritten; name a new one"
        )
    refuse_overwriting([folder], [])


class BagWriter:
    """Messages are safe on disk once `flush` returns. `close` adds the index and metadata.yaml."""

    def __init__(self, folder: Path) -> None:
        require_new(folder)
        folder.mkdir(parents=True)
        self.path = folder / f"{folder.name}_0.mcap"
        try:
            self._file = self.path.open("xb")
        except OSError:
            folder.rmdir()
            raise
        self._writer = Writer(self._file)
        self._writer.start("ros2", f"swarm {__version__}")
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._topics: dict[str, dict[str, Any]] = {}
        self._counts: Counter[str] = Counter()
        self._span: list[int] = []
        self._saved = False  # whether any message is known to be on the disk

    @property
    def size(self) -> int:
        """Bytes written so far."""
        return self._file.tell()

    def add_topic(self, topic: str, kind: str, latched: bool = False) -> None:
        """Declare a topic of a type such as `nav_msgs/msg/Odometry`; a player repeats `latched`."""
        definition, checksum = _definition(kind)
        if kind not in self._schemas:
            self._schemas[kind] = self._writer.register_schema(kind, "ros2msg", definition.encode())
        about = {"offered_qos_profiles": _offered_qos(latched), "topic_type_hash": checksum}
        self._channels[topic] = self._writer.register_channel(
            topic, "cdr", self._schemas[kind], about
        )
        self._topics[topic] = {
            "name": topic,
            "type": kind,
            "serialization_format": "cdr",
            "offered_qos_profiles": _offered_qos(latched),
            "type_description_hash": checksum,
        }

    def write(self, topic: str, raw: bytes, time: int) -> None:
        """Add a serialized message that came at `time`, in ns since 1970."""
        self._writer.add_message(self._channels[topic], time, raw, time)
        self._counts[topic] += 1
        first, last = self._span or (time, time)
        self._span = [min(first, time), max(last, time)]

    def flush(self) -> None:
        """Put all that was written on the disk."""
        self._writer.flush()
        os.fsync(self._file.fileno())
        self._saved = bool(self._counts)

    def abandon(self) -> None:
        """After a failed write, keep what is on the disk, or delete a bag that has no message."""
        with suppress(OSError):
            self._file.close()
        if not self._saved:
            shutil.rmtree(self.path.parent, ignore_errors=True)

    def close(self) -> None:
        """Finish the bag."""
        self.flush()
        with self._file:
            self._writer.finish()
            self._file.flush()
            os.fsync(self._file.fileno())
        with replacing(self.path.with_name("metadata.yaml")) as scratch:
            scratch.write_text(yaml.safe_dump({"rosbag2_bagfile_information": self._metadata()}))

    def _metadata(self) -> dict[str, Any]:
        start, end = self._span or (0, 0)

        def extent() -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": start},
                "duration": {"nanoseconds": end - start},
                "message_count": self._counts.total(),
            }

        return extent() | {
            "version": 8,
            "storage_identifier": "mcap",
            "ros_distro": os.environ.get("ROS_DISTRO", "jazzy"),
            "compression_format": "",
            "compression_mode": "",
            "custom_data": {},
            "relative_file_paths": [self.path.name],
            "files": [extent() | {"path": self.path.name}],
            "topics_with_message_count": [
                {"topic_metadata": about, "message_count": self._counts[topic]}
                for topic, about in self._topics.items()
            ],
        }


@cache
def _offered_qos(latched: bool) -> str:
    """A reliable publisher's quality of service, by the numbers of rmw."""
    profile = {"history": 1, "depth": 10, "reliability": 1, "durability": 1 if latched else 2}
    profile |= {"liveliness": 1, "avoid_ros_namespace_conventions": False}
    times = {key: dict(_FOREVER) for key in ("deadline", "lifespan", "liveliness_lease_duration")}
    return yaml.safe_dump([profile | times])


@cache
def _definition(kind: str) -> tuple[str, str]:
    store = typestore()
    return store.generate_msgdef(kind, ros_version=2)[0], store.hash_rihs01(kind)
