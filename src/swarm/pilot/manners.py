"""What a drone does besides following its route: arriving, making way and holding."""

import math

import numpy as np

from swarm.compiled import kernel
from swarm.pilot.chart import clearance
from swarm.pilot.columns import leave_columns
from swarm.pilot.intruders import dodge
from swarm.pilot.narrows import Walls, take_turns
from swarm.pilot.patches import avoid_patches
from swarm.pilot.records import NOTICE, Reason, Route
from swarm.pilot.traffic import ENVELOPE, elbow_room, is_silent
from swarm.world.records import REST_SPEED, TICK, Array, Phase, Record
from swarm.world.vehicle import approach_speed, clamp, has_arrived, nearest_share, norm

BLOCKED_AFTER = 1.0  # s without progress, after which a drone asks for room
PUSH_AFTER = 4.0  # s, after which it leaves the way through to the filter
PUSH_CYCLE = 8.0  # s; it takes turns with the policy, in case either is what is stuck


@kernel
def _update_phases(own: Array, nav: Array, settings: Record) -> None:
    """Decide whether each drone is cruising, blocked, hovering, stranded or landed."""
    for i in range(len(own)):
        me, plan = own[i], nav[i]
        if me.phase == Phase.LANDED:
            continue
        speed = norm(me.vx, me.vy, me.vz)
        distance = norm(plan.leg_x - me.x, plan.leg_y - me.y, plan.leg_z - me.z)
        error = settings.position_error + settings.tracking_error
        tolerance = max(settings.tolerance - error, 0.3 * settings.tolerance)
        settled = plan.remaining < 0.05 * tolerance and distance < settings.tolerance
        there = has_arrived(distance, speed, me.max_accel, tolerance) or (
            settled and speed < REST_SPEED
        )
        there = there and plan.last_leg
        if there and settings.lands and speed < REST_SPEED and me.phase >= Phase.HOVER:
            me.phase = Phase.LANDED.value
        elif me.phase == Phase.UNYIELDING:
            continue
        elif there or (me.phase == Phase.HOVER and distance < tolerance + 8 * me.radius):
            me.phase, plan.arrived = Phase.HOVER.value, True
        elif plan.route == Route.NONE:
            me.phase = Phase.STRANDED.value
        else:
            _track_progress(me, plan)


@kernel
def _track_progress(me: Record, plan: Record) -> None:
    left = norm(plan.remaining, plan.leg_z - me.z, 0.0)
    stride = min(0.5 * me.radius, 0.3 * me.max_speed, 0.2 * me.max_accel, 0.3 * left)
    detour = left > plan.best + 4 * me.radius + plan.look / 2
    if left < plan.best - stride or detour or me.phase >= Phase.HOVER or plan.corners == 0:
        plan.best, plan.stuck = left, 0.0
    plan.stuck += TICK
    # One that was pushed off its goal lets those go first that have yet to reach theirs.
    if plan.stuck <= (PUSH_CYCLE if plan.arrived else BLOCKED_AFTER):
        me.phase = Phase.CRUISE.value
    elif me.phase != Phase.BLOCKED or plan.stuck % BLOCKED_AFTER < TICK:
        me.phase, me.aim_x, me.aim_y = Phase.BLOCKED.value, plan.way_x, plan.way_y


@kernel
def prefer(
    own: Array,
    nav: Array,
    reports: Array,
    starts: Array,
    heard: Array,
    mapped: bool,
    settings: Record,
    now: float,
) -> Array:
    """Update each phase, and return the velocities to fly with no traffic but the silent."""
    _update_phases(own, nav, settings)
    velocities, scratch = np.empty((len(own), 3)), np.empty(1, ENVELOPE)
    for i in range(len(own)):
        plan, others = nav[i], heard[starts[i] : starts[i + 1]]
        if own[i].phase <= Phase.BLOCKED:
            avoid_patches(own[i], plan, reports, others, mapped, settings, now, scratch[0])
        velocities[i, 0], velocities[i, 1] = plan.dir_x * plan.pace, plan.dir_y * plan.pace
        velocities[i, 2] = plan.climb
    return velocities


@kernel
def amend(
    own: Array,
    nav: Array,
    reports: Array,
    starts: Array,
    heard: Array,
    echoes: Array,
    frame: Record,
    field: Array,
    settings: Record,
    now: float,
    velocities: Array,
) -> None:
    """Overrule the steered `velocities` where manners call for it, and note each reason."""
    for plan in nav:
        plan.reason = Reason.NONE.value
    if settings.filtered:
        _mind_others(own, nav, reports, starts, heard, frame, field, settings, now, velocities)
        if frame.columns:
            _give_way(own, nav, reports, starts, heard, (frame, field, settings), now, velocities)
        leave_columns(own, nav, reports, starts, heard, settings, velocities)
        dodge(own, nav, reports, starts, heard, now, velocities)
    _hold_if_needed(own, nav, echoes, settings, now, velocities)


@kernel
def _give_way(
    own: Array,
    nav: Array,
    reports: Array,
    starts: Array,
    heard: Array,
    walls: Walls,
    now: float,
    velocities: Array,
) -> None:
    for i in range(len(own)):
        me, plan = own[i], nav[i]
        if me.phase <= Phase.BLOCKED and not me.formation and plan.reason != Reason.TOO_CLOSE:
            x, y = take_turns(me, plan, reports, heard[starts[i] : starts[i + 1]], walls, now)
            if not math.isnan(x):
                velocities[i, 0], velocities[i, 1] = x, y


