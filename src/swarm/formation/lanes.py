"""Lays a lane for each follower beside the leader's path, so that its slot is always in free air.

A lane leaves its place in the shape only as far as an obstacle forces it to. The leader's own path
is always free, so in a narrow gap every lane closes up onto it.
"""

from typing import NamedTuple

import numpy as np

from swarm.common.compiled import kernel
from swarm.formation.planner import route
from swarm.formation.space import Space, is_flyable, relax, room
from swarm.world.polyline import distances, evenly
from swarm.world.records import Array

SHIFT = 1 / 3  # scales between the sideways places that a lane may take
MOST_SHIFTS = 60  # to each side; in a wider formation they are further apart
SLOPE = 3  # shifts from one station to the next, at most
TURNING = 60.0  # the cost of a shift between stations, against that of a station spent one off
CRAMPED = 3000.0  # the cost of a station that lacks a whole scale of its ease
ROUNDS = 60  # of smoothing


def blurred(values: Array, width: float) -> Array:
    """A weighted running mean of `values`, over `width` of them to each side."""
    half = max(round(min(width, 4 * len(values))), 1)
    window = np.hanning(2 * half + 3)[1:-1]
    return np.convolve(np.pad(values, half, "edge"), window / window.sum(), "valid")


def widened(values: Array, half: int) -> Array:
    """The greatest of `values` within `half` of them to each side."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, half, "edge"), 2 * half + 1)
    return np.asarray(windows.max(axis=1))


class FormationRoute(NamedTuple):
    """A formation that is to fly a `path`, as rows of (x, y, z)."""

    path: Array
    offsets: Array
    facing: complex
    """The way that the shape faces at the end."""
    starts: Array
    """Where the slots begin."""


def lay_lanes(space: Space, order: FormationRoute, opening: float) -> Array:
    """`lanes[follower, station]` is (x, y). On the way, the shape is `opening` times as big."""
    path, offsets, facing, _ = order
    starts = order.starts[:, 0] + 1j * order.starts[:, 1]
    marks, places = distances(path[:, :2]), path[:, 0] + 1j * path[:, 1]
    rigid = (offsets[:, 0] + 1j * offsets[:, 1]) * facing
    if marks[-1] < space.scale:
        return _rows(places + rigid[:, None])
    offsets = opening * offsets
    width, pitch = abs(offsets[:, 1]).max() + 4 * space.scale, marks[1]
    ways = blurred(np.diff(places, append=2 * places[-1] - places[-2]), 2.5 * width / pitch)
    lefts = 1j * ways / np.maximum(abs(ways), 1e-9)
    # Beyond its ends the path runs straight on, the way that the formation faces there.
    beyond = abs(offsets[:, 0]).max() + 1
    long_marks = np.concatenate([[-beyond], marks, [marks[-1] + beyond]])
    long_places = np.concatenate(
        [places[:1] - beyond * facing, places, places[-1:] + beyond * facing]
    )
    fade = np.cos(np.pi / 2 * np.minimum(marks / min(3 * width, marks[-1]), 1)) ** 2
    lanes = np.empty((len(offsets), len(path), 2))
    for index, (forward, left, _) in enumerate(offsets):
        sideways = np.interp(marks + forward, marks, lefts)
        lane = np.interp(marks + forward, long_marks, long_places) + left * sideways
        first, last = starts[index] - lane[0], places[-1] + rigid[index] - lane[-1]
        lane += first * fade + last * fade[::-1]
        own = abs(space.discs[:, 0] + 1j * space.discs[:, 1] - starts[index]) < space.discs[:, 2]
        others = space._replace(discs=space.discs[~own])
        lanes[index] = _cleared(others, _rows(lane), _rows(sideways), abs(left) + 6 * space.scale)
    return lanes


def _rows(places: Array) -> Array:
    return np.stack([places.real, places.imag], axis=-1)


def _cleared(space: Space, lane: Array, sideways: Array, reach: float) -> Array:
    """Shift a lane by up to `reach` round what is in its way; failing that, ask the router."""
    shift = max(SHIFT * space.scale, reach / MOST_SHIFTS)
    lane = (
        lane + sideways * _least_shifts(space, lane, sideways, shift, int(reach / shift))[:, None]
    )
    relax(space, lane, ROUNDS)
    if not is_flyable(space, lane) and (corners := route(space, lane[0], lane[-1])) is not None:
        lane = evenly(corners, len(lane))
        relax(space, lane, ROUNDS)
    return lane


@kernel
def _least_shifts(space: Space, lane: Array, sideways: Array, shift: float, most: int) -> Array:
    """The cheapest sideways shift at each station, none at the ends, by dynamic programming."""
    count = 2 * most + 1
    costs, came = np.full((len(lane), count), np.inf), np.zeros((len(lane), count), np.int64)
    costs[0, most] = 0.0
    for k in range(1, len(lane)):
        for j in range(count):
            aside = (j - most) * shift
            x, y = lane[k, 0] + aside * sideways[k, 0], lane[k, 1] + aside * sideways[k, 1]
            there = room(space, x, y)
            cost = (j - most) ** 2 + CRAMPED * max(space.ease - there, 0.0) / space.scale
            cost += 1e3 * CRAMPED * max(0.9 * space.berth - there, 0.0) / space.scale
            for before in range(max(j - SLOPE, 0), min(j + SLOPE + 1, count)):
                total = costs[k - 1, before] + cost + TURNING * (j - before) ** 2
                if total < costs[k, j]:
                    costs[k, j], came[k, j] = total, before
    shifts, j = np.zeros(len(lane)), most
    for k in range(len(lane) - 1, 0, -1):
        shifts[k], j = (j - most) * shift, came[k, j]
    return shifts
