"""Keeps a flight of any length in a temporary file, and downsamples it to what a page can hold."""

import math
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.world.kinematics import is_absent, nearest_share, norm
from swarm.world.proximity import near
from swarm.world.records import REST_SPEED, STATE, Array, Phase

SAMPLES = 300_000  # positions, spread evenly over the flight
CLIP_TICKS = 30  # kept in full on either side of each moment
GAP_POINTS = 2000
_BLOCK_BYTES = 4_000_000

# x is NaN while a drone is absent; `course` is the way its region points; `speed` is level.
POSE = np.dtype([(name, "f4") for name in ("x", "y", "z", "course", "speed", "climb", "phase")])
# The nearest two drones since the tick before, and when; `gap` is infinite without two.
GAP = np.dtype([("time", "f8"), ("gap", "f8"), ("a", "i8"), ("b", "i8")])

Moment = tuple[float, Sequence[int]]
"""A time, and the drones that matter at it."""


@dataclass(frozen=True, eq=False)
class Tracks:
    """A downsampled flight. Drone i has `times[starts[i]:starts[i + 1]]`, and `poses` to match."""

    starts: Array
    times: Array
    poses: Array
    """POSE records, with x and y measured from `origin`."""
    origin: Array
    stride: int
    """One tick in this many is kept of every drone."""
    gaps: Array
    """GAP records: the closest approach in each interval of the flight."""
    span: tuple[float, float]

    def of(self, drone: int) -> tuple[Array, Array]:
        """One drone's times and poses."""
        rows = slice(self.starts[drone], self.starts[drone + 1])
        return self.times[rows], self.poses[rows]


class TrackBuffer:
    """Holds `count` drones' tracks. Memory is constant; the file grows 28 bytes a drone a tick."""

    def __init__(self, count: int) -> None:
        self._tick = np.zeros(1, [("time", "f8"), ("nearest", GAP), ("poses", POSE, (count,))])
        self.closest = np.array([(0.0, np.inf, 0, 0)], GAP)
        """One GAP record: the closest approach so far."""
        self._nearest, self._poses = self._tick["nearest"], self._tick["poses"][0]
        self._before = np.zeros(count, STATE)
        self._before["phase"] = Phase.LANDED.value
        self._origin = np.full(2, np.nan)
        self._ticks, self._span = 0, (0.0, 0.0)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)  # unflushed: the disk may be full

    def watch(self, time: float, states: Array) -> None:
        """Keep the STATE records of a tick."""
        self._tick["time"] = time
        span = (self._span[1] if self._ticks else time, time)
        _record_tick(span, states, self._before, self._origin, self._poses, self._nearest)
        if self._nearest["gap"][0] < self.closest["gap"][0]:
            self.closest[:] = self._nearest
        self._file.write(self._tick.tobytes())
        self._span = (self._span[0] if self._ticks else time, time)
        self._ticks += 1

    def tracks(self, moments: Sequence[Moment] = ()) -> Tracks:
        """The flight so far, downsampled to a fixed size except around each of `moments`."""
        count = len(self._before)
        stride = max(1, math.ceil(self._ticks * count / SAMPLES))
        clip = CLIP_TICKS * (self._span[1] - self._span[0]) / max(self._ticks - 1, 1)
        stretch = math.ceil(self._ticks / GAP_POINTS)
        drones, times = [np.zeros(0, int)], [np.zeros(0)]
        poses, gaps = [np.zeros(0, POSE)], [np.zeros(0, GAP)]
        for ticks, block in self._blocks():
            when = block["time"].copy()
            keep = np.zeros((len(block), count), bool)
            keep[(ticks % stride == 0) | (ticks == self._ticks - 1)] = True
            for time, involved in moments if stride > 1 else ():
                first, last = when.searchsorted([time - clip, time + clip])
                keep[first : min(last, first + 4 * CLIP_TICKS), involved] = True
            rows, columns = np.nonzero(keep)
            drones.append(columns)
            times.append(when[rows])
            poses.append(block["poses"][keep])
            order = np.lexsort((block["nearest"]["gap"], ticks // stretch))
            gaps.append(block["nearest"][order[np.unique(ticks // stretch, return_index=True)[1]]])
        owners = np.concatenate(drones)
        order = np.argsort(owners, kind="stable")
        return Tracks(
            starts=owners[order].searchsorted(np.arange(count + 1)),
            times=np.concatenate(times)[order],
            poses=np.concatenate(poses)[order],
            origin=np.nan_to_num(self._origin),
            stride=stride,
            gaps=np.concatenate(gaps),
            span=self._span,
        )

    def _blocks(self) -> Iterator[tuple[Array, Array]]:
        size = max(1, _BLOCK_BYTES // self._tick.nbytes)
        self._file.seek(0)
        for first in range(0, self._ticks, size):
            block = np.frombuffer(self._file.read(size * self._tick.nbytes), self._tick.dtype)
            yield first + np.arange(len(block)), block


@kernel
def _record_tick(
    span: tuple[float, float],
    states: Array,
    before: Array,
    origin: Array,
    poses: Array,
    nearest: Array,
) -> None:
    for i in range(len(states)):
        now, pose = states[i], poses[i]
        if is_absent(now):
            pose.x = np.nan
            continue
        if math.isnan(origin[0]):  # single precision is too coarse far from the frame's origin
            origin[0], origin[1] = now.x, now.y
        if is_absent(before[i]):
            before[i], pose.course = now, now.yaw
        pose.speed, pose.climb, pose.phase = norm(now.vx, now.vy, 0.0), now.vz, now.phase
        if pose.speed >= REST_SPEED:
            pose.course = math.atan2(now.vy, now.vx)
        pose.x, pose.y, pose.z = now.x - origin[0], now.y - origin[1], now.z
    gap, a, b = _nearest_pair(states, before)
    share = 1.0 if math.isinf(gap) else _passing(states, before, a, b)[1]
    nearest[0].time = span[0] + share * (span[1] - span[0])
    nearest[0].gap, nearest[0].a, nearest[0].b = gap, a, b
    for i in range(len(states)):
        before[i] = states[i]


@jitable
def _nearest_pair(states: Array, before: Array) -> tuple[float, int, int]:
    """The least distance between two drones on their way from `before`, and which two."""
    reach = np.full(len(states), -1.0)
    least, a, b, last = math.inf, 0, 0, -1
    for i in range(len(states)):
        if not is_absent(states[i]):
            reach[i] = norm(states[i].x - before[i].x, states[i].y - before[i].y, 0.0)
            gap = _passing(states, before, last, i)[0] if last >= 0 else math.inf
            if gap < least:
                least, a, b = gap, last, i  # any pair bounds the search
            last = i
    if math.isinf(least):
        return least, a, b
    for i in range(len(states)):
        reach[i] += least / 2 if reach[i] >= 0 else 0.0
    starts, others = near(states, reach, np.arange(2) * len(states), True)
    for i in range(len(states)):
        for j in others[starts[i] : starts[i + 1]]:
            gap = _passing(states, before, i, j)[0]
            if gap < least:
                least, a, b = gap, i, j
    return least, a, b


@jitable
def _passing(states: Array, before: Array, i: int, j: int) -> tuple[float, float]:
    """The least distance between two drones during a tick, and the share of the tick at it."""
    x, y, z = before[j].x - before[i].x, before[j].y - before[i].y, before[j].z - before[i].z
    a, b = states[i], states[j]
    dx, dy, dz = b.x - a.x - x, b.y - a.y - y, b.z - a.z - z
    share = nearest_share(x, y, z, dx, dy, dz)
    return norm(x + share * dx, y + share * dy, z + share * dz), share
