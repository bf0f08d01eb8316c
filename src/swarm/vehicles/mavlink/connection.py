"""The MAVLink conversation with one autopilot: streams, parameters, commands and setpoints."""

import math
import struct
from collections.abc import Sequence
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from swarm.messages.motion import Quaternion
from swarm.messages.vehicle import Vector
from swarm.vehicles.mavlink import frames
from swarm.vehicles.mavlink.firmware import FIRMWARES, unread, violations
from swarm.vehicles.mavlink.port import Port
from swarm.world.fleet import Fleet

TYPE_MASK = 1031  # the type mask that ignores position and yaw
COMPONENT = mavlink.MAV_COMP_ID_ONBOARD_COMPUTER2  # MAVROS is the first, and has its own answers
HEARTBEAT_POLL = 0.25  # s between requests for PX4's heartbeat, while it is armed
WARNING_AGE = 5.0  # s for which a warning may be the reason for a refusal
RETRY = 0.4  # s between copies of a command that has no answer
REREAD = 5.0  # s between readings of the parameters, on the ground
INDOOR_ORIGIN = (450_000_000, 100_000_000, 0)  # an origin, which ArduPilot needs even without GPS
TRAFFIC = ("ADSB_VEHICLE", "OPEN_DRONE_ID_LOCATION", "OPEN_DRONE_ID_MESSAGE_PACK")
MULTICOPTERS = (2, 3, 4, 13, 14, 15, 29, 35)  # MAV_TYPE


