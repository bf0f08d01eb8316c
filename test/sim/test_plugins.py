"""The user's own pilots, reward terms and vehicle models."""

import sys
from pathlib import Path

import numpy as np
import pytest
from clusters import local_cluster
from flights import HEAD_ON, box, scenario, tracks, vectors

from swarm.common import plugins
from swarm.common.errors import InputError
from swarm.sim import evaluation
from swarm.sim.environment import Episode
from swarm.sim.pilots import PilotChoice
from swarm.sim.simulation import Simulation
from swarm.world.reward import Reward

FOLLOW = "def pilot(own, neighbors):\n    return own.preferred * {}\n"
PAIR = scenario(*HEAD_ON, time_limit=30)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in a folder of its own, which is the current one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    return write


def flown(pilot, flight=PAIR, vehicle_model=None):
    return tracks(PilotChoice(pilot, None, vehicle_model).simulation([flight], [0]))


@pytest.mark.parametrize("name", ["mine.py:pilot", "own_module:pilot", "own_package.inner:pilot"])
def test_a_pilot_that_follows_its_route_flies_as_the_built_in_one(write, name):
    for file in ("mine.py", "own_module.py", "own_package/inner.py"):
        write(file, FOLLOW.format(1))
    assert (flown(name) == flown("straight+filter")).all()
    assert (flown(f"{name}-filter") == flown("straight")).all()


def test_a_pilot_is_told_the_truth_and_each_drone_has_its_own_object(write):
    write(
        "spy.py",
        "seen = []\n"
        "class Spy:\n"
        "    def __call__(self, own, neighbors):\n"
        "        seen.append((self, own, neighbors, own.clearance([0, 20, 10])))\n"
        "        return own.preferred[:2]\n",
    )
    routes = ((-30, 0), (30, 0)), ((-30, 8), (30, 8)), ((-30, -5), (30, -5)), ((0, 900), (9, 900))
    track = flown("spy.py:Spy", scenario(*routes, obstacles=[box(-5, 30, 5, 40)]))
    seen = sys.modules[plugins.find("spy.py:Spy").load().__module__].seen
    assert len({id(each[0]) for each in seen}) == 4
    _, own, neighbors, clearance = [each for each in seen if each[0] is seen[0][0]][10]
    places, speeds = vectors(track[10]), vectors(track[10], "vx vy vz")
    assert own.time == 1 and own.position == pytest.approx(places[0], abs=1e-3)
    assert neighbors.positions == pytest.approx(places[[2, 1]], abs=1e-3)
    assert neighbors.velocities == pytest.approx(speeds[[2, 1]], abs=1e-3)
    assert clearance == pytest.approx(10, abs=1)


FAULTS = {
    "def pilot(own, neighbors):\n    return 1 / 0": "line 2: ZeroDivisionError",
    "def pilot(own, neighbors):\n    raise SystemExit": "line 2: SystemExit",
    "def pilot(own):\n    pass": "TypeError",
    "def pilot(own, neighbors):\n    pass": "returned None",
    "def pilot(own, neighbors):\n    return [1, 2, 3, 4]": r"shape \(4,\), not .* \(3,\) or \(2,\)",
    "def pilot(own, neighbors):\n    return [1, [2]]": r"returned \[1, \[2\]\]",
    "def pilot(own, neighbors):\n    return [float('nan'), 0]": "not finite",
    "def pilot(:": "SyntaxError.*line 1",
    "import absent_module": "line 1: ModuleNotFoundError",
    "pilot = 3": "no function or class named 'pilot'",
}


@pytest.mark.parametrize("source", FAULTS)
def test_a_fault_is_reported_with_the_plugins_name(write, source):
    write("bad.py", source)
    with pytest.raises(InputError, match=f"plug-in bad.py:pilot: .*{FAULTS[source]}"):
        flown("bad.py:pilot")


