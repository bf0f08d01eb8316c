"""An emulated autopilot's camera, gimbal, servos and gripper."""

import math
from typing import Any, NamedTuple

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from swarm.messages.vehicle import Vector

GRIPPER_TRAVEL = 1.0  # s, after which PX4 says that its gripper has moved


def _numbers(names: str) -> set[int]:
    return {getattr(mavlink, f"MAV_CMD_{name}") for name in names.split()}


_CAMERA = _numbers(
    "SET_CAMERA_ZOOM SET_CAMERA_FOCUS IMAGE_START_CAPTURE IMAGE_STOP_CAPTURE "
    "VIDEO_START_CAPTURE VIDEO_STOP_CAPTURE"
)
_BOTH = _numbers(
    "DO_DIGICAM_CONTROL DO_SET_CAM_TRIGG_DIST DO_GRIPPER DO_MOUNT_CONFIGURE DO_MOUNT_CONTROL "
    "DO_GIMBAL_MANAGER_CONFIGURE DO_GIMBAL_MANAGER_PITCHYAW DO_SET_ROI_LOCATION DO_SET_ROI_NONE"
)
_PX4 = _BOTH | _numbers("DO_SET_CAM_TRIGG_INTERVAL DO_TRIGGER_CONTROL DO_SET_ACTUATOR")
_COPTER = _BOTH | _CAMERA
_COPTER |= _numbers("DO_SET_SERVO DO_REPEAT_SERVO DO_SET_RELAY DO_REPEAT_RELAY")
_COPTER |= _numbers("DO_DIGICAM_CONFIGURE DO_SPRAYER")
_MAVLINK_CAMERA = _CAMERA | {mavlink.MAV_CMD_SET_CAMERA_MODE}
_REGIONS = _numbers("DO_SET_ROI_LOCATION DO_SET_ROI_NONE")
_ANY = _PX4 | _COPTER | _MAVLINK_CAMERA


class CarriedOut(NamedTuple):
    """A command that was accepted, and where the aircraft truly was, in m east, north and up."""

    time: float
    position: Vector
    command: int
    params: tuple[float, ...]


class Payloads:
    """It has every device, and a MAVLink camera besides. `mav` speaks as the autopilot."""

    def __init__(self, mav: Any, px4: bool) -> None:
        self.log: list[CarriedOut] = []
        self.pictures: list[Vector] = []
        """Where each was taken."""
        self.lost_acks = 0
        """How many of the coming acknowledgements are lost."""
        self.missing: set[int] = set()
        """The commands for which it has no device."""
        self._mav, self._px4 = mav, px4
        self._now, self._position = 0.0, (0.0, 0.0, 0.0)
        self._distance, self._last_picture = 0.0, self._position
        self._gimbal_owner = (0, 0)
        self._gripping: tuple[float, Any] | None = None

    def step(self, now: float, ned: Vector) -> None:
        """Trigger by distance, and finish what the gripper has begun."""
        self._now, self._position = now, (ned[1], ned[0], -ned[2])
        if 0 < self._distance <= math.dist(self._position[:2], self._last_picture[:2]):
            self._shoot()
        if self._gripping and now >= self._gripping[0]:
            self._answer(self._gripping[1], mavlink.MAV_RESULT_ACCEPTED)
            self._gripping = None

    def release_gimbal(self) -> None:
        """Take the gimbal from whoever has it, as PX4 does for a region or a landing."""
        self._gimbal_owner = (0, 0)

    def take(self, message: Any) -> bool:
        """Carry out and answer a message, if it is a command for a payload."""
        if message.get_type() not in ("COMMAND_LONG", "COMMAND_INT") or message.command not in _ANY:
            return False
        self._answer(message, self._run(message))
        return True

    def _run(self, message: Any) -> int:
        command, sender = message.command, (message.get_srcSystem(), message.get_srcComponent())
        if message.get_type() == "COMMAND_INT":
            last = message.x / 1e7, message.y / 1e7, message.z
        else:
            last = message.param5, message.param6, message.param7
        params = message.param1, message.param2, message.param3, message.param4, *last
        own = _PX4 if self._px4 else _COPTER
        known = _MAVLINK_CAMERA if message.target_component == mavlink.MAV_COMP_ID_CAMERA else own
        if command not in known or command in self.missing:
            return mavlink.MAV_RESULT_UNSUPPORTED
        points = command == mavlink.MAV_CMD_DO_GIMBAL_MANAGER_PITCHYAW
        if self._px4 and points and sender != self._gimbal_owner:
            return mavlink.MAV_RESULT_DENIED
        grips = self._px4 and command == mavlink.MAV_CMD_DO_GRIPPER
        if grips and self._gripping:
            return mavlink.MAV_RESULT_TEMPORARILY_REJECTED
        self.log.append(CarriedOut(self._now, self._position, command, params))
        if command == mavlink.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE:
            self._gimbal_owner = params[:2]
        elif command in _REGIONS:
            self.release_gimbal()
        elif command == mavlink.MAV_CMD_DO_SET_CAM_TRIGG_DIST:
            self._distance, self._last_picture = params[0], self._position
        shutter = {
            mavlink.MAV_CMD_DO_SET_CAM_TRIGG_DIST: params[2],
            mavlink.MAV_CMD_IMAGE_START_CAPTURE: 1,
            mavlink.MAV_CMD_DO_DIGICAM_CONTROL: params[4],
        }
        if shutter.get(command) == 1:
            self._shoot()
        if grips:
            self._gripping = self._now + GRIPPER_TRAVEL, message
        return mavlink.MAV_RESULT_IN_PROGRESS if grips else mavlink.MAV_RESULT_ACCEPTED

    def _shoot(self) -> None:
        self._last_picture = self._position
        self.pictures.append(self._position)
        if self._px4:
            self._mav.camera_trigger_send(round(self._now * 1e6), len(self.pictures))
        else:
            self._mav.camera_feedback_send(0, 0, 0, len(self.pictures) % 65_536, *[0] * 9)

    def _answer(self, message: Any, result: int) -> None:
        if self.lost_acks:
            self.lost_acks -= 1
            return
        addressee = message.get_srcSystem(), message.get_srcComponent()
        self._mav.srcComponent = message.target_component or 1
        self._mav.command_ack_send(message.command, result, 0, 0, *addressee)
        self._mav.srcComponent = 1
