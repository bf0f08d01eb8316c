"""Flies straight lines between points, and slows at each corner so as not to cut it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from swarm.world.kinematics import Vector, moved
from swarm.world.records import TICK, Array

BRAKING_SHARE = 0.85  # of the acceleration; the rest is left for keeping to the line
LINE_GAIN = 1.5  # 1/s, on the distance from the line

ZERO = (0.0, 0.0, 0.0)

_SHARES = (1 - np.cos(np.linspace(0, np.pi, 13))) / 2  # of a line, densest where the speed changes


class Vertex(NamedTuple):
    """The end of one line."""

    point: Vector
    speed: float
    """m/s, along the line that leads to it."""
    dwell: float | None = None
    """s for which the drone rests there; None flies on."""


def direction(start: Vector, end: Vector) -> tuple[Vector, float]:
    """The unit vector from one point to another, and their distance."""
    length = math.dist(start, end)
    x, y, z = ((b - a) / (length or 1.0) for a, b in zip(start, end, strict=True))
    return (x, y, z), length


def project(start: Vector, way: Vector, point: Vector) -> float:
    """How far along a line a point is."""
    return sum((p - s) * w for p, s, w in zip(point, start, way, strict=True))


class Polyline:
    """The lines from `start` through `vertices`, as far as `reach` m beyond the first.

    A drone with `accel` (m/s²) swings at most `slack` m wide of each corner, and stops at the end.
    """

    def __init__(
        self, start: Vector, vertices: Iterable[Vertex], accel: float, slack: float, reach: float
    ) -> None:
        self.points, self.vertices = [start], list[Vertex]()
        self._accel, self._step = BRAKING_SHARE * accel, accel * TICK
        self._ways, self._lengths = list[Vector](), list[float]()
        for vertex in vertices:
            way, length = direction(self.points[-1], vertex.point)
            if self.vertices and length < slack / 10 and vertex.dwell is None:
                continue  # it makes no corner
            reach -= length if self.vertices else 0.0
            self.points.append(vertex.point)
            self.vertices.append(vertex)
            self._ways.append(way)
            self._lengths.append(length)
            if reach < 0 or vertex.dwell == math.inf:
                break
        self._exits = [0.0] * len(self.vertices)  # the speed at each vertex
        for k in reversed(range(len(self.vertices) - 1)):
            turn = max(math.dist(self._ways[k], self._ways[k + 1]), 1e-9)
            self._exits[k] = (self.vertices[k].dwell is None) * min(
                math.sqrt(2 * self._accel * slack) / turn,
                self.vertices[k].speed,
                self.vertices[k + 1].speed,
                math.sqrt(self._exits[k + 1] ** 2 + 2 * self._accel * self._lengths[k + 1]),
            )

    def velocity(
        self, position: Vector, velocity: Vector, stop_in: float = math.inf, share: float = 1.0
    ) -> Vector:
        """What to fly next on the first line, so as to be able to stop in so many m.

        It flies a `share` of the line's speed. Keeping to the line has the first claim on the
        acceleration, and speeding up has the rest.
        """
        start, way, length = self.points[0], self._ways[0], self._lengths[0]
        along = min(project(start, way, position), length)
        speed = min(
            share * self.vertices[0].speed,
            self._approach(length - along, self._exits[0]),
            self._approach(stop_in, 0.0),
        )
        back, astray = direction(position, moved(start, way, along))
        pull = min(LINE_GAIN * astray, self._approach(astray, 0.0))
        onward, across = project(ZERO, way, velocity), moved(ZERO, back, pull)
        step, swerve = self._step, math.dist(across, moved(velocity, way, -onward))
        return moved(across, way, min(speed, onward + math.sqrt(max(step**2 - swerve**2, 0.0))))

    def timeline(self, speed: float, times: Array) -> tuple[Array, Array]:
        """Where a drone that sets off at `speed` is at these times, and how far it has flown."""
        accel, entries, exits = self._accel, [], []
        for vertex, length, most in zip(self.vertices, self._lengths, self._exits, strict=True):
            entries.append(min(speed, vertex.speed))
            exits.append(speed := min(most, math.sqrt(entries[-1] ** 2 + 2 * accel * length)))
        lengths = np.array(self._lengths)[:, None]
        along = lengths * _SHARES
        rising = np.square(entries)[:, None] + 2 * accel * along
        falling = np.square(exits)[:, None] + 2 * accel * (lengths - along)
        tops = np.array([vertex.speed for vertex in self.vertices])[:, None]
        speeds = np.minimum(np.sqrt(np.minimum(rising, falling)), tops)
        spent = np.zeros_like(along)
        spent[:, 1:] = 2 * np.diff(along) / np.maximum(speeds[:, 1:] + speeds[:, :-1], 1e-9)
        spent[1:, 0] = [vertex.dwell or 0.0 for vertex in self.vertices[:-1]]
        corners = np.concatenate([[0.0], np.cumsum(lengths)])
        flown = np.interp(times, np.cumsum(spent), (corners[:-1, None] + along).ravel())
        places = [np.interp(flown, corners, axis) for axis in zip(*self.points, strict=True)]
        return np.column_stack(places), flown

    def _approach(self, distance: float, final: float) -> float:
        """The speed from which, flown for a tick, it can still slow to `final` in `distance`."""
        step = self._accel * TICK
        return max(math.sqrt(step**2 + final**2 + 2 * self._accel * max(distance, 0)) - step, final)
