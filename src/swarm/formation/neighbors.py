"""The drones round a follower, as seen from above, which keeps it out of their downwash."""

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.formation.potential import SEPARATION
from swarm.formation.separation import STACKED
from swarm.formation.space import Space, with_discs
from swarm.pilot.context import Context
from swarm.pilot.safety.envelope import ENVELOPE, widen
from swarm.pilot.traffic import heard_by, is_silent
from swarm.world.kinematics import Vector, norm
from swarm.world.records import Array, Phase, Record, record
from swarm.world.settings import Settings

# Where one is from the follower, its velocity, and the distance to keep from it.
NEIGHBOR = record("x y vx vy least")

LEAST_HORIZON = 2.0  # s of flight within which a neighbor is heeded
SPARE = 0.15  # separations by which a plan keeps further than it must from a stopped drone


@kernel
def silent_disc(report: Record, now: float, settings: Settings) -> Vector:
    """The x, y and radius of a disc round every place where a silent drone may have stopped."""
    zones = np.empty(1, ENVELOPE)
    zone = zones[0]
    widen(report, now, settings, zone)
    middle, half = (zone.early + zone.late) / 2, (zone.late - zone.early) / 2
    radius = zone.width + half * norm(zone.vx, zone.vy, 0.0)
    return zone.x + zone.vx * middle, zone.y + zone.vy * middle, radius


@jitable
def neighbors_of(context: Context, i: int, gains: Record) -> Array:
    """A NEIGHBOR record for each drone near drone `i`, at its level."""
    me, now, settings, traffic = context.own[i], context.now, context.settings, context.traffic
    found, count = np.empty(len(heard_by(traffic, i)), NEIGHBOR), 0
    reach = gains.mate_range * gains.unit + max(gains.look_ahead, LEAST_HORIZON) * me.max_speed
    for row in heard_by(traffic, i):
        other, it = traffic.reports[row], found[count]
        it.least, depth = me.radius + other.radius, STACKED * me.radius
        if other.formation == me.formation:
            it.least = max(it.least, SEPARATION * gains.unit)
        else:
            depth = max(settings.layer_height, 1.5 * it.least)
        age, it.vx, it.vy = max(now - other.stamp, 0.0), other.vx, other.vy
        x, y = other.x + other.vx * age, other.y + other.vy * age
        if is_silent(other, now, settings):
            x, y, radius = silent_disc(other, now, settings)
            it.vx, it.vy, it.least = 0.0, 0.0, it.least + radius
        it.x, it.y = x - me.x, y - me.y
        level = other.phase != Phase.LANDED and abs(me.z - other.z) < depth
        count += level and norm(it.x, it.y, 0.0) < it.least + reach
    return found[:count]


@jitable
def among_stopped(space: Space, me: Record, neighbors: Array, speed: float, spare: float) -> Space:
    """The space with a disc, `spare` m wider than need be, for each no faster than `speed`."""
    discs, count = np.empty((len(neighbors), 3)), 0
    for it in neighbors:
        if norm(it.vx, it.vy, 0.0) <= speed:
            discs[count] = me.x + it.x, me.y + it.y, it.least + spare - space.radius
            count += 1
    return with_discs(space, discs[:count])
