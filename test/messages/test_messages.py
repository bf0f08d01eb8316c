"""The codecs against two independent ones: the rosbags library, and SciPy's rotations."""

import math

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from swarm.messages import fleet, flight, maps, motion, ranges, status, typestore
from swarm.messages.cdr import MessageError, Writer
from swarm.world.obstacles import Grid
from swarm.world.records import Phase

TYPES = get_typestore(Stores.ROS2_JAZZY)
ODOMETRY, MAP = "nav_msgs/msg/Odometry", "nav_msgs/msg/OccupancyGrid"
STAMP = 1_700_000_000_123_456_789
POSE = (1.0, -2.0, 10.0, math.pi / 2, 0.0, 3.0, -1.0)
GRID = Grid(np.array([[True, False, False], [False, False, True]]), 0.5, -1.0, 2.0)


def edited(raw, kind, edit, little=True):
    message = TYPES.deserialize_cdr(raw, kind)
    edit(message)
    return bytes(TYPES.serialize_cdr(message, kind, little_endian=little))


def turn(orientation, rotation):
    orientation.x, orientation.y, orientation.z, orientation.w = rotation.as_quat()


@pytest.mark.parametrize("name", ["a", "ab", "abc", "abcd", "abcdefgh", "ñandú"])
def test_the_pose_types_are_byte_for_byte_what_rosbags_writes(name):
    written = {
        ODOMETRY: motion.encode_odometry(STAMP, name, POSE),
        "geometry_msgs/msg/TwistStamped": motion.encode_command(motion.Command(STAMP, 1, 2, 3, 4)),
        "geometry_msgs/msg/PoseStamped": motion.encode_goal(STAMP, np.float32(1), 2),
    }
    for kind, raw in written.items():
        assert edited(raw, kind, lambda _: None) == raw


def test_each_value_is_in_its_field():
    def read(raw, kind):
        return TYPES.deserialize_cdr(raw, kind.replace("/", "/msg/"))

    said = status.Status("name", status.Level.ERROR, "text", {"key": "1.5"}, "hardware")
    raw = status.encode_statuses(STAMP, [said])
    (entry,) = read(raw, "diagnostic_msgs/DiagnosticArray").status
    assert (entry.name, entry.level, entry.message, entry.hardware_id) == (*said[:3], "hardware")
    assert status.decode_statuses(raw) == (STAMP, [said])
    info = read(maps.encode_map(STAMP, GRID), "nav_msgs/OccupancyGrid").info
    assert (info.width, info.height, info.resolution, info.origin.position.y) == (3, 2, 0.5, 2)
    raw = motion.encode_transforms([motion.Motion(STAMP, "a", motion.Pose(*POSE))])
    (stamped,) = read(raw, "tf2_msgs/TFMessage").transforms
    assert (stamped.child_frame_id, stamped.transform.translation.z) == ("a", 10)
    assert stamped.transform.rotation.z == pytest.approx(math.sqrt(0.5))
    assert read(motion.encode_clock(STAMP), "rosgraph_msgs/Clock").clock.nanosec == 123_456_789


def test_strings_and_counts():
    assert typestore.decode_string(b"\0\1\0\0\3\0\0\0hi\0") == "hi"
    assert typestore.decode_string(typestore.serialize("std_msgs/String", "ñandú")) == "ñandú"
    assert typestore.decode_uint32(typestore.encode_uint32(2**32 + 7)) == 7
    with pytest.raises(MessageError):
        typestore.decode_string(typestore.encode_uint32(999))


def test_the_twist_is_in_the_body_frame():
    message = TYPES.deserialize_cdr(motion.encode_odometry(1_500_000_000, "a", POSE), ODOMETRY)
    linear, stamp = message.twist.twist.linear, message.header.stamp
    assert (linear.x, linear.y, linear.z) == pytest.approx((3, 0, -1))  # facing north, flying north
    assert (stamp.sec, stamp.nanosec, message.header.frame_id) == (1, 500_000_000, "map")


@pytest.mark.parametrize("little", [True, False])
def test_odometry_is_read_at_any_attitude_and_byte_order(little):
    for rotation in Rotation.random(20, random_state=1):
        raw = motion.encode_odometry(7, "a", POSE)
        raw = edited(raw, ODOMETRY, lambda m, r=rotation: turn(m.pose.pose.orientation, r), little)
        pose = motion.decode_odometry(raw).pose
        assert pose[4:] == pytest.approx(rotation.apply([3, 0, -1]))
        assert pose.yaw == pytest.approx(rotation.as_euler("ZYX")[0])


