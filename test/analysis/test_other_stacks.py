"""Bags as PX4, Crazyswarm, motion capture and MAVROS make them, serialized by `rosbags`."""

import math
from functools import cache

import numpy as np
import pytest
from analysis.bagging import EPOCH, FIX, ODOMETRY, POSE, build, open_writer, write_bag
from analysis.flights import assert_lawful_pass, audit, eastward, geodetic, stream, times, westward
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from swarm.common.errors import InputError

STAMPS = "uint64 timestamp;uint64 timestamp_sample;"
# The fields up to those that are read, and in one case beyond them.
FOREIGN = {
    "px4_msgs/msg/VehicleOdometry": STAMPS + "uint8 pose_frame;float32[3] position;uint64 more",
    "px4_msgs/msg/VehicleLocalPosition": STAMPS + "bool[4] valid;float32[3] position",
    "px4_msgs/msg/VehicleGlobalPosition": STAMPS + "float64[2] place;float32[2] altitudes",
    "motion_capture_tracking_interfaces/msg/NamedPose": "string name;geometry_msgs/Pose pose",
    "motion_capture_tracking_interfaces/msg/NamedPoseArray": "std_msgs/Header h;NamedPose[] poses",
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
}
PAIR = {"cf1": eastward, "cf2": westward}


@cache
def store(ros1):
    types = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    for name in FOREIGN.keys() - types.types.keys():
        types.register(get_types_from_msg(FOREIGN[name].replace(";", "\n"), name))
    return types


class Moment:
    """Makes the messages of one time."""

    def __init__(self, t, ros1):
        self.t, self._ros1 = t, ros1

    def make(self, name, *values):
        return store(self._ros1).types[name.replace("/", "/msg/")](*values)

    def plain(self, kind, at, **fields):
        return build(kind, self._ros1, EPOCH + self.t, at, **fields)

    def transform(self, parent, child, at, yaw=0.0):
        pose = self.plain(POSE, at, yaw=yaw, frame=parent)
        place = self.make("geometry_msgs/Vector3", *at), pose.pose.orientation
        moved = self.make("geometry_msgs/Transform", *place)
        return self.make("geometry_msgs/TransformStamped", pose.header, child, moved)

    def tf(self, *edges):
        return self.make("tf2_msgs/TFMessage", [self.transform(*edge) for edge in edges])

    def poses(self, paths):
        stamped = {name: self.plain(POSE, path(self.t)) for name, path in paths.items()}
        kind = "motion_capture_tracking_interfaces/NamedPose"
        named = [self.make(kind, name, pose.pose) for name, pose in stamped.items()]
        return self.make(f"{kind}Array", self.plain(POSE, (0, 0, 0)).header, named)

    def px4(self, kind, at, valid=True):
        now, ned = round((EPOCH + self.t) * 1e6), np.float32([at[1], at[0], -at[2]])
        latitude, longitude, height = geodetic(*at)
        fields = {
            "Odometry": (1 if valid else 2, ned, 0),
            "LocalPosition": (np.full(4, valid), ned),
            "GlobalPosition": (np.array([latitude, longitude]), np.float32([height - 47, height])),
        }
        return self.make(f"px4_msgs/Vehicle{kind}", now, now, *fields[kind])


def record(folder, messages, form="mcap"):
    """`messages(moment)` gives each topic's message."""
    ros1, connections = form == "ros1", {}
    types, path = store(ros1), folder / ("flight.bag" if ros1 else "flight")
    serialize = types.serialize_ros1 if ros1 else types.serialize_cdr
    with open_writer(path, form) as writer:
        for t in times(5):
            for topic, message in messages(Moment(t, ros1)).items():
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=types)
                writer.write(connections[topic], round((EPOCH + t) * 1e9), serialize(message, kind))
    return path


def tf_with_parts(now):
    parts = [(f"{name}/base_link", f"{name}/rotor", (0.1, 0, 0), now.t) for name in PAIR]
    bodies = [("world", f"{name}/base_link", path(now.t)) for name, path in PAIR.items()]
    fixtures = [("world", "camera", (0, -2, 10)), ("world", "cf1/odom", (now.t / 99, 0, 10))]
    return {"/tf": now.tf(*parts, *bodies, *fixtures)}


@pytest.mark.parametrize("form", ["mcap", "ros1"])
@pytest.mark.parametrize(
    "messages",
    [
        lambda now: {"/tf": now.tf(*[("world", n, path(now.t)) for n, path in PAIR.items()])},
        tf_with_parts,
        lambda now: {f"/{n}/tf": now.tf(("lab", "base_link", p(now.t))) for n, p in PAIR.items()},
        lambda now: {"/poses": now.poses(PAIR), "/none": now.poses({})},
        lambda now: {
            f"/vicon/{n}/{n}": now.transform("/world", n, p(now.t)) for n, p in PAIR.items()
        },
    ],
)
def test_motion_capture_and_tf(tmp_path, messages, form):
    assert_lawful_pass(audit(record(tmp_path, messages, form)), PAIR)


