"""Builds fleets and rehearsals for the tests."""

import math
from functools import cache

import numpy as np
import pytest

from swarm.common.shipped import share
from swarm.messages.protocol import OrderType, Stage
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.sim.rehearsal.player import ScriptPlayer
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.script import Script
from swarm.world.fleet import Fleet

both = pytest.mark.parametrize("firmware", ["px4", "ardupilot"])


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