@pytest.mark.parametrize("bad", [math.nan, math.inf, -1e30])
@pytest.mark.parametrize("part", ["position", "orientation", "linear"])
def test_unsound_odometry_is_refused(part, bad):
    def spoil(message):
        getattr(message.twist.twist if part == "linear" else message.pose.pose, part).y = bad

    with pytest.raises(MessageError):
        motion.decode_odometry(edited(motion.encode_odometry(0, "a", POSE), ODOMETRY, spoil))


@pytest.mark.parametrize(
    ("kind", "raw", "decode"),
    [
        (ODOMETRY, motion.encode_odometry(0, "a", POSE), motion.decode_odometry),
        (MAP, maps.encode_map(0, GRID), maps.decode_map),
        ("geometry_msgs/msg/PoseStamped", motion.encode_goal(0, 1, 2), motion.decode_goal),
    ],
    ids=["odometry", "map", "goal"],
)
def test_another_frame_and_a_short_message_are_refused(kind, raw, decode):
    with pytest.raises(MessageError, match="base_link"):
        decode(edited(raw, kind, lambda m: setattr(m.header, "frame_id", "base_link")))
    for size in range(36):
        with pytest.raises(MessageError):
            decode(raw[:size])


@pytest.mark.parametrize("degrees", [0, 30, 90, 180, 217])
def test_a_turned_map_covers_all_of_its_obstacles(degrees):
    rotation = Rotation.from_euler("z", degrees, degrees=True)
    raw = edited(maps.encode_map(0, GRID), MAP, lambda m: turn(m.info.origin.orientation, rotation))
    grid, rng = maps.decode_map(raw), np.random.default_rng(0)
    for row, column in np.argwhere(GRID.occupied):
        inside = (rng.uniform(0.001, 0.999, (200, 3)) + np.array([column, row, 0])) * 0.5
        x, y, _ = (rotation.apply(inside) + np.array([GRID.x - grid.x, GRID.y - grid.y, 0])).T
        assert grid.occupied[(y // 0.5).astype(int), (x // 0.5).astype(int)].all()
    assert grid.occupied.sum() <= (2 if degrees % 90 == 0 else 18)


@pytest.mark.parametrize("degrees", [0, 30, 90, 217])
def test_a_turned_map_leaves_none_of_its_unknown_cells_free(degrees):
    rotation, rng = Rotation.from_euler("z", degrees, degrees=True), np.random.default_rng(0)
    cells = rng.choice(np.array([-1, 0, 100], np.int8), (30, 20), p=[0.05, 0.93, 0.02])

    def fill(message):
        turn(message.info.origin.orientation, rotation)
        message.data = cells.ravel()

    grid = maps.decode_map(edited(maps.encode_map(0, Grid(cells > 0, 0.5, 0.0, 0.0)), MAP, fill))
    for row, column in np.argwhere(cells < 0):
        inside = (rng.uniform(0.001, 0.999, (50, 3)) + np.array([column, row, 0])) * 0.5
        x, y, _ = ((rotation.apply(inside) - [grid.x, grid.y, 0]) // 0.5).astype(int).T
        assert (grid.unseen | grid.occupied)[y, x].all()
    assert grid.unseen.sum() <= (1 if degrees % 90 == 0 else 7) * (cells < 0).sum()


def test_a_description_keeps_every_digit_and_any_further_key():
    said = fleet.Description("a", 0.1 + 0.2, 0.045, 15.0, 5.0, 1 / 3, 0.0, Phase.BLOCKED, 2, "x", 9)
    said = said._replace(extras={"origin": "1 2 3"})
    assert fleet.decode_descriptions(fleet.encode_description(0, said)) == (said,)


@pytest.mark.parametrize(
    "values", [{"radius": "nan"}, {"radius": -1}, {"phase": "?"}, {"revision": ""}]
)
def test_an_unsound_description_is_refused(values):
    with pytest.raises(MessageError):
        fleet.decode_descriptions(status.encode_statuses(0, [status.Status("a", values=values)]))


def test_a_record_of_another_format_is_refused():
    with pytest.raises(MessageError, match="format"):
        flight.decode_gate(flight.encode_record("gate", 0, "", {"format": "2", "messages": 1}))


def test_a_scan_of_too_many_beams_is_refused():
    head = Writer().header(0).numbers("f", 0, 1, 1e-5, 0, 0, 0.1, 30)
    with pytest.raises(MessageError, match="100,001 beams"):
        ranges.decode_scan(head.numbers("I", 100_001).octets(bytes(400_008)).done())
