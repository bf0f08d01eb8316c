"""A PX4 or ArduPilot multicopter as a `Vehicle`."""

import math
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from swarm.messages.faults import BLIND, Fault, Faults
from swarm.messages.motion import Quaternion
from swarm.messages.protocol import (
    STALE,
    FlightMode,
    Home,
    PayloadCommand,
    PayloadOutcome,
    Request,
    VehicleStatus,
)
from swarm.messages.vehicle import Estimate, Vector
from swarm.vehicles.interface import Setpoint, follows_setpoints
from swarm.vehicles.mavlink.battery import uncounted_use
from swarm.vehicles.mavlink.connection import MavlinkConnection
from swarm.vehicles.mavlink.estimator import SLOW_TIMEOUT, Estimator
from swarm.vehicles.mavlink.payload import PayloadSender
from swarm.vehicles.mavlink.port import Port
from swarm.vehicles.mavlink.reference_model import ReferenceModel
from swarm.vehicles.mavlink.traffic import TrafficReceiver
from swarm.world.fleet import Fleet
from swarm.world.other_aircraft import AircraftTrack

LINK_TIMEOUT = 0.5  # s of silence, after which the autopilot is lost
TAKEOFF_HEIGHT = 1.5  # m to which ArduPilot takes off before it follows setpoints
LIFTOFF_HEIGHT = 0.5  # m that it must rise to count as airborne; less under a low layer
REFUSAL_SHOWN = 3.0  # s
POSE_PERIOD = 0.025  # s; the shortest time between poses that go to the autopilot
SLOW_LINK = "its reports come too seldom; if that lasts, raise the baud rate or stream less"
NO_VOLTAGE = 65535
IN_AIR = (mavlink.MAV_LANDED_STATE_IN_AIR, mavlink.MAV_LANDED_STATE_LANDING)