def test_a_drone_that_is_only_on_tf_is_judged_but_copies_and_markers_are_not(tmp_path):
    def messages(now):
        topics = {f"/{name}/pose": now.plain(POSE, path(now.t)) for name, path in PAIR.items()}
        edges = [("map", "iris_0/base_link", eastward(now.t)), ("map", "wand", (0, 2, 10 + now.t))]
        return topics | {"/tf": now.tf(*edges, ("map", "cf3", (0, 48 - 10 * now.t, 10)))}

    summary = audit(bag := record(tmp_path, messages))
    hits = {tuple(each["drones"]) for each in summary["violations"] if each["kind"] == "collision"}
    assert (summary["drones"], hits) == (3, {("cf1", "cf3"), ("cf2", "cf3")})
    assert "not used: /tf:iris_0/base_link, /tf:wand" in summary["notes"]
    assert audit(bag, mapping={"drones": {"kite": "/tf:wand"}})["drones"] == 4


@pytest.mark.parametrize("drift", [0, 0.01])
def test_still_transforms_join_the_drones_frames(tmp_path, drift):
    """Each flies along its own x from its own origin; b's frame is turned round in two steps."""

    def messages(now):
        ahead = {"at": (10 * now.t, 0, 10), "twist": (10, 0, 0)}
        edges = [
            ("world", "a/odom", (-50, -2, drift * now.t)),
            ("world", "b/map", (50, 0, 0), math.pi / 2),
            ("b/map", "b/odom", (2, 0, 0), math.pi / 2),
        ]
        topics = {f"/{n}/odom": now.plain(ODOMETRY, **ahead, frame=f"{n}/odom") for n in "ab"}
        return topics | {"/tf": now.tf(*edges)}

    if drift:
        with pytest.raises(InputError, match="separate local frames"):
            audit(record(tmp_path, messages))
    else:
        assert_lawful_pass(summary := audit(record(tmp_path, messages)))
        assert not any("velocities disagree" in note for note in summary["notes"])


@pytest.mark.parametrize("kind", ["Odometry", "LocalPosition"])
def test_px4s_local_positions_are_turned_from_ned_and_need_their_origins(tmp_path, kind):
    def messages(now):
        lost = now.t == 1
        return {
            "/fmu/out/own": now.px4(kind, (999, 0, 0) if lost else eastward(now.t), not lost),
            "/px4_1/fmu/out/own": now.px4(kind, np.subtract(westward(now.t), (7, 9, 1))),
            "/px4_2/fmu/in/vehicle_visual_odometry": now.px4("Odometry", eastward(now.t)),
        }

    bag = record(tmp_path, messages)
    with pytest.raises(InputError, match="autopilot's own"):
        audit(bag)
    summary = audit(bag, mapping={"drones": {"px4_1": {"offset": [7, 9, 1]}}})
    assert_lawful_pass(summary, ("flight", "px4_1"))
    assert "1 messages or rows held no valid position" in summary["notes"]


@pytest.mark.parametrize("unset", [None, 0, math.nan])
def test_px4s_global_position_is_on_the_ellipsoid_as_a_navsatfix_is(tmp_path, unset):
    def messages(now):
        place = now.px4("GlobalPosition", eastward(now.t))
        if unset is not None:
            place.altitudes[:] = place.altitudes[1], unset
        return {
            "/a/fmu/out/vehicle_global_position": place,
            "/a/fmu/out/vehicle_odometry": now.px4("Odometry", (10 * now.t, 0, 10)),
            "/b/mavros/global_position/global": now.plain(FIX, geodetic(*westward(now.t))),
        }

    assert_lawful_pass(audit(record(tmp_path, messages)), error=0.01)


def test_mavros_frames_are_one_only_if_gps_or_the_user_says_so(tmp_path):
    local, fixes, mocap = [], [], []
    for name, path in (("a", eastward), ("b", westward)):
        local += stream(f"/{name}/mavros/local_position/odom", path)
        fixes += stream(f"/{name}/mavros/global_position/global", path, FIX)
        mocap += stream(f"/{name}/mavros/vision_pose/pose", path, POSE)
    alone, _ = write_bag(tmp_path / "alone", local)
    with pytest.raises(InputError, match="a and b each have their autopilot's own"):
        audit(alone)
    assert_lawful_pass(audit(alone, mapping={"shared_frame": True}))
    assert_lawful_pass(audit(write_bag(tmp_path / "gps", local + fixes)[0]))
    assert_lawful_pass(audit(write_bag(tmp_path / "mocap", local + mocap)[0]))


def test_drones_in_a_room_are_not_taken_to_be_3_m_wide(tmp_path):
    small = {name: lambda t, path=path: np.divide(path(t), 10) for name, path in PAIR.items()}
    bag = record(tmp_path, lambda now: {"/poses": now.poses(small)})
    with pytest.raises(InputError, match=r"above 1\.0 m.*--radius"):
        audit(bag)
    summary = audit(bag, radius=0.07)
    assert (summary["collisions"], summary["min_separation"]) == (0, pytest.approx(0.4))


def odometry(now):
    paths = {"uav1": eastward, "uav2": westward}
    return {f"/{name}/odom": now.plain(ODOMETRY, path(now.t)) for name, path in paths.items()}


