"""The classical baseline: a searched route, and potential fields against whatever is near."""

from swarm.common.compiled import kernel
from swarm.mapping.distance_field import clearance
from swarm.pilot.pilot import Pilot
from swarm.pilot.traffic import Traffic
from swarm.world.kinematics import norm
from swarm.world.records import Array, Phase, Record

TRAFFIC_REACH = 0.5  # of a drone's look ahead
WALL_REACH = 2.0  # radii


def astar_apf(pilot: Pilot, traffic: Traffic, velocities: Array) -> None:
    """See `Guidance`."""
    _repel(pilot.own, pilot.nav, *traffic[:3], *pilot.chart, pilot.now, velocities)


@kernel
def _repel(
    own: Array,
    nav: Array,
    reports: Array,
    starts: Array,
    heard: Array,
    frame: Record,
    field: Array,
    now: float,
    velocities: Array,
) -> None:
    for i in range(len(own)):
        me, pace = own[i], nav[i].pace
        if me.phase > Phase.BLOCKED or me.formation:
            continue
        for slot in range(starts[i], starts[i + 1]):
            other = reports[heard[slot]]
            age = now - other.stamp
            x, y = me.x - other.x - other.vx * age, me.y - other.y - other.vy * age
            distance, size = max(norm(x, y, 0.0), 1e-6), me.radius + other.radius
            gap = norm(x, y, me.z - other.z) - size
            push = 3 * pace * _strength(gap / size, TRAFFIC_REACH * nav[i].look / size)
            if other.phase != Phase.LANDED:
                velocities[i, 0] += push * x / distance
                velocities[i, 1] += push * y / distance
        room, step = clearance(frame, field, me.x, me.y), 0.1 * me.radius
        push = 0.3 * pace * _strength(room / me.radius - 1, WALL_REACH) / step
        velocities[i, 0] += push * (clearance(frame, field, me.x + step, me.y) - room)
        velocities[i, 1] += push * (clearance(frame, field, me.x, me.y + step) - room)


@kernel
def _strength(gap: float, reach: float) -> float:
    return max(1 / max(gap, 0.05) - 1 / reach, 0.0)
