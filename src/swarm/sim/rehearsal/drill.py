"""The flight that `swarm rehearse` flies: up, out to a ring, across it, in formation, and home."""

import cmath
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from swarm.messages.protocol import OrderType, Place, Stage
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.world import slots
from swarm.world.fleet import Fleet
from swarm.world.formation import SPACING
from swarm.world.obstacles import shapes

START_UP = 3.0  # s


class DrillStep(NamedTuple):
    """How one part of the drill went."""

    name: str
    seconds: float
    problem: str
    """Empty if every drone did its part."""
    missed: int = 0
    """m of a mission's lines that its drone had to go round."""


def fly_drill(flight: Rehearsal) -> Iterator[DrillStep]:
    """Fly each part in turn, up to the first that fails."""
    fleet = flight.fleet
    flight.run(START_UP)
    ring, size = _ring(fleet), fleet.separation(fleet.names)
    slowest = min(fleet.limits(name).max_speed for name in fleet.names)
    span = max(abs(a - b) for a in ring for b in ring) + size * len(ring)
    patience = 60 + 6 * span / slowest + 2 * fleet.altitude / fleet.climb_speed

    def step(name: str, refusals: dict[str, str], stage: Stage) -> DrillStep:
        began = flight.time
        if not refusals and not flight.reach(stage, patience):
            refusals = stragglers(flight, stage)
        problem = "; ".join(f"{drone}: {why}" for drone, why in refusals.items())
        return DrillStep(name, flight.time - began, problem)

    def scatter(goals: list[complex]) -> dict[str, str]:
        refusals: dict[str, str] = {}
        for name, goal in zip(fleet.names, goals, strict=True):
            refusals |= flight.order(OrderType.GOTO, [name], _place(goal))
        return refusals

    def parts() -> Iterator[DrillStep]:
        yield step("take off", flight.order(OrderType.TAKEOFF), Stage.HOLD)
        yield step("spread out", scatter(ring), Stage.HOLD)
        half = len(ring) // 2
        yield step("cross", scatter(ring[half:] + ring[:half]), Stage.HOLD)
        if goal := _formation_goal(fleet, ring):
            yield step("formation", flight.order(OrderType.FORMATION, goal=goal), Stage.HOLD)
        yield step("return and land", flight.order(OrderType.RETURN), Stage.GROUND)

    for part in parts():
        yield part
        if part.problem:
            return


def stragglers(flight: Rehearsal, stage: Stage) -> dict[str, str]:
    """What each drone that is not in a stage is doing instead."""
    return {
        name: ", ".join(
            [f"still {rig.stage.value}"] + [f"{f.value}: {why}" for f, why in rig.faults.items()]
        )
        for name, rig in flight.rigs.items()
        if rig.stage is not stage
    }


def _place(point: complex) -> Place:
    return point.real, point.imag


def _room(fleet: Fleet, points: list[complex]) -> float:
    """The least distance from any of the points to the fence or a zone."""
    (x0, x1), (y0, y1) = fleet.bounds.x, fleet.bounds.y
    room = min(min(p.real - x0, x1 - p.real, p.imag - y0, y1 - p.imag) for p in points)
    if fleet.obstacles:
        zones, cloud = shapes(fleet.obstacles), shapely.MultiPoint([_place(p) for p in points])
        room = min(room, float((shapely.distance(zones.cores, cloud) - zones.radii).min()))
    return room


def _ring(fleet: Fleet) -> list[complex]:
    """A goal for each drone, on the widest ring near the pads that the airspace has room for."""
    size, count = fleet.separation(fleet.names), len(fleet.names)
    pads = [complex(*drone.pad[:2]) for drone in fleet.drones if drone.pad]
    middle = complex(np.mean(fleet.bounds.x), np.mean(fleet.bounds.y))
    least = 1.3 * size / (2 * math.sin(math.pi / max(count, 2)))
    for radius in np.linspace(max(2 * least, 5 * size), least, 12):
        for center in (sum(pads) / count, middle):
            for turn in np.linspace(0, math.tau / count, 4, endpoint=False):
                ring = [
                    center + cmath.rect(radius, turn + k * math.tau / count) for k in range(count)
                ]
                if _room(fleet, ring) > size:
                    return ring
    return pads


def _formation_goal(fleet: Fleet, ring: list[complex]) -> Place | None:
    """A place to which the fleet's triangle can fly from the ring, if the airspace has one."""
    size, center = fleet.separation(fleet.names), sum(ring) / len(ring)
    offsets = slots.shape_offsets("triangle", len(ring), SPACING * size)
    for distance in (8 * size, 4 * size, size):
        for way in (1j, 1, -1j, -1):
            shape = [complex(x, y) * way for x, y, _ in offsets]
            goal = center + distance * way
            if _room(fleet, [end + slot for end in (center, goal) for slot in shape]) > size:
                return _place(goal)
    return None