@pytest.mark.parametrize("child", ["odom_ned", "odom"])
def test_frames_of_north_east_and_down_are_joined_in_enu(tmp_path, child):
    """In world_ned, each flies along its own x; b's frame faces west, from 3 m higher."""

    def messages(now):
        a, b = (f"{name}/{child}" for name in "ab")
        edges = (
            ("world_ned", a, (-2, -50, 0), math.pi / 2),
            ("world_ned", b, (2, 50, -3), -math.pi / 2),
        )
        return {
            "/a/odom": now.plain(ODOMETRY, (10 * now.t, 0, -10), frame=a),
            "/b/odom": now.plain(ODOMETRY, (10 * now.t, 0, -7), frame=b),
            "/tf_static": now.tf(*edges),
        }

    if child == "odom":  # whose z is down, though its name does not say so
        with pytest.raises(InputError, match="separate local frames"):
            audit(record(tmp_path, messages))
    else:
        assert_lawful_pass(audit(record(tmp_path, messages)))


def test_a_shared_frame_overrides_the_bags_transforms(tmp_path):
    def messages(now):
        paths = {"a": eastward, "b": westward}
        edges = ("world", "a/odom", (0, 0, 0)), ("world", "b/odom", (0, 20, 0))
        return {"/tf_static": now.tf(*edges)} | {
            f"/{n}/odom": now.plain(ODOMETRY, p(now.t), frame=f"{n}/odom") for n, p in paths.items()
        }

    bag = record(tmp_path, messages)
    assert audit(bag)["min_separation"] == pytest.approx(24)
    assert_lawful_pass(audit(bag, mapping={"shared_frame": True}))


@pytest.mark.parametrize(
    ("topic", "message", "unused"),
    [
        ("/vicon/red/red", lambda now: now.transform("map", "red", eastward(now.t)), ""),
        ("/vicon/cf7/cf7", lambda now: now.transform("map", "cf7", eastward(now.t)), ""),
        ("/camera/extrinsics", lambda now: now.transform("map", "camera", (0, -2, 10)), ""),
        ("/poses", lambda now: now.poses(PAIR), ":cf1, /poses:cf2"),
    ],
)
def test_motion_capture_beside_other_topics_adds_no_ghost(tmp_path, topic, message, unused):
    summary = audit(record(tmp_path, lambda now: odometry(now) | {topic: message(now)}))
    assert_lawful_pass(summary, ("uav1", "uav2"))
    assert f"not used: {topic}{unused}" in summary["notes"]


def test_motion_capture_gives_numbered_and_mapped_drones_and_stands_in_for_ignored(tmp_path):
    paths = {"red": eastward, "blue": westward, "cf3": lambda t: (0, 48 - 10 * t, 30)}
    bag = record(tmp_path, lambda now: odometry(now) | {"/poses": now.poses(paths)})
    for mapping, names in (
        ({}, ["cf3", "uav1", "uav2"]),
        ({"drones": {"kite": "/poses:red"}}, ["cf3", "kite", "uav1", "uav2"]),
        ({"ignore": ["uav1", "uav2"]}, ["blue", "cf3", "red"]),
    ):
        assert [each["drone"] for each in audit(bag, mapping=mapping)["sources"]] == names


def test_a_cameras_mount_does_not_stand_for_its_drone(tmp_path):
    def messages(now):
        return {
            "/a/mavros/local_position/odom": now.plain(ODOMETRY, eastward(now.t)),
            "/a/camera/extrinsics": now.transform("base_link", "camera", (0.1, 0, 0)),
            "/b/odom": now.plain(ODOMETRY, westward(now.t)),
        }

    assert_lawful_pass(audit(record(tmp_path, messages)))


@pytest.mark.parametrize("kind", ["Odometry", "GlobalPosition"])
def test_px4s_copies_are_refused_with_the_remedy(tmp_path, kind):
    def messages(now):
        own = {f"/px4_{k}/fmu/out/own": now.px4(kind, (10 * now.t, 0, 10)) for k in (1, 2)}
        return odometry(now) | own

    with pytest.raises(InputError, match=r"`ignore: \[px4_1, px4_2\]`"):
        audit(bag := record(tmp_path, messages))
    assert_lawful_pass(audit(bag, mapping={"ignore": ["px4_1", "px4_2"]}), ("uav1", "uav2"))


@pytest.mark.parametrize(
    ("topic", "frame", "hits"),
    [("/tf", "cf2", 1), ("/tf", "red/base_link", 1), ("/tf", "lamp", 0), ("/tf_static", "cf2", 0)],
)
def test_a_drone_that_holds_exactly_still_on_tf_is_judged(tmp_path, topic, frame, hits):
    def messages(now):
        edges = {"/tf": [("world", "cf1", eastward(now.t))]}
        edges.setdefault(topic, []).append(("world", frame, (0, -2, 10)))
        return {name: now.tf(*some) for name, some in edges.items()}

    summary = audit(record(tmp_path, messages))
    assert (summary["drones"], summary["collisions"]) == (1 + hits, hits)
