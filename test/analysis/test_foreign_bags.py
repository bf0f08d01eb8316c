import json
from contextlib import suppress

import numpy as np
import pytest
from analysis.bagging import EPOCH, FIX, FORMATS, ODOMETRY, POSE, STRING, write_bag
from analysis.flights import HOME, assert_lawful_pass, audit, eastward, stream, times, westward

from swarm.analysis.dataset import Stream, StreamType
from swarm.analysis.mapping import Mapping
from swarm.analysis.naming import name_streams
from swarm.analysis.transforms import TransformTree
from swarm.common.errors import InputError


@pytest.fixture
def bag(tmp_path):
    def write(*streams, name="bag", **options):
        entries = [entry for entries in streams for entry in entries]
        return write_bag(tmp_path / name, entries, **options)[0]

    return write


def from_origin(path):
    return lambda t: tuple(np.subtract(path(t), path(0)))


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_same_figures(bag, form):
    chat = [("/chat", STRING, EPOCH, {})]
    path = bag(stream("/a/odom", eastward), stream("/b/pose", westward, POSE), chat, form=form)
    assert_lawful_pass(audit(path))


@pytest.mark.parametrize("options", [{}, {"form": "ros1"}, {"little_endian": False}])
@pytest.mark.parametrize("kind", [ODOMETRY, POSE, FIX])
@pytest.mark.parametrize("frame", ["", "map", "world", "shared_frame"])
def test_each_type_is_read_at_any_alignment_and_byte_order(bag, options, kind, frame):
    one, two = (
        stream(topic, path, kind, times(2), frame=frame)
        for topic, path in (("/a/x", eastward), ("/b/x", westward))
    )
    summary = audit(bag(one, two, **options))
    assert_lawful_pass(summary, error=0.01)
    assert not any("disagree" in note for note in summary["notes"])


def test_streams_of_different_rates_are_put_on_one_clock(bag):
    fast, slow = times(47), times(1.3, start=0.37, end=10.4)
    assert_lawful_pass(
        audit(bag(stream("/a/o", eastward, at=fast), stream("/b/o", westward, at=slow)))
    )


@pytest.mark.parametrize("twist", [(0, 0, 0), (-10, 0, 0)])
def test_a_twist_that_is_blank_or_in_the_world_frame_is_not_believed(bag, twist):
    summary = audit(bag(stream("/a/odom", eastward), stream("/b/odom", westward, twist=twist)))
    assert_lawful_pass(summary)
    assert any(note.startswith("b: velocities disagree") for note in summary["notes"])


@pytest.mark.parametrize("fields", [{"clock": 3.0}, {"clock": 20 - EPOCH}, {"t": 0.0}])
def test_a_wrong_clock_gives_way_to_the_recorder(bag, fields):
    summary = audit(bag(stream("/a/odom", eastward), stream("/b/odom", westward, **fields)))
    assert_lawful_pass(summary)
    assert any("times of recording" in note for note in summary["notes"])


def test_a_clock_that_jumps_when_gps_locks(bag):
    before = stream("/b/odom", westward, at=times(end=2.9), clock=-EPOCH)
    after = stream("/b/odom", westward, at=times(start=3))
    assert_lawful_pass(audit(bag(stream("/a/odom", eastward), before, after)))


def test_separate_local_frames_are_refused_until_something_ties_them(bag):
    local = stream("/a/odom", from_origin(eastward)), stream("/b/odom", from_origin(westward))
    path = bag(*local)
    with pytest.raises(InputError, match="separate local frames: a and b both begin"):
        audit(path)
    offsets = {"a": {"offset": eastward(0)}, "b": {"offset": westward(0)}}
    assert_lawful_pass(audit(path, mapping={"drones": offsets}))
    assert audit(path, mapping={"shared_frame": True})["collisions"] == 1
    fixes = stream("/a/fix", eastward, FIX), stream("/b/fix", westward, FIX)
    assert_lawful_pass(audit(bag(*local, *fixes, name="gps")), error=0.01)


def test_frames_named_after_their_drones_are_separate(bag):
    one = stream("/a/odom", eastward, frame="a/odom")
    with pytest.raises(InputError, match="a is in 'a/odom' and b is in 'b/odom'"):
        audit(bag(one, stream("/b/odom", westward, frame="b/odom")))


