"""The bridge between a pilot and its autopilot. It stops the aircraft when the pilot cannot."""

import math

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from swarm.messages.faults import BLIND, Fault, Faults
from swarm.messages.fleet import Description
from swarm.messages.protocol import STALE, FlightMode, Request, Stage, VehicleStatus
from swarm.vehicles.interface import Setpoint
from swarm.vehicles.mavlink.connection import MavlinkConnection
from swarm.vehicles.mavlink.estimator import SLOW, Estimator
from swarm.vehicles.mavlink.frames import Quaternion, Vector
from swarm.vehicles.mavlink.port import Port
from swarm.vehicles.mavlink.reference_model import ReferenceModel
from swarm.world.fleet import Fleet
from swarm.world.records import TICK, Phase

LOST = 0.5  # s of silence, after which the autopilot is lost
HOLD_GAIN = 0.8  # 1/s, on the distance from the height that the bridge holds
HOP = 1.5  # m; the height to which ArduPilot takes off before it follows setpoints
LIFT = 0.5  # m that it must rise to count as airborne; less under a low layer
STARVED = "its reports come too seldom; if that lasts, raise the baud rate or stream less"
REFUSAL = 3.0  # s for which a refusal is shown
POSE_PERIOD = 0.025  # s; the shortest time between poses that go to the autopilot


