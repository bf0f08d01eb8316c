"""Has a drone fly a given velocity, such as that along a line, in place of its route."""

from swarm.pilot.context import Context, Intent, Reason
from swarm.world.kinematics import Vector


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
