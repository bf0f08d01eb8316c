"""Composes an operator's orders, and refuses those that make no sense before they are sent."""

import base64
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from swarm.common import documents
from swarm.common.errors import InputError
from swarm.messages.motion import Pose
from swarm.messages.protocol import MAX_PARTS, PART_SIZE, MissionPart, Order, OrderType, Place
from swarm.world import slots
from swarm.world.fleet import Fleet
from swarm.world.formation import SPACING
from swarm.world.missions.plan import MissionPlan

PATIENCE = 4.0  # s for ROS to find the fleet, and the fleet to answer
REPEAT = 0.25  # s between its copies
RECENT = 1.5  # s; an older broadcast or diagnostic no longer counts
NO_ANSWER = "no answer"
FAR = 1000.0  # m outside the fence; a nearer goal is left for the drone to refuse
TIGHTEST = 1.3  # separations; mates that are nearer hold one another back

_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?")


def compose(verb: OrderType, drones: Sequence[str], **fields: Any) -> Order:
    """An order, validated."""
    data = {"verb": verb, "drones": tuple(dict.fromkeys(drones)), **fields}
    return documents.validate(data, Order, verb.value)


class OrderWords(NamedTuple):
    """The arguments of `swarm order`."""

    verb: str
    drones: Sequence[str] = ()
    to: Place | None = None
    latlon: Place | None = None
    shape: str | None = None
    spacing: float | None = None
    file: Path | None = None
    height: float | None = None


def name_height(words: Sequence[str]) -> list[str]:
    """Rewrite a third number after --to or --latlon as --height, which a parser can take."""
    named_words = []
    for index, word in enumerate(words):
        if index >= 3 and words[index - 3] in ("--to", "--latlon") and _NUMBER.fullmatch(word):
            if any(each.startswith("--height") for each in words):
                raise InputError("give the height once: as a third number, or with --height")
            named_words.append("--height")
        named_words.append(word)
    return named_words


def check_grammar(words: OrderWords) -> None:
    """Raise `InputError` for words that make no order in any fleet."""
    verb, drones, goal = words.verb, words.drones, words.latlon or words.to
    if verb not in [known.value for known in OrderType]:
        raise InputError(
            f"'{verb:.40}' is not an order: give {', '.join(v.value for v in OrderType)}"
        )
    if not drones and verb != "hold":
        raise InputError(f"{verb}: name the drones, or say all")
    if words.to and words.latlon:
        raise InputError("give the goal with --to or with --latlon, not both")
    if (goal is None) == (verb in ("goto", "formation")):
        raise InputError("goto and formation need --to or --latlon, and no other order takes them")
    if verb != "formation" and (words.shape or words.spacing is not None):
        raise InputError("only formation takes --shape and --spacing")
    if (words.file is None) == (verb == "mission"):
        raise InputError("mission needs --file, and no other order takes it")
    if words.height is not None and not goal:
        raise InputError("--height needs a goal, given with --to or --latlon")


def from_words(
    fleet: Fleet, words: OrderWords, poses: Callable[[Sequence[str]], Mapping[str, Pose]]
) -> list[Order]:
    """The orders that an operator means. `poses` is asked where a formation's drones are."""
    check_grammar(words)
    verb, drones = words.verb, words.drones
    goal = on_map(fleet, *words.latlon) if words.latlon else words.to
    if goal and words.height is not None:
        goal = (*goal, words.height)
    if verb == "excuse":  # an aircraft from outside the fleet can be excused too
        absent = fleet.names if list(drones) == ["all"] else drones
        return [excuse(fleet.names, absent, name) for name in absent]
    names = named(fleet, drones)
    if words.file and len(names) != 1:
        raise InputError("mission takes one drone; give each a file of its own")
    if words.file:
        fleet.check_mission(names[0], plan := fleet.read_mission(names[0], words.file))
        return upload(names[0], plan)
    if goal and verb == "formation":
        shape = words.shape or "triangle"
        return [formation(fleet, names, goal, poses(names), shape, words.spacing)]
    return [goto(names, goal) if goal else compose(OrderType(verb), names)]


def check_words(fleet: Fleet, words: OrderWords) -> None:
    """Raise `InputError` for words that make no order, wherever the drones are."""
    from_words(fleet, words, lambda names: dict.fromkeys(names, Pose(*[0.0] * 7)))


def named(fleet: Fleet, drones: Sequence[str]) -> list[str]:
    """The drones that an operator names; all of them for `all`, or for no name."""
    listed = drones if drones and list(drones) != ["all"] else fleet.names
    return [fleet.aircraft(name).name for name in listed]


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


def upload(drone: str, plan: MissionPlan) -> list[Order]:
    """The orders that replace a drone's mission.

    Give each once the one before it has been accepted, and stop at a refusal. The drone keeps its
    old mission until it accepts the last.
    """
    text = base64.b64encode(plan.packed).decode()
    pieces = [text[start : start + PART_SIZE] for start in range(0, len(text), PART_SIZE)]
    if len(pieces) > MAX_PARTS:
        raise InputError(f"{plan.name} is too large to send: over {MAX_PARTS:,} parts")
    parts = (
        MissionPart(checksum=plan.checksum, index=index, count=len(pieces), data=data)
        for index, data in enumerate(pieces)
    )
    return [compose(OrderType.MISSION, [drone], part=part) for part in parts]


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
    level = [np.mean([poses[name].z for name in drones]).item()] if len(goal) > 2 else []
    fields = {"start": (*start[:2].tolist(), *level), "goal": goal, "spacing": spacing}
    order = compose(OrderType.FORMATION, drones, shape=shape, **fields)
    offsets = slots.shape_offsets(order.shape or shape, len(places), spacing)
    first = slots.placed(offsets, start, slots.heading(start, np.array(goal)))
    by_slot = [order.drones[index] for index in np.argsort(slots.assign(places, first))]
    return order.model_copy(update={"drones": tuple(by_slot)})
