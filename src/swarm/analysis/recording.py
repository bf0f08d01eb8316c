"""Every stream of positions that the input files hold, before any is chosen."""

import math
from dataclasses import dataclass
from enum import Enum
from typing import BinaryIO

import numpy as np

from swarm.analysis.journal import Journal
from swarm.analysis.spool import SAMPLE, Spool, picked
from swarm.analysis.transforms import Tree
from swarm.common.compiled import kernel
from swarm.common.errors import InputError
from swarm.world.records import Array, record

MAX_STREAMS = 200_000
MAX_DISTANCE = 1e8  # m; a coordinate beyond it is no position

# Of a stream: its earliest sample, the least and greatest time from stamp to receipt, and the
# furthest that a stamp fell back behind the one before it.
TALLY = record("time x y z vx vy least_lag most_lag latest setback", "count heights")


class Kind(Enum):
    """What a stream is made of; of a drone's streams, the one listed first is preferred."""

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
    """`label` is a topic, or a drone's name in a table or a log. `body` is a child_frame_id.

    On a topic whose messages list several bodies, the label is `TOPIC:BODY`.
    A geodetic stream holds longitude, latitude and altitude as x, y and z.
    """

    source: str
    label: str
    kind: Kind
    geodetic: bool = False
    frame: str = ""
    body: str = ""


class Recording:
    """Filled by the readers."""

    def __init__(self, file: BinaryIO) -> None:
        self.spool = Spool(file)
        self.streams: dict[Stream, int] = {}
        self.tallies: Array = np.zeros(0, TALLY)
        self.lost: list[str] = []
        """What damage has made unreadable."""
        self.notes: list[str] = []
        """What was assumed."""
        self.topics: dict[str, str] = {}
        """The type of every topic of the bags, usable or not."""
        self.journal = Journal()
        self.tree = Tree()
        self.unusable = 0
        """The number of messages and rows that held no position."""

    def number(self, stream: Stream) -> int:
        """The value of `stream` in that stream's samples."""
        if stream not in self.streams and len(self.streams) == MAX_STREAMS:
            raise InputError(
                f"{stream.source}: more than the limit of {MAX_STREAMS:,} names and topics"
            )
        return self.streams.setdefault(stream, len(self.streams))

    def add(self, samples: Array) -> None:
        """Keep those of the SAMPLE records that hold a time and a position."""
        if (missing := len(self.streams) - len(self.tallies)) > 0:
            self.tallies = np.concatenate([self.tallies, np.zeros(missing, TALLY)])
        usable = _tally(samples.view(SAMPLE), self.tallies)
        self.unusable += len(samples) - int(usable.sum())
        self.spool.add(samples if usable.all() else picked(samples, usable))


@kernel
def _tally(samples: Array, tallies: Array) -> Array:
    usable = np.zeros(len(samples), np.bool_)
    for i in range(len(samples)):
        now, tally = samples[i], tallies[samples[i].stream]
        placed = abs(now.x) + abs(now.y) < MAX_DISTANCE and not abs(now.z) > MAX_DISTANCE
        if not (placed and math.isfinite(now.time)):
            continue
        usable[i], lag = True, now.received - now.time
        if tally.count == 0:
            tally.time, tally.least_lag, tally.most_lag, tally.latest = math.inf, lag, lag, now.time
        if now.time < tally.time:
            tally.time, tally.x, tally.y, tally.z = now.time, now.x, now.y, now.z
            tally.vx, tally.vy = now.vx, now.vy
        tally.least_lag, tally.most_lag = min(tally.least_lag, lag), max(tally.most_lag, lag)
        tally.setback, tally.latest = max(tally.setback, tally.latest - now.time), now.time
        tally.count += 1
        tally.heights += not math.isnan(now.z)
    return usable