@pytest.mark.parametrize(("shift", "kind"), [(0, "Odometry"), (30, "NavSatFix")])
def test_local_positions_serve_only_if_gps_bears_them_out(bag, shift, kind):
    local = stream("/a/odom", eastward), stream("/b/odom", lambda t: np.add(westward(t), shift))
    summary = audit(bag(*local, stream("/a/fix", eastward, FIX), stream("/b/fix", westward, FIX)))
    assert_lawful_pass(summary, error=0.01)
    assert {source["kind"] for source in summary["sources"]} == {kind}


def test_gps_and_local_positions_mix_only_with_an_origin(bag):
    path = bag(stream("/a/odom", eastward), stream("/b/fix", westward, FIX))
    with pytest.raises(InputError, match="origin"):
        audit(path)
    assert_lawful_pass(audit(path, mapping={"origin": HOME}), error=0.01)


def test_a_lost_fix_is_unobserved(bag):
    lost = stream("/b/fix", westward, FIX, times(start=4.1, end=5.9), status=-1)
    kept = stream("/b/fix", westward, FIX, times(end=4) + times(start=6))
    (gap,) = audit(bag(stream("/a/fix", eastward, FIX), lost, kept))["gaps"]
    assert (gap["drone"], gap["start"], gap["end"]) == ("b", 4, 6)


def test_a_hovering_drone_that_falls_silent_is_unobserved(bag):
    silent = stream("/b/odom", lambda t: (0, 0, 10), at=times(end=3))
    (gap,) = audit(bag(stream("/a/odom", eastward), silent))["gaps"]
    assert (gap["drone"], gap["start"], gap["end"]) == ("b", 3, 10)


def test_a_cut_bag_gives_what_came_before_and_says_so(bag):
    path = bag(stream("/a/odom", eastward), stream("/b/odom", westward)) / "bag.mcap"
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    summary = audit(path)
    assert "cut short" in summary["unobserved"].pop()
    assert_lawful_pass(summary)


def test_several_bags_make_one_flight(bag):
    first = bag(stream("/a/odom", eastward, at=times(end=5)), name="one")
    second = bag(stream("/a/odom", eastward, at=times(start=5)), name="two", form="ros1")
    third = bag(stream("/odom", westward), name="b", form="sqlite3")
    assert_lawful_pass(audit(first, second, third))
    assert_lawful_pass(audit(first.parent))


def test_two_drones_under_one_name_are_never_taken_for_one(bag):
    first = bag(stream("/uav/odom", eastward), name="one")
    second = bag(stream("/uav/odom", westward, at=times(start=0.03, end=10.1)), name="two")
    with pytest.raises(InputError, match="two drones shared the name; name each with --map"):
        audit(first, second)
    assert_lawful_pass(audit(first, second, mapping={"drones": {"a": "one"}}), ("a", "uav"))


def test_the_lowest_gps_altitude_is_the_ground_unless_it_is_flown(bag):
    parked = stream("/a/fix", lambda t: (0, 0, 0), FIX)
    rising = stream("/b/fix", lambda t: (1, 0, max(t - 4, 0)), FIX)
    assert audit(bag(parked, rising, name="up"))["collisions"] == 0
    diving = stream("/b/fix", lambda t: (10 * t - 70, 0, max(20 - 5 * t, 0)), FIX)
    assert audit(bag(parked, diving))["collisions"] == 1


def test_one_topic_may_carry_every_drone(bag):
    path = bag(stream("/all", eastward, child="a"), stream("/all", westward, child="b"))
    assert_lawful_pass(audit(path))


def test_a_mapping_names_and_drops_drones(bag):
    ball = stream("/ball/pose", lambda t: (0, 2, 10), POSE)
    path = bag(stream("/x/odom", eastward), stream("/y/setpoint", westward), ball)
    mapping = {"drones": {"a": "x", "b": "/y/setpoint"}, "ignore": ["ball"]}
    assert_lawful_pass(audit(path, mapping=mapping))
    with pytest.raises(InputError, match=r"'/z/odom' is not .* /x/odom"):
        audit(path, mapping={"drones": {"a": "/z/odom"}})


def test_no_usable_topic_lists_those_that_there_are(bag):
    path = bag([("/chat", STRING, EPOCH, {})], stream("/a/goal", eastward, POSE))
    with pytest.raises(InputError, match=r"(?s)no usable topic.*/a/goal.*/chat \(std_msgs/msg/Str"):
        audit(path)


