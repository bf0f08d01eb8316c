"""The velocities that the safety filter tries when it has refused one."""

import math

from swarm.common.compiled import jitable
from swarm.world.kinematics import Vector, clamp, moved, norm, toward, within_limits
from swarm.world.records import TICK, Array, Record, record

DIRECTIONS = 16  # of acceleration, in each ring
RINGS = 3
OFFERS = RINGS * DIRECTIONS + 4
STEADINESS = 0.5  # the weight of a change of acceleration, beside that of missing the command

OFFER = record("x y z cost")


@jitable
def alternatives(
    me: Record, tracking: Record, wanted: Vector, swerve: float, layered: bool, offers: Array
) -> Vector:
    """Fill in the OFFER records, and return the velocity for the coming tick that they approach.

    That is the one toward `wanted`, turned by the angle `swerve`. An offer not made costs infinity.
    """
    cos, sin = math.cos(swerve), math.sin(swerve)
    x, y = cos * wanted[0] - sin * wanted[1], sin * wanted[0] + cos * wanted[1]
    target, velocity = toward(me, x, y, wanted[2], me.max_accel), (me.vx, me.vy, me.vz)
    steady = moved(velocity, (tracking.change_x, tracking.change_y, tracking.change_z), 1.0)
    step = min(me.max_accel * TICK, max(norm(*wanted), norm(*velocity)))
    rises = (0.0, 0.7 * step, -0.7 * step)
    if layered:  # it climbs as it was asked to or levels off, and never leaves its layer
        climb, level = (
            clamp(target[2] - me.vz, -step / 2, step / 2),
            clamp(-me.vz, -step / 2, step / 2),
        )
        rises = (climb, level if level != climb else math.nan, math.nan)
    bearing = math.atan2(target[1] - me.vy, target[0] - me.vx)
    turn = math.copysign(2 * math.pi / DIRECTIONS, swerve)
    for k in range(DIRECTIONS):
        ux, uy = math.cos(bearing + k * turn), math.sin(bearing + k * turn)
        for ring in range(RINGS):
            across = math.sqrt(step * step - rises[ring] ** 2)
            change = (across * ux, across * uy, rises[ring])
            _offer(me, moved(velocity, change, 1.0), target, steady, offers[RINGS * k + ring])
            offers[RINGS * k + ring].cost *= 1 + 1e-6 * k  # which breaks ties
    vertical = math.nan if layered else step
    _offer(me, (me.vx, me.vy, me.vz + vertical), target, steady, offers[-4])
    _offer(me, (me.vx, me.vy, me.vz - vertical), target, steady, offers[-3])
    _offer(me, (me.vx, me.vy, me.vz + rises[0]), target, steady, offers[-2])
    _offer(me, steady, target, steady, offers[-1])
    return target


@jitable
def _offer(me: Record, velocity: Vector, target: Vector, steady: Vector, offer: Record) -> None:
    offer.cost = math.inf
    if math.isnan(velocity[2]):
        return
    x, y, z = within_limits(me, *velocity)
    w = offer.x, offer.y, offer.z = toward(me, x, y, z, me.max_accel)
    at_rest = norm(me.vx, me.vy, me.vz) <= me.max_accel * TICK
    if not at_rest or w[0] * target[0] + w[1] * target[1] + w[2] * target[2] > 0:
        offer.cost = norm(*moved(w, target, -1.0)) ** 2
        offer.cost += STEADINESS * norm(*moved(w, steady, -1.0)) ** 2
