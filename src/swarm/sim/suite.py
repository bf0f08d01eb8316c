"""Turns a name such as `crowd+bad-link` into a scenario for each seed."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from swarm.common import documents, shipped
from swarm.common.errors import InputError
from swarm.sim.cases import CASES
from swarm.sim.indoor import INDOOR
from swarm.sim.layouts import Case, Data
from swarm.sim.towns import TOWNS
from swarm.sim.unseen import UNSEEN
from swarm.world.fleet_sections import FleetSafety
from swarm.world.formation import Formation
from swarm.world.scenario import Airspace, Scenario, load_scenario
from swarm.world.schema import AIRCRAFT, VehicleLimits

Condition = Callable[[Data, Generator, Generator], None]

LAYOUT_SEEDS = 8  # in a row share their obstacles

_CASES = CASES | INDOOR | TOWNS | UNSEEN
_LENGTHS = {"start", "goal", "waypoints", "center", "radius", "polygon", "x", "y", "z"}
_LENGTHS |= {"height", "altitude", "spacing", "separation", "offsets", "base", "layer_height"}


def _set(section: str, **values: Any) -> Condition:
    return lambda data, rng, layout: data.update({section: data.get(section, {}) | values})


def _names(data: Data) -> list[str]:
    names: list[str] = [drone["name"] for drone in data.get("drones", ())]
    if "formation" in data:
        names += Formation.model_validate(data["formation"]).followers
    return names


def _anyone(data: Data, rng: Generator) -> str:
    names = _names(data)
    return names[rng.integers(len(names))]


def _blackout(data: Data, rng: Generator, layout: Generator, duration: float | None) -> None:
    name = _anyone(data, rng)
    outage = {"drone": name, "start": round(rng.uniform(2, 8), 1), "duration": duration}
    _set("link", blackouts=[outage])(data, rng, layout)


def _outages(data: Data, rng: Generator, layout: Generator) -> None:
    """Every radio goes down one to three times in the first 20 s, some from the first tick on."""
    blackouts = [
        {
            "drone": name,
            "start": max(round(rng.uniform(-2, 20), 1), 0),
            "duration": round(math.exp(rng.uniform(math.log(0.1), math.log(10))), 1),
        }
        for name in _names(data)
        for _ in range(rng.integers(1, 4))
    ]
    _set("link", blackouts=blackouts)(data, rng, layout)


def _frozen(data: Data, rng: Generator, _: Generator) -> None:
    time, name = round(rng.uniform(2, 8), 1), _anyone(data, rng)
    if free := [drone for drone in data.get("drones", ()) if drone["name"] == name]:
        free[0]["freeze_at"] = time
    else:
        data["formation"]["freeze_at"] = {name: time}


def _intruder(data: Data, rng: Generator, _: Generator) -> None:
    """One drone flies straight and yields to nobody; among obstacles it would only hit those."""
    if data.get("drones") and not data.get("obstacles"):
        data["drones"][rng.integers(len(data["drones"]))]["intruder"] = True


def _sizes(data: Data, _: Generator, layout: Generator) -> None:
    """Fly the same situation with another vehicle, in an airspace scaled to suit it."""
    if "formation" in data:
        raise InputError("+sizes does not scale a formation")
    radius = math.exp(layout.uniform(math.log(0.15), math.log(2)))
    speed = math.exp(layout.uniform(0, math.log(20)))
    accel = math.exp(layout.uniform(math.log(2), math.log(10)))
    usual = VehicleLimits(**data.get("vehicle", {}))
    scale = radius / usual.radius
    # Room to reach its speed, where the default vehicle takes 45 m.
    run_up = min(layout.uniform(0.3, 1) * speed**2 / accel / 45, 4) * 1.5 / usual.radius
    vehicle = VehicleLimits(radius=radius, max_speed=speed, max_accel=accel)
    _refit(data, vehicle, scale if data.get("obstacles") else max(scale, run_up))
    data["goal_tolerance"] = radius * layout.uniform(1, 3)
    data["terminal_zone"] = data.get("terminal_zone", 0) * scale


def _aircraft(data: Data, rng: Generator, layout: Generator) -> None:
    """Fly with a fleet file's default vehicle and bounds, on errors that reach those bounds.

    The airspace is scaled by the room that the safety filter gives each drone.
    """
    bounds, usual = FleetSafety().for_filter(), VehicleLimits(**data.get("vehicle", {}))
    room = (AIRCRAFT.radius + bounds.position_error + bounds.tracking_error) / usual.radius
    _refit(data, AIRCRAFT, room)
    for key in ("goal_tolerance", "terminal_zone"):
        data[key] = room * data.get(key, Airspace.model_fields[key].default)
    error = bounds.position_error
    errors = {"lag": bounds.lag, "position_noise": 0.05 * error, "position_bias": 0.95 * error}
    _set("faults", **errors)(data, rng, layout)
    _set("link", delay=bounds.delay / 2, jitter=bounds.delay / 2, loss=0.1)(data, rng, layout)
    _set("safety", **bounds.given())(data, rng, layout)


def _height(data: Data, _: Generator, layout: Generator) -> None:
    """Give the drones room to pass over and under one another, if they have none."""
    radius, wide = VehicleLimits(**data.get("vehicle", {})).radius, [-1e5, 1e5]
    layer = data.get("altitude", Airspace().altitude)
    ends = [drone[end] for drone in data.get("drones", ()) for end in ("start", "goal")]
    heights = [layer, *(end[2] for end in ends if len(end) > 2)]
    below, above = (radius * layout.uniform(2, [6, 20])).tolist()
    span = [min(heights) - below, max(heights) + above]
    data["bounds"] = {"x": wide, "y": wide, "z": span} | data.get("bounds", {})


def _refit(data: Data, vehicle: VehicleLimits, room: float) -> None:
    """Put `vehicle` in place of the usual one, in an airspace that is `room` times the size."""
    usual = VehicleLimits(**data.get("vehicle", {}))
    scale, top, speed = vehicle.radius / usual.radius, usual.max_speed, vehicle.max_speed
    data.update(_scaled({"altitude": Airspace().altitude} | data, room))
    for each in [*data.get("drones", ()), *filter(None, [data.get("formation")])]:
        own = each.pop("vehicle", {})
        each["vehicle"] = {"max_speed": speed * own.get("max_speed", top) / top}
        if "max_climb" in own:
            each["vehicle"]["max_climb"] = speed * own["max_climb"] / top
        if "radius" in own:
            each["vehicle"]["radius"] = own["radius"] * scale / room
    data["vehicle"] = vehicle.model_dump()
    data["time_limit"] = data.get("time_limit", 120) * max(1, room * top / speed)


def _scaled(data: Any, scale: float, length: bool = False) -> Any:
    if isinstance(data, dict):
        return {key: _scaled(value, scale, key in _LENGTHS) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_scaled(value, scale, length) for value in data]
    return data * scale if length else data


CONDITIONS: dict[str, Condition] = {
    "left": lambda data, rng, layout: data.update(traffic_side="left"),
    "sizes": _sizes,
    "aircraft": _aircraft,
    "height": _height,
    "instant": _set("vehicle", max_accel=math.inf),
    "delay": _set("link", delay=0.1),
    "bad-link": _set("link", delay=0.3, loss=0.3),
    "jitter": _set("link", jitter=0.2),
    "range": _set("link", range=120),
    "blackout": partial(_blackout, duration=5),
    "dead-radio": partial(_blackout, duration=None),
    "outages": _outages,
    "lag": _set("faults", lag=0.3),
    "noise": _set("faults", position_noise=0.05, position_bias=0.15),
    "wind": _set("faults", wind=[0.3, 0.1], gust=0.3),
    "frozen": _frozen,
    "intruder": _intruder,
}


class Family:
    """A scenario file, a shipped scenario or a case of the suite, under any `+conditions`."""

    def __init__(self, name: str) -> None:
        self.name = name
        base, *added = [name] if Path(name).is_file() else name.split("+")
        if unknown := [word for word in added if word not in CONDITIONS]:
            raise InputError(f"{name}: '{unknown[0]}' is no condition; use {', '.join(CONDITIONS)}")
        self._conditions = added
        self._case: Case | None = None if Path(base).is_file() else _CASES.get(base)
        if not (self._case or Path(base).exists() or base in shipped.names("scenarios")):
            hint = shipped.meant(base, [*shipped.names("scenarios"), *_CASES], "ones")
            raise InputError(f"{base}: no such file, shipped scenario or case; {hint}")
        self._file = None if self._case else load_scenario(base)

    @property
    def file(self) -> Scenario | None:
        """What its file held, before any conditions. A case of the suite has none."""
        return self._file

    def scenario(self, seed: int, layout: int | None = None) -> Scenario:
        """The scenario of a seed. Those with one `layout` can fly as one batch."""
        if self._file and not self._conditions:
            return self._file
        rng = np.random.default_rng([seed, 1])
        shared = np.random.default_rng([seed // LAYOUT_SEEDS if layout is None else layout, 2])
        if self._file:
            data = self._file.model_dump(exclude_unset=True, exclude_none=True)
        elif self._case:
            data = self._case(rng, shared)
        for word in self._conditions:
            CONDITIONS[word](data, rng, shared)
        return documents.validate(data, Scenario, self.name)
