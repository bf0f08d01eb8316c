"""Every sign of an aircraft is used, explained or named, and nothing is counted twice."""

import math

import numpy as np
import pytest
from analysis.bagging import EPOCH, FIX, ODOMETRY, POSE, STRING, open_writer, store, write_bag
from analysis.flights import (
    assert_lawful_pass,
    audit,
    eastward,
    stream,
    times,
    westward,
    write_rows,
)
from analysis.logs import append_to_tlog, write_dataflash, write_tlog, write_ulog
from analysis.test_other_stacks import odometry, record

from swarm.common.errors import InputError
from swarm.messages import protocol
from swarm.messages.fleet import Description, encode_description
from swarm.messages.motion import encode_odometry
from swarm.messages.status import Status, encode_statuses
from swarm.world.records import Phase

PAIR = stream("/a/odom", eastward) + stream("/b/odom", westward)
NAN = (math.nan,) * 3


def only_line(summary):
    (line,) = summary["unobserved"]
    return line


def hop(x, start, end, z=0.0):
    """Stands at x, and is 5 m up between `start` and `end`."""
    return lambda t: (
        x,
        1 + 0.01 * t,
        z + float(np.interp(t, [start, start + 1, end - 1, end], [0, 5, 5, 0])),
    )


@pytest.mark.parametrize(
    ("entries", "line"),
    [
        (stream("/c/odom", lambda t: NAN), "c was never observed: /c/odom holds no valid"),
        (stream("/c/pose", lambda t: (0, 0, 0), POSE), "c was never observed"),
        (stream("/c/fix", eastward, FIX, status=-1), "c was never observed: /c/fix"),
        ([("/c/mavros/state", STRING, EPOCH, {})], "c was never observed: /c/mavros/state is a"),
        ([("/uav7/rssi", STRING, EPOCH, {})], "uav7 was never observed"),
        ([(f"/{name}/battery", STRING, EPOCH, {}) for name in "ac"], "c was never observed"),
    ],
)
def test_a_drone_with_no_position_is_named_until_it_is_ignored(tmp_path, entries, line):
    bag, _ = write_bag(tmp_path / "bag", PAIR + entries)
    assert only_line(audit(bag)).startswith(line)
    assert_lawful_pass(audit(bag, mapping={"ignore": ["c", "uav7"]}))


def test_topics_that_show_no_further_drone_raise_no_alarm(tmp_path):
    topics = "/rosout /camera/info /a/mavros/state /uav9/cmd_vel /station/joy"
    entries = [(topic, STRING, EPOCH, {}) for topic in topics.split()]
    entries += stream("/a/fix", eastward, FIX, status=-1)
    assert_lawful_pass(audit(write_bag(tmp_path / "bag", PAIR + entries)[0]))


def test_a_bag_with_no_positions_is_named_unless_it_is_of_a_known_drone(tmp_path):
    write_bag(tmp_path / "poses", PAIR)
    write_bag(tmp_path / "video", [("/a/image", STRING, EPOCH, {})])
    assert_lawful_pass(audit(tmp_path))
    write_bag(tmp_path / "third", [("/imu", STRING, EPOCH, {})])
    assert "third has no topic of positions" in only_line(audit(tmp_path))


def test_every_file_of_a_folder_is_read_explained_or_named(tmp_path):
    (deep := tmp_path / "day" / "site").mkdir(parents=True)
    write_ulog(deep / "a.ulg", eastward, 1)
    write_dataflash(tmp_path / "b.backup", westward, 2)
    (tmp_path / "README").write_text("Two drones, flown on 2025-06-15.\nWind 3 m/s.\n")
    (tmp_path / "loop").symlink_to(tmp_path)
    for name in ("b.kmz", "fleet.yaml", "photo.JPG", ".DS_Store"):
        (tmp_path / name).write_bytes(b"\0\1")
    assert_lawful_pass(audit(tmp_path), error=0.02)
    (tmp_path / "c.dat").write_bytes(bytes(range(256)))
    assert "c.dat: not a bag" in only_line(audit(tmp_path))
    assert_lawful_pass(audit(tmp_path, mapping={"ignore": ["*.dat"]}), error=0.02)


