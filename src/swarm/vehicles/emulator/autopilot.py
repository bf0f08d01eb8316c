"""An emulated autopilot: real MAVLink, each firmware's mode and time-out rules, a lagging airframe.

It shares no conversion or mode number with the bridge, so that each checks the other.
"""

import math
import struct
from dataclasses import dataclass
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from swarm.common.errors import InputError
from swarm.messages.vehicle import Vector
from swarm.vehicles.emulator.airframe import Airframe
from swarm.vehicles.emulator.battery import BatteryFailsafe, voltage
from swarm.vehicles.emulator.noise import MAX_DRIFT, PositionNoise
from swarm.vehicles.emulator.payload import Payloads
from swarm.vehicles.emulator.receivers import Receivers
from swarm.vehicles.emulator.terrain import Terrain
from swarm.vehicles.mavlink.port import Port
from swarm.world.fleet import Fleet

PX4_MODES = {"manual": 3 << 16, "offboard": 6 << 16, "hold": 0x03040000, "land": 0x06040000}
COPTER_MODES = {"manual": 5, "offboard": 4, "hold": 17, "land": 9}
PX4_PARAMETERS = {"COM_OF_LOSS_T": 0.5, "COM_OBL_RC_ACT": 5, "NAV_RCL_ACT": 1, "NAV_DLL_ACT": 0}
PX4_PARAMETERS |= {"COM_LOW_BAT_ACT": 2, "GF_ACTION": 2, "MPC_XY_VEL_MAX": 12.0}
PX4_PARAMETERS |= {"COM_FLTT_LOW_ACT": 1, "COM_FLT_TIME_MAX": -1, "MAV_FWDEXTSP": 1}
PX4_PARAMETERS |= {"BAT_CRIT_THR": 0.07, "COM_FAIL_ACT_T": 5.0, "COM_POS_FS_EPH": 5.0}
COPTER_PARAMETERS = {"GUID_TIMEOUT": 0.5, "FS_THR_ENABLE": 3, "FS_GCS_ENABLE": 0}
COPTER_PARAMETERS |= {"BATT_FS_LOW_ACT": 1, "BATT_FS_CRT_ACT": 1, "FENCE_ACTION": 4}
COPTER_PARAMETERS |= {"FS_DR_ENABLE": 1, "GUID_OPTIONS": 0}
COPTER_PARAMETERS |= {"BATT_LOW_VOLT": 14.2, "BATT_LOW_TIMER": 10}
PX4_CLIMBS = {"MPC_Z_VEL_MAX_UP": 3.0, "MPC_Z_VEL_MAX_DN": 1.5}  # stock, in m/s
COPTER_CLIMBS = {"WPNAV_SPEED_UP": 250.0, "WPNAV_SPEED_DN": 150.0}  # stock, in cm/s
ZERO: Vector = (0.0, 0.0, 0.0)
GEOID = 47.0  # m by which sea level lies above the ellipsoid
VERTICAL = 1.5  # times its horizontal accuracy: the vertical one that a receiver states
PX4_RAMP = 1.0  # s for which its thrust rises on the ground, while it says that it flies
LAND_SPEED, FAST_DESCENT = 0.6, 1.5  # m/s in Land mode: near the ground, and further up
SLOW_HEIGHT = 10.0  # m above home at which it slows, as MPC_LAND_ALT1 and LAND_ALT_LOW have it
PX4_COAST, COPTER_COAST = 5.0, 7.0  # s without a fix, after which it has no position, and lands
PX4_TIMESYNCS = 500  # answers after which it has converged
PREARM = mavlink.MAV_SYS_STATUS_PREARM_CHECK
DISARM_LANDED, DISARM_IDLE = 2.0, 10.0  # s on the ground: after a flight, and without one


