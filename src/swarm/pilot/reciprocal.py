"""Bends a velocity as little as it takes to miss every neighbor for the next second or so.

These are reciprocal velocity obstacles (van den Berg et al., 2011): each neighbor rules out a half
space of velocities, and two drones share the change between them. They spare the safety filter most
of its work in a crowd, and guarantee nothing.
"""

import math

from swarm.common.compiled import jitable, kernel
from swarm.mapping.distance_field import clearance, own_clearance
from swarm.pilot.context import Context
from swarm.pilot.safety.separation import level, separation
from swarm.pilot.traffic import heard_by, is_intruder, is_silent, joint_size
from swarm.world.kinematics import (
    Vector,
    approach_speed,
    dot,
    moved,
    norm,
    position_of,
    scaled,
    within_limits,
)
from swarm.world.records import TICK, Array, Phase, Record, record

HORIZON = 0.4  # s that a drone looks ahead
STOPPING_SHARE = 0.2  # of the time that it takes to stop from top speed, added to that
PARTING = 0.4  # s in which two that are too near mean to part
PADDING = 0.3  # of the room that the safety filter leaves for a neighbor's next move
HOVER_SHARE = 0.8  # of a change, that falls to a hovering drone
VERTICAL = 3.0  # how much readier it is to climb or sink than to turn, where it is free to
SOFTNESS = 0.04  # lets half spaces that contradict one another each give a little
PASSES = 12
WALLS = 7  # half spaces, for the sides of the fence and the nearest obstacle

# The velocities v with normal · v >= least, and its multiplier in the solver.
HALF_SPACE = record("x y z least multiplier")


@kernel
def avoiding(context: Context, i: int, wanted: Vector, scratch: Array) -> Vector:
    """The velocity nearest to `wanted` that misses all. `scratch` holds HALF_SPACE records."""
    me, traffic, count, broken = context.own[i], context.traffic, 0, False
    horizon = HORIZON + STOPPING_SHARE * me.max_speed / me.max_accel
    for row in heard_by(traffic, i):
        other = traffic.reports[row]
        age, speed = max(context.now - other.stamp, 0.0), norm(other.vx, other.vy, other.vz)
        x, y = other.x + other.vx * age - me.x, other.y + other.vy * age - me.y
        reach = 2 * joint_size(me, other) + horizon * (me.max_speed + speed)
        if x * x + y * y > reach * reach or other.phase == Phase.LANDED or is_intruder(other):
            continue
        if not is_silent(other, context.now, context.settings):
            place = (x, y, other.z + other.vz * age - me.z)
            normal, least = _half_space(me, other, place, age, horizon)
            if least > -me.max_speed * norm(*normal):
                count, broken = (
                    _add(scratch, count, normal, least),
                    broken or dot(wanted, normal) < least,
                )
    if not broken:
        return wanted
    count = _add_walls(context, me, scratch, count)
    return _nearest(me, wanted, scratch[:count], 0.0 if context.settings.layered else VERTICAL)


@jitable
def _add(spaces: Array, count: int, normal: Vector, least: float) -> int:
    space = spaces[count]
    space.x, space.y, space.z = normal
    space.least, space.multiplier = least, 0.0
    return count + 1


@jitable
def _leeway(drone: Record, age: float) -> float:
    """How far, in m, a drone that was heard `age` s ago may stop from where it seems to go."""
    late = age + TICK
    return late * (norm(drone.vx, drone.vy, drone.vz) + drone.max_accel * late)


