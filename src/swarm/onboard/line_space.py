"""What a drone that flies straight lines knows of its motion, and of the room that it has."""

import cmath
import itertools
import math
from collections.abc import Iterator, Sequence

from swarm.mapping.distance_field import clearance
from swarm.onboard.mission import Situation
from swarm.pilot.guidance.line import BRAKING_SHARE, direction
from swarm.world.kinematics import Vector, moved
from swarm.world.missions.checks import HEAD_ROOM, SIDE_ROOM


def velocity_of(situation: Situation) -> Vector:
    """That of the reference, which is what flies the line."""
    own = situation.own
    return float(own["vx"]), float(own["vy"]), float(own["vz"])


def speed_of(situation: Situation) -> float:
    """Likewise, in m/s."""
    return math.hypot(*velocity_of(situation))


def braking_distance(situation: Situation, speed: float | None = None) -> float:
    """In m; by default, from the top speed."""
    speed = float(situation.own["max_speed"]) if speed is None else speed
    return speed**2 / (2 * BRAKING_SHARE * float(situation.own["max_accel"]))


def resting_place(situation: Situation) -> Vector:
    """Where the drone would stop, if it braked now."""
    way, speed = direction((0.0, 0.0, 0.0), velocity_of(situation))
    return moved(situation.position, way, braking_distance(situation, speed))


def inside_fence(point: Vector, situation: Situation) -> Vector:
    """The nearest point that a drone can fly through, in the box round its fence."""
    fence, margin = situation.settings, float(situation.own["margin"])
    side, up = SIDE_ROOM * margin, min(HEAD_ROOM * margin, (fence.z1 - fence.z0) / 2)
    return (
        min(max(point[0], fence.x0 + side), fence.x1 - side),
        min(max(point[1], fence.y0 + side), fence.y1 - side),
        min(max(point[2], fence.z0 + up), fence.z1 - up),
    )


def fits(situation: Situation, point: Vector) -> bool:
    """Whether the sides of the fence and the map leave the drone room at a point."""
    own, fence = situation.own, situation.settings
    margin = float(own["margin"])
    inside = fence.x0 + margin <= point[0] <= fence.x1 - margin
    inside = inside and fence.y0 + margin <= point[1] <= fence.y1 - margin
    room = clearance(situation.field, point, float(own["height_margin"]))
    return inside and room > 1.1 * (own["radius"] + margin)


def stride(situation: Situation) -> float:
    """The m between two points of a line that are tried for room."""
    return float(situation.own["radius"] + situation.own["margin"]) / 4


def open_run(situation: Situation, start: Vector, end: Vector) -> float | None:
    """How far it can fly toward a point before it lacks room; None if it never does."""
    (way, length), step = direction(start, end), stride(situation)
    if situation.field.empty and fits(situation, end):
        return None
    for count in range(1, math.ceil(length / step) + 1):
        if not fits(situation, moved(start, way, min(count * step, length))):
            return (count - 1) * step
    return None


def is_open(situation: Situation, start: Vector, end: Vector) -> bool:
    """Whether it has room all along a line."""
    return open_run(situation, start, end) is None


def around(point: Vector, radii: Sequence[float], first: float = 0.0) -> Iterator[Vector]:
    """Eight places on each level ring round a point, from the bearing `first` and its opposite."""
    for radius, turn in itertools.product(radii, (0, 4, 1, 3, -1, -3, 2, -2)):
        offset = cmath.rect(radius, first + turn * math.pi / 4)
        yield point[0] + offset.real, point[1] + offset.imag, point[2]
