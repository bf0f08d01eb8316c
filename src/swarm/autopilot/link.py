"""The MAVLink conversation with one autopilot: streams, parameters, commands and setpoints."""

import math
import struct
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from swarm.autopilot import frames
from swarm.autopilot.firmware import FIRMWARES, breaches
from swarm.autopilot.fleet import Fleet
from swarm.autopilot.frames import Quaternion, Vector
from swarm.autopilot.port import Port

VELOCITY_AND_YAW_RATE = 1479  # the type mask that ignores position, acceleration and yaw
RETRY = 0.4  # s between copies of a command that has no answer
REREAD = 5.0  # s between readings of the parameters, on the ground
ANYWHERE = (450_000_000, 100_000_000, 0)  # an origin, which ArduPilot needs even without GPS
MULTICOPTERS = (2, 3, 4, 13, 14, 15, 29, 35)  # MAV_TYPE


class Link:
    """Keeps the newest message of each type. Times are in s, on a clock that never jumps."""

    def __init__(self, fleet: Fleet, name: str, port: Port) -> None:
        aircraft = fleet.aircraft(name)
        self.firmware = FIRMWARES[aircraft.autopilot]
        self.port = port
        self.heard = -math.inf
        """When the autopilot last said anything."""
        self.stranger = ""
        """Why the autopilot that speaks is not the one that the fleet file describes."""
        self.results: dict[int, int] = {}
        """The MAV_RESULT of each command since `forget_commands`."""
        self.complaint = ""
        """The autopilot's newest warning."""
        self._system = aircraft.system_id
        self._indoors = not fleet.origin
        self._rules = self.firmware.rules(fleet.limits(name), fleet.safety.silence)
        self._parameters: dict[str, float] = {}
        self._newest: dict[str, tuple[Any, float]] = {}
        self._sent: dict[int, float] = {}
        self._greeted = self._read = -math.inf
        self._mav = mavlink.MAVLink(port, self._system or 1, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._mav.robust_parsing = True
        px4 = aircraft.autopilot == "px4"
        self.position_type = "LOCAL_POSITION_NED" if self._indoors else "GLOBAL_POSITION_INT"
        self.estimator_type = "ESTIMATOR_STATUS" if px4 else "EKF_STATUS_REPORT"
        self._rates = {self.position_type: 20, "ATTITUDE": 20, self.estimator_type: 5}
        self._rates |= {"EXTENDED_SYS_STATE": 5, "SYS_STATUS": 2}
        self._rates |= {} if self._indoors else {"GPS_RAW_INT": 5}
        self._rates |= {} if px4 else {"HEARTBEAT": 5}  # PX4 fixes its own at 1 Hz
        self._asked = False
        self._needs_origin = self._indoors and not px4

    def newest(self, kind: str, since: float = -math.inf) -> Any:
        """The newest message of a type, or None if there has been none since then."""
        message, at = self._newest.get(kind, (None, 0.0))
        return message if at >= since else None

    def unsafe_parameters(self) -> list[str]:
        """Each parameter that would take the drone through its fleet."""
        return breaches(self._rules, self._parameters)

    def poll(self, now: float) -> None:
        """Take in what has arrived, and once a second ask for what is missing."""
        for message in self._mav.parse_buffer(self.port.read()) or ():
            kind = message.get_type()
            if kind == "HEARTBEAT" and not self._is_ours(message):
                continue
            if (message.get_srcSystem(), message.get_srcComponent()) == (self._system, 1):
                self.heard, self._newest[kind] = now, (message, now)
                self._note(kind, message)
        if now - self._greeted >= 1 or (self.newest("HEARTBEAT") and not self._asked):
            self._greeted = now
            self._mav.heartbeat_send(
                mavlink.MAV_TYPE_ONBOARD_CONTROLLER,
                mavlink.MAV_AUTOPILOT_INVALID,
                *(0, 0, mavlink.MAV_STATE_ACTIVE),
            )
            if self.newest("HEARTBEAT", now - 3):
                self._ask(now)

    def command(self, now: float, command: int, *parameters: float) -> None:
        """Send a command, unless it has been answered or was sent a moment ago."""
        if command not in self.results and now - self._sent.get(command, -math.inf) >= RETRY:
            self._sent[command] = now
            self._command(command, *parameters)

    def forget_commands(self) -> None:
        """Let every command be sent anew."""
        self.results.clear()
        self._sent.clear()
        self.complaint = ""

    def send_velocity(self, now: float, velocity: Vector, yaw_rate: float) -> None:
        """Send an ENU velocity in m/s, and a counter-clockwise yaw rate in rad/s."""
        self._mav.set_position_target_local_ned_send(
            *(int(now * 1000) % 2**32, self._system, 1),
            *(mavlink.MAV_FRAME_LOCAL_NED, VELOCITY_AND_YAW_RATE),
            *(0, 0, 0, *frames.swap_world(velocity), 0, 0, 0, 0, -yaw_rate),
        )

    def send_pose(self, now: float, position: Vector, orientation: Quaternion) -> None:
        """Give the estimator an ENU/FLU pose from motion capture."""
        unknown = [math.nan] + [0.0] * 20  # the covariance; the autopilot's own setting applies
        self._mav.vision_position_estimate_send(
            int(now * 1e6), *frames.swap_world(position), *frames.attitude_of(orientation), unknown
        )

    def _is_ours(self, heartbeat: Any) -> bool:
        system = heartbeat.get_srcSystem()
        if heartbeat.get_srcComponent() != 1 or self._system not in (None, system):
            return False
        if heartbeat.autopilot == mavlink.MAV_AUTOPILOT_INVALID:  # a ground station or a radio
            return False
        if heartbeat.autopilot != self.firmware.autopilot:
            self.stranger = "its firmware is not the one that the fleet file names"
        elif heartbeat.type not in MULTICOPTERS:
            self.stranger = "it is not a multicopter"
        else:
            self.stranger = ""
            self._system = self._mav.srcSystem = system
        return not self.stranger

    def _note(self, kind: str, message: Any) -> None:
        if kind == "PARAM_VALUE" and message.param_id in self._rules:
            value = message.param_value
            if self.firmware.packed_integers and message.param_type == mavlink.MAV_PARAM_TYPE_INT32:
                (value,) = struct.unpack("<i", struct.pack("<f", value))
            self._parameters[message.param_id] = value
        elif kind == "COMMAND_ACK" and message.command in self._sent:
            if message.result != mavlink.MAV_RESULT_IN_PROGRESS:
                self.results[message.command] = message.result
        elif kind == "STATUSTEXT" and message.severity <= mavlink.MAV_SEVERITY_WARNING:
            self.complaint = message.text.strip()

    def _ask(self, now: float) -> None:
        for kind, rate in self._rates.items():
            if not (self._asked and self.newest(kind, now - 2.5 / rate)):
                number = getattr(mavlink, f"MAVLINK_MSG_ID_{kind}")
                self._command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, 1e6 / rate)
        self._asked = True
        if self.newest("HEARTBEAT").base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED:
            return
        if now - self._read >= REREAD or not self._parameters:
            self._read = now
            for name in self._rules:
                self._mav.param_request_read_send(self._system, 1, name.encode(), -1)
        if self._needs_origin and not self.newest(self.position_type, now - 1):
            self._mav.set_gps_global_origin_send(self._system, *ANYWHERE)

    def _command(self, command: int, *parameters: float) -> None:
        padded = (*parameters, *[0] * (7 - len(parameters)))
        self._mav.command_long_send(self._system, 1, command, 0, *padded)
