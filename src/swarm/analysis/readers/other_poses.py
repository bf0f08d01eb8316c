"""Reads positions from transforms, named poses and PX4's messages, which `rosbags` deserializes."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from swarm.analysis.bags import BagMessage
from swarm.analysis.dataset import StreamType

_MOCAP, _PX4 = "motion_capture_tracking_interfaces/msg/", "px4_msgs/msg/"
_TF = "geometry_msgs/TransformStamped[] transforms"
_STAMPS = "uint64 timestamp;uint64 timestamp_sample;"
_PX4_NED = 1  # the greatest `pose_frame` whose axes point north and east

# Bags older than ROS 2 Iron hold no definitions. PX4's are the first fields, which are alike in
# every release from 1.13, and `_PX4_SIZES` has the bytes of CDR that they fill.
_DEFINITIONS = {
    "tf2_msgs/msg/TFMessage": _TF,
    "tf/msg/tfMessage": _TF,
    f"{_MOCAP}NamedPose": "string name;geometry_msgs/Pose pose",
    f"{_MOCAP}NamedPoseArray": "std_msgs/Header header;NamedPose[] poses",
    f"{_PX4}VehicleOdometry": _STAMPS + "uint8 pose_frame;float32[3] position",
    f"{_PX4}VehicleLocalPosition": _STAMPS + "bool[4] valid;float32[3] position",
    f"{_PX4}VehicleGlobalPosition": _STAMPS + "float64 lat;float64 lon;float32[2] altitudes",
}
_PX4_SIZES = {"VehicleOdometry": 36, "VehicleLocalPosition": 36, "VehicleGlobalPosition": 44}


class BodyPose(NamedTuple):
    """Where `body` is in `frame`; x is NaN if unknown. A `level` rotation leaves z up."""

    time: float
    x: float
    y: float
    z: float
    yaw: float = math.nan
    level: bool = False
    frame: str = ""
    body: str = ""


def poses_in(message: BagMessage) -> list[BodyPose] | None:
    """The poses of a message of one of the OTHER_TYPES; None if it is damaged."""
    topic, ros1 = message.topic, message.topic.encoding == "ros1"
    types, size = _typestore(ros1), _PX4_SIZES.get(topic.type.removeprefix(_PX4))
    deserialize = types.deserialize_ros1 if ros1 else types.deserialize_cdr
    try:
        decoded = deserialize(message.data[:size], topic.type)
    except Exception:  # it raises whatever its parsing runs into
        return None
    return OTHER_TYPES[topic.type][1](decoded)


@cache
def _typestore(ros1: bool) -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    for name in _DEFINITIONS.keys() - types.types.keys():
        types.register(get_types_from_msg(_DEFINITIONS[name].replace(";", "\n"), name))
    return types


def _pose(header: Any, body: str, place: Any, rotation: Any) -> BodyPose:
    x, y, z, w = rotation.x, rotation.y, rotation.z, rotation.w
    yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    time, level = header.stamp.sec + 1e-9 * header.stamp.nanosec, x * x + y * y < 1e-8
    return BodyPose(time, place.x, place.y, place.z, yaw, level, header.frame_id, body)


def _transforms(message: Any) -> list[BodyPose]:
    return [
        _pose(each.header, each.child_frame_id, each.transform.translation, each.transform.rotation)
        for each in getattr(message, "transforms", [message])
    ]


def _named_poses(message: Any) -> list[BodyPose]:
    return [
        _pose(message.header, each.name, each.pose.position, each.pose.orientation)
        for each in message.poses
    ]


def _px4_local(message: Any) -> list[BodyPose]:
    odometry = hasattr(message, "pose_frame")
    valid = message.pose_frame <= _PX4_NED if odometry else message.valid[:2].all()
    north, east, down = message.position.tolist()
    return [BodyPose(1e-6 * message.timestamp, east if valid else math.nan, north, -down)]


def _px4_global(message: Any) -> list[BodyPose]:
    sea_level, ellipsoid = message.altitudes.tolist()
    fixed = abs(message.lat) <= 90 and (message.lat or message.lon)
    place = message.lon if fixed else math.nan, message.lat
    # Where the height above the ellipsoid was left unset, sea level must serve.
    return [
        BodyPose(1e-6 * message.timestamp, *place, ellipsoid if abs(ellipsoid) > 0 else sea_level)
    ]


OTHER_TYPES: dict[str, tuple[StreamType, Callable[[Any], list[BodyPose]]]] = {
    "geometry_msgs/msg/TransformStamped": (StreamType.TRANSFORM, _transforms),
    "tf2_msgs/msg/TFMessage": (StreamType.TF, _transforms),
    "tf/msg/tfMessage": (StreamType.TF, _transforms),
    f"{_MOCAP}NamedPoseArray": (StreamType.NAMED, _named_poses),
    f"{_PX4}VehicleOdometry": (StreamType.PX4_ODOMETRY, _px4_local),
    f"{_PX4}VehicleLocalPosition": (StreamType.PX4_LOCAL, _px4_local),
    f"{_PX4}VehicleGlobalPosition": (StreamType.PX4_GLOBAL, _px4_global),
}