def test_bare_bag_files_in_one_folder_are_separate_drones(tmp_path):
    (folder := tmp_path / "day").mkdir()
    for name, way in (("a", eastward), ("b", westward)):
        bag, _ = write_bag(tmp_path / name, stream("/odom", way))
        next(bag.glob("*.mcap")).rename(folder / f"{name}.mcap")
    assert_lawful_pass(audit(folder))


def test_a_system_whose_estimator_disowns_its_positions_is_named(tmp_path):
    good = write_tlog(tmp_path / "a.tlog", eastward, 1)
    blind = write_tlog(tmp_path / "b.tlog", westward, 2, lost_at=0)
    assert only_line(audit(good, blind)).startswith("b was never observed: the estimator")
    with pytest.raises(InputError, match=r"estimator of system 1 .* disowned every position"):
        audit(blind)


@pytest.mark.parametrize(("mode", "lines"), [(128, 1), (0, 0)])
def test_a_system_that_sends_only_heartbeats_counts_if_it_is_armed(tmp_path, mode, lines):
    log = write_tlog(tmp_path / "gcs.tlog", eastward, 1)
    append_to_tlog(log, 7, 1, lambda link: [(3, link.heartbeat_encode(2, 3, mode, 0, 4))])
    append_to_tlog(log, 255, 0, lambda link: [(3, link.heartbeat_encode(6, 8, 192, 0, 4))])
    assert [line[:5] for line in audit(log)["unobserved"]] == ["gcs_7"] * lines


def test_a_name_with_only_blank_rows_or_no_heights_is_named(tmp_path):
    path = write_rows(tmp_path / "t.csv", a=eastward, b=lambda t: NAN)
    assert only_line(audit(path)).startswith("b was never observed: none of its rows")
    write_rows(path, a=eastward, b=lambda t: (*westward(t)[:2], math.nan))
    assert only_line(audit(path)) == "b: no heights, though others have them"


def test_a_body_that_moves_by_itself_may_be_a_drone(tmp_path):
    paths = {"red": eastward, "kite": lambda t: (0, t, 30), "pad": lambda t: (3, 3, 0)}
    bag = record(tmp_path, lambda now: odometry(now) | {"/poses": now.poses(paths)})
    assert only_line(audit(bag)).startswith("/poses:kite moves apart from every drone")
    assert_lawful_pass(audit(bag, mapping={"ignore": ["kite"]}), ("uav1", "uav2"))


def test_topics_that_begin_together_but_part_are_not_taken_for_one_drone(tmp_path):
    entries = stream("/odom/red", eastward) + stream("/odom/tan", lambda t: (-50, 3 * t - 1, 10))
    assert "/odom/tan moves apart" in only_line(audit(write_bag(tmp_path / "bag", entries)[0]))


def test_a_slow_file_of_another_drone_does_not_pass_for_outliers(tmp_path):
    write_bag(tmp_path / "one", stream("/uav/odom", eastward, at=times(50)))
    write_bag(tmp_path / "two", stream("/uav/odom", westward, at=times(1, start=0.01)))
    assert "in different places at one time" in audit(tmp_path)["unobserved"][0]


@pytest.mark.parametrize(("shift", "drones"), [(1.5, 2), (20, 3)])
def test_a_topic_that_repeats_a_drone_is_that_drone(tmp_path, shift, drones):
    copy = stream("/pose", lambda t: np.add(eastward(t), (0, 0, shift)), POSE, times(30))
    summary = audit(write_bag(tmp_path / "bag", PAIR + copy)[0])
    assert (summary["drones"], summary["collisions"], summary["unobserved"]) == (drones, 0, [])


