"""Holds the separation between mates, with a pass of the safety filter."""

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.context import Context, intent_of
from swarm.pilot.safety.filter import filter_commands
from swarm.pilot.traffic import Traffic, heard_by, is_silent
from swarm.world.kinematics import norm
from swarm.world.records import REPORT, Array
from swarm.world.slots import DOWNWASH

STACKED = 0.95 * DOWNWASH  # radii of height, beyond which a mate may be right overhead
CREEP = 0.15  # separations flown in the time that a message takes


@kernel
def keep_apart(context: Context, rows: Array, separation: float, velocities: Array) -> None:
    """Filter the velocities as seen from above, with each mate enlarged to the separation.

    The pilot's own filter, which comes after, only keeps spheres from touching.
    """
    now, settings, drones, own, routes, progress, tracking, traffic, field = context
    for i in rows:
        me, spare = own[i], separation - 2 * own[i].radius
        mates, count = np.empty(len(heard_by(traffic, i)), REPORT), 0
        for row in heard_by(traffic, i):
            other = traffic.reports[row]
            height = abs(other.z + other.vz * min(now - other.stamp, settings.silence) - me.z)
            covered = spare < 1e-9 and height < 0.1 * me.radius
            if other.formation == me.formation and height < STACKED * me.radius and not covered:
                mates[count] = other
                mate, count = mates[count], count + 1
                mate.z, mate.vz, mate.margin = me.z, 0.0, other.margin + spare
                # Between two that creep, the age of a message is no reason to keep further apart.
                speed = max(norm(me.vx, me.vy, 0.0), norm(other.vx, other.vy, 0.0))
                age = now - other.stamp
                if speed * age < CREEP * separation and not is_silent(other, now, settings):
                    mate.x, mate.y = other.x + other.vx * age, other.y + other.vy * age
                    mate.stamp = now
        if count:
            level, wish = own[i : i + 1].copy(), velocities[i : i + 1].copy()
            level[0].vz = wish[0, 2] = 0.0
            heard = Traffic(mates, np.array([0, count]), np.arange(count), traffic.echoes)
            parts = (routes, progress, tracking[i : i + 1], heard, field)
            above = Context(now, settings, drones, level, *parts)
            intent = intent_of(wish)
            filter_commands(above, intent)
            if wish[0, 0] != velocities[i, 0] or wish[0, 1] != velocities[i, 1]:
                wish[0, 2] = 0.9 * me.vz  # a climb must not take the acceleration that this needs
                velocities[i] = wish[0]
