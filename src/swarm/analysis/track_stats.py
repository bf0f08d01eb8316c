"""Measures each track's rate, extent and velocity error, and refuses impossible tracks."""

import math

import numpy as np

from swarm.analysis.dataset import DATED, StreamType
from swarm.analysis.sample_store import SAMPLE
from swarm.analysis.screening import ScreenedStore
from swarm.analysis.tracks import Track
from swarm.common.compiled import jitable, kernel
from swarm.common.errors import InputError
from swarm.world.kinematics import norm
from swarm.world.records import Array, Record, record

STRIDE = 0.5  # s over which a velocity is compared with the positions
GPS_BAND = 1.5  # m; how far a GPS altitude wanders on the ground
CRUISE_SPEED = 2.0  # m/s; faster than a GPS position wanders
LEAP, LEAP_SPEED = 2.0, 30.0  # m and m/s; a move that is reversed at once was not flown

# Of a drone: the times of its first and last samples, the box round its track, and its usual
# `period`. `clashes` counts the times at which it is in two places, and `clash` is the first.
# Summed over `strides`: the squares of the distance `flown` and of its velocities' `error`, and the
# distance of `low_flight` at GPS ground level. `flagged` samples say whether it has landed.
TRACK_STATS = record(
    "first last x0 y0 z0 x1 y1 z1 period clash flown error low_flight radius",
    "count strides flagged leaps clashes",
)

# A stride began at (x, y) at `time`, and its velocities add up to (dx, dy). (mx, my, mz) is the
# drone's last move.
_STRIDE = record("time x y dx dy mx my mz")
_SHORTEST, _BINS, _BINS_AN_OCTAVE = 1e-3, 180, 4  # the histogram of times between samples
# How often a table may put a drone in two places at once. DJI's last row resets the height.
_CLASHES = {StreamType.TABLE: 0, StreamType.EXPORT: 1}


def track_stats(store: ScreenedStore, tracks: list[Track], ground: float) -> Array:
    """A TRACK_STATS record for each track."""
    count = len(tracks)
    drones, intervals = np.zeros(count, TRACK_STATS), np.zeros((count, _BINS), np.int64)
    drones["clash"], drones["leaps"] = np.nan, store.drones["spikes"]
    drones["radius"] = store.drones["radius"]
    latest, strides = np.zeros(count, SAMPLE), np.zeros(count, _STRIDE)
    for window in store.windows():
        _accumulate(window, latest, strides, drones, intervals, ground)
    # The lower median, so that a track of a few samples does not take its gap for its period.
    middle = (2 * intervals.cumsum(axis=1) >= intervals.sum(axis=1, keepdims=True)).argmax(axis=1)
    drones["period"] = _SHORTEST * 2 ** (middle / _BINS_AN_OCTAVE)
    for track, drone in zip(tracks, drones, strict=True):
        _check_identity(track, drone)
    dated = drones["first"] > DATED
    if dated.any() and drones["last"].min() < drones["first"][dated].min() - DATED:
        raise InputError(
            f"the times of {tracks[dated.argmax()].name} are dates, but those of "
            f"{tracks[drones['last'].argmin()].name} count from another start, so they never fly "
            "together: give one a `time_offset` in a --mapping file"
        )
    return drones


def _check_identity(track: Track, drone: Record) -> None:
    hint = "; name each with --map NAME=FILE" if len(track.streams) > 1 else ""
    if track.stream.kind == StreamType.EXPORT:
        hint = " (name their column as `columns: {drone: NAME}` in a --mapping file)"
    if not drone["count"]:
        raise InputError(f"{track.name} has no position that was measured, with a height")
    if drone["clashes"] > _CLASHES.get(track.stream.kind, 5 + drone["count"]):
        raise InputError(
            f"{track.name} is in two places at t = {round(float(drone['clash']), 6)}: "
            f"were the times rounded, or do two drones share the name{hint}?"
        )
    if drone["leaps"] > max(5, 0.05 * drone["count"]):
        raise InputError(f"{track.name} leaps to and fro, as if two drones shared the name{hint}")


@kernel
def _accumulate(
    samples: Array, latest: Array, strides: Array, drones: Array, intervals: Array, ground: float
) -> None:
    for now in samples:
        if math.isnan(now.x):
            continue
        drone, was, stride = drones[now.stream], latest[now.stream], strides[now.stream]
        wait = now.time - was.time
        if drone.count == 0:
            drone.first, stride.time, stride.x, stride.y = now.time, now.time, now.x, now.y
            drone.x0, drone.y0, drone.z0 = drone.x1, drone.y1, drone.z1 = now.x, now.y, now.z
        else:
            _follow(was, now, stride, drone)
            if wait > _SHORTEST / 2:
                octaves = max(math.log2(wait / _SHORTEST), 0.0)
                intervals[now.stream, min(round(octaves * _BINS_AN_OCTAVE), _BINS - 1)] += 1
            if now.time - stride.time >= STRIDE:
                _end_stride(now, wait, stride, drone, ground)
        drone.x0, drone.x1 = min(drone.x0, now.x), max(drone.x1, now.x)
        drone.y0, drone.y1 = min(drone.y0, now.y), max(drone.y1, now.y)
        drone.z0, drone.z1 = min(drone.z0, now.z), max(drone.z1, now.z)
        drone.last, drone.count = now.time, drone.count + (wait > 0 or drone.count == 0)
        drone.flagged += not math.isnan(now.landed)
        latest[now.stream] = now


@jitable
def _follow(was: Record, now: Record, stride: Record, drone: Record) -> None:
    wait, x, y, z = now.time - was.time, now.x - was.x, now.y - was.y, now.z - was.z
    move = norm(x, y, z)
    if wait == 0 and move > drone.radius / 2:
        drone.clash, drone.clashes = np.fmin(drone.clash, now.time), drone.clashes + 1
    if move > max(min(LEAP, 2 * drone.radius), LEAP_SPEED * wait):
        drone.leaps += x * stride.mx + y * stride.my + z * stride.mz < -move * move / 2
    if move > 0:
        stride.mx, stride.my, stride.mz = x, y, z
    stride.dx += (now.vx + was.vx) / 2 * wait
    stride.dy += (now.vy + was.vy) / 2 * wait


@jitable
def _end_stride(now: Record, wait: float, stride: Record, drone: Record, ground: float) -> None:
    x, y = now.x - stride.x, now.y - stride.y
    if wait <= 4 * STRIDE and math.isfinite(stride.dx + stride.dy):
        drone.flown += x * x + y * y
        drone.error += (x - stride.dx) ** 2 + (y - stride.dy) ** 2
        drone.strides += 1
    fast = norm(x, y, 0.0) > CRUISE_SPEED * (now.time - stride.time)
    if fast and abs(now.z - ground) <= GPS_BAND:
        drone.low_flight += norm(x, y, 0.0)
    stride.time, stride.x, stride.y, stride.dx, stride.dy = now.time, now.x, now.y, 0.0, 0.0
