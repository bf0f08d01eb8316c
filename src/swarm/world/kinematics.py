"""The vehicle's kinematics, which the simulator obeys and every pilot plans with."""

import math
from typing import Any

from swarm.common.compiled import jitable, kernel
from swarm.world.records import TICK, Array, Phase, Record

LOOK_TIME = 1.2  # s of flight that a drone looks beyond its braking distance

Vector = tuple[float, float, float]


@jitable
def norm(x: float, y: float, z: float = 0.0) -> float:
    """The length of a vector."""
    return math.sqrt(x * x + y * y + z * z)


@jitable
def position_of(drone: Record) -> Vector:
    """The (x, y, z) of a STATE or a REPORT."""
    return drone.x, drone.y, drone.z


@jitable
def set_row(rows: Array, index: int, vector: Vector) -> None:
    """`rows[index] = vector`, which numba takes seconds to compile for its error message."""
    rows[index, 0], rows[index, 1], rows[index, 2] = vector


@kernel
def moved(point: Vector, move: Vector, times: float) -> Vector:
    """`point` + `times` × `move`."""
    return point[0] + times * move[0], point[1] + times * move[1], point[2] + times * move[2]


@jitable
def scaled(vector: Vector, times: float) -> Vector:
    """`times` × `vector`."""
    return times * vector[0], times * vector[1], times * vector[2]


@jitable
def dot(first: Vector, second: Vector) -> float:
    """The dot product."""
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@jitable
def clamp(value: float, low: float, high: float) -> float:
    """`value`, kept within [low, high]."""
    return min(max(value, low), high)


@jitable
def wrap(angle: float) -> float:
    """The same direction within [-π, π)."""
    return angle - 2 * math.pi * math.floor(angle / (2 * math.pi) + 0.5)


@kernel
def limited(x: float, y: float, z: float, length: float) -> Vector:
    """The vector, shortened to at most `length`."""
    scale = min(1.0, length / max(norm(x, y, z), 1e-12))
    return x * scale, y * scale, z * scale


@jitable
def within_limits(drone: Record, x: float, y: float, z: float) -> Vector:
    """The velocity, shortened to what a DRONE or a REPORT allows of speed and of climb."""
    speed = max(norm(x, y, z) / drone.max_speed, abs(z) / drone.max_climb, 1.0)
    return x / speed, y / speed, z / speed


@jitable
def toward(state: Record, vx: float, vy: float, vz: float, max_accel: float) -> Vector:
    """The velocity for the coming tick of a vehicle that is told to fly (vx, vy, vz)."""
    dx, dy, dz = limited(vx - state.vx, vy - state.vy, vz - state.vz, max_accel * TICK)
    return state.vx + dx, state.vy + dy, state.vz + dz


@jitable
def approach_speed(distance: float, max_accel: float) -> float:
    """The greatest speed for the coming tick from which braking ends within `distance`."""
    half = max_accel * TICK / 2
    return min(math.sqrt(half * half + 2 * max_accel * distance) - half, distance / TICK)


@kernel
def look_ahead(radius: Any, max_speed: Any, max_accel: Any) -> Any:
    """How far a drone looks, in m. Two drones heed each other within the sum of their looks."""
    return 6 * radius + max_speed * (max_speed / (2 * max_accel) + LOOK_TIME)


@jitable
def has_arrived(distance: float, speed: float, max_accel: float, tolerance: float) -> bool:
    """Within `tolerance` of the goal, and slow enough to stop within that distance."""
    return distance <= tolerance and speed * speed <= 2 * max_accel * tolerance


@jitable
def is_absent(state: Record) -> bool:
    """Whether a STATE record puts its drone nowhere in the airspace."""
    return state.phase == Phase.LANDED or not math.isfinite(state.x + state.y + state.z)


@jitable
def nearest_share(x: float, y: float, z: float, dx: float, dy: float, dz: float) -> float:
    """The s in [0, 1] at which (x, y, z) + s (dx, dy, dz) is nearest to the origin."""
    return clamp(-(x * dx + y * dy + z * dz) / max(dx * dx + dy * dy + dz * dz, 1e-18), 0.0, 1.0)


@kernel
def passing_distance(x: float, y: float, z: float, dx: float, dy: float, dz: float) -> float:
    """The distance from the origin to the segment from (x, y, z) along (dx, dy, dz)."""
    s = nearest_share(x, y, z, dx, dy, dz)
    return norm(x + s * dx, y + s * dy, z + s * dz)


@jitable
def segment_gap(start: Vector, move: Vector, axis: Vector) -> float:
    """The distance between the segments from `start` along `move` and from 0 along `axis`."""
    (x, y, z), (px, py, pz), (ex, ey, ez) = start, move, axis
    own, other = px * px + py * py + pz * pz, ex * ex + ey * ey + ez * ez
    both = px * ex + py * ey + pz * ez
    skew = own * other - both * both
    s = 0.0
    if skew > 1e-12 * own * other:
        s = (both * (ex * x + ey * y + ez * z) - other * (px * x + py * y + pz * z)) / skew
        s = clamp(s, 0.0, 1.0)
    t = nearest_share(-x - s * px, -y - s * py, -z - s * pz, ex, ey, ez)
    return passing_distance(x - t * ex, y - t * ey, z - t * ez, px, py, pz)
