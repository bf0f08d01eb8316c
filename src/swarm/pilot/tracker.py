"""Keeps a real vehicle on the ideal motion that the safety filter reasons about.

Where a vehicle lags, drifts or measures its position with noise, the pilot plans and broadcasts a
reference that has part of its limits, and spends the rest on following that reference.

The command feeds the reference's velocity and acceleration forward through the vehicle's lag, and
feeds back only position: an autopilot closes its own loop on velocity, and a second would ring.
"""

import math

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.pilot.quantize import quantize
from swarm.world.braking import ACCEL_SHARE
from swarm.world.kinematics import Vector, clamp, limited, moved, norm, toward, within_limits, wrap
from swarm.world.records import COMMAND, REST_SPEED, STATE, TICK, Array, Phase, Record, record
from swarm.world.settings import Settings

SPEED_SHARE = 0.95
STANDSTILL = 1e-6  # m/s; the top speed of a drone whose radio reaches no further than its own body
DRIFT_FADE, EXCESS_FADE = 0.9, 0.995  # on each tick: they last about 1 s and 20 s
# The distance from the reference is carried forward by the measured velocity, and each tick's noisy
# position has the first weight in it. The result has the second weight in what is fed back.
POSITION_WEIGHT, SMOOTHING = 0.1, 0.5


# The direction of travel, held while at rest; the reference's last change of velocity; the
# estimated `offset` from the vehicle to its reference, and the smoothed one, `error`;
# whether the reference has been put on the vehicle; and whether it strayed on this tick.
# `margin` covers the stated errors. `drift` sums how far the vehicle has lately gone beyond them,
# and `excess`, its fading peak, is added to the margin.
TRACKING = record(
    "course_x course_y change_x change_y change_z offset_x offset_y offset_z "
    "error_x error_y error_z margin drift_x drift_y drift_z excess",
    "anchored strayed",
)


class Tracker:
    """Moves each reference in `own`, and commands its vehicle. `state` holds TRACKING records."""

    def __init__(self, drones: Array, own: Array, settings: Settings) -> None:
        self.state = np.zeros(len(drones), TRACKING)
        self._drones, self._own, self._settings = drones, own, settings
        self._measured = np.zeros(len(drones), STATE)

    def update(self, measured: Array, now: float) -> None:
        """Bring each reference up to `now`, given the measured STATE records."""
        _update(self._own, self.state, measured, self._measured, self._settings, now)

    def set_margins(self, margins: Array) -> None:
        """Set the margins that cover the stated errors."""
        self._own["margin"] += margins - self.state["margin"]
        self.state["margin"] = margins

    def reset(self) -> None:
        """Put each reference on its vehicle at the next update."""
        self.state["anchored"] = False

    def face(self, rows: Array, routes: Array) -> None:
        """Turn these drones toward their waypoints, if they are at rest."""
        for axis in "xy":
            self.state[f"course_{axis}"][rows] = routes[f"dir_{axis}"][rows]

    def command(self, velocities: Array) -> Array:
        """Move each reference toward its row of `velocities`, and return COMMAND records."""
        return _track(
            self._own, self.state, self._measured, self._drones, self._settings, velocities
        )


def derate(drones: Array, settings: Settings) -> tuple[Array, Array]:
    """The top speeds and accelerations of the references of these DRONE records."""
    speed, accel = drones["max_speed"], drones["max_accel"]
    size = drones["radius"] + settings.position_error + settings.tracking_error
    if settings.filtered:
        # Neighbors must allow for all that it can do before they hear of it. If that were much
        # more than its own size, drones near each other could never move.
        accel = np.minimum(accel, size / max(TICK**2, (settings.delay + TICK) ** 2 / 2))
    if settings.tracking_error > 0:
        speed = np.maximum(SPEED_SHARE * speed - settings.headwind, 0.3 * speed)
        accel = ACCEL_SHARE * accel
    if settings.filtered and math.isfinite(settings.range):
        # It must be able to hear of another drone, and then stop, within half of the range.
        # The other may be so large that its own errors reach over the middle.
        room = np.maximum(settings.range / 2 - 2.05 * size + drones["radius"], 0.0)
        late = settings.silence + 2 * TICK
        safe = np.maximum(2 * room / (np.sqrt(late**2 + 2 * room / accel) + late), STANDSTILL)
        speed = np.where(drones["scripted"], speed, np.minimum(speed, safe))
    return speed, accel


@kernel
def _update(
    own: Array, trackings: Array, measured: Array, states: Array, settings: Settings, now: float
) -> None:
    """Keep the `measured` STATE records in `states`, and bring `own` up to them."""
    for i in range(len(states)):
        states[i] = measured[i]
    quantize(states)
    _anchor(own, trackings, states, settings, now)
    quantize(own)