@pytest.mark.parametrize(
    "name", ["absent.py:pilot", "absent:pilot", "json.absent:f", "a b:c", "a:"]
)
@pytest.mark.usefixtures("write")
def test_a_wrong_name_is_refused(name):
    with pytest.raises(InputError, match=f"plug-in {name}"):
        PilotChoice(name).check()


def test_in_flight_a_fault_ends_in_braking(write):
    write("late.py", "def pilot(own, neighbors):\n    return own.preferred[: 3 * (own.time != 2)]")
    guidance = PilotChoice("late.py:pilot").guidance(PAIR, in_flight=True)
    speeds = tracks(Simulation([PAIR], [0], guidance))["vx"][:, 0]
    assert speeds[20] == pytest.approx(10) and not speeds[41:].any()
    assert "plug-in late.py:pilot: it returned shape (0,)" in guidance.error


@pytest.mark.parametrize("edited", ["mine.py", "gains/speed.py"])
def test_kept_results_are_redone_when_a_plugin_or_its_own_import_changes(write, edited):
    texts = {"mine.py": "from gains.speed import GAIN\n" + FOLLOW.format("GAIN * 1.0")}
    texts["gains/speed.py"] = "GAIN = 1.0"
    for name, text in texts.items():
        write(name, text)

    def run():
        done, pilots = [], [PilotChoice("mine.py:pilot")]
        where = {"workers": 1, "folder": Path("kept"), "progress": lambda n, _: done.append(n)}
        return evaluation.evaluate(["overtake"], pilots, range(1), **where)[0], done[0]

    (first, _), (again, kept) = run(), run()
    assert kept == 1 and again == first
    write(edited, texts[edited].replace("1.0", "0.5"))
    slow, kept = run()
    assert kept == 0 and slow["plugins"] != first["plugins"]
    assert slow["delay"] > first["delay"] + 5


def test_two_plugins_may_each_have_a_module_of_one_name(write):
    for folder in "12":
        write(f"v{folder}/shared_name.py", f"GAIN = {folder}")
        write(f"v{folder}/mine.py", "from shared_name import GAIN\ndef gain():\n    return GAIN")
    assert [plugins.find(f"v{k}/mine.py:gain").load()() for k in (1, 2, 1)] == [1, 2, 1]


def test_a_files_text_travels_with_its_jobs(write):
    write("mine.py", FOLLOW.format(1))
    pilots, seeds = [PilotChoice("mine.py:pilot")], range(2)
    here = evaluation.evaluate(["headon"], pilots, seeds, workers=1)
    with local_cluster() as cluster:
        where = {"cluster": cluster.scheduler_address}
        where["progress"] = lambda *_: Path("mine.py").unlink(missing_ok=True)
        assert evaluation.evaluate(["headon"], pilots, seeds, **where) == here


def test_a_vehicle_model_moves_the_drones(write):
    write("slow.py", "def model(drones, command):\n    return 0.9 * drones.velocity + [0.1, 0, 0]")
    track = flown("policy", scenario(*HEAD_ON, time_limit=2), "slow.py:model")
    speeds = 1 - 0.9 ** np.arange(21)
    assert track["vx"][:, 1] == pytest.approx(speeds)
    assert track["x"][:, 1] == pytest.approx(60 + 0.1 * speeds.cumsum())


def test_a_reward_term_is_weighted_and_averaged_over_a_decisions_ticks(write):
    write("terms.py", "def near(drones):\n    return drones.nearest + drones.acceleration[:, 0]")
    found = []
    for terms in ({}, {"terms.py:near": -2}):
        episode = Episode([PAIR] * 2, [0, 1], Reward(terms=terms), hold=2)
        found.append(episode.step(np.tile([1.0, 0.0], (4, 1)))[0])
    apart = 120 - 2 * np.mean([0.05, 0.15])  # at 5 m/s² from rest
    assert found[1] - found[0] == pytest.approx(-2 * (apart + np.array([5, -5, 5, -5])))