@kernel
def _mind_others(
    own: Array,
    nav: Array,
    reports: Array,
    starts: Array,
    heard: Array,
    frame: Record,
    field: Array,
    settings: Record,
    now: float,
    velocities: Array,
) -> None:
    """Amend `velocities` to leave a neighbor that is too close, and to make way."""
    for i in range(len(own)):
        me, plan = own[i], nav[i]
        if me.phase >= Phase.UNYIELDING:
            continue
        if me.phase == Phase.BLOCKED and (plan.stuck - PUSH_AFTER) % PUSH_CYCLE < PUSH_CYCLE / 2:
            velocities[i, 0], velocities[i, 1] = plan.dir_x * plan.pace, plan.dir_y * plan.pace
        apart_x = apart_y = way_x = way_y = 0.0
        for slot in range(starts[i], starts[i + 1]):
            other = reports[heard[slot]]
            age = max(now - other.stamp, 0.0)
            x, y = me.x - other.x - other.vx * age, me.y - other.y - other.vy * age
            size = me.radius + me.margin + other.radius + other.margin
            if other.phase == Phase.CRUISE and x * x + y * y >= size * size:
                continue
            level = abs(me.z - other.z - other.vz * age) < size
            if other.phase == Phase.LANDED or not level or is_silent(other, now, settings):
                continue
            distance = max(norm(x, y, 0.0), 1e-9)
            if norm(distance, me.z - other.z, 0.0) < size:
                apart_x, apart_y = apart_x + x / distance, apart_y + y / distance
            if _owes_way(me, plan, other):
                hemmed = clearance(frame, field, me.x, me.y) < 1.5 * (me.radius + me.margin)
                lane = elbow_room(me, other, settings)
                dx, dy = _step_aside(other, x, y, lane, settings.side, hemmed)
                way_x, way_y = way_x + dx, way_y + dy
        amble = min(me.max_speed, approach_speed(me.radius, me.max_accel))
        if apart_x != 0 or apart_y != 0:
            scale = 0.5 * amble / norm(apart_x, apart_y, 0.0)
            velocities[i, 0], velocities[i, 1] = scale * apart_x, scale * apart_y
            plan.reason = Reason.TOO_CLOSE.value
        elif way_x != 0 or way_y != 0:
            urge = norm(way_x, way_y, 0.0)
            keep = max(1 - 4 * urge, 0.0) * min(1.0, amble / max(plan.pace, 1e-9))
            scale = amble * min(2.0, 1 / urge)
            velocities[i, 0] = keep * velocities[i, 0] + scale * way_x
            velocities[i, 1] = keep * velocities[i, 1] + scale * way_y
            plan.reason = Reason.MAKING_WAY.value


@kernel
def _owes_way(me: Record, plan: Record, other: Record) -> bool:
    """Idle drones yield to a blocked one; in a long stand-off, so does the one of higher rank."""
    if other.phase != Phase.BLOCKED:
        return False
    idle = me.phase >= Phase.HOVER or (plan.arrived != 0 and me.phase != Phase.BLOCKED)
    return idle or (plan.stuck > PUSH_AFTER and me.rank > other.rank)


@kernel
def _step_aside(
    other: Record, x: float, y: float, size: float, side: float, hemmed: bool
) -> tuple[float, float]:
    """A push, of length 0 to 1, out of the lane ahead of `other`, from which we are at (x, y)."""
    ux, uy = other.aim_x - other.x, other.aim_y - other.y
    length = max(norm(ux, uy, 0.0), 1e-9)
    ux, uy, length = ux / length, uy / length, min(length, 2 * size)
    along = length * nearest_share(-x, -y, 0.0, ux * length, uy * length, 0.0)
    # The lane is laid a little to the lawful side, so that a drone dead ahead has a way to go.
    dx, dy = x - along * ux - 0.1 * size * side * uy, y - along * uy + 0.1 * size * side * ux
    gap, distance = max(norm(dx, dy, 0.0), 1e-9), max(norm(x, y, 0.0), 1e-9)
    urge = clamp(2 - gap / size, 0.0, 1.0)
    # Hemmed in by a wall, as in a doorway, it has to go on ahead until there is room.
    aside, ahead = (0.5, 1.0) if hemmed and along > 0 else (1.0, 0.0)
    push_x = aside * dx / gap + 0.5 * x / distance + ahead * ux
    push_y = aside * dy / gap + 0.5 * y / distance + ahead * uy
    return urge * push_x, urge * push_y


@kernel
def _hold_if_needed(
    own: Array, nav: Array, echoes: Array, settings: Record, now: float, velocities: Array
) -> None:
    """Brake the drones that are told to, have no sound command, or may not have heard everyone."""
    for i in range(len(own)):
        plan = nav[i]
        if now - echoes[i] > settings.delay + NOTICE - TICK + 1e-6:
            plan.link_lost = now + TICK
        elif math.isnan(plan.link_lost):
            plan.link_lost = now
        if plan.held:
            plan.reason = Reason.HELD.value
        elif not math.isfinite(velocities[i, 0] + velocities[i, 1] + velocities[i, 2]):
            plan.reason = Reason.BAD_COMMAND.value
        elif now < plan.link_lost + settings.listen - 1e-6 and own[i].phase != Phase.UNYIELDING:
            plan.reason = Reason.NO_LINK.value
        else:
            continue
        plan.stuck = 0.0
        velocities[i, 0] = velocities[i, 1] = velocities[i, 2] = 0.0