@jitable
def _anchor(own: Array, trackings: Array, states: Array, settings: Settings, now: float) -> None:
    """Bring each reference up to `now`; it is the measured state if that can be relied on."""
    for i in range(len(own)):
        me, tracking, state = own[i], trackings[i], states[i]
        elapsed = now - me.stamp
        me.stamp, me.yaw, tracking.strayed = now, state.yaw, False
        if not tracking.anchored:
            tracking.course_x, tracking.course_y = math.cos(state.yaw), math.sin(state.yaw)
        dx = me.x + me.vx * elapsed - state.x
        dy = me.y + me.vy * elapsed - state.y
        dz = me.z + me.vz * elapsed - state.z
        followed = tracking.anchored and 0 <= elapsed < 5 * TICK
        beyond = 1 - settings.tracking_error / max(norm(dx, dy, dz), settings.tracking_error, 1e-12)
        if followed and me.phase < Phase.UNYIELDING:
            _widen_margin(me, tracking, (beyond * dx, beyond * dy, beyond * dz), settings)
        if settings.tracking_error == 0 or not followed:
            me.x, me.y, me.z = state.x, state.y, state.z
            me.vx, me.vy, me.vz = state.vx, state.vy, state.vz
            tracking.anchored = True
            tracking.error_x = tracking.error_y = tracking.error_z = 0.0
            tracking.offset_x = tracking.offset_y = tracking.offset_z = 0.0
            continue
        gained = (me.vx - state.vx, me.vy - state.vy, me.vz - state.vz)
        if beyond > 0:  # never broadcast a place that it is not near
            tracking.strayed = True
            dx, dy, dz = limited(dx, dy, dz, settings.tracking_error)
            me.vx, me.vy, me.vz = toward(me, state.vx, state.vy, state.vz, me.max_accel)
        me.x, me.y, me.z = state.x + dx, state.y + dy, state.z + dz
        expected = moved((tracking.offset_x, tracking.offset_y, tracking.offset_z), gained, elapsed)
        _estimate(tracking, expected, (dx, dy, dz))


@jitable
def _estimate(tracking: Record, expected: Vector, measured: Vector) -> None:
    """Blend the offset that the velocities predict with the one that the positions give."""
    weight = 1.0 if tracking.strayed else POSITION_WEIGHT
    x, y, z = moved(expected, moved(measured, expected, -1.0), weight)
    tracking.offset_x, tracking.offset_y, tracking.offset_z = x, y, z
    tracking.error_x += SMOOTHING * (x - tracking.error_x)
    tracking.error_y += SMOOTHING * (y - tracking.error_y)
    tracking.error_z += SMOOTHING * (z - tracking.error_z)


@jitable
def _widen_margin(me: Record, tracking: Record, beyond: Vector, settings: Settings) -> None:
    """Allow for a vehicle that strays further than it was said to; this tick, by `beyond`."""
    tracking.drift_x = DRIFT_FADE * tracking.drift_x + beyond[0]
    tracking.drift_y = DRIFT_FADE * tracking.drift_y + beyond[1]
    tracking.drift_z = DRIFT_FADE * tracking.drift_z + beyond[2]
    drift, size = (
        norm(tracking.drift_x, tracking.drift_y, tracking.drift_z),
        me.radius + settings.tracking_error,
    )
    tracking.excess = min(max(EXCESS_FADE * tracking.excess, 1.5 * drift), 2 * size)
    step = size / 16  # so that a fading margin is not news on every tick
    me.margin = tracking.margin + step * math.floor(tracking.excess / step + 0.5)


@kernel
def _track(
    own: Array,
    trackings: Array,
    states: Array,
    drones: Array,
    settings: Settings,
    velocities: Array,
) -> Array:
    commands = np.zeros(len(own), COMMAND)
    lead, gain = settings.lag / TICK, settings.position_gain
    for i in range(len(own)):
        me, tracking, state, command = own[i], trackings[i], states[i], commands[i]
        if me.phase == Phase.LANDED:
            continue
        x, y, z = within_limits(me, velocities[i, 0], velocities[i, 1], velocities[i, 2])
        vx, vy, vz = me.vx, me.vy, me.vz
        me.vx, me.vy, me.vz = toward(me, x, y, z, me.max_accel)
        tracking.change_x, tracking.change_y, tracking.change_z = me.vx - vx, me.vy - vy, me.vz - vz
        if me.max_accel < drones[i].max_accel:
            x, y, z = me.vx, me.vy, me.vz
        if settings.tracking_error > 0:
            x = me.vx + lead * (me.vx - vx) + gain * tracking.error_x
            y = me.vy + lead * (me.vy - vy) + gain * tracking.error_y
            z = me.vz + lead * (me.vz - vz) + gain * tracking.error_z
            z = clamp(z, -drones[i].max_climb, drones[i].max_climb)  # or it would shorten x and y
        command.vx, command.vy, command.vz = within_limits(drones[i], x, y, z)
        speed = norm(me.vx, me.vy, 0.0)
        if speed >= REST_SPEED:
            tracking.course_x, tracking.course_y = me.vx / speed, me.vy / speed
        turn = wrap(math.atan2(tracking.course_y, tracking.course_x) - state.yaw) / max(
            TICK, settings.lag
        )
        command.yaw_rate = clamp(turn, -drones[i].max_yaw_rate, drones[i].max_yaw_rate)
    return commands
