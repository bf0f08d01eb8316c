"""Tells whether each drone is cruising, blocked, hovering, stranded or landed."""

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.planning.route import RouteStatus
from swarm.world.kinematics import has_arrived, norm
from swarm.world.records import REST_SPEED, TICK, Array, Phase, Record, record
from swarm.world.settings import Settings

BLOCKED_AFTER = 1.0  # s without progress, after which a drone asks for room
DISPLACED_AFTER = 8.0  # s; the same, for one that was pushed off its goal and lets others go first

# The least distance to go so far, the time since that last shrank, and whether it has arrived once.
PROGRESS = record("best stuck", "arrived")


class ProgressChecker:
    """Sets the phase that each drone broadcasts. `state` holds PROGRESS records."""

    def __init__(self, count: int) -> None:
        self.state = np.zeros(count, PROGRESS)

    def restart(self, rows: Array | int | slice) -> None:
        """Begin a new leg."""
        self.state[rows] = (np.inf, 0.0, False)

    def update(self, own: Array, routes: Array, settings: Settings) -> None:
        """Judge one tick."""
        _update(own, routes, self.state, settings)

    def excuse(self, waiting: Array) -> None:
        """Count none of the time so far against the drones that are `waiting`."""
        _excuse(self.state, waiting)


@jitable
def cap_stuck_time(progress: Record, seconds: float) -> None:
    """Let a drone count as stuck for no longer than this."""
    progress.stuck = min(progress.stuck, seconds)


@jitable
def arrival_tolerance(settings: Settings) -> float:
    """How near its goal, in m, a reference must be for the vehicle to be within tolerance."""
    error = settings.position_error + settings.tracking_error
    return max(settings.tolerance - error, 0.3 * settings.tolerance)


@kernel
def _excuse(state: Array, waiting: Array) -> None:
    for i in range(len(state)):
        if waiting[i]:
            cap_stuck_time(state[i], 0.0)


@kernel
def _update(own: Array, routes: Array, state: Array, settings: Settings) -> None:
    for i in range(len(own)):
        me, route, progress = own[i], routes[i], state[i]
        if me.phase == Phase.LANDED:
            continue
        speed = norm(me.vx, me.vy, me.vz)
        distance = norm(route.leg_x - me.x, route.leg_y - me.y, route.leg_z - me.z)
        tolerance = arrival_tolerance(settings)
        settled = route.remaining < 0.05 * tolerance and distance < settings.tolerance
        there = has_arrived(distance, speed, me.max_accel, tolerance) or (
            settled and speed < REST_SPEED
        )
        there = there and route.last_leg
        if there and settings.lands and speed < REST_SPEED and me.phase >= Phase.HOVER:
            me.phase = Phase.LANDED.value
        elif me.phase == Phase.UNYIELDING:
            continue
        elif there or (me.phase == Phase.HOVER and distance < tolerance + 8 * me.radius):
            me.phase, progress.arrived = Phase.HOVER.value, True
        elif route.status == RouteStatus.NONE:
            me.phase = Phase.STRANDED.value
        else:
            _under_way(me, route, progress)
        # Each change is a message on /fleet, so an aim does not follow every small move.
        moved = norm(route.target_x - me.aim_x, route.target_y - me.aim_y, route.leg_z - me.aim_z)
        if moved > 0.05 * me.radius and not (
            me.phase == Phase.BLOCKED or me.formation or me.ticket
        ):
            me.aim_x, me.aim_y, me.aim_z = route.target_x, route.target_y, route.leg_z


@jitable
def _under_way(me: Record, route: Record, progress: Record) -> None:
    left = route.length
    stride = min(0.5 * me.radius, 0.3 * me.max_speed, 0.2 * me.max_accel, 0.3 * left)
    detour = left > progress.best + 4 * me.radius + route.look / 2
    if left < progress.best - stride or detour or me.phase >= Phase.HOVER or route.corners == 0:
        progress.best, progress.stuck = left, 0.0
    progress.stuck += TICK
    if progress.stuck <= (DISPLACED_AFTER if progress.arrived else BLOCKED_AFTER):
        me.phase = Phase.CRUISE.value
    elif me.phase != Phase.BLOCKED or progress.stuck % BLOCKED_AFTER < TICK:
        me.phase, me.aim_x, me.aim_y = Phase.BLOCKED.value, route.way_x, route.way_y
        me.aim_z = route.way_z
