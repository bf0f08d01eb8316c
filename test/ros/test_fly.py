"""Whole flights on real nodes, and their bags."""

import csv
import json
import os
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from graph import PATIENCE, swarm_process
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from swarm.analysis.flight import open_flight
from swarm.analysis.replay import Replay
from swarm.common import shipped
from swarm.common.errors import InputError
from swarm.pilot.model import Model
from swarm.ros.simulation import flight as plan

pytest.importorskip("rclpy")

SHORT = """
obstacles: [{center: [0, 14], radius: 2}]
on_arrival: land
drones:
  - {name: a, start: [-20, 0], goal: [20, 0]}
  - {name: b, start: [20, 0], goal: [-20, 0]}
  - {name: "no", start: [-14, 14], goal: [14, 15], vehicle: {radius: 1}}
"""
FIGURES = ("drones", "arrived", "collisions", "min_separation", "acr_conflicts")


def run(*arguments):
    out, err = (process := swarm_process(*arguments)).communicate(timeout=PATIENCE)
    assert process.returncode == 0, err
    return json.loads(out)


def places(path):
    with path.open() as file:
        return {(r["t"], r["drone"]): [float(r[a]) for a in "xyz"] for r in csv.DictReader(file)}


def agree(one, other):
    assert [one[key] for key in FIGURES] == pytest.approx([other[key] for key in FIGURES])
    assert sides(one) == sides(other)


def sides(summary):
    return [(met["kind"], met["drones"], met["compliant"]) for met in summary["encounters"]]


@pytest.fixture(scope="module")
def lossy(tmp_path_factory):
    """A folder with a recorded lockstep flight over a bad link, and its summary."""
    folder = tmp_path_factory.mktemp("a flight")
    scenario = folder / "short.yaml"
    scenario.write_text(SHORT + "link: {delay: 0.2, jitter: 0.1, loss: 0.3}\n")
    outputs = ("--tracks", folder / "flown.csv", "--record", folder / "bag", "--json")
    return folder, run("fly", scenario, "--lockstep", "--seed", 4, "--processes", 2, *outputs)


def test_lockstep_flies_the_tracks_of_the_simulator(lossy):
    folder, flown = lossy
    simulated = run(
        "sim", folder / "short.yaml", "--seed", 4, "--tracks", folder / "sim.csv", "--json"
    )
    one, other = places(folder / "flown.csv"), places(folder / "sim.csv")
    assert one.keys() == other.keys()
    assert np.abs(np.array([one[key] for key in other]) - list(other.values())).max() < 1e-6
    agree(flown, simulated)
    assert flown["interventions"] == simulated["interventions"]


def test_plugins_fly_on_nodes_as_in_the_simulator(tmp_path):
    (tmp_path / "short.yaml").write_text(SHORT + "time_limit: 40\nsafety: {lag: 0.1}")
    (code := tmp_path / "own.py").write_text(
        "def pilot(own, neighbors):\n"
        "    return own.preferred + len(neighbors.ages) * own.preferred[[1, 0, 2]] / [9, -9, 9]\n"
        "def model(drones, command):\n"
        "    return drones.velocity + (command - drones.velocity).clip(-0.5, 0.5)"
    )
    own = (tmp_path / "short.yaml", "--pilot", f"{code}:pilot", "--vehicle-model", f"{code}:model")
    flown, simulated = run("fly", *own, "--lockstep", "--json"), run("sim", *own, "--json")
    agree(flown, simulated)
    assert flown["plugins"] == simulated["plugins"] and len(flown["plugins"]) == 2


def test_the_bag_analyzes_as_the_live_monitor_judged(lossy):
    folder, flown = lossy
    with open_flight([folder / "bag"]) as flight:
        agree(flight.judge(), flown)


def test_the_bag_plays_to_a_monitor_node(lossy):
    folder, flown = lossy
    agree(run("replay", folder / "bag", "--live", "--speed", 100, "--json"), flown)


def test_other_tools_read_the_bag(lossy):
    folder, flown = lossy
    with AnyReader([folder / "bag"]) as bag:
        counts = {topic: info.msgcount for topic, info in bag.topics.items()}
        for connection, _, raw in bag.messages():
            bag.deserialize(raw, connection.msgtype)
    assert counts["/a/cmd_vel"] == counts["/a/odom"] == round(10 * flown["end_time"])
    assert counts["/traffic"] == 3 * counts["/a/odom"] and counts["/a/map"] == 1
    with (folder / "bag" / "bag_0.mcap").open("rb") as file:
        assert make_reader(file).get_summary().statistics.message_count == sum(counts.values())