class MavlinkVehicle:
    """See `Vehicle` for each public method."""

    def __init__(self, fleet: Fleet, name: str, port: Port) -> None:
        self._link = link = MavlinkConnection(fleet, name, port)
        self._firmware = firmware = link.firmware
        self._estimator = Estimator(fleet, link)
        self._traffic = TrafficReceiver(fleet.origin, link) if fleet.origin else None
        self._payloads = PayloadSender(link, fleet.aircraft(name).autopilot)
        self._modes = {
            firmware.engaged: FlightMode.ENGAGED,
            firmware.land: FlightMode.LANDING,
            firmware.parked: FlightMode.PARKED,
        }
        self._request = Request.NONE
        self._requested = self._sent = self._posed = -math.inf
        self._ground: float | None = None  # the z that it stands at, until it has lifted off
        self._climb = fleet.altitude - fleet.aircraft(name).pad_height
        self._refused = -math.inf, ""  # when, and what
        self._uncounted = 0.0  # percent of the battery that was used before the autopilot's boot
        max_error = 0.0 if firmware.keeps_path else fleet.safety.tracking_error
        limits, lag = fleet.limits(name), fleet.safety.lag
        self._level = ReferenceModel(limits.max_speed, limits.max_accel, lag, max_error)
        self._vertical = ReferenceModel(limits.climb, limits.max_accel, lag, 0.0)
        self._status, self._status_time = VehicleStatus(), math.nan
        self._fields: dict[str, Any] = {}

    @property
    def estimate(self) -> Estimate | None:
        return self._estimator.estimate

    @property
    def home(self) -> Home | None:
        return self._estimator.home

    @property
    def switched_on(self) -> float:
        return self._estimator.switched_on

    @property
    def battery_offset(self) -> float:
        return self._uncounted

    def poll(self, now: float) -> bool:
        self._link.poll(now)
        self._status_time = math.nan
        fresh = self._estimator.update(now)
        if fresh and (estimate := self._estimator.estimate):
            self._detect_liftoff(estimate.position[2])
        return fresh

    def aircraft(self, now: float) -> list[AircraftTrack]:
        estimate = self._estimator.estimate
        return self._traffic.poll(now, estimate.position) if self._traffic and estimate else []

    def status(self, now: float) -> VehicleStatus:
        if now != self._status_time:
            fields, self._status_time = self._status_fields(now), now
            if fields != self._fields:  # it seldom changes, and is costly to build and to encode
                self._status, self._fields = VehicleStatus(**fields), fields
        return self._status

    def prearm(self, now: float, run_checks: bool = False) -> str:
        if self._link.ready():
            return ""
        if run_checks:
            self._link.command(now, mavlink.MAV_CMD_RUN_PREARM_CHECKS)
        status = self.status(now)
        # No mode of landing can be armed in, and Offboard cannot while no setpoints come.
        if status.armed or status.mode is FlightMode.LANDING:
            return ""
        if status.mode is FlightMode.ENGAGED and now - self._sent > STALE:
            return ""
        return f"they fail in its present mode: {self._link.failure_reason(now)}"

    def send_setpoint(self, setpoint: Setpoint, now: float) -> None:
        elapsed, self._sent = now - self._sent, now
        status, ((x, y, z), yaw_rate) = self.status(now), setpoint
        estimate = self.estimate if BLIND.isdisjoint(status.faults) else None
        if not follows_setpoints(status):
            east, north, up = estimate.velocity if estimate and status.airborne else (0.0, 0.0, z)
            self._level.restart(complex(east, north))
            self._vertical.restart(up)
        if not follows_setpoints(status) or Fault.POSITION_JUMP in status.faults:
            estimate = None
        velocity, accel = self._level.step(complex(x, y), elapsed, estimate, now)
        climb, lift = self._vertical.step(z, elapsed, None, now)
        accel, lift = accel * self._firmware.feedforward, lift * self._firmware.feedforward
        if not self._link.newest("HEARTBEAT"):
            return
        if self._firmware.needs_takeoff and not status.airborne and status.armed:
            return  # a velocity would cancel its take-off
        self._link.send_motion(
            now,
            (velocity.real, velocity.imag, climb.real),
            (accel.real, accel.imag, lift.real),
            yaw_rate,
        )

    def request(self, request: Request, now: float) -> None:
        if request is not self._request or now - self._requested > STALE:
            self._link.forget_commands()
        self._request, self._requested = request, now
        status = self.status(now)
        if any(self._link.results.values()):  # 0 is MAV_RESULT_ACCEPTED
            self._refused, self._status_time = (now, request.value), math.nan
        elif Fault.LOST_AUTOPILOT in status.faults:
            return
        elif request is Request.TAKEOFF and not status.airborne:
            self._take_off(status, now)
        elif request is Request.LAND and status.armed and status.mode is not FlightMode.OTHER:
            self._set_mode(self._firmware.land, now)
        elif request is Request.RESUME and status.airborne and status.mode is FlightMode.PARKED:
            self._set_mode(self._firmware.engaged, now)

    def run_payload(
        self, command: PayloadCommand, may_have_run: bool, now: float
    ) -> PayloadOutcome | None:
        if not self.estimate or Fault.LOST_AUTOPILOT in self.status(now).faults:
            return None
        altitude = getattr(self._link.newest("GLOBAL_POSITION_INT"), "alt", 0) / 1000
        return self._payloads.run(command, may_have_run, self.estimate.position[2] - altitude, now)

    def restore(self, home: Home, battery_offset: float) -> None:
        self._uncounted = battery_offset
        self._estimator.home, self._estimator.estimate = home, None

    def send_pose(self, position: Vector, orientation: Quaternion, stamp: int, now: float) -> None:
        due = now - self._posed >= POSE_PERIOD
        if due and self._estimator.take_pose(position, orientation, now):
            self._posed = now
            usec = stamp // 1000 if self._firmware.converts_stamps else int(now * 1e6)
            self._link.send_pose(usec, position, orientation)

    def _status_fields(self, now: float) -> dict[str, Any]:
        link = self._link
        heartbeat = link.newest("HEARTBEAT", now - 3)
        landed = link.newest("EXTENDED_SYS_STATE", now - SLOW_TIMEOUT)
        if now - link.heard > LINK_TIMEOUT or not heartbeat or not landed:
            quiet = "it is silent" if now - link.heard > LINK_TIMEOUT else SLOW_LINK
            cause = link.mismatch or link.port.trouble or quiet
            return {"faults": {Fault.LOST_AUTOPILOT: cause}, "home": self._estimator.home}
        armed, mode = link.armed(), self._modes.get(heartbeat.custom_mode, FlightMode.OTHER)
        lifted = self._ground is None or mode is not FlightMode.ENGAGED
        return {
            "armed": armed,
            "airborne": armed and landed.landed_state in IN_AIR and lifted,
            "mode": mode,
            "battery": self._battery(armed),
            "accuracy": self._estimator.accuracy(now),
            "height_accuracy": self._estimator.height_accuracy(now),
            "has_fix": self._estimator.has_fix,
            "home": self._estimator.home,
            "faults": self._faults(armed, now),
        }

    def _battery(self, armed: bool) -> float | None:
        report = self._link.newest("SYS_STATUS")
        if not report or report.battery_remaining < 0:
            return None
        if self._firmware.counts_from_boot and not armed:  # under load the voltage sags
            volts = report.voltage_battery / 1000 if report.voltage_battery != NO_VOLTAGE else 0.0
            low_volts = self._link.parameters.get("BATT_LOW_VOLT", 0.0)
            self._uncounted = uncounted_use(report.battery_remaining, volts, low_volts)
        return max(report.battery_remaining - self._uncounted, 0.0)

    def _faults(self, armed: bool, now: float) -> Faults:
        faults, (when, what) = self._estimator.faults(now), self._refused
        if now - when < REFUSAL_SHOWN:  # the reason may come after the refusal
            faults[Fault.REFUSED] = f"{what}: {self._link.failure_reason(now)}"
        if armed:
            return faults
        if self._estimator.too_slow():
            faults[Fault.STALE_STATE] = SLOW_LINK
        if self._link.ambiguity:
            faults[Fault.LOST_AUTOPILOT] = self._link.ambiguity
        if unsafe := self._link.unsafe_parameters():
            faults[Fault.UNSAFE_PARAMETERS] = "; ".join(unsafe)
        return faults

    def _detect_liftoff(self, z: float) -> None:
        """PX4 says that it flies once its thrust rises. To steer it then would tip it over."""
        state = getattr(self._link.newest("EXTENDED_SYS_STATE"), "landed_state", None)
        if state == mavlink.MAV_LANDED_STATE_ON_GROUND:
            if not self._link.armed() or self._ground is not None:
                self._ground = z
        elif self._ground is not None and z - self._ground > min(LIFTOFF_HEIGHT, self._climb / 5):
            self._ground = None

    def _take_off(self, status: VehicleStatus, now: float) -> None:
        if status.faults:
            return
        if not status.armed and status.mode is not FlightMode.ENGAGED:
            self._set_mode(self._firmware.engaged, now)
        elif not status.armed:
            self._link.command(now, mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
        elif status.mode is FlightMode.ENGAGED and self._firmware.needs_takeoff:
            height = min(TAKEOFF_HEIGHT, self._climb / 2)
            self._link.command(now, mavlink.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, 0, 0, 0, height)

    def _set_mode(self, mode: int, now: float) -> None:
        self._link.command(now, mavlink.MAV_CMD_DO_SET_MODE, *self._firmware.mode_parameters(mode))
