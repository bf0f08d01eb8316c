"""Replays what one drone of a rehearsed fleet would have recorded."""

import numpy as np
import pytest

from swarm.analysis.aircraft_replay import AircraftReplay
from swarm.mapping.zones import zone_map
from swarm.messages.flight import encode_decision
from swarm.messages.maps import encode_map
from swarm.messages.motion import encode_command
from swarm.messages.protocol import OrderType, Stage
from swarm.onboard.cockpit import survey
from swarm.onboard.pilot_config import encode_config
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.ros.bag_writer import BagWriter
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.world.fleet import Fleet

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
REPORT, MOTION = "diagnostic_msgs/msg/DiagnosticArray", "nav_msgs/msg/Odometry"


def record(flight, bag, model):
    captain, fleet = flight.rigs["a"].captain, flight.fleet

    def tap(owner, method, topic, kind, encode=None):
        inner = getattr(owner, method)

        def tapped(*arguments):
            result = inner(*arguments)
            bag.write(topic, encode(result) if encode else arguments[0], captain.now)
            return result

        bag.add_topic(topic, kind)
        setattr(owner, method, tapped)

    grid = encode_map(0, zone_map(fleet.airspace(), 0.5, fleet.reach("a")))
    captain.set_map(survey(grid))
    bag.add_topic("/a/map", "nav_msgs/msg/OccupancyGrid")
    bag.add_topic("/a/brief", REPORT)
    bag.write("/a/map", grid, captain.now)
    bag.write("/a/brief", encode_config(captain.brief, model.sha256), captain.now)
    tap(captain, "take_odometry", "/a/odom", MOTION)
    tap(captain.listener, "hear_traffic", "/traffic", MOTION)
    tap(captain.listener, "hear_fleet", "/fleet", REPORT)
    tap(captain, "command", "/a/cmd_vel", "geometry_msgs/msg/TwistStamped", encode_command)
    tap(captain, "conclude", "/a/decision", REPORT, encode_decision)


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("replay") / "bag", Model()
    flight = Rehearsal(Fleet(**FLEET), Policy(model), delay=0.1, loss=0.2)
    flight.run(2)
    record(flight, writer := BagWriter(folder), model)
    flight.order(OrderType.TAKEOFF)
    assert flight.reach(Stage.HOLD, 20)
    flight.order(OrderType.GOTO, ["a"], (42, 0))
    flight.order(OrderType.GOTO, ["b"], (0, 0))
    flight.run(3)
    flight.order(OrderType.HOLD, ["a"])
    flight.run(1)
    flight.order(OrderType.GOTO, ["a"], (42, 0))
    flight.run(6)
    flight.rigs["b"].on_air = False
    flight.run(2)
    flight.rigs["b"].on_air = True
    flight.run(3)
    assert flight.order(OrderType.FORMATION, goal=(20, 25)) == {}
    flight.run(3)
    flight.order(OrderType.GOTO, ["a"], (10, 10))
    flight.run(3)
    flight.order(OrderType.LAND)
    assert flight.reach(Stage.GROUND, 40)
    writer.close()
    return folder


def test_the_same_model_gives_every_command_again(bag):
    result = AircraftReplay(bag, Model()).run()
    assert (result["same_model"], result["differing"]) == (True, 0)
    assert 30 <= result["ticks"] - result["compared"] <= 50  # the formation, and the first second
    assert result["notes"] == ["a ran no model while it flew in formation"]
    assert "held" in {span["reason"] for span in result["replayed_interventions"]}


def test_another_model_differs_only_while_it_steers(bag):
    class Idle(Model):
        def __call__(self, observations):
            return np.zeros((len(observations), 2))

    ticks = []
    assert AircraftReplay(bag, Idle()).run(ticks.append)["differing"] > 30
    compared = [tick for tick in ticks if tick.flown]
    assert all(tick.flown.vz == tick.replayed.vz for tick in compared)
    assert max(tick.difference for tick in compared[-30:]) < 1e-3  # no error has built up
