"""The MAVLink commands that a mission may hold, and which firmware knows which."""

from enum import IntEnum
from typing import NamedTuple

from swarm.world.missions.plan import Autopilot


class MavCmd(IntEnum):
    """MAVLink's MAV_CMD."""

    NAV_WAYPOINT = 16
    NAV_LOITER_UNLIM = 17
    NAV_LOITER_TURNS = 18
    NAV_LOITER_TIME = 19
    NAV_RETURN_TO_LAUNCH = 20
    NAV_LAND = 21
    NAV_TAKEOFF = 22
    NAV_LOITER_TO_ALT = 31
    NAV_DELAY = 93
    CONDITION_YAW = 115
    DO_JUMP = 177
    DO_CHANGE_SPEED = 178
    DO_SET_RELAY = 181
    DO_REPEAT_RELAY = 182
    DO_SET_SERVO = 183
    DO_REPEAT_SERVO = 184
    DO_SET_ACTUATOR = 187
    DO_LAND_START = 189
    DO_SET_ROI_LOCATION = 195
    DO_SET_ROI_NONE = 197
    DO_SET_ROI = 201
    DO_DIGICAM_CONFIGURE = 202
    DO_DIGICAM_CONTROL = 203
    DO_MOUNT_CONFIGURE = 204
    DO_MOUNT_CONTROL = 205
    DO_SET_CAM_TRIGG_DIST = 206
    DO_GRIPPER = 211
    DO_SET_CAM_TRIGG_INTERVAL = 214
    DO_SPRAYER = 216
    SET_CAMERA_MODE = 530
    SET_CAMERA_ZOOM = 531
    SET_CAMERA_FOCUS = 532
    DO_GIMBAL_MANAGER_PITCHYAW = 1000
    DO_GIMBAL_MANAGER_CONFIGURE = 1001
    IMAGE_START_CAPTURE = 2000
    IMAGE_STOP_CAPTURE = 2001
    DO_TRIGGER_CONTROL = 2003
    VIDEO_START_CAPTURE = 2500
    VIDEO_STOP_CAPTURE = 2501
    CONDITION_GATE = 4501


_CAMERA = {
    MavCmd.SET_CAMERA_MODE,
    MavCmd.SET_CAMERA_ZOOM,
    MavCmd.SET_CAMERA_FOCUS,
    MavCmd.IMAGE_START_CAPTURE,
    MavCmd.IMAGE_STOP_CAPTURE,
    MavCmd.VIDEO_START_CAPTURE,
    MavCmd.VIDEO_STOP_CAPTURE,
}
_COMMON = _CAMERA | {
    MavCmd.DO_DIGICAM_CONTROL,
    MavCmd.DO_SET_CAM_TRIGG_DIST,
    MavCmd.DO_MOUNT_CONFIGURE,
    MavCmd.DO_MOUNT_CONTROL,
    MavCmd.DO_GIMBAL_MANAGER_PITCHYAW,
    MavCmd.DO_GIMBAL_MANAGER_CONFIGURE,
    MavCmd.DO_SET_ROI_LOCATION,
    MavCmd.DO_SET_ROI_NONE,
    MavCmd.DO_GRIPPER,
}

PAYLOAD_COMMANDS: dict[Autopilot, set[MavCmd]] = {
    "px4": _COMMON
    | {MavCmd.DO_SET_ACTUATOR, MavCmd.DO_SET_CAM_TRIGG_INTERVAL, MavCmd.DO_TRIGGER_CONTROL},
    "ardupilot": _COMMON
    | {MavCmd.DO_SET_SERVO, MavCmd.DO_REPEAT_SERVO, MavCmd.DO_SET_RELAY, MavCmd.DO_REPEAT_RELAY}
    | {MavCmd.DO_DIGICAM_CONFIGURE, MavCmd.DO_SPRAYER},
}
"""The only commands that a mission can send to an autopilot."""

FOR_THE_CAMERA: dict[Autopilot, set[MavCmd]] = {
    "px4": _CAMERA,
    "ardupilot": {MavCmd.SET_CAMERA_MODE},
}
"""The autopilot has no handler for these, and passes them on to a MAVLink camera."""


class FileItem(NamedTuple):
    """A MAVLink mission item, as a file holds it. A parameter that is left out is NaN."""

    place: str
    """The file, and the line if it has lines."""
    number: int
    command: int
    frame: int
    params: tuple[float, ...]
    autocontinue: bool


def command_name(command: int) -> str:
    """Such as NAV_WAYPOINT."""
    from pymavlink.dialects.v20.ardupilotmega import enums  # slow to import, and seldom needed

    entry = enums["MAV_CMD"].get(command)
    return entry.name.removeprefix("MAV_CMD_") if entry else f"command {command}"