@dataclass
class EmulatorInputs:
    """What a rehearsal may change at any time."""

    battery: float = 95.0
    """Percent. It drains in flight."""
    endurance: float = 1200.0
    """s of flight on a full battery."""
    accuracy: float = 0.6
    """m, as the receiver states it."""
    has_fix: bool = True
    """Whether the receiver has one. The estimator goes on without it for some seconds."""
    error: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """m north, east and down, by which the estimate is wrong."""
    height_error: float = 0.0
    """m by which its height comes to read too high in flight, as a barometer drifts."""
    sticks: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The NED velocity that a human flies in the manual mode."""
    prearm_failure: str = ""
    used_before_boot: float = 0.0
    """Percent of the battery. ArduPilot counts from its boot, and so reports this much too much."""
    estimator_fault: bool = False
    """Such as a clipping accelerometer. PX4 1.15 then clears its position flags, and flies on."""


class Emulator:
    """One drone of a fleet, standing on its pad, with the parameters that docs/deploy.md lists.

    With a `seed`, its satellite position has noise, which stays within the accuracy that it states.
    """

    def __init__(
        self,
        fleet: Fleet,
        name: str,
        port: Port,
        now: float,
        seed: int | None = None,
        terrain: Terrain | None = None,
    ) -> None:
        aircraft, limits = fleet.aircraft(name), fleet.limits(name)
        if not aircraft.pad:
            raise InputError(f"drone '{name}' needs a pad: [x, y] to stand on in a rehearsal")
        (east, north), ground = aircraft.pad[:2], (terrain or Terrain.of(fleet)).height
        up = ground(east, north)
        number = fleet.names.index(name) + 1
        self.px4 = aircraft.autopilot == "px4"
        self.airframe = Airframe(
            (north, east, -up), 2.4 * number, self.px4, limits.max_accel, ground
        )
        self.conditions = EmulatorInputs()
        self.parameters = dict(PX4_PARAMETERS if self.px4 else COPTER_PARAMETERS)
        if not self.px4:
            self.parameters["WPNAV_ACCEL_Z"] = max(100.0, 100 * limits.max_accel)
        for key, stock in (PX4_CLIMBS if self.px4 else COPTER_CLIMBS).items():
            self.parameters[key] = max(stock, limits.climb * (1.0 if self.px4 else 100.0))
        self.mode, self.armed = "manual", False
        self.fell = False
        """Whether its battery has run out in the air."""
        self._battery_failsafe = BatteryFailsafe(self.px4, self.parameters)
        self._noise = PositionNoise(f"{seed} {name}")
        self._height_drift = 0.0
        self._noisy = seed is not None and bool(fleet.origin)
        self._origin, self._port = fleet.origin, port
        self._modes = PX4_MODES if self.px4 else COPTER_MODES
        self._mav = mavlink.MAVLink(port, aircraft.system_id or number, 1)
        self._mav.robust_parsing = True
        self.payloads = Payloads(self._mav, self.px4)
        self.receivers = Receivers(self._mav, self._geodetic, GEOID)
        self._now, self._boot = now, now - 30.0 * number
        self._home = self.airframe.position
        # With GPS, its local origin is wherever it had its first fix.
        self._local = (-north - number, number - east, up) if fleet.origin else None
        self._has_origin = self.px4 or bool(fleet.origin)
        self._posed = self._fixed = self._setpoint_at = -math.inf
        self._setpoint, self._lead, self._yaw_rate = ZERO, ZERO, 0.0
        self._intended_mode = self._ground_mode = "manual"  # as asked for: last, and last but Land
        self._takeoff_to: float | None = None
        self._disarm_at, self._ramp = math.inf, 0.0
        self._timesyncs, self._clock_offset = 0, 0.0
        # PX4 streams slowly by default; ArduPilot sends only heartbeats until it is asked.
        slow = ("GLOBAL_POSITION_INT", "ATTITUDE", "EXTENDED_SYS_STATE") if self.px4 else ()
        self._periods = dict.fromkeys(("HEARTBEAT", *slow), 1.0)
        self._due = dict.fromkeys(self._periods, now)

    @property
    def position_error(self) -> float:
        """How far, in m, its estimate is from the truth, horizontally."""
        return math.dist(self._estimate()[:2], self.airframe.position[:2])

    def step(self, now: float) -> None:
        """Read what has arrived, fly on to `now`, and send the messages that are due."""
        elapsed, self._now = now - self._now, now
        if self._noisy:
            self._noise.step(self.conditions.accuracy, elapsed)
        lack, most = self.conditions.height_error - self._height_drift, MAX_DRIFT * elapsed
        self._height_drift += 0.0 if self.airframe.landed else min(max(lack, -most), most)
        if self._fix_is_usable():
            self._fixed = now
        self.payloads.step(now, self.airframe.position)
        for message in self._mav.parse_buffer(self._port.read()) or ():
            ours = getattr(message, "target_system", 0) in (0, self._mav.srcSystem)
            if ours and not self.payloads.take(message):
                self._handle(message)
        self._apply_failsafes()
        self._use_battery(elapsed)
        self._fly(elapsed)
        for kind, due in self._due.items():
            if now >= due - 1e-6:
                self._due[kind] = max(due + self._periods[kind], now)
                self._stream(kind)
        if self._origin:
            self.receivers.step(now, self.airframe.position, "ADSB_VEHICLE" in self._periods)

    def switch(self, mode: str) -> bool:
        """Change to `manual`, `offboard`, `hold` or `land`, as a transmitter or a command does."""
        can_run = self._has_position() and (self._has_setpoints() or not self.px4)
        if mode == "offboard" and self.armed and not can_run:
            return False
        self.mode = self._intended_mode = mode
        if mode == "land":
            self.payloads.release_gimbal()
        self._ground_mode = self._ground_mode if mode == "land" else mode
        self._takeoff_to = None
        return True

    def _has_setpoints(self) -> bool:
        timeout = self.parameters["COM_OF_LOSS_T" if self.px4 else "GUID_TIMEOUT"]
        return self._now - self._setpoint_at <= timeout

    def _fix_is_usable(self) -> bool:
        """PX4 gives up a position whose error is 2.5 times COM_POS_FS_EPH."""
        worst = 2.5 * self.parameters["COM_POS_FS_EPH"] if self.px4 else math.inf
        return self.conditions.has_fix and self._accuracy() / 2 < worst

    def _accuracy(self) -> float:
        return max(self.conditions.accuracy, abs(self._noise.error))

    def _has_position(self) -> bool:
        if self._origin:
            return self._now - self._fixed < (PX4_COAST if self.px4 else COPTER_COAST)
        return self._has_origin and self._now - self._posed < 1

    def _apply_failsafes(self) -> None:
        """PX4 leaves a failsafe by itself once its cause has gone. ArduPilot stays in Land."""
        if self.armed and self._intended_mode in ("offboard", "hold"):
            if not self._has_position():
                self.mode = "land"
                self._intended_mode = self._intended_mode if self.px4 else "land"
            elif self.px4:
                fallback = "hold" if self._origin else "land"  # Hold needs a global position
                self.mode = self._intended_mode if self._has_setpoints() else fallback

    def _use_battery(self, elapsed: float) -> None:
        conditions, flying = self.conditions, self.armed and not self.airframe.landed
        if flying:
            conditions.battery = max(conditions.battery - 100 * elapsed / conditions.endurance, 0.0)
        if conditions.battery <= 0:
            self.fell, self.armed = self.fell or flying, False
        action = self._battery_failsafe.step(conditions.battery, flying, elapsed)
        if action and self.mode != "land":
            self.switch(action if self._origin else "land")  # Hold needs a global position

    def _fly(self, elapsed: float) -> None:
        frame, target, lead = self.airframe, ZERO, ZERO
        if self._takeoff_to is not None and self._estimate()[2] <= self._takeoff_to:
            self._takeoff_to = None
        following = (
            self.mode == "offboard" and self._has_setpoints() and (self.px4 or not frame.landed)
        )
        if self._takeoff_to is not None:
            target = (0.0, 0.0, -1.0)
        elif following:
            target, lead = self._setpoint, self._lead
        elif self.mode == "land":
            high = self._home[2] - frame.position[2] > SLOW_HEIGHT
            target = (0.0, 0.0, FAST_DESCENT if high else LAND_SPEED)
        elif self.mode == "manual":
            target = self.conditions.sticks
        rising = self.px4 and self.armed and frame.landed and target[2] < 0
        self._ramp = self._ramp + elapsed if rising else 0.0
        if self.armed and not (rising and self._ramp < PX4_RAMP):
            frame.fly(target, lead, self._yaw_rate if following else 0.0, elapsed, following)
        elif not frame.landed:
            frame.fall(elapsed)
        if not frame.landed:
            self._disarm_at = self._now + DISARM_LANDED
        elif self.armed and self._now > self._disarm_at:
            self.armed, self._home = False, self._estimate() if self.px4 else self._home
            self.switch(self._ground_mode if self.px4 else self.mode)

    def _handle(self, message: Any) -> None:
        kind = message.get_type()
        if kind == "SET_POSITION_TARGET_LOCAL_NED":
            velocity = message.coordinate_frame == 1 and message.type_mask & 0x3F == 0x07
            if velocity and (self.px4 or self.mode == "offboard"):
                lead = message.afx, message.afy, message.afz
                self._lead = ZERO if message.type_mask & 0x1C0 else lead
                self._setpoint = message.vx, message.vy, message.vz
                self._yaw_rate = 0.0 if message.type_mask & 0x800 else message.yaw_rate
                self._setpoint_at, self._takeoff_to = self._now, None
        elif kind == "COMMAND_LONG":
            result, sender = 0 if self._run_command(message) else 4, message.get_header()
            self._mav.command_ack_send(
                message.command, result, 0, 0, sender.srcSystem, sender.srcComponent
            )
            if result and self.conditions.prearm_failure and not self.px4:
                self._mav.statustext_send(2, self.conditions.prearm_failure.encode()[:50])
        elif kind == "PARAM_REQUEST_READ" and message.param_id in self.parameters:
            value = self.parameters[message.param_id]
            whole = isinstance(value, int)
            if whole and self.px4:
                (value,) = struct.unpack("<f", struct.pack("<i", value))
            self._mav.param_value_send(message.param_id.encode(), value, 6 if whole else 9, 900, 0)
        elif kind == "TIMESYNC" and message.tc1:
            self._timesyncs += 1
            self._clock_offset = (message.ts1 - message.tc1) / 1e9
        elif kind == "VISION_POSITION_ESTIMATE" and not self._origin and self._is_recent(message):
            self._local = _sum((message.x, message.y, message.z), self.airframe.position, -1.0)
            self._posed = self._now
        elif kind == "SET_GPS_GLOBAL_ORIGIN":
            self._has_origin = True

    def _is_recent(self, pose: Any) -> bool:
        """PX4 goes by a pose's arrival until TIMESYNC has converged, and then by its stamp."""
        if not self.px4 or self._timesyncs < PX4_TIMESYNCS:
            return True
        return abs(pose.usec / 1e6 + self._clock_offset - (self._now - self._boot)) < 0.5

    def _run_command(self, command: Any) -> bool:
        if command.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
            kind = mavlink.mavlink_map[int(command.param1)].msgname
            if self.px4 and kind == "HEARTBEAT":
                return False
            self._periods[kind] = command.param2 / 1e6
            self._due[kind] = self._now
            return True
        if command.command == mavlink.MAV_CMD_REQUEST_MESSAGE:
            self._stream(mavlink.mavlink_map[int(command.param1)].msgname)
            return True
        if command.command == mavlink.MAV_CMD_DO_SET_MODE and int(command.param1) & 1:
            main, sub = int(command.param2), int(command.param3)
            number = main << 16 | sub << 24 if self.px4 else main
            return any(self.switch(mode) for mode, known in self._modes.items() if known == number)
        if command.command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM and command.param1 == 1:
            return self._arm()
        if command.command == mavlink.MAV_CMD_NAV_TAKEOFF and not self.px4:
            ready = self.armed and self.mode == "offboard" and self.airframe.landed
            if ready:
                self._takeoff_to = self._home[2] - command.param7
            return ready
        return False

    def _ready(self) -> bool:
        no_signal = self.px4 and self.mode == "offboard" and not self._has_setpoints()
        unfit = self.conditions.prearm_failure or no_signal or self.mode == "land"
        low = self._battery_failsafe.is_low(self.conditions.battery, flying=False)
        return self._has_position() and self._fix_is_usable() and not (unfit or low)

    def _arm(self) -> bool:
        if not self._ready():
            return False
        self.armed, self._disarm_at = True, self._now + DISARM_IDLE
        self._home = self._estimate()
        return True

    def _stream(self, kind: str) -> None:
        mav, frame, conditions = self._mav, self.airframe, self.conditions
        ms = round((self._now - self._boot) * 1000)
        if kind == "ATTITUDE":
            mav.attitude_send(ms, *frame.attitude(), 0, 0, frame.yaw_rate)
        elif (
            kind == "GLOBAL_POSITION_INT"
            and self._origin
            and (self._has_position() or not self.px4)
        ):
            estimate, (north, east, down) = self._estimate(), frame.velocity
            above_home = round(1000 * (self._home[2] - estimate[2]))
            velocity = round(100 * north), round(100 * east), round(100 * down)
            mav.global_position_int_send(ms, *self._geodetic(estimate), above_home, *velocity, 0)
        elif kind == "LOCAL_POSITION_NED" and self._has_position() and self._local is not None:
            mav.local_position_ned_send(ms, *_sum(self._estimate(), self._local), *frame.velocity)
        elif kind == "HEARTBEAT":
            base = 1 | (128 if self.armed else 0)
            mav.heartbeat_send(2, 12 if self.px4 else 3, base, self._modes[self.mode], 4)
        elif kind == "GPS_RAW_INT" and self._origin:
            place = self._geodetic(self._estimate())
            accuracies = (1000 * share * self._accuracy() - 1e-6 for share in (1, VERTICAL))
            extensions = place[2] + round(1000 * GEOID), *map(math.ceil, accuracies)
            fix = 3 if conditions.has_fix else 1
            mav.gps_raw_int_send(ms, fix, *place, 80, 120, 0, 0, 14, *extensions)
        elif kind == "ESTIMATOR_STATUS" and self.px4:
            flags = 0x3F if self._has_position() and not conditions.estimator_fault else 0x01
            mav.estimator_status_send(ms, flags, *[0.1] * 6, self._accuracy() / 2, 1.0)
        elif kind == "EKF_STATUS_REPORT" and not self.px4:
            mav.ekf_status_report_send(0x3F if self._has_position() else 0x01, *[0.1] * 5)
        elif kind == "EXTENDED_SYS_STATE":
            aloft = 3 if self._takeoff_to is not None else 4 if self.mode == "land" else 2
            mav.extended_sys_state_send(0, 1 if frame.landed and not self._ramp else aloft)
        elif kind == "SCALED_PRESSURE" and self._origin:
            self.receivers.send_pressure(ms, frame.position)
        elif kind == "TIMESYNC":
            mav.timesync_send(0, ms * 1_000_000)
        elif kind == "SYS_STATUS":
            stated, health = 0 if self.px4 else PREARM, PREARM if self._ready() else 0
            millivolts = round(1000 * voltage(conditions.battery, not frame.landed))
            charge = round(conditions.battery + (0 if self.px4 else conditions.used_before_boot))
            mav.sys_status_send(stated, stated, health, 0, millivolts, 500, charge, *[0] * 6)

    def _estimate(self) -> Vector:
        north, east, down = _sum(self.airframe.position, self.conditions.error)
        return (
            north + self._noise.error.real,
            east + self._noise.error.imag,
            down - self._height_drift,
        )

    def _geodetic(self, position: Vector) -> tuple[int, int, int]:
        """Latitude and longitude in 10⁻⁷ degrees, and mm above sea level."""
        assert self._origin
        north, east, down = position
        latitude, height = self._origin.latitude, self._origin.altitude or 0.0
        bulge = 1 - 0.00669437999 * math.sin(math.radians(latitude)) ** 2
        latitude += math.degrees(north / (6_335_439.327 / bulge**1.5 + height))
        parallel = (6_378_137 / math.sqrt(bulge) + height) * math.cos(math.radians(latitude))
        longitude = (self._origin.longitude + math.degrees(east / parallel) + 180) % 360 - 180
        height -= down + (GEOID if self._origin.datum == "ellipsoid" else 0.0)
        return round(latitude * 1e7), round(longitude * 1e7), round(height * 1000)


def _sum(a: Vector, b: Vector, sign: float = 1.0) -> Vector:
    return a[0] + sign * b[0], a[1] + sign * b[1], a[2] + sign * b[2]