class MavlinkConnection:
    """Keeps the newest message of each type. Times are in s, on a clock that never jumps."""

    def __init__(self, fleet: Fleet, name: str, port: Port) -> None:
        aircraft = fleet.aircraft(name)
        self.firmware = FIRMWARES[aircraft.autopilot]
        self.port = port
        self.heard = -math.inf
        """When the autopilot's last message arrived."""
        self.mismatch = ""
        """How the autopilot on the link differs from the one that the fleet file describes."""
        self.results: dict[int, int] = {}
        """The MAV_RESULT of each command since `forget_commands`."""
        self.acks: dict[int, int] = {}
        """The newest MAV_RESULT of each command, from the autopilot or from its camera."""
        self.ambiguity = ""
        """Set if the link has several autopilots, and no `system_id` says which is this drone's."""
        self.traffic: list[Any] = []
        """The reports of other aircraft in the last `poll`, from any receiver on the link."""
        self._warning = "", -math.inf
        self._named = aircraft.system_id is not None
        self._system = aircraft.system_id
        self._indoors = not fleet.origin
        self._rules = self.firmware.rules(fleet.limits(name), fleet.safety)
        self.parameters: dict[str, float] = {}
        self._newest: dict[str, tuple[Any, float]] = {}
        self._sent: dict[int, float] = {}
        self._heartbeat_sent = self._parameters_read = self._heartbeat_polled = -math.inf
        self._mav = mavlink.MAVLink(port, self._system or 1, COMPONENT)
        self._mav.robust_parsing = True
        px4 = aircraft.autopilot == "px4"
        self.position_type = "LOCAL_POSITION_NED" if self._indoors else "GLOBAL_POSITION_INT"
        self.estimator_type = "ESTIMATOR_STATUS" if px4 else "EKF_STATUS_REPORT"
        self._rates = {self.position_type: 20, "ATTITUDE": 20, self.estimator_type: 5}
        self._rates |= {"EXTENDED_SYS_STATE": 5, "SYS_STATUS": 2}
        self._rates |= {} if self._indoors else {"GPS_RAW_INT": 5}
        self._rates |= {} if px4 else {"HEARTBEAT": 5}
        # An autopilot may have none of these to send. ArduPilot sends one aircraft in each period.
        self._optional = {} if self._indoors else {"ADSB_VEHICLE": 25, "SCALED_PRESSURE": 1}
        self._polled = px4  # it fixes its heartbeat at 1 Hz, but sends one more on request
        self._streams_requested, self._optional_requested = False, -math.inf
        self._needs_origin = self._indoors and not px4

    @property
    def system(self) -> int:
        """The MAVLink id that the autopilot and the bridge share."""
        return int(self._mav.srcSystem)

    def newest(self, kind: str, since: float = -math.inf) -> Any:
        """The newest message of a type, or None if there has been none since then."""
        message, at = self._newest.get(kind, (None, 0.0))
        return message if at >= since else None

    def unsafe_parameters(self) -> list[str]:
        """Each parameter that would take the drone through its fleet."""
        return violations(self._rules, self.parameters)

    def armed(self) -> bool:
        """Whether its last heartbeat said so."""
        heartbeat = self.newest("HEARTBEAT")
        return bool(heartbeat and heartbeat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)

    def flying(self) -> bool:
        """Whether it is armed, and does not say that it is on the ground."""
        state = getattr(self.newest("EXTENDED_SYS_STATE"), "landed_state", None)
        return self.armed() and state != mavlink.MAV_LANDED_STATE_ON_GROUND

    def ready(self) -> bool:
        """Whether the autopilot's own checks would let it arm, in its present mode."""
        status, bit = self.newest("SYS_STATUS"), mavlink.MAV_SYS_STATUS_PREARM_CHECK
        stated = status and (self._polled or status.onboard_control_sensors_enabled & bit)
        return not stated or bool(status.onboard_control_sensors_health & bit)

    def failure_reason(self, now: float) -> str:
        """Why the autopilot may refuse. PX4 sends its warnings only to a ground station."""
        text, when = self._warning
        if now - when < WARNING_AGE:
            return text
        status, names = self.newest("SYS_STATUS"), mavlink.enums["MAV_SYS_STATUS_SENSOR"]
        bad = status and status.onboard_control_sensors_enabled
        bad = bad and bad & ~status.onboard_control_sensors_health
        unhealthy = [
            entry.name.removeprefix("MAV_SYS_STATUS_").removeprefix("SENSOR_")
            for bit, entry in names.items()
            if bad and bad & bit == bit != mavlink.MAV_SYS_STATUS_PREARM_CHECK
        ]
        hint = "a ground control program shows why"
        return f"unhealthy: {', '.join(unhealthy)}; {hint}" if unhealthy else hint

    def poll(self, now: float) -> None:
        """Take in what has arrived, and once a second ask for what is missing."""
        self.traffic = []
        for message in self._mav.parse_buffer(self.port.read()) or ():
            kind = message.get_type()
            if kind in TRAFFIC:
                self.traffic.append(message)
            if kind == "HEARTBEAT" and not self._is_ours(message):
                continue
            if (message.get_srcSystem(), message.get_srcComponent()) == (self._system, 1):
                self.heard, self._newest[kind] = now, (message, now)
                self._handle(kind, message, now)
            if kind == "COMMAND_ACK" and message.get_srcSystem() == self._system:
                self._take_ack(message)
        if self._polled and self.armed() and now - self._heartbeat_polled >= HEARTBEAT_POLL:
            self._heartbeat_polled = now
            self._command(mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_HEARTBEAT)
        if now - self._heartbeat_sent >= 1 or (
            self.newest("HEARTBEAT") and not self._streams_requested
        ):
            self._heartbeat_sent = now
            self._mav.heartbeat_send(
                mavlink.MAV_TYPE_ONBOARD_CONTROLLER,
                mavlink.MAV_AUTOPILOT_INVALID,
                *(0, 0, mavlink.MAV_STATE_ACTIVE),
            )
            if self.newest("HEARTBEAT", now - 3):
                self._request_missing(now)

    def command(self, now: float, command: int, *parameters: float) -> None:
        """Send a command, unless it has been answered or was sent a moment ago."""
        if command not in self.results and now - self._sent.get(command, -math.inf) >= RETRY:
            self._sent[command] = now
            self._command(command, *parameters)

    def send_command(
        self, command: int, parameters: Sequence[float], component: int = 1, copy: int = 0
    ) -> None:
        """Send a command with its seven parameters, once. `copy` counts the earlier times."""
        self._mav.command_long_send(self._system, component, command, copy, *parameters)

    def send_location(
        self, command: int, latitude: float, longitude: float, altitude: float
    ) -> None:
        """Send a command about a place, in degrees and m above sea level, once."""
        if abs(latitude) <= 90 and abs(longitude) <= 180:
            place = round(latitude * 1e7), round(longitude * 1e7), altitude
            frame = mavlink.MAV_FRAME_GLOBAL
            self._mav.command_int_send(self._system, 1, frame, command, *[0] * 6, *place)

    def forget_commands(self) -> None:
        """Let every command be sent anew."""
        self.results.clear()
        self._sent.clear()

    def send_motion(self, now: float, velocity: Vector, accel: Vector, yaw_rate: float) -> None:
        """Send an ENU velocity and acceleration, and a counter-clockwise yaw rate, in SI units."""
        self._mav.set_position_target_local_ned_send(
            *(int(now * 1000) % 2**32, self._system, 1, mavlink.MAV_FRAME_LOCAL_NED, TYPE_MASK),
            *(0, 0, 0, *frames.swap_world(velocity), *frames.swap_world(accel), 0, -yaw_rate),
        )

    def send_pose(self, usec: int, position: Vector, orientation: Quaternion) -> None:
        """Give the estimator an ENU/FLU pose from motion capture, with its stamp in µs."""
        unknown = [math.nan] + [0.0] * 20  # the covariance; the autopilot's own setting applies
        self._mav.vision_position_estimate_send(
            usec, *frames.swap_world(position), *frames.attitude_of(orientation), unknown
        )

    def _is_ours(self, heartbeat: Any) -> bool:
        system = heartbeat.get_srcSystem()
        if heartbeat.get_srcComponent() != 1:
            return False
        if heartbeat.autopilot == mavlink.MAV_AUTOPILOT_INVALID:  # a ground station or a radio
            return False
        if self._system not in (None, system):
            if not self._named:  # the first to speak may be a neighbor, forwarded from a radio
                self.ambiguity = (
                    f"systems {self._system} and {system} both speak; give it a system_id"
                )
            elif not self.newest("HEARTBEAT"):
                self.mismatch = f"only system {system} speaks, and system_id is {self._system}"
            return False
        if heartbeat.autopilot != self.firmware.autopilot:
            self.mismatch = "its firmware is not the one that the fleet file names"
        elif heartbeat.type not in MULTICOPTERS:
            self.mismatch = "it is not a multicopter"
        else:
            self.mismatch = ""
            self._system = self._mav.srcSystem = system
        return not self.mismatch

    def _handle(self, kind: str, message: Any, now: float) -> None:
        if kind == "PARAM_VALUE" and message.param_id in self._rules:
            value = message.param_value
            if self.firmware.packed_integers and message.param_type == mavlink.MAV_PARAM_TYPE_INT32:
                (value,) = struct.unpack("<i", struct.pack("<f", value))
            self.parameters[message.param_id] = value
        elif kind == "STATUSTEXT" and message.severity <= mavlink.MAV_SEVERITY_WARNING:
            self._warning = message.text.strip(), now

    def _take_ack(self, ack: Any) -> None:
        if (ack.target_system, ack.target_component) not in ((0, 0), (self._system, COMPONENT)):
            return
        self.acks[ack.command] = ack.result
        awaited = ack.command in self._sent and ack.get_srcComponent() == 1
        if awaited and ack.result != mavlink.MAV_RESULT_IN_PROGRESS:
            self.results[ack.command] = ack.result

    def _request_missing(self, now: float) -> None:
        missing = {
            kind: rate
            for kind, rate in self._rates.items()
            if not (self._streams_requested and self.newest(kind, now - 2.5 / rate))
        }
        if missing or now - self._optional_requested >= REREAD:
            missing, self._optional_requested = missing | self._optional, now
        for kind, rate in missing.items():
            number = getattr(mavlink, f"MAVLINK_MSG_ID_{kind}")
            self._command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, 1e6 / rate)
        self._streams_requested = True
        due = now - self._parameters_read >= REREAD and not self.armed()
        if due or unread(self._rules, self.parameters):
            self._parameters_read = now
            for name in self._rules:
                self._mav.param_request_read_send(self._system, 1, name.encode(), -1)
        if self._needs_origin and not self.newest(self.position_type, now - 1):
            self._mav.set_gps_global_origin_send(self._system, *INDOOR_ORIGIN)

    def _command(self, command: int, *parameters: float) -> None:
        self.send_command(command, (*parameters, *[0] * (7 - len(parameters))))
