"""What the parts of a pilot are given on each tick, and the two interfaces that they meet."""

from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.mapping.distance_field import DistanceField
from swarm.pilot.traffic import Traffic
from swarm.world.kinematics import Vector, set_row
from swarm.world.records import Array
from swarm.world.settings import Settings

NOBODY = -1


class Reason(IntEnum):
    """Why a drone flies something other than what its guidance asked for."""

    NONE = 0
    TRAFFIC = 1  # it could not have stopped clear of a neighbor
    OBSTACLE = 2
    FENCE = 3
    TOO_CLOSE = 4  # it is moving away from a neighbor
    MAKING_WAY = 5
    INTRUDER = 6  # it is dodging a drone that does not yield
    WAITING = 7  # another drone has its goal, or cuts it off from it
    UNSEEN = 8  # it could not have stopped short of what its map does not show
    NO_LINK = 9  # its radio is down, or it has yet to hear everyone
    BAD_COMMAND = 10  # the guidance's output was not a finite number
    HELD = 11  # it was told to stop


class Context(NamedTuple):
    """One tick, to be read. Each array has a row for each drone, and one part that writes it."""

    now: float
    settings: Settings
    drones: Array
    """DRONE records: what never changes."""
    own: Array
    """REPORT records: the reference state that each drone plans from and broadcasts."""
    routes: Array
    """ROUTE records, of the router."""
    progress: Array
    """PROGRESS records, of the progress checker."""
    tracking: Array
    """TRACKING records, of the tracker."""
    traffic: Traffic
    field: DistanceField


class Intent(NamedTuple):
    """What each drone means to fly, as it passes from the guidance to the tracker."""

    velocities: Array
    """Rows of (vx, vy, vz), in m/s."""
    reasons: Array
    """The `Reason` of the last part that changed each."""
    waiting: Array
    """Whether each waits on purpose, which does not count as being stuck."""
    causes: Array
    """The `rank` of the neighbor that each reason is about, or `NOBODY`."""


class Guidance(Protocol):
    """Chooses how to fly among traffic: the policy, a formation's slot, or a baseline."""

    def __call__(self, context: Context, velocities: Array, /) -> None:
        """Edit rows of (vx, vy, vz) in place. They hold what each would fly with no traffic."""


class Behavior(Protocol):
    """A plain rule that overrules the guidance in one kind of situation."""

    def __call__(self, context: Context, intent: Intent, /) -> None:
        """Edit the intent of each drone to which the rule applies."""


@kernel
def intent_of(velocities: Array) -> Intent:
    """An intent that nothing has changed yet."""
    count = len(velocities)
    return Intent(
        velocities, np.zeros(count, np.int64), np.zeros(count, np.bool_), np.full(count, NOBODY)
    )


@jitable
def velocity_of(intent: Intent, row: int) -> Vector:
    """The velocity that one drone means to fly."""
    return intent.velocities[row, 0], intent.velocities[row, 1], intent.velocities[row, 2]


@jitable
def steer(intent: Intent, row: int, velocity: Vector, reason: Reason, cause: int = NOBODY) -> None:
    """Change one drone's velocity, and say why, and for whom."""
    set_row(intent.velocities, row, velocity)
    intent.reasons[row], intent.causes[row] = reason.value, cause


@jitable
def stop(intent: Intent, row: int, reason: Reason) -> None:
    """Have one drone brake and wait."""
    steer(intent, row, (0.0, 0.0, 0.0), reason)
    intent.waiting[row] = True


def straight(context: Context, velocities: Array) -> None:
    """The `Guidance` that follows the route, whatever the traffic."""
