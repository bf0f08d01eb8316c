"""Builds fleets and rehearsals for the tests."""

import math
from functools import cache

import numpy as np
import pytest

from swarm.common.shipped import share
from swarm.mapping.zones import picture_of, zone_map
from swarm.messages.protocol import OrderType, Stage
from swarm.onboard.pilot_config import encode_config
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.ros.bag_writer import BagWriter
from swarm.sim.rehearsal.player import ScriptPlayer
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.script import Script
from swarm.world.fleet import Fleet

both = pytest.mark.parametrize("firmware", ["px4", "ardupilot"])
KINDS = {
    "traffic": "nav_msgs/msg/Odometry",
    "odom": "nav_msgs/msg/Odometry",
    "cmd_vel": "geometry_msgs/msg/TwistStamped",
    "map": "nav_msgs/msg/OccupancyGrid",
}


@cache
def policy():
    return Policy(Model(share() / "models" / "policy.onnx"))


def fleet_of(firmware="px4", pads=((0, 0), (40, 0)), **changes):
    drones = [
        {"name": n, "autopilot": firmware, "pad": p} for n, p in zip("abcd", pads, strict=False)
    ]
    fields = {
        "origin": {"latitude": -33.9, "longitude": 151.2},
        "bounds": {"x": [-60, 100], "y": [-60, 60]},
        "altitude": 6,
        "climb_speed": 2,
    }
    return Fleet(**fields | changes, drones=drones)


def parked(*arguments, **changes):
    flight = Rehearsal(fleet_of(*arguments, **changes), policy())
    flight.run(2)
    return flight


def aloft(*arguments, **changes):
    flight = parked(*arguments, **changes)
    assert flight.order(OrderType.TAKEOFF) == {}
    assert flight.reach(Stage.HOLD, 20)
    flight.run(1)
    flight.faults.clear()
    return flight


def place(flight, index=0):
    return np.array(flight.states()[["x", "y", "z"]][index].tolist())


def speed(flight, index=0):
    return math.hypot(*flight.states()[["vx", "vy"]][index].tolist())


def play(flight, *events, seconds=120):
    """Events are dicts whose `at` counts from now."""
    timed = [event | {"at": flight.time + event["at"]} for event in events]
    player = ScriptPlayer(flight, Script(events=timed, time_limit=flight.time + seconds))
    player.play()
    return player


def unharmed(flight):
    return not (flight.monitor.summary()["collisions"] or flight.accidents)


def record(rig, folder, model):
    """Begin a bag of all that the drone's computer publishes from now on."""
    bag, topics = BagWriter(folder), set()

    def write(topic, raw, stamp):
        if topic not in topics:
            topics.add(topic)
            kind = KINDS.get(topic.rpartition("/")[2], "diagnostic_msgs/msg/DiagnosticArray")
            bag.add_topic(topic, kind)
        bag.write(topic, raw, stamp)

    fleet = rig.pilot.agent.config.fleet
    write(
        "/a/map",
        picture_of(fleet.airspace(), zone_map(fleet.airspace(), 0.5, fleet.reach("a"))),
        rig.stamp(),
    )
    write("/a/brief", encode_config(rig.pilot.agent.config, model.sha256), rig.stamp())
    return bag, write