class Bridge:
    """Call `poll` every 20 ms or so. Times are in s, on a clock that never jumps."""

    def __init__(self, fleet: Fleet, name: str, port: Port) -> None:
        self.link = MavlinkConnection(fleet, name, port)
        self.estimator = Estimator(fleet, self.link)
        self._fleet, self._name, self._limits = fleet, name, fleet.limits(name)
        self._request = Request.NONE
        self._commanded = self._requested = self._sent = self._posed = -math.inf
        self._height: float | None = None  # that it holds without a pilot
        self._ground: float | None = None  # the z that it stands at, until it has lifted off
        self._climb = fleet.altitude - fleet.aircraft(name).pad_height
        self._refused = -math.inf, ""  # when, and what
        leash = 0.0 if self.link.firmware.keeps_path else fleet.safety.tracking_error
        self._shaper = ReferenceModel(self._limits, fleet.safety.lag, leash)

    def poll(self, now: float) -> bool:
        """Listen, and hold if the pilot is quiet. Returns whether there is a new estimate."""
        self.link.poll(now)
        fresh = self.estimator.update(now)
        if fresh and self.estimator.estimate:
            self._watch_liftoff(self.estimator.estimate.position[2])
        if self.unpiloted(now) and now - self._sent >= TICK - 1e-3:
            self._send(self._hold(now), now)
        return fresh

    def fly(self, setpoint: Setpoint, now: float) -> None:
        """Pass on a pilot's command, once, within the vehicle's limits."""
        (x, y, z), yaw_rate = setpoint
        if not math.isfinite(x + y + z + yaw_rate):
            return
        self._commanded, self._height = now, None
        if Fault.STALE_STATE in self.estimator.faults(now):
            x = y = z = yaw_rate = 0.0
        z = _within(z, self._fleet.climb_speed)
        yaw_rate = _within(yaw_rate, self._limits.max_yaw_rate)
        self._send(Setpoint((x, y, z), yaw_rate), now)

    def see(self, position: Vector, orientation: Quaternion, now: float) -> None:
        """Take a pose from motion capture, and pass it to the autopilot's estimator."""
        if now - self._posed >= POSE_PERIOD and self.estimator.see(position, orientation, now):
            self._posed = now
            self.link.send_pose(now, position, orientation)

    def request(self, request: Request, now: float) -> None:
        """Take the next step of a request. No step is repeated once it has been answered."""
        if request is not self._request or now - self._requested > STALE:
            self.link.forget_commands()
        self._request, self._requested = request, now
        craft, firmware = self.craft(now), self.link.firmware
        if any(self.link.results.values()):  # 0 is MAV_RESULT_ACCEPTED
            self._refused = now, request.value
        elif Fault.LOST_AUTOPILOT in craft.faults:
            return
        elif request is Request.TAKEOFF and not craft.airborne:
            self._take_off(craft, now)
        elif request is Request.LAND and craft.armed and craft.mode is FlightMode.ENGAGED:
            self._set_mode(firmware.land, now)
        elif request is Request.RESUME and craft.airborne and craft.mode is FlightMode.PARKED:
            self._set_mode(firmware.engaged, now)

    def craft(self, now: float) -> VehicleStatus:
        """The autopilot's condition."""
        link = self.link
        heartbeat = link.newest("HEARTBEAT", now - 3)
        landed = link.newest("EXTENDED_SYS_STATE", now - SLOW)
        if now - link.heard > LOST or not heartbeat or not landed:
            quiet = "it is silent" if now - link.heard > LOST else STARVED
            cause = link.stranger or link.port.trouble or quiet
            return VehicleStatus(faults={Fault.LOST_AUTOPILOT: cause})
        armed = link.armed()
        aloft = (mavlink.MAV_LANDED_STATE_IN_AIR, mavlink.MAV_LANDED_STATE_LANDING)
        modes = {link.firmware.engaged: FlightMode.ENGAGED, link.firmware.land: FlightMode.LANDING}
        modes[link.firmware.parked] = FlightMode.PARKED
        mode = modes.get(heartbeat.custom_mode, FlightMode.OTHER)
        lifted = self._ground is None or mode is not FlightMode.ENGAGED
        charge = getattr(link.newest("SYS_STATUS"), "battery_remaining", -1)
        return VehicleStatus(
            armed=armed,
            airborne=armed and landed.landed_state in aloft and lifted,
            mode=mode,
            battery=charge if charge >= 0 else None,
            accuracy=self.estimator.accuracy(now),
            faults=self._faults(armed, now),
        )

    def prearm(self, now: float) -> str:
        """Why the autopilot would not arm in its present mode; empty if it would."""
        craft = self.craft(now)
        # No mode of landing can be armed in, and Offboard cannot while no setpoints come.
        if self.link.ready() or craft.armed or craft.mode is FlightMode.LANDING:
            return ""
        if craft.mode is FlightMode.ENGAGED and now - self._sent > STALE:
            return ""
        return f"they fail in its present mode: {self.link.complaint(now)}"

    def unpiloted(self, now: float) -> bool:
        """Whether the pilot's commands have stopped, or have yet to begin."""
        return now - self._commanded > STALE

    def stand_in(self, craft: VehicleStatus) -> Description:
        """What to say on /fleet in place of a pilot that is quiet."""
        limits, safety = self._limits, self._fleet.safety
        phase = Phase.CRUISE  # it brakes, as the others expect
        if Fault.LOST_AUTOPILOT not in craft.faults and not craft.armed:
            phase = Phase.LANDED
        elif craft.armed and craft.mode is FlightMode.OTHER:
            phase = Phase.UNYIELDING
        margin = max(craft.accuracy, safety.position_error) + safety.tracking_error
        return Description(
            self._name,
            *(limits.radius, round(margin, 2), limits.max_speed, limits.max_accel),
            phase=phase,
            extras={"stage": Stage.ADRIFT.value, **self._fleet.conventions()},
        )

    def _faults(self, armed: bool, now: float) -> Faults:
        faults, (when, what) = self.estimator.faults(now), self._refused
        if now - when < REFUSAL:  # the reason may come after the refusal
            faults[Fault.REFUSED] = f"{what}: {self.link.complaint(now)}"
        if not armed and self.estimator.starved():
            faults[Fault.STALE_STATE] = STARVED
        if not armed and self.link.rivals:
            faults[Fault.LOST_AUTOPILOT] = self.link.rivals
        if not armed and (unsafe := self.link.unsafe_parameters()):
            faults[Fault.UNSAFE_PARAMETERS] = "; ".join(unsafe)
        return faults

    def _watch_liftoff(self, z: float) -> None:
        """PX4 says that it flies once its thrust rises. To steer it then would tip it over."""
        state = getattr(self.link.newest("EXTENDED_SYS_STATE"), "landed_state", None)
        if state == mavlink.MAV_LANDED_STATE_ON_GROUND:
            if not self.link.armed() or self._ground is not None:
                self._ground = z
        elif self._ground is not None and z - self._ground > min(LIFT, self._climb / 5):
            self._ground = None

    def _take_off(self, craft: VehicleStatus, now: float) -> None:
        if craft.faults:
            return
        if not craft.armed and craft.mode is not FlightMode.ENGAGED:
            self._set_mode(self.link.firmware.engaged, now)
        elif not craft.armed:
            self.link.command(now, mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
        elif craft.mode is FlightMode.ENGAGED and self.link.firmware.needs_takeoff:
            height = min(HOP, self._climb / 2)
            self.link.command(now, mavlink.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, 0, 0, 0, height)

    def _set_mode(self, mode: int, now: float) -> None:
        parameters = self.link.firmware.mode_parameters(mode)
        self.link.command(now, mavlink.MAV_CMD_DO_SET_MODE, *parameters)

    def _hold(self, now: float) -> Setpoint:
        """Brake, and keep the height: on a vertical velocity of zero alone, PX4 drifts."""
        craft, estimate = self.craft(now), self.estimator.estimate
        if not estimate or not _flying(craft) or BLIND & craft.faults.keys():
            self._height = None
            return Setpoint()
        if self._height is None:
            self._height = estimate.position[2]
        climb = HOLD_GAIN * (self._height - estimate.position[2])
        return Setpoint((0.0, 0.0, _within(climb, self._fleet.climb_speed)))

    def _send(self, setpoint: Setpoint, now: float) -> None:
        elapsed, self._sent = now - self._sent, now
        craft, ((x, y, z), yaw_rate) = self.craft(now), setpoint
        estimate = None if BLIND & craft.faults.keys() else self.estimator.estimate
        if not _flying(craft):
            self._shaper.restart(estimate if craft.airborne else None)
        if not _flying(craft) or Fault.POSITION_JUMP in craft.faults:
            estimate = None
        velocity, accel = self._shaper.step(complex(x, y), elapsed, estimate, now)
        accel *= self.link.firmware.lead
        if not self.link.newest("HEARTBEAT"):
            return
        if self.link.firmware.needs_takeoff and not craft.airborne and craft.armed:
            return  # a velocity would cancel its take-off
        self.link.send_motion(
            now, (velocity.real, velocity.imag, z), (accel.real, accel.imag, 0.0), yaw_rate
        )


def _flying(craft: VehicleStatus) -> bool:
    return craft.airborne and craft.mode is FlightMode.ENGAGED


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
