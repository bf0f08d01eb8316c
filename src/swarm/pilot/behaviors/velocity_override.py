"""Has a drone fly a given velocity, such as that along a line, in place of its route."""

import math

from swarm.pilot.context import Context, Intent, Reason
from swarm.world.kinematics import Vector
from swarm.world.records import TICK

CREEP = 1.0  # m/s; slower than this, a drone may be turned aside, since that frees two that meet


class VelocityOverride:
    """The `Behavior` that undoes those before it, unless a neighbor is too close.

    `velocities` holds, by row, what to fly and whether the drone waits on purpose. One that does
    not wait, and gets no nearer to its goal, asks its neighbors for room.
    """

    def __init__(self) -> None:
        self.velocities: dict[int, tuple[Vector, bool]] = {}

    def __call__(self, context: Context, intent: Intent) -> None:
        """See `Behavior`."""
        for row, (velocity, waiting) in self.velocities.items():
            if intent.reasons[row] != Reason.TOO_CLOSE:
                intent.velocities[row], intent.waiting[row] = velocity, waiting
                intent.reasons[row] = Reason.NONE

    def brake_instead(self, context: Context, intent: Intent) -> bool:
        """Have each drone that the filter has turned aside brake straight. Returns whether any do.

        The filter must then pass the intent again.
        """
        braking = False
        for row in self.velocities:
            *velocity, accel = context.own[["vx", "vy", "vz", "max_accel"]].item(row)
            if intent.reasons[row] == Reason.TRAFFIC and (speed := math.hypot(*velocity)) > CREEP:
                share, braking = max(1 - accel * TICK / speed, 0.0), True
                intent.velocities[row] = [share * each for each in velocity]
        return braking
