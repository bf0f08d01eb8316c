"""Every stream of positions that the input files hold, before any is chosen."""

import math
from dataclasses import dataclass
from enum import Enum, Flag, auto
from itertools import islice
from typing import BinaryIO

import numpy as np

from swarm.analysis.fleet_history import FleetHistory
from swarm.analysis.other_aircraft import SeenAircraft
from swarm.analysis.sample_store import SAMPLE, SampleStore, picked
from swarm.analysis.transforms import TransformTree
from swarm.common.compiled import jitable, kernel
from swarm.common.errors import InputError
from swarm.world.kinematics import norm
from swarm.world.records import Array, Record, record

MAX_STREAMS = 200_000
MAX_DISTANCE = 1e8  # m; a coordinate beyond it is no position
DATED = 1e8  # s; a time beyond this counts from 1970
DEGREE = 111_200.0  # m, roughly
SPEED_PERIOD = 0.5  # s
ALOFT, GPS_ALOFT = 0.5, 5.0  # m; a drone this far above its first position is evidently flying

# Of a stream: its earliest sample, the least and greatest time from stamp to receipt, and the
# furthest that a stamp fell back behind the one before it. By the times of receipt: `since` and
# `until` when it has positions, and when it is `aloft`. `reach` is its greatest distance from its
# start, and `top_speed` the greatest that it stated or flew since its last `mark`. `placed`
# counts the samples that are not exactly (0, 0, 0).
STREAM_STATS = record(
    "time x y z vx vy least_lag most_lag latest setback since until aloft_since aloft_until reach "
    "top_speed mark_time mark_x mark_y",
    "count heights placed geodetic",
)


class StreamType(Enum):
    """The message or file type of a stream. Of a drone's streams, the first listed is used."""

    TABLE = "rows"
    EXPORT = "rows of one drone"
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


class Trait(Flag):
    """What a file's format says of a stream."""

    OWN_FRAME = auto()  # its origin is where its autopilot was switched on
    OWN_CLOCK = auto()  # its times count from then too
    SEA_LEVEL = auto()  # what its altitudes are above
    ELLIPSOID = auto()
    ABOVE_TAKEOFF = auto()
    TRANSPONDER = auto()  # it is from a tracker of air traffic
    AIRBORNE_ONLY = auto()  # it has no samples of a drone that has landed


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
    traits: Trait = Trait(0)  # noqa: RUF009

    @property
    def in_a_bag(self) -> bool:
        """Whether its label is a topic."""
        return self.kind not in (StreamType.TABLE, StreamType.EXPORT, StreamType.LOG)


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
        self.topics: dict[str, dict[str, str]] = {}
        """The type of every topic of each bag, usable or not."""
        self.pose_topics: set[tuple[str, str]] = set()
        """The bag and name of each topic whose type holds one body's position."""
        self.causes: dict[Stream, str] = {}
        """Why a stream has no position, should it have none."""
        self.grounded: list[str] = []
        """The same, for aircraft that say that they never left the ground."""
        self.aircraft: dict[str, SeenAircraft] = {}
        """Those that a receiver reported, which are no streams."""
        self.history = FleetHistory(self.aircraft)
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

    def add(self, samples: Array, expected: Array | bool = True) -> None:
        """Keep SAMPLE records. One with no position is kept with an x of NaN, as a sign of life.

        `expected` says which of them should have had a position.
        """
        if count := len(self.streams) - len(self.stats):
            missing = list(islice(reversed(self.streams), count))[::-1]
            self.stats = np.concatenate([self.stats, np.zeros(len(missing), STREAM_STATS)])
            self.stats["geodetic"][-len(missing) :] = [stream.geodetic for stream in missing]
        usable = _update_stats(samples.view(SAMPLE), self.stats)
        self.unusable += int((~usable & expected).sum())
        self.store.add(samples if usable.all() else picked(samples, np.isfinite(samples["time"])))

    def stats_of(self, stream: Stream) -> Record:
        """A stream's STREAM_STATS record."""
        return self.stats[self.streams[stream]]

    def starts(self) -> dict[Stream, tuple[float, float]]:
        """The x and y at which each stream begins, of those that hold any position."""
        firsts = self.stats[["x", "y", "placed"]].tolist()
        return {s: row[:2] for s, row in zip(self.streams, firsts, strict=False) if row[2]}


@kernel
def _update_stats(samples: Array, stats: Array) -> Array:
    usable = np.zeros(len(samples), np.bool_)
    for i in range(len(samples)):
        now, total = samples[i], stats[samples[i].stream]
        placed = abs(now.x) + abs(now.y) < MAX_DISTANCE and not abs(now.z) > MAX_DISTANCE
        if not (placed and math.isfinite(now.time)):
            now.x, now.y, now.z, now.time = math.nan, math.nan, math.nan, now.received
            continue
        usable[i], lag = True, now.received - now.time
        if total.count == 0:
            total.time, total.least_lag, total.most_lag, total.latest = math.inf, lag, lag, now.time
            total.since, total.until = now.received, now.received
            total.aloft_since, total.aloft_until = math.inf, -math.inf
            total.mark_time, total.mark_x, total.mark_y = now.time, now.x, now.y
        if abs(now.time - total.mark_time) >= SPEED_PERIOD:
            _update_speed(now, total)
        if now.time < total.time:
            total.time, total.x, total.y, total.z = now.time, now.x, now.y, now.z
            total.vx, total.vy = now.vx, now.vy
        total.least_lag, total.most_lag = min(total.least_lag, lag), max(total.most_lag, lag)
        total.setback, total.latest = max(total.setback, total.latest - now.time), now.time
        total.since, total.until = min(total.since, now.received), max(total.until, now.received)
        if now.z - total.z > (GPS_ALOFT if total.geodetic else ALOFT):
            total.aloft_since = min(total.aloft_since, now.received)
            total.aloft_until = max(total.aloft_until, now.received)
        total.reach = max(total.reach, norm(now.x - total.x, now.y - total.y, now.z - total.z))
        total.count += 1
        total.heights += not math.isnan(now.z)
        total.placed += not (now.x == 0 and now.y == 0 and now.z == 0)
    return usable


@jitable
def _update_speed(now: Record, total: Record) -> None:
    east, north = now.x - total.mark_x, now.y - total.mark_y
    if total.geodetic:
        east, north = east * DEGREE * math.cos(math.radians(now.y)), north * DEGREE
    flown = norm(east, north, 0.0) / abs(now.time - total.mark_time)
    stated = norm(now.vx, now.vy, 0.0)
    total.top_speed = max(total.top_speed, stated if stated > 0 else flown)
    total.mark_time, total.mark_x, total.mark_y = now.time, now.x, now.y
