"""Keeps a real vehicle on the ideal motion that the safety filter reasons about.

Where a vehicle lags, drifts or measures its position with noise, the pilot plans and broadcasts a
reference that has part of its limits, and spends the rest on following that reference.
"""

import math

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.quantize import quantize
from swarm.world.kinematics import clamp, limited, norm, toward, wrap
from swarm.world.records import REST_SPEED, TICK, Array, Phase, Record

ACCEL_SHARE = 0.8
SPEED_SHARE = 0.95
STANDSTILL = 1e-6  # m/s; the top speed of a drone whose radio reaches no further than its own body
GAIN = 1.5  # 1/s, on the distance from the reference
SMOOTHING = 0.5  # the weight of each tick's distance


def derate(drones: Array, settings: Record) -> tuple[Array, Array]:
    """The top speeds and accelerations of the references of these DRONE records."""
    speed, accel = drones["max_speed"], drones["max_accel"]
    size = drones["radius"] + settings["position_error"] + settings["tracking_error"]
    if settings["filtered"]:
        # Neighbors must allow for all that it can do before they hear of it. If that were much
        # more than its own size, drones near each other could never move.
        accel = np.minimum(accel, size / max(TICK**2, (settings["delay"] + TICK) ** 2 / 2))
    if settings["tracking_error"] > 0:
        speed = np.maximum(SPEED_SHARE * speed - settings["headwind"], 0.3 * speed)
        accel = ACCEL_SHARE * accel
    if settings["filtered"] and math.isfinite(settings["range"]):
        # It must be able to hear of another drone, and then stop, within half of the range.
        # The other may be so large that its own errors reach over the middle.
        room = np.maximum(settings["range"] / 2 - 2.05 * size + drones["radius"], 0.0)
        late = settings["silence"] + 2 * TICK
        safe = np.maximum(2 * room / (np.sqrt(late**2 + 2 * room / accel) + late), STANDSTILL)
        speed = np.where(drones["scripted"], speed, np.minimum(speed, safe))
    return speed, accel


@kernel
def sense(
    own: Array, nav: Array, measured: Array, states: Array, settings: Record, now: float
) -> None:
    """Keep the `measured` STATE records in `states`, and bring `own` up to them."""
    for i in range(len(states)):
        states[i] = measured[i]
    quantize(states)
    _anchor(own, nav, states, settings, now)
    quantize(own)


@kernel
def _anchor(own: Array, nav: Array, states: Array, settings: Record, now: float) -> None:
    """Bring each reference up to `now`; it is the measured state if that can be relied on."""
    for i in range(len(own)):
        me, plan, state = own[i], nav[i], states[i]
        elapsed = now - me.stamp
        me.stamp, me.yaw, plan.strayed = now, state.yaw, False
        if not plan.anchored:
            plan.course_x, plan.course_y = math.cos(state.yaw), math.sin(state.yaw)
        if settings.tracking_error == 0 or not plan.anchored or not 0 <= elapsed < 5 * TICK:
            me.x, me.y, me.z = state.x, state.y, state.z
            me.vx, me.vy, me.vz = state.vx, state.vy, state.vz
            plan.anchored, plan.error_x, plan.error_y, plan.error_z = True, 0.0, 0.0, 0.0
            continue
        dx = me.x + me.vx * elapsed - state.x
        dy = me.y + me.vy * elapsed - state.y
        dz = me.z + me.vz * elapsed - state.z
        if (
            norm(dx, dy, dz) > settings.tracking_error
        ):  # never broadcast a place that it is not near
            plan.strayed = True
            dx, dy, dz = limited(dx, dy, dz, settings.tracking_error)
            me.vx, me.vy, me.vz = toward(me, state.vx, state.vy, state.vz, me.max_accel)
        me.x, me.y, me.z = state.x + dx, state.y + dy, state.z + dz
        plan.error_x += SMOOTHING * (dx - plan.error_x)
        plan.error_y += SMOOTHING * (dy - plan.error_y)
        plan.error_z += SMOOTHING * (dz - plan.error_z)


@kernel
def track(
    own: Array,
    nav: Array,
    states: Array,
    drones: Array,
    settings: Record,
    velocities: Array,
    commands: Array,
) -> None:
    """Move each reference toward its row of `velocities`; write the COMMAND that follows it."""
    lead = 1 / (1 - math.exp(-TICK / settings.lag)) if settings.lag > 0 else 1.0
    for i in range(len(own)):
        me, plan, state, command = own[i], nav[i], states[i], commands[i]
        if me.phase == Phase.LANDED:
            continue
        x, y, z = limited(velocities[i, 0], velocities[i, 1], velocities[i, 2], me.max_speed)
        me.vx, me.vy, me.vz = toward(me, x, y, z, me.max_accel)
        if me.max_accel < drones[i].max_accel:
            x, y, z = me.vx, me.vy, me.vz
        if settings.tracking_error > 0:
            x = state.vx + lead * (me.vx + GAIN * plan.error_x - state.vx)
            y = state.vy + lead * (me.vy + GAIN * plan.error_y - state.vy)
            z = state.vz + lead * (me.vz + GAIN * plan.error_z - state.vz)
        command.vx, command.vy, command.vz = limited(x, y, z, drones[i].max_speed)
        speed = norm(me.vx, me.vy, 0.0)
        if speed >= REST_SPEED:
            plan.course_x, plan.course_y = me.vx / speed, me.vy / speed
        turn = wrap(math.atan2(plan.course_y, plan.course_x) - state.yaw) / TICK
        command.yaw_rate = clamp(turn, -plan.max_yaw_rate, plan.max_yaw_rate)
