"""The script file of a rehearsal: orders and faults, each at its time."""

import argparse
import shlex
from pathlib import Path
from typing import Annotated, NoReturn

from pydantic import BeforeValidator, Field, model_validator

from swarm.common import documents
from swarm.common.documents import Document, PlacedError
from swarm.common.errors import InputError
from swarm.onboard.orders import OrderWords, check_grammar, check_words, name_height, named
from swarm.world.fleet import Fleet
from swarm.world.other_aircraft import Kind
from swarm.world.schema import Coordinate, Name, Seconds

MAX_EVENTS = 10_000
CHANGES = ("radio", "fix", "pilot", "bridge", "computer", "accuracy", "height_error", "battery")

Gradient = Annotated[float, Field(ge=-1, le=1)]
Speed = Annotated[float, Field(ge=-300, le=300)]


def _listed(names: object) -> object:
    return [names] if isinstance(names, str) else names


class Flyby(Document):
    """An aircraft from outside the fleet, which flies straight, and which the drones hear."""

    name: str = Field(pattern=r"^[\w-]{1,32}$")
    """No drone's."""
    position: tuple[Coordinate, Coordinate, Coordinate]
    """[x, y, z] at the event's time, in m."""
    velocity: tuple[Speed, Speed, Speed] = (0.0, 0.0, 0.0)
    """m/s"""
    duration: Seconds = 86_400.0
    """s, after which its track ends."""
    kind: Kind = "crewed"
    """A crewed one is heard by ADS-B, and a drone by Remote ID."""
    heard_by: Annotated[tuple[Name, ...], BeforeValidator(_listed)] = Field(("all",), min_length=1)
    """The drones that carry a receiver. The others learn of it over the radio."""


class Event(Document):
    """An order, an aircraft, or changes to some drones."""

    at: Seconds
    """s, on the clock of --tracks."""
    order: str | None = Field(None, max_length=20_000)
    """The words of `swarm order`, such as `goto a --to 60 0`. `--wait` delays no event."""
    aircraft: Flyby | None = None
    drones: Annotated[tuple[Name, ...], BeforeValidator(_listed)] | None = Field(None, min_length=1)
    """Those that the changes befall, or [all]."""
    radio: bool | None = None
    """False cuts it, and true restores it."""
    fix: bool | None = None
    """False takes away the satellite fix or the motion capture, and true restores it."""
    pilot: bool | None = None
    """False kills it, and true starts it again."""
    bridge: bool | None = None
    """Likewise."""
    computer: bool | None = None
    """Likewise, for the pilot, the bridge and the relay together."""
    accuracy: float | None = Field(None, gt=0, le=99)
    """m, as the receiver reports it."""
    height_error: float | None = Field(None, ge=-99, le=99)
    """m by which its height comes to read too high, drifting there at 0.3 m/s in flight."""
    battery: float | None = Field(None, ge=0, le=100)
    """Percent. It drains from there."""

    @model_validator(mode="after")
    def _one_kind(self) -> "Event":
        changes = [key for key in CHANGES if getattr(self, key) is not None]
        if changes and not self.drones:
            raise PlacedError([changes[0]], "name the drones that it befalls, as drones: [a, b]")
        if self.drones and not changes:
            raise PlacedError(["drones"], f"say what befalls them: {', '.join(CHANGES)}")
        if not (changes or self.order or self.aircraft):
            raise ValueError("give an order, an aircraft, or drones and what befalls them")
        return self


class Script(Document):
    """What happens in a rehearsal."""

    version: int = Field(1, ge=1, le=1)
    """The format of this file."""
    time_limit: float = Field(600.0, gt=0, le=86_400)
    """s. It ends sooner once the last event has passed and every drone is on the ground."""
    slope: tuple[Gradient, Gradient] | None = None
    """m that the ground rises for each m east and north, from the middle of the pads."""
    events: tuple[Event, ...] = Field(max_length=MAX_EVENTS)
    """In any order."""


def load_script(path: Path, fleet: Fleet | None = None) -> Script:
    """Read a script, and check its orders and names against a fleet."""
    script = documents.load(path, Script)
    for index, event in enumerate(script.events):
        try:
            words = parse_order(event.order) if event.order else None
            if event.at > script.time_limit:
                raise InputError(f"it comes after time_limit ({script.time_limit:g} s)")
            if fleet and words:
                check_words(fleet, words)
            if fleet:
                named(fleet, event.drones or ())
                named(fleet, event.aircraft.heard_by if event.aircraft else ())
            if fleet and event.aircraft and event.aircraft.name in fleet.names:
                raise InputError(f"the fleet has a drone named '{event.aircraft.name}'")
        except InputError as error:
            raise documents.blame(path, PlacedError(["events", index], str(error))) from None
    return script


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


_PARSER = _Parser(add_help=False, allow_abbrev=False)
_PARSER.add_argument("verb")
_PARSER.add_argument("drones", nargs="*", default=())
_PARSER.add_argument("--to", nargs=2, type=float)
_PARSER.add_argument("--latlon", nargs=2, type=float)
_PARSER.add_argument("--shape")
_PARSER.add_argument("--spacing", type=float)
_PARSER.add_argument("--file", type=Path)
_PARSER.add_argument("--height", type=float)
_PARSER.add_argument("--wait", action="store_true")


def parse_order(text: str) -> OrderWords:
    """The words of `swarm order`, with or without those two."""
    try:
        words = shlex.split(text.strip().removeprefix("swarm order "))
    except ValueError as error:
        raise InputError(str(error)) from None
    found = vars(_PARSER.parse_intermixed_args(name_height(words)))
    order = OrderWords._make(
        tuple(v) if isinstance(v, list) else v for v in map(found.get, OrderWords._fields)
    )
    check_grammar(order)
    return order
