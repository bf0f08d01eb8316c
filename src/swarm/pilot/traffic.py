"""What each drone has heard of the others."""

from typing import NamedTuple

from swarm.common.compiled import jitable, kernel
from swarm.world.kinematics import norm
from swarm.world.records import REST_SPEED, TICK, Array, Phase, Record
from swarm.world.settings import Settings


class Traffic(NamedTuple):
    """The newest REPORT that each drone has of each other.

    Drone i knows `reports[heard[starts[i]:starts[i + 1]]]`. `echoes[i]` is the stamp of the newest
    of its own broadcasts that the link gave back, by which it knows that its radio works.
    """

    reports: Array
    starts: Array
    heard: Array
    echoes: Array


@kernel
def has_gone(report: Record, own: Record, settings: Settings) -> bool:
    """Whether a drone that has just fallen silent did so by landing or leaving radio range."""
    apart = norm(report.x - own.x, report.y - own.y, report.z - own.z)
    speeds = norm(report.vx, report.vy, report.vz) + norm(own.vx, own.vy, own.vz)
    at_edge = apart + speeds * (settings.silence + TICK) >= settings.range
    return report.phase == Phase.LANDED or (at_edge and apart > settings.range / 2)


@jitable
def heard_by(traffic: Traffic, row: int) -> Array:
    """The rows of `traffic.reports` that one drone holds."""
    return traffic.heard[traffic.starts[row] : traffic.starts[row + 1]]


@jitable
def is_silent(report: Record, now: float, settings: Settings) -> bool:
    """Whether a report is so old that its sender has lost its radio, and is braking or stopped."""
    return now - report.stamp > settings.silence + 1e-6


@jitable
def is_intruder(report: Record) -> bool:
    """Whether a drone is moving and will not yield, so that braking in its way is no refuge."""
    return report.phase == Phase.UNYIELDING and norm(report.vx, report.vy, report.vz) >= REST_SPEED


@jitable
def joint_size(me: Record, other: Record) -> float:
    """The distance, in m, within which two drones may touch: both radii and both margins."""
    return me.radius + me.margin + other.radius + other.margin


@jitable
def elbow_room(me: Record, other: Record, settings: Settings) -> float:
    """How far apart, in m, two drones need to be to edge past each other: more on a slow link."""
    size = joint_size(me, other)
    return size + min(me.max_accel * (settings.listen / 2 + TICK) ** 2, 2 * size)