@jitable
def _half_space(
    me: Record, other: Record, place: Vector, age: float, horizon: float
) -> tuple[Vector, float]:
    """The normal and the bound of the velocities that do this drone's share of missing another."""
    shape = separation(me, other)
    squeeze = shape.squeeze if abs(place[2]) > shape.slack else 0.0
    place = (place[0], place[1], level(shape, place[2]))
    velocity = (me.vx - other.vx, me.vy - other.vy, squeeze * (me.vz - other.vz))
    size = shape.size + PADDING * (_leeway(me, age) + _leeway(other, age)) / 2
    normal, lack = _way_out(place, velocity, size, horizon)
    share = 0.5
    if other.phase == Phase.UNYIELDING or other.formation:
        share = 1.0
    elif (me.phase == Phase.HOVER) != (other.phase == Phase.HOVER):
        share = HOVER_SHARE if (me.phase == Phase.HOVER) == (lack > 0) else 1 - HOVER_SHARE
    normal = (normal[0], normal[1], squeeze * normal[2])
    return normal, dot((me.vx, me.vy, me.vz), normal) + share * lack


@jitable
def _way_out(place: Vector, velocity: Vector, size: float, horizon: float) -> tuple[Vector, float]:
    """The shortest way for a relative velocity out of those that hit a sphere, and its length."""
    distance = max(norm(*place), 1e-9)
    toward = scaled(place, 1 / distance)
    closing = dot(velocity, toward)
    if distance <= size:
        return scaled(toward, -1.0), (size - distance) / PARTING + closing
    beyond = moved(velocity, place, -1 / horizon)
    length, along = max(norm(*beyond), 1e-9), dot(beyond, place)
    if along < -size * length:  # nearest to those that reach it only after the horizon
        return scaled(beyond, 1 / length), size / horizon - length
    aside = moved(moved(velocity, toward, -closing), (toward[1] + toward[2], -toward[0], 0.0), 1e-9)
    sin = size / distance
    normal = moved(scaled(aside, math.sqrt(1 - sin * sin) / max(norm(*aside), 1e-12)), toward, -sin)
    return normal, -dot(velocity, normal)


@jitable
def _add_walls(context: Context, me: Record, spaces: Array, count: int) -> int:
    """Add the velocities that can brake for the fence, and for the nearest obstacle."""
    fence, field, braking = context.settings, context.field, me.max_speed**2 / me.max_accel
    room, away = own_clearance(field, me), (0.0, 0.0, 0.0)
    if room < braking + 2 * me.radius:
        x, y, z = position_of(me)
        east = clearance(field, (x + 0.05 * me.radius, y, z), me.height_margin) - room
        north = clearance(field, (x, y + 0.05 * me.radius, z), me.height_margin) - room
        away = scaled((east, north, 0.0), 1 / max(norm(east, north, 0.0), 0.025 * me.radius))
    for normal, distance in (
        ((1.0, 0.0, 0.0), me.x - fence.x0),
        ((-1.0, 0.0, 0.0), fence.x1 - me.x),
        ((0.0, 1.0, 0.0), me.y - fence.y0),
        ((0.0, -1.0, 0.0), fence.y1 - me.y),
        ((0.0, 0.0, 1.0), me.z - fence.z0),
        ((0.0, 0.0, -1.0), fence.z1 - me.z),
        (away, room - me.radius),
    ):
        if distance < braking:
            speed = approach_speed(max(distance - me.margin, 0.0), me.max_accel)
            count = _add(spaces, count, normal, -speed)
    return count


@jitable
def _nearest(me: Record, velocity: Vector, spaces: Array, vertical: float) -> Vector:
    """Project a velocity onto the half spaces and the drone's limits, by Dykstra's method."""
    excess = (0.0, 0.0, 0.0)
    for _ in range(PASSES):
        for space in spaces:
            normal, way = (space.x, space.y, space.z), (space.x, space.y, vertical * space.z)
            lack = space.least - dot(velocity, normal) - SOFTNESS * space.multiplier
            step = max(lack / (dot(way, normal) + SOFTNESS), -space.multiplier)
            velocity, space.multiplier = moved(velocity, way, step), space.multiplier + step
        excess = moved(velocity, excess, 1.0)
        velocity = within_limits(me, *excess)
        excess = moved(excess, velocity, -1.0)
    return velocity