def test_the_same_model_replays_the_same_commands(lossy):
    folder, flown = lossy
    result = run("replay", folder / "bag", "--commands", folder / "commands.csv", "--json")
    assert result["same_model"] and result["max_difference"] == 0
    assert result["compared"] == result["ticks"] == 3 * round(10 * flown["end_time"])
    assert len((folder / "commands.csv").read_text().splitlines()) == result["ticks"] + 1


def test_another_model_differs_and_meets_the_safeguards(lossy):
    class Broken(Model):
        def __call__(self, observations):
            return np.full((len(observations), 2), np.nan)

    result = Replay(lossy[0] / "bag", Broken(Path("planar")), ["a"]).run()
    assert result["differing"] > 5 and {span["drone"] for span in result["differences"]} == {"a"}
    assert "bad_command" in {span["reason"] for span in result["replayed_interventions"]}


def test_a_bag_is_never_overwritten(lossy):
    with pytest.raises(InputError, match="never overwritten"):
        plan.processes(plan.FlightOptions("headon", record=lossy[0] / "bag"))


def test_real_time_gives_the_simulators_verdict_and_replays(tmp_path):
    (tmp_path / "short.yaml").write_text(SHORT)
    flown = run("fly", tmp_path / "short.yaml", "--record", tmp_path / "bag", "--json")
    assert (flown["arrived"], flown["collisions"]) == (3, 0)
    assert ("head_on", ["a", "b"], False) not in sides(flown)
    result = Replay(tmp_path / "bag", Model()).run()
    assert result["max_difference"] == 0 and result["compared"] == result["ticks"] > 100


ENDLESS = """
time_limit: 900
drones:
  - {name: a, start: [0, 0], goal: [9000, 0]}
  - {name: b, start: [0, 20], goal: [9000, 20]}
"""


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_command_ends_every_process_and_leaves_a_usable_bag(tmp_path, number):
    (tmp_path / "old.csv").write_text("kept")
    outputs = ("--tracks", tmp_path / "old.csv", "--record", tmp_path / "bag")
    (far := tmp_path / "far.yaml").write_text(ENDLESS)
    with swarm_process("fly", far, *outputs, start_new_session=True) as process:
        next(line for line in process.stderr if "arrived" in line)
        started = children(process.pid)
        while ticks_on_disk(tmp_path / "bag", tmp_path / "copy") < 30:
            time.sleep(0.5)
        os.killpg(process.pid, number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    time.sleep(0.5)
    assert len(started) == 4 and not any(map(alive, started))
    assert (tmp_path / "old.csv").read_text() == "kept"
    assert (tmp_path / "bag" / "metadata.yaml").exists()


def test_a_node_that_dies_fails_the_flight_and_is_no_bad_input():
    with swarm_process("fly", "headon", "--json") as process:
        while len(started := children(process.pid)) < 3:
            assert process.poll() is None
            time.sleep(0.1)
        os.kill(started[-1], signal.SIGKILL)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (1, "") and "the pilot process ended" in err


def ticks_on_disk(bag, copy):
    """How many ticks replay from what is on the disk now, as if the recorder had been killed."""
    shutil.copytree(bag, copy, dirs_exist_ok=True)
    try:
        result = Replay(copy, Model()).run()
    except InputError:
        return 0
    assert result["differing"] == 0
    return result["compared"]


@pytest.mark.parametrize(
    ("flight", "words"),
    [
        (plan.FlightOptions("headon", model=Path("none.onnx")), "none.onnx"),
        (plan.FlightOptions("headon", external=("ghost",)), "ghost"),
        (plan.FlightOptions("nowhere.yaml"), "no such file"),
    ],
)
def test_bad_input_starts_nothing(flight, words):
    with pytest.raises(InputError, match=words):
        plan.processes(flight)


def test_the_pilots_get_the_file_of_a_model_that_is_named():
    *_, pilot = plan.processes(plan.FlightOptions("headon", model=Path("planar")))
    assert pilot.parameters["model"] == str(shipped.share() / "models" / "planar.onnx")


@pytest.mark.parametrize("name", ["headon", "overtake", "converge", "scenario", "playback"])
def test_launch_files_declare_their_arguments(name):
    pytest.importorskip("launch_ros")
    from launch.launch_description_sources import get_launch_description_from_python_launch_file

    path = shipped.share() / "launch" / f"{name}.launch.py"
    described = get_launch_description_from_python_launch_file(str(path))
    declared = {argument.name for argument in described.get_launch_arguments()}
    assert declared >= (
        {"bag", "rviz"} if name == "playback" else {"seed", "model", "rviz", "record"}
    )
