"""Replays what one drone of a rehearsed fleet would have recorded."""

from pathlib import Path

import numpy as np
import pytest
from rehearsals import record

from swarm.analysis.replay import Replay
from swarm.messages.motion import encode_goal
from swarm.messages.protocol import OrderType, Stage
from swarm.onboard.orders import upload
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.world.fleet import Fleet
from swarm.world.missions.plan import MissionPlan

FLEET = {
    "origin": {"latitude": 47, "longitude": 8},
    "bounds": {"x": [-30, 70], "y": [-40, 40]},
    "altitude": 4,
    "climb_speed": 2,
    "obstacles": [{"center": [30, -3], "radius": 2}],
    "drones": [
        {"name": "a", "autopilot": "px4", "pad": [0, 0]},
        {"name": "b", "autopilot": "ardupilot", "pad": [42, 0]},
    ],
}


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    """One bag of a whole flight, and one that begins in the middle of it."""
    folder, model = tmp_path_factory.mktemp("replay"), Model()
    flight = Rehearsal(Fleet(**FLEET), Policy(model), delay=0.1, loss=0.2)
    rig = flight.rigs["a"]
    recorders = [record(rig, folder / "whole", model)]
    rig.tap = lambda *message: [write(*message) for _, write in recorders]
    flight.run(2)
    flight.order(OrderType.TAKEOFF)
    assert flight.reach(Stage.HOLD, 20)
    flight.order(OrderType.GOTO, ["a"], (42, 0))
    flight.order(OrderType.GOTO, ["b"], (0, 0))
    flight.run(3)
    flight.order(OrderType.HOLD, ["a"])
    flight.run(1)
    flight.order(OrderType.GOTO, ["a"], (42, 0))
    flight.run(6)
    recorders.append(record(rig, folder / "late", model))
    flight.medium.down.add("b")
    flight.run(2)
    flight.medium.down.clear()
    flight.run(3)
    assert flight.order(OrderType.FORMATION, goal=(20, 25)) == {}
    flight.run(3)
    rig.publish("/a/goal", encode_goal(0, 10, 10))
    flight.run(3)
    rig.emulator.conditions.battery = 25
    assert flight.reach(Stage.GROUND, 40, ["a"])
    for bag, _ in recorders:
        bag.close()
    return folder


def test_the_same_model_reruns_every_command_of_the_mission_and_its_failsafes(bags):
    result = Replay(bags / "whole", Model()).run()
    assert (result["same_model"], result["differing"], result["notes"]) == (True, 0, [])
    assert result["compared"] == result["ticks"] > 400
    assert result["replayed_interventions"] == result["interventions"]


def test_a_bag_that_begins_in_flight_is_rerun_from_its_first_snapshot(bags):
    result = Replay(bags / "late", Model()).run()
    assert result["differing"] == 0 and 0 < result["ticks"] - result["compared"] <= 25


def test_another_model_differs_only_while_it_steers(bags):
    class Idle(Model):
        def __call__(self, observations):
            return np.zeros((len(observations), 2))

    ticks = []
    assert Replay(bags / "whole", Idle()).run(ticks.append)["differing"] > 30
    assert max(tick.difference for tick in ticks[-30:]) < 1e-3  # no error has built up


def test_an_uploaded_mission_is_rerun_among_the_intents_of_another(tmp_path):
    flight, model = Rehearsal(Fleet(**FLEET), Policy(Model()), 0.05, 0.1), Model()
    bag, flight.rigs["a"].tap = record(flight.rigs["a"], tmp_path / "bag", model)
    flight.run(2)
    for name, x in (("a", 42), ("b", 0)):
        flight.ground.give(*upload(name, MissionPlan.through([(x, 0, 4)])))
    flight.run(1)
    assert flight.order(OrderType.START) == {}
    flight.run(20)
    bag.close()
    result = Replay(tmp_path / "bag", model).run()
    assert result["differing"] == 0 and result["compared"] == result["ticks"] > 200
    assert flight.rigs["a"].stage is Stage.MISSION


def test_an_aircrafts_bag_of_the_first_release_still_replays():
    ticks, bag = [], Path(__file__).parents[1] / "stored" / "aircraft-bag"
    result = Replay(bag, Model(Path("planar"))).run(ticks.append)
    assert result["compared"] > 0.9 * result["ticks"] > 100
    differences = [tick.difference or 0.0 for tick in ticks]
    assert max(differences[:68] + differences[-10:]) < 1e-3  # its take-off and its hover
    assert max(differences[68:88]) < 0.1  # it sets off round the zone, by a slightly other route
