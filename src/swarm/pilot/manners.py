"""What a drone does besides following its route: arriving, making way and holding."""

import math

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.behaviors.corridor_yield import take_turns
from swarm.pilot.behaviors.deadlock_recovery import PUSH_CYCLE, make_way, recoil
from swarm.pilot.behaviors.intruder_avoidance import dodge
from swarm.pilot.behaviors.vertical_deconfliction import leave_column, level_off
from swarm.pilot.lost_peer_zones import avoid_patches
from swarm.pilot.records import NOTICE, Reason, Route
from swarm.pilot.traffic import ENVELOPE
from swarm.world.kinematics import Vector, has_arrived, norm
from swarm.world.records import REST_SPEED, TICK, Array, Phase, Record

BLOCKED_AFTER = 1.0  # s without progress, after which a drone asks for room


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
    walls = (frame, field, settings)
    for i in range(len(own)):
        me, plan, others = own[i], nav[i], heard[starts[i] : starts[i + 1]]
        plan.reason, w = Reason.NONE.value, (velocities[i, 0], velocities[i, 1], velocities[i, 2])
        if settings.filtered and me.phase < Phase.UNYIELDING:
            w = make_way(me, plan, reports, others, walls, now, w)
            if frame.columns and plan.reason != Reason.TOO_CLOSE and not me.formation:
                w = take_turns(me, plan, reports, others, walls, now, w)
            if me.phase <= Phase.BLOCKED and not me.formation:
                w = leave_column(me, plan, reports, others, settings.side, w)
                w = recoil(me, plan, reports, others, settings, w)
            w = w if me.formation else level_off(me, w)
            w = dodge(me, plan, reports, others, now, w)
        if _must_hold(me, plan, echoes[i], settings, now, w):
            plan.stuck, w = 0.0, (0.0, 0.0, 0.0)
        velocities[i, 0], velocities[i, 1], velocities[i, 2] = w


@kernel
def _must_hold(
    me: Record, plan: Record, echo: float, settings: Record, now: float, w: Vector
) -> bool:
    """Whether a drone is told to brake, has no sound command, or may not have heard everyone."""
    plan.began = now if math.isnan(plan.began) else plan.began
    if now - echo > settings.delay + NOTICE - TICK + 1e-6:
        plan.link_lost = now + TICK
    elif math.isnan(plan.link_lost):
        plan.link_lost = now
    if plan.held:
        plan.reason = Reason.HELD.value
    elif not math.isfinite(w[0] + w[1] + w[2]):
        plan.reason = Reason.BAD_COMMAND.value
    elif now < plan.link_lost + settings.listen - 1e-6 and me.phase != Phase.UNYIELDING:
        starting = 0 <= now - plan.began < settings.delay + NOTICE  # too soon to call it a fault
        plan.reason = Reason.NONE.value if starting else Reason.NO_LINK.value
    else:
        return False
    return True
