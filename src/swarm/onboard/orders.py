"""Composes an operator's orders, and refuses those that make no sense before they are sent."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swarm.common import documents
from swarm.common.errors import InputError
from swarm.messages.motion import Pose
from swarm.messages.protocol import Order, OrderType, Place
from swarm.world import slots
from swarm.world.fleet import Fleet
from swarm.world.formation import SPACING

PATIENCE = 4.0  # s for ROS to find the fleet, and the fleet to answer
REPEAT = 0.25  # s between its copies
NO_ANSWER = "no answer"
FAR = 1000.0  # m outside the fence; a nearer goal is left for the drone to refuse
TIGHTEST = 1.3  # separations; mates that are nearer hold one another back


def compose(verb: OrderType, drones: Sequence[str], **fields: Any) -> Order:
    """An order, validated."""
    data = {"verb": verb, "drones": tuple(dict.fromkeys(drones)), **fields}
    return documents.validate(data, Order, verb.value)


def on_map(fleet: Fleet, latitude: float, longitude: float) -> Place:
    """A place on the globe, in the shared frame."""
    if not fleet.origin:
        raise InputError("this fleet has no origin, so give the goal in metres")
    given = f"latitude {latitude:g}, longitude {longitude:g}"
    distance = _beyond_fence(fleet, latitude, longitude)
    if distance > FAR and _beyond_fence(fleet, longitude, latitude) <= FAR:
        raise InputError(f"{given}: these look swapped; the latitude comes first")
    if distance == math.inf:
        raise InputError(f"{latitude:g}, {longitude:g} is not a latitude and a longitude")
    if distance > FAR:
        origin = f"{fleet.origin.latitude:g}, {fleet.origin.longitude:g}"
        raise InputError(f"{given} is far outside the fence; the fleet's origin is {origin}")
    return fleet.origin.to_map(latitude, longitude)


def _beyond_fence(fleet: Fleet, latitude: float, longitude: float) -> float:
    """In m; infinite for what is no place."""
    if not (fleet.origin and abs(latitude) <= 90 and abs(longitude) <= 180):
        return math.inf
    spans = zip(fleet.origin.to_map(latitude, longitude), fleet.bounds.spans()[:2], strict=True)
    return math.hypot(*(max(low - at, at - high, 0.0) for at, (low, high) in spans))


def goto(drones: Sequence[str], goal: Place) -> Order:
    """Send one drone to a goal."""
    if len(drones) != 1:
        raise InputError("goto takes one drone; to send several to one place, order a formation")
    return compose(OrderType.GOTO, drones, goal=goal)


def excuse(drones: Sequence[str], missing: Sequence[str], absent: str) -> Order:
    """Tell the drones that are not `missing` that one of those is not in the air."""
    if not (present := [name for name in drones if name not in missing]):
        raise InputError("excuse: name only the drones that are not flying")
    return compose(OrderType.EXCUSE, present, absent=absent)


def formation(
    fleet: Fleet,
    drones: Sequence[str],
    goal: Place,
    poses: Mapping[str, Pose],
    shape: str = "triangle",
    spacing: float | None = None,
) -> Order:
    """Form up round where the drones are, each in the slot nearest to it, and fly to a goal."""
    if unheard := [name for name in drones if name not in poses]:
        raise InputError(f"formation: not heard: {', '.join(unheard)}")
    separation = fleet.separation(drones)
    spacing = SPACING * separation if spacing is None else spacing
    if not TIGHTEST * separation <= spacing < math.inf:
        raise InputError(f"formation: these drones need a spacing of {TIGHTEST * separation:.2g} m")
    places = np.array([(poses[name].x, poses[name].y, 0.0) for name in dict.fromkeys(drones)])
    start = places.mean(axis=0)
    fields = {"start": tuple(start[:2].tolist()), "goal": goal, "spacing": spacing}
    order = compose(OrderType.FORMATION, drones, shape=shape, **fields)
    offsets = slots.shape_offsets(order.shape or shape, len(places), spacing)
    first = slots.placed(offsets, start, slots.heading(start, np.array(goal)))
    by_slot = [order.drones[index] for index in np.argsort(slots.assign(places, first))]
    return order.model_copy(update={"drones": tuple(by_slot)})