def test_an_aircraft_in_its_own_log_and_the_stations_is_one_but_two_logs_are_two(tmp_path):
    write_ulog(tmp_path / "a.ulg", eastward, 1)
    write_ulog(tmp_path / "b.ulg", westward, 2)
    write_tlog(tmp_path / "gcs.tlog", eastward, 1)
    assert_lawful_pass(audit(tmp_path), error=0.02)
    write_ulog(tmp_path / "c.ulg", lambda t: np.add(westward(t), (0, 1, 0)), 3)
    assert audit(tmp_path)["collisions"] == 1


def test_another_topic_shows_a_flight_that_the_chosen_one_missed(tmp_path):
    entries = stream("/a/odom", eastward) + stream("/b/pose", hop(0, 2, 9), POSE)
    entries += stream("/b/odom", hop(0, 2, 9), at=times(end=1))
    (gap,) = audit(write_bag(tmp_path / "bag", entries)[0])["gaps"]
    assert (gap["drone"], gap["start"]) == ("b", 1)


def test_logs_that_never_overlap_are_said_not_to(tmp_path):
    for name, start in (("a", 0), ("b", 200_000)):
        way, at = hop(0, start + 2, start + 8), times(5, start, start + 10)
        write_ulog(tmp_path / f"{name}.ulg", way, 1, lambda t, way=way: way(t)[2] == 0, at=at)
    summary = audit(tmp_path)
    assert summary["unobserved"] == []
    assert any("a, b never flew together" in note for note in summary["notes"])


def test_rows_may_end_in_a_hover_only_where_the_ground_has_no_rows(tmp_path):
    path = write_rows(tmp_path / "t.csv", a=hop(0, 1, 9), b=(hop(9, 1, 9), times(end=5)))
    assert only_line(audit(path)) == "b was unobserved from 5.0 s to 10.0 s"
    write_rows(path, a=(hop(0, 1, 9), times(end=5)), b=(hop(9, 1, 9), times(end=5)))
    assert only_line(audit(path)) == "the recording ends with a, b still in the air"


FLIGHTS = {"a": [(0, 10), (40, 50)], "b": [(2, 60)]}


def onboard_bag(folder, name, start, end, released):
    """As an aircraft records: from just before its take-off from a raised pad, until it lands."""
    statuses = "diagnostic_msgs/msg/DiagnosticArray"
    with open_writer(folder / name / f"flight{start:06}", "mcap") as writer:
        odom, status, fleet = (
            writer.add_connection(topic, kind, typestore=store())
            for topic, kind in (
                (f"/{name}/odom", ODOMETRY),
                (f"/{name}/autopilot", statuses),
                ("/fleet", statuses),
            )
        )
        for t in times(4, start, end):
            stamp, flying = round((EPOCH + t) * 1e9), start + 1 < t < end - 1
            place = hop(20 * (name == "b"), start + 1, end - 1, z=2)(t)
            said = protocol.encode(stamp, protocol.VehicleStatus(airborne=flying))
            if released:
                said = encode_statuses(stamp, [Status("autopilot", values={"airborne": flying})])
            writer.write(status, stamp, said)
            writer.write(odom, stamp, encode_odometry(stamp, name, (*place, 0, 0, 0, 0)))
            for other, spans in FLIGHTS.items():
                up = any(first < t <= last for first, last in spans)
                about = Description(other, 0.5, phase=Phase.CRUISE if up else Phase.LANDED)
                writer.write(fleet, stamp, encode_description(stamp, about))


@pytest.mark.parametrize("released", [False, True])
def test_a_days_onboard_bags_are_safe_only_if_none_is_missing(tmp_path, released):
    for name, flights in FLIGHTS.items():
        (tmp_path / name).mkdir()
        for start, end in flights:
            onboard_bag(tmp_path, name, start, end, released)
    summary = audit(tmp_path)
    assert (summary["drones"], summary["unobserved"]) == (2, [])
    line = only_line(audit(tmp_path, mapping={"ignore": ["a/flight000040"]}))
    assert line.startswith("a was unobserved from 10.0 s to 4")
    assert only_line(audit(tmp_path / "b")).startswith("a was never observed: /fleet says")
