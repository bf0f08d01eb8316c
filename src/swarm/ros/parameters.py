"""The ROS parameters that give a node its airspace and fleet."""

from functools import cache
from typing import NamedTuple, TypeVar

from swarm.common import documents
from swarm.common.errors import InputError
from swarm.ros.node import SwarmNode
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace, Scenario
from swarm.world.schema import Safety, VehicleLimits
from swarm.world.settings import settings_of

A = TypeVar("A", bound=Airspace)

_LIMITS = {
    "radius": "m",
    "max_speed": "m/s",
    "max_accel": "m/s^2, turns included",
    "max_yaw_rate": "rad/s",
}
_BOUNDS = {
    "position_error": "m; the drone is within this of where its odometry says.",
    "height_error": "m; the same, for its height.",
    "tracking_error": "m; it stays this near to the motion that is commanded.",
    "lag": "s; the time constant with which its velocity follows a command.",
    "reaction": "s; how long it may fly on before it brakes, once its commands have stopped.",
}


class World(NamedTuple):
    """A scenario, its seed, and the drones drawn with that seed."""

    scenario: Scenario
    seed: int
    roster: Roster


def world_of(node: SwarmNode) -> World | None:
    """Declare `scenario` and `seed`, and load what they name."""
    name = node.parameter("scenario", "", "A scenario file, or the name of a shipped one.")
    seed = node.parameter("seed", -1, "In place of the scenario's own seed; -1 keeps that.")
    return _load(name, None if seed < 0 else seed) if name else None


def on_real_vehicle(node: SwarmNode, airspace: A, limits: VehicleLimits) -> A:
    """Declare each safety bound that `airspace` leaves out, and return it with them filled in.

    Their defaults suit a real vehicle with these limits, and the airspace's faults.
    """
    given, implied = airspace.safety.given(), settings_of(airspace)
    bounds = {
        key: node.parameter(key, max(value, getattr(implied, key)), _BOUNDS[key])
        for key, value in Safety.suiting(limits).given().items()
        if key not in given
    }
    safety = documents.validate(
        {"filter": airspace.safety.filter} | given | bounds, Safety, "parameters"
    )
    return airspace.model_copy(update={"safety": safety})


def open_airspace(node: SwarmNode) -> Airspace:
    """Declare the parameters that stand in for a scenario, and return the airspace they give."""
    usual = VehicleLimits()
    vehicle = {
        key: node.parameter(key, float(getattr(usual, key)), f"{unit}; of a drone not described.")
        for key, unit in _LIMITS.items()
    }
    data = {
        "vehicle": vehicle,
        "traffic_side": node.parameter("traffic_side", "right", "right or left."),
        "goal_tolerance": node.parameter("goal_tolerance", 3.0, "m; this near counts as arrived."),
        "layer_height": node.parameter("layer_height", 5.0, "m; the rules apply within this."),
    }
    return documents.validate(data, Airspace, "parameters")


def names_in(node: SwarmNode, name: str, description: str) -> list[str]:
    """Declare a parameter that lists names."""
    return node.parameter(name, "", f"{description}, between commas.").replace(",", " ").split()


def seconds(node: SwarmNode, name: str, default: float, description: str) -> float:
    """Declare a parameter that is a short time."""
    value = node.parameter(name, default, f"s; {description}")
    if not 0 <= value <= 10:
        raise InputError(f"parameter {name}: must be from 0 to 10 s, not {value}")
    return value


@cache
def _load(name: str, seed: int | None) -> World:
    from swarm.ros.simulation.flight import draw  # an aircraft loads none of the simulator

    scenario, seed = draw(name, seed)
    return World(scenario, seed, Roster.draw(scenario, seed))
