"""Every stream of positions that the input files hold, before any is chosen."""

import math
from dataclasses import dataclass
from enum import Enum
from typing import BinaryIO

import numpy as np

from swarm.analysis.fleet_history import FleetHistory
from swarm.analysis.sample_store import SAMPLE, SampleStore, picked
from swarm.analysis.transforms import TransformTree
from swarm.common.compiled import kernel
from swarm.common.errors import InputError
from swarm.world.records import Array, record

MAX_STREAMS = 200_000
MAX_DISTANCE = 1e8  # m; a coordinate beyond it is no position

# Of a stream: its earliest sample, the least and greatest time from stamp to receipt, and the
# furthest that a stamp fell back behind the one before it.
STREAM_STATS = record("time x y z vx vy least_lag most_lag latest setback", "count heights")


class StreamType(Enum):
    """The message or file type of a stream. Of a drone's streams, the first listed is used."""

    TABLE = "rows"
    ODOMETRY = "Odometry"
    POSE = "PoseStamped"
    NAMED = "NamedPoseArray"
    TRANSFORM = "TransformStamped"
    PX4_LOCAL = "VehicleLocalPosition"
    PX4_ODOMETRY = "VehicleOdometry"
    TF = "TFMessage"
    LOG = "autopilot log"
    PX4_GLOBAL = "VehicleGlobalPosition"
    FIX = "NavSatFix"


@dataclass(frozen=True)
class Stream:
    """One body's positions in one file or bag.

    `label` is a topic, or a drone's name in a table or a log. `body` is a child_frame_id.
    On a topic whose messages list several bodies, the label is `TOPIC:BODY`.
    A geodetic stream holds longitude, latitude and altitude as x, y and z.
    """

    source: str
    label: str
    kind: StreamType
    geodetic: bool = False
    frame: str = ""
    body: str = ""

    @property
    def in_a_bag(self) -> bool:
        """Whether its label is a topic."""
        return self.kind not in (StreamType.TABLE, StreamType.LOG)


class Dataset:
    """The samples of every stream, and what else the readers found in the files."""

    def __init__(self, file: BinaryIO) -> None:
        self.store = SampleStore(file)
        self.streams: dict[Stream, int] = {}
        self.stats: Array = np.zeros(0, STREAM_STATS)
        self.lost: list[str] = []
        """A line for each part of the input that could not be read."""
        self.notes: list[str] = []
        """A line for each assumption."""
        self.topics: dict[str, str] = {}
        """The type of every topic of the bags, usable or not."""
        self.history = FleetHistory()
        self.tree = TransformTree()
        self.unusable = 0
        """The number of messages and rows that held no position."""

    def number(self, stream: Stream) -> int:
        """The number that marks a stream's samples. A new stream gets the next one."""
        if stream not in self.streams and len(self.streams) == MAX_STREAMS:
            raise InputError(
                f"{stream.source}: more than the limit of {MAX_STREAMS:,} names and topics"
            )
        return self.streams.setdefault(stream, len(self.streams))

    def add(self, samples: Array) -> None:
        """Keep those of the SAMPLE records that hold a time and a position."""
        if (missing := len(self.streams) - len(self.stats)) > 0:
            self.stats = np.concatenate([self.stats, np.zeros(missing, STREAM_STATS)])
        usable = _update_stats(samples.view(SAMPLE), self.stats)
        self.unusable += len(samples) - int(usable.sum())
        self.store.add(samples if usable.all() else picked(samples, usable))


@kernel
def _update_stats(samples: Array, stats: Array) -> Array:
    usable = np.zeros(len(samples), np.bool_)
    for i in range(len(samples)):
        now, total = samples[i], stats[samples[i].stream]
        placed = abs(now.x) + abs(now.y) < MAX_DISTANCE and not abs(now.z) > MAX_DISTANCE
        if not (placed and math.isfinite(now.time)):
            continue
        usable[i], lag = True, now.received - now.time
        if total.count == 0:
            total.time, total.least_lag, total.most_lag, total.latest = math.inf, lag, lag, now.time
        if now.time < total.time:
            total.time, total.x, total.y, total.z = now.time, now.x, now.y, now.z
            total.vx, total.vy = now.vx, now.vy
        total.least_lag, total.most_lag = min(total.least_lag, lag), max(total.most_lag, lag)
        total.setback, total.latest = max(total.setback, total.latest - now.time), now.time
        total.count += 1
        total.heights += not math.isnan(now.z)
    return usable
