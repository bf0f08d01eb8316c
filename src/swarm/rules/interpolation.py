"""A drone's motion between two samples, for the live monitor and the analysis alike."""

from swarm.common.compiled import jitable
from swarm.world.kinematics import wrap
from swarm.world.records import Record


@jitable
def between(a: Record, b: Record, share: float) -> tuple[float, ...]:
    """(x, y, z, yaw, vx, vy, vz), a `share` of the way from `a` to `b`, by the shorter turn."""
    return (
        a.x + share * (b.x - a.x),
        a.y + share * (b.y - a.y),
        a.z + share * (b.z - a.z),
        a.yaw + share * wrap(b.yaw - a.yaw),
        a.vx + share * (b.vx - a.vx),
        a.vy + share * (b.vy - a.vy),
        a.vz + share * (b.vz - a.vz),
    )
