"""Brings a drone's own odometry up to the present."""

import math
from collections.abc import Iterable
from itertools import pairwise

from swarm.messages.cdr import SECOND
from swarm.messages.motion import Command, Motion, Pose


def reckon(motion: Motion, commands: Iterable[Command], max_accel: float, now: int) -> Pose:
    """The pose at `now` of a vehicle that has flown `commands`, oldest first, since `motion`.

    Before the first of them, it holds its velocity.
    """
    x, y, z, yaw, vx, vy, vz = motion.pose
    coast, end = Command(motion.stamp, vx, vy, vz, 0.0), Command(now, 0.0, 0.0, 0.0, 0.0)
    for command, following in pairwise((coast, *commands, end)):
        span = (following.stamp - max(command.stamp, motion.stamp)) / SECOND
        if span <= 0:
            continue
        dx, dy, dz = command.vx - vx, command.vy - vy, command.vz - vz
        share = min(1.0, max_accel * span / max(math.hypot(dx, dy, dz), 1e-12))
        vx, vy, vz = vx + share * dx, vy + share * dy, vz + share * dz
        x, y, z = x + vx * span, y + vy * span, z + vz * span
        yaw = math.remainder(yaw + command.yaw_rate * span, math.tau)
    return Pose(x, y, z, yaw, vx, vy, vz)
