"""What the recorder's nodes leave on the disk, as rosbags and mcap read it."""

import random
import subprocess
import sys
import time

import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from graph import hosting
from mcap.records import Message
from mcap.stream_reader import StreamReader
from nav_msgs.msg import Odometry
from rosbags.highlevel import AnyReader

from swarm.common.errors import InputError
from swarm.messages import protocol
from swarm.messages.motion import encode_odometry
from swarm.messages.protocol import VehicleStatus
from swarm.messages.status import Status, encode_statuses
from swarm.ros.node import SwarmNode, latched
from swarm.ros.recorder_node import AircraftRecorderNode, RecorderNode
from swarm.world.fleet import Fleet

REPORT = encode_statuses(0, [Status("report")])


def odometry(stamp):
    return encode_odometry(stamp, "a", (0, 0, 10, 0, 0, 0, 0))


def counts(folder):
    with AnyReader([folder]) as bag:
        return {topic: info.msgcount for topic, info in bag.topics.items()}


def aircraft(graph, folder, **recording):
    fleet = Fleet(
        origin={"latitude": 0, "longitude": 0},
        bounds={"x": [-50, 50], "y": [-50, 50]},
        drones=[{"name": "a", "autopilot": "ardupilot", "pad": [3, 4]}],
        recording={"folder": folder, **recording},
    )
    node = graph.add(AircraftRecorderNode(fleet, "a"))
    send = node.writer(DiagnosticArray, "/a/autopilot")

    def report(armed, age=0):
        send(protocol.encode(time.time_ns() - age * 10**9, VehicleStatus(armed=armed)))

    return node, report


def full(_):
    raise OSError(28, "No space left on device")


def test_a_recorder_finds_a_pilot_and_writes_each_message_once(tmp_path):
    with hosting(bag=str(tmp_path / "bag")) as graph:
        recorder, pilot = graph.add(RecorderNode()), graph.add(SwarmNode("pilot"))
        announce = pilot.writer(DiagnosticArray, "/a/brief", latched())
        send = pilot.writer(Odometry, "/a/odom")
        graph.until(lambda: pilot.count_subscribers("/a/odom") == 2)  # reliable and best effort
        announce(REPORT)
        for tick in range(5):
            send(odometry(tick))
        recorder.close()
    found = counts(tmp_path / "bag")
    assert (found["/a/odom"], found["/a/brief"]) == (5, 1)


def test_a_disk_that_fills_ends_the_recorder_and_keeps_what_was_written(tmp_path, monkeypatch):
    with hosting(bag=str(tmp_path / "bag")) as graph:
        recorder, file = graph.add(RecorderNode()), tmp_path / "bag" / "bag_0.mcap"
        recorder.writer(Odometry, "/traffic")(odometry(7))
        graph.until(lambda: file.stat().st_size > 500)
        monkeypatch.setattr("os.fsync", full)
        graph.until(lambda: recorder.done)
        with pytest.raises(InputError, match="No space left"):
            recorder.close()
    with file.open("rb") as stream:
        first = next(each for each in StreamReader(stream).records if isinstance(each, Message))
    assert first.data.startswith(odometry(7))


def test_a_flight_on_a_full_disk_leaves_no_bag(tmp_path):
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("needs the right to make a mount namespace")
    script = """
    mount -t tmpfs -o size=4k none "$1"; head -c 4096 /dev/zero > "$1/filler"
    "$2" -m swarm fly headon --lockstep --record "$1/bag" >&2 || echo $?
    ls "$1"
    """
    command = ["unshare", "--mount", "sh", "-ec", script, "sh", tmp_path, sys.executable]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.stdout.split() == ["2", "filler"] and "No space left" in done.stderr, done.stderr


def test_an_aircrafts_bag_begins_before_arming_and_ends_at_disarming(tmp_path):
    topics = ["/a/decision", "/a/request", "/a/faults", "/orders", "/answers", "/a/brief"]
    with hosting() as graph:
        node, report = aircraft(graph, tmp_path)
        for topic in topics:
            node.writer(DiagnosticArray, topic, latched())(REPORT)
        for armed, age in [(False, 0), (True, 0), (False, 60), (True, 0), (False, 0), (False, 0)]:
            report(armed, age)  # one that is a minute old comes from a bag that is being played
        node.close()
    (bag,) = (tmp_path / "a").iterdir()
    found = {topic: count for topic, count in counts(bag).items() if count}
    assert found == dict.fromkeys(topics, 1) | {"/a/autopilot": 4}


def test_an_aircrafts_bags_stay_under_the_cap_and_each_has_the_pilots_config(tmp_path):
    with hosting() as graph:
        node, report = aircraft(graph, tmp_path, max_megabytes=20)
        node.writer(DiagnosticArray, "/a/brief", latched())(REPORT)
        send, noise = node.writer(Odometry, "/traffic"), random.Random(0)
        for _ in range(100):
            report(armed=True)
            send(odometry(0) + noise.randbytes(300_000))
        node.close()
    bags = list((tmp_path / "a").iterdir())
    assert len(bags) > 5 and min(bag.name for bag in bags) > "flight000002"
    assert sum(file.stat().st_size for bag in bags for file in bag.iterdir()) < 21e6
    assert all(counts(bag)["/a/brief"] == 1 for bag in bags)


def test_an_aircraft_reports_a_full_disk_and_leaves_no_empty_bag(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", full)
    with hosting() as graph:
        node, report = aircraft(graph, tmp_path)
        report(armed=True)
        graph.until(lambda: "No space left" in node.health()[0].message)
        assert not node.done and not list((tmp_path / "a").iterdir())
