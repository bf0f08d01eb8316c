"""Puts samples of any rate on the monitor's clock, and finds the gaps between them."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from swarm.analysis.sample_store import AFTER_MISSING, NEW_FILE, blank, joined, picked
from swarm.analysis.screening import ScreenedStore
from swarm.common.compiled import jitable, kernel
from swarm.rules import interpolation
from swarm.world.kinematics import norm
from swarm.world.records import STATE, TICK, Array, Phase, Record, record

ON_TICK = 1e-4  # s; a sample this near a tick is taken as it is
STILL = 0.5  # m/s; slower than this, a drone at ground level is on the ground
DRIFT = 5.0  # m; how far the position of a parked drone may wander
TOUCHDOWN = (0.1, 1.5)  # m/s; the range of speeds at which a landing meets the ground

# How to resample a track: samples more than `max_gap` apart are not joined; within `band` of
# `ground` it may have landed; `yaw` stands in where none is given; its velocities count if
# `trusted`; it may be `airborne_only`. The rest is output: whether it was `still` or `down` on its
# first and last tick.
RESAMPLING = record(
    "max_gap ground band yaw",
    "trusted airborne_only seen first_still first_down last_still last_down",
)

_STATES = 1 << 16  # made at a time


class Timeline:
    """The states of every drone on each tick from `start`, which is a time of the samples."""

    def __init__(self, store: ScreenedStore, resampling: Array, start: float) -> None:
        self.resampling, self.start = resampling, start
        self.gaps: list[tuple[int, float, float]] = []
        """The drone, start and end of each gap so far, in s from `start`."""
        self._store = store
        self._reach = float(resampling["max_gap"].max()) + 2 * TICK

    def __iter__(self) -> Iterator[tuple[int, Array]]:
        """Each tick's number and STATE records. Long stretches with no sample are passed over."""
        held, tick, end = blank(0), 0, -math.inf
        for window in chain(self._store.windows(), [blank(0)]):
            window["time"] -= self.start
            held = joined([held, window])
            held = picked(held, held["stream"].argsort(kind="stable"))
            self._note_gaps(held, end)
            end = window["time"][-1] if len(window) else end
            stop = math.floor((end - self._reach if len(window) else end + ON_TICK) / TICK) + 1
            starts = held["stream"].searchsorted(np.arange(len(self.resampling) + 1))
            times = np.sort(held["time"])
            while tick < stop:
                count = min(stop - tick, max(_STATES // len(self.resampling), 1), 1000)
                states = np.zeros((count, len(self.resampling)), STATE)
                _resample(held, starts, self.resampling, tick, states, np.zeros(1, STATE))
                yield from enumerate(states, tick)
                tick += count
                row = int(times.searchsorted(tick * TICK - self._reach))
                coming = times[min(row, len(times) - 1)]
                tick = max(tick, math.floor((coming - self._reach) / TICK))
            needed = held["time"] >= tick * TICK - self._reach
            needed[starts[1:] - 1] = True  # each drone's latest, where its next gap would begin
            held = picked(held, needed)

    def _note_gaps(self, held: Array, since: float) -> None:
        before, after = held[:-1], held[1:]
        limits = self.resampling["max_gap"][after["stream"]] + ON_TICK
        wide = (after["time"] - before["time"] > limits) & (after["stream"] == before["stream"])
        for row in np.flatnonzero(wide & (after["time"] > since)):
            if not _parked(before[row], after[row], self.resampling[after[row]["stream"]]):
                self.gaps.append((after["stream"].item(row), *held["time"][row : row + 2].tolist()))


def _parked(before: Record, after: Record, rule: Record) -> bool:
    """Whether a drone stayed on the ground between two samples that are far apart in time."""
    if after["marks"] & AFTER_MISSING:
        return False
    if after["marks"] & NEW_FILE:  # it may have been carried elsewhere while it was switched off
        return all(
            end["landed"] == 1
            or (end["landed"] != 0 and abs(end["z"] - rule["ground"]) <= rule["band"])
            for end in (before, after)
        )
    moved = math.hypot(after["x"] - before["x"], after["y"] - before["y"])
    if rule["airborne_only"] and _may_touch_down(before["vx"], before["vy"], before["vz"]):
        stayed = math.hypot(moved, after["z"] - before["z"]) <= TOUCHDOWN[1] * 2 * TICK
        return bool(stayed and math.hypot(after["vx"], after["vy"], after["vz"]) < STILL)
    return bool(before["landed"] == after["landed"] == 1 and moved <= DRIFT)


@jitable
def _may_touch_down(vx: float, vy: float, vz: float) -> bool:
    return math.hypot(vx, vy) < STILL and TOUCHDOWN[0] < -vz < TOUCHDOWN[1]


@kernel
def _resample(
    samples: Array, starts: Array, resampling: Array, tick: int, states: Array, scratch: Array
) -> None:
    """Fill in `states[k, drone]` for tick `tick + k`, from samples sorted by drone, then time."""
    spare = scratch[0]
    for drone in range(len(resampling)):
        track, rule = samples[starts[drone] : starts[drone + 1]], resampling[drone]
        row = _seek(track, (tick - 1) * TICK)
        for k in range(len(states)):
            state, time, earlier = states[k, drone], (tick + k) * TICK, row
            row = _advance(track, row, time)
            if not _place(track, row, time, rule.max_gap, state):
                state.phase = Phase.LANDED.value
                continue
            if not (rule.trusted and math.isfinite(state.vx + state.vy + state.vz)):
                later = _advance(track, row, time + TICK)
                if _place(track, earlier, time - TICK, rule.max_gap, spare):
                    _derive(state, spare, TICK, rule.trusted)
                elif _place(track, later, time + TICK, rule.max_gap, spare):
                    _derive(state, spare, -TICK, rule.trusted)
                else:
                    state.vx = state.vy = state.vz = 0.0
            _complete(state, track[row].landed, rule)


@jitable
def _seek(track: Array, time: float) -> int:
    """The last sample that is not after `time`; -1 if there is none."""
    low, high = -1, len(track)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if track[middle].time <= time + ON_TICK else (low, middle)
    return low


@jitable
def _advance(track: Array, row: int, time: float) -> int:
    """The same, found by stepping on from `row`."""
    while row + 1 < len(track) and track[row + 1].time <= time + ON_TICK:
        row += 1
    return row


@jitable
def _place(track: Array, row: int, time: float, max_gap: float, state: Record) -> bool:
    """Interpolate between sample `row` and the next; false where the drone is not observed."""
    if row < 0:
        return False
    a, b, share = track[row], track[row], 0.0
    if time - a.time > ON_TICK:
        if row + 1 == len(track) or track[row + 1].time - a.time > max_gap + ON_TICK:
            return False
        b = track[row + 1]
        share = (time - a.time) / (b.time - a.time)
    pose = interpolation.between(a, b, share)
    state.x, state.y, state.z, state.yaw, state.vx, state.vy, state.vz = pose
    return math.isfinite(state.x)


@jitable
def _derive(state: Record, other: Record, ago: float, trusted: bool) -> None:
    """Take the velocity from the move since `other`, but keep a trusted horizontal one."""
    if not (trusted and math.isfinite(state.vx + state.vy)):
        state.vx, state.vy = (state.x - other.x) / ago, (state.y - other.y) / ago
    state.vz = (state.z - other.z) / ago


@jitable
def _complete(state: Record, landed: float, rule: Record) -> None:
    """Supply a missing yaw, and decide whether the drone is on the ground."""
    still = norm(state.vx, state.vy, state.vz) < STILL
    if math.isnan(state.yaw):
        state.yaw = rule.yaw if still else math.atan2(state.vy, state.vx)
    low = abs(state.z - rule.ground) <= rule.band
    down = low and norm(state.vx, state.vy, 0.0) < STILL if math.isnan(landed) else landed == 1
    if down:
        state.phase = Phase.LANDED.value
    if not rule.seen:
        rule.seen, rule.first_still, rule.first_down = True, still, down
    landing = rule.airborne_only and _may_touch_down(state.vx, state.vy, state.vz)
    rule.last_still, rule.last_down = still or landing, down
