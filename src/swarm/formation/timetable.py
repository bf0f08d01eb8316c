"""Says where every slot is at each station of the leader's way, and how fast it may pass there.

Where two lanes come too close for their followers to fly abreast, the one further back in the
shape drops behind the other, and catches up afterwards.
"""

from typing import NamedTuple

import numpy as np

from swarm.common.compiled import kernel
from swarm.formation.lanes import FormationRoute, blurred, lay_lanes, widened
from swarm.formation.space import Space
from swarm.world import slots
from swarm.world.kinematics import norm
from swarm.world.polyline import along
from swarm.world.records import Array

CATCH_UP = 1.3  # stations that a follower gains for each of the leader's
DROP_BACK = 0.6  # and that it makes while it falls behind
EASING = 5  # stations to each side, over which a change of pace is spread
ACCEL_SHARE = 0.4  # of a follower's limit, for a slot; the rest corrects errors


class Timetable(NamedTuple):
    """`slots[station, follower]` is (x, y, z). The last stations may find the leader waiting."""

    slots: Array
    squared_rates: Array
    """The square of the most stations a second, at each station."""


def rigid_slots(order: FormationRoute) -> Array:
    """Slots that keep their offsets whatever is in the way."""
    return np.asarray(order.path[:, None] + slots.placed(order.offsets, np.zeros(3), order.facing))


def closing_slots(space: Space, order: FormationRoute, gap: float, opening: float) -> Array:
    """Slots that keep clear of obstacles, and `gap` m from one another where the shape does."""
    path, offsets = order.path, order.offsets
    lanes, last = lay_lanes(space, order, opening), len(path) - 1
    apart = slots.level_gaps(offsets, space.radius)
    gap = min(gap, 0.92 * opening * apart.min())
    pitch = max(float(np.linalg.norm(path[1] - path[0])), 1e-9)
    # Long enough for all to pass in single file.
    stations = np.arange(len(path) + len(lanes) * min(int(2 * gap / pitch) + 2 * EASING, last + 1))
    progress = np.empty((len(lanes), len(stations)))
    from_ends = pitch * np.minimum(stations[: last + 1], stations[last::-1])
    ranks = _precedence(offsets)
    for place, index in enumerate(ranks):
        most = stations.astype(float)
        for ahead in ranks[:place]:
            if np.isfinite(apart[index, ahead]):
                # Near the ends the shape has yet to open out.
                gaps = np.minimum(gap, 0.92 * apart[index, ahead] + 0.1 * from_ends)
                behind = _behind(lanes[index], lanes[ahead], gaps)
                most = np.minimum(most, np.interp(progress[ahead], stations[: last + 1], behind))
        progress[index] = _eased(most, last)
    count = max(int((progress < last).sum(axis=1).max()) + 1, 2)
    table = np.empty((count, len(lanes), 3))
    for index, lane in enumerate(lanes):
        table[:, index, :2] = along(lane, stations[: last + 1], progress[index, :count])
    heights = np.interp(stations[:count], [0, count - 1], path[[0, -1], 2])
    table[:, :, 2] = heights[:, None] + offsets[:, 2]  # in step, so that none is under another
    return table


def timed(table: Array, speed: float, climb: float, max_accel: float) -> Timetable:
    """Give each station the highest rate at which no slot is too fast, or turns too hard."""
    moves = np.diff(table, axis=0)
    strides = np.maximum(np.linalg.norm(moves, axis=2).max(axis=1), 1e-6)
    bends = np.linalg.norm(np.diff(moves, axis=0, append=moves[-1:]), axis=2).max(axis=1)
    accel = ACCEL_SHARE * max_accel
    squares = np.minimum((speed / strides) ** 2, accel / np.maximum(bends, 1e-9))
    squares = np.minimum(squares, (climb / np.maximum(abs(moves[..., 2]).max(axis=1), 1e-9)) ** 2)
    # Each squared rate is also one from which it can brake to the later ones, and to rest.
    gained = np.append(0.0, np.cumsum(2 * accel / strides))
    braking = np.minimum.accumulate((np.append(squares, 0.0) + gained)[::-1])[::-1] - gained
    return Timetable(table, np.maximum(braking, 0.0))


def _precedence(offsets: Array) -> list[int]:
    """Front rows first; within a row, from the middle outward."""
    return list(np.lexsort((abs(offsets[:, 1]).round(6), -offsets[:, 0].round(6))))


def _eased(most: Array, last: int) -> Array:
    """A follower's station at each of the leader's: smooth, and never beyond `most`."""
    stations = np.arange(len(most))
    lag = stations - most
    if lag[most < last].max(initial=0.0) < 1e-9:
        return np.minimum(stations, last)
    # The lag builds up in good time, is worked off afterwards, and is blurred without shrinking.
    early, late = (1 - DROP_BACK) * stations, (CATCH_UP - 1) * stations
    lag = np.maximum.accumulate((lag - early)[::-1])[::-1] + early
    lag = np.maximum.accumulate(lag + late) - late
    lag = np.maximum(blurred(widened(lag, 2), EASING), lag)
    lag -= lag[0] * np.maximum(1 - stations / (2 * lag[0] + 1e-9), 0)  # it begins in its slot
    progress = np.clip(stations - lag, 0, last)
    progress[-1] = last
    return np.asarray(progress)


@kernel
def _behind(lane: Array, other: Array, gaps: Array) -> Array:
    """How far along `lane` one may be, for each station of `other`, and leave it a free way."""
    stride = 1e-9
    for k in range(1, len(lane)):
        stride = max(stride, norm(lane[k, 0] - lane[k - 1, 0], lane[k, 1] - lane[k - 1, 1], 0.0))
    most = np.full(len(other), 1e9)
    for station in range(len(other) - 2, -1, -1):
        most[station], gap, k = most[station + 1], gaps[station], 0
        while k < min(len(lane), most[station] + 1):
            apart = norm(lane[k, 0] - other[station, 0], lane[k, 1] - other[station, 1], 0.0)
            if apart < gap:
                most[station] = min(most[station], max(k - min((gap - apart) / stride, 1.0), 0.0))
                break
            k += max(int((apart - gap) / stride), 1)
    return most