@pytest.mark.parametrize(
    ("topics", "names"),
    [
        ("/u1/mavros/local_position/odom /u1/mavros/global_position/raw/fix /u2/odom", "u1 u2"),
        ("/vrpn_client_node/cf1/pose /vrpn_client_node/cf2/pose /cf1/odom", "cf1 cf2"),
        ("/model/x500_0/odometry /model/x500_1/odometry /move_base_simple/goal", "x500_0 x500_1"),
        ("/drone_0_visual_slam/odom /drone_1_visual_slam/odom", "drone_0 drone_1"),
        ("/red/a/odom /blue/a/odom /red/b/odom", "blue/a b red/a"),
        ("/a/odom /a/mapper/odom /a/mavros/setpoint_position/local /target/odom", "a target"),
        ("/mavros/local_position/pose /odom", "flight"),
        ("/uav1_odom /uav2_odom", "uav1 uav2"),
    ],
)
def test_drones_are_named_by_namespace(topics, names):
    streams = [Stream("flight.mcap", topic, StreamType.ODOMETRY) for topic in topics.split()]
    assert set(name_streams(dict.fromkeys(streams, (0, 0)), Mapping(), TransformTree())) == set(
        names.split()
    )


@pytest.mark.parametrize("form", ["mcap", "mcap-storage", "sqlite3", "ros1", "ros1-lz4"])
def test_damage_anywhere_gives_a_result_or_a_message(bag, form):
    at = times(2, start=4, end=6)
    path = bag(stream("/a/odom", eastward, at=at), stream("/b/x", westward, POSE, at), form=form)
    file = next(path.glob("bag.*")) if path.is_dir() else path
    whole, rng, results = file.read_bytes(), np.random.default_rng(1), 0
    for _ in range(25):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.choice(np.flatnonzero(damaged), 4)] = rng.integers(256, size=4)
        file.write_bytes(damaged)
        with suppress(InputError):
            results += bool(json.dumps(audit(file), allow_nan=False))
    assert results


@pytest.mark.parametrize(
    ("topic", "kind", "names"),
    [
        ("/odom/{}", ODOMETRY, ("alpha", "bravo")),
        ("/{}_odom", ODOMETRY, ("alpha", "bravo")),
        ("/{}", ODOMETRY, ("odom1", "odom2")),
        ("/pose_{}", POSE, ("cf_1", "cf_2")),
        ("/poses/{}", POSE, ("red", "tan")),
        ("/mavros/{}/local_position/odom", ODOMETRY, ("uav1", "uav2")),
        ("/ap/{}/pose/filtered", POSE, ("v1", "v2")),
        ("/fix/{}", FIX, ("alpha", "bravo")),
    ],
)
def test_drones_that_no_namespace_tells_apart_are_not_taken_for_one(bag, topic, kind, names):
    ways = zip(names, (eastward, westward), strict=True)
    path = bag(*(stream(topic.format(name), way, kind) for name, way in ways))
    assert_lawful_pass(audit(path, mapping={"shared_frame": True}), names, error=0.01)


def test_numbered_drones_without_a_namespace_may_be_in_separate_frames(bag):
    ways = {"/odom/uav1": eastward, "/odom/uav2": westward}
    with pytest.raises(InputError, match="uav1 and uav2 both begin at the origin"):
        audit(bag(*(stream(topic, from_origin(way)) for topic, way in ways.items())))


@pytest.mark.parametrize("other", ["/odom_wheel", "/odom_filtered"])
def test_two_estimates_of_one_drone_stay_one(bag, other):
    way = from_origin(eastward) if other == "/odom_filtered" else eastward
    assert audit(bag(stream("/odom_raw", eastward), stream(other, way)))["drones"] == 1


def test_a_frame_of_north_east_and_down_does_not_mirror_the_pass(bag):
    def ned(way):
        return lambda t: (way(t)[1], way(t)[0], -way(t)[2])

    one = stream("/a/odom", ned(eastward), frame="map_ned")
    for frame, way in (("map_ned", ned(westward)), ("map", westward)):
        summary = audit(bag(one, stream("/b/odom", way, frame=frame), name=frame))
        assert_lawful_pass(summary)
        assert not any("disagree" in note for note in summary["notes"])
    assert "the frames map, map_ned were taken to be one" in summary["notes"]
