"""Where an aircraft may stay, take off and land.

Altitudes disagree by metres between drones, and one drone below another falls in its downwash. So
no separation rests on height: every airborne drone is taken to fill its whole column.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from swarm.mapping.distance_field import clearance
from swarm.messages.protocol import Place
from swarm.onboard.mission import Situation
from swarm.pilot.safety.envelope import ENVELOPE, widen
from swarm.world.fleet import Fleet
from swarm.world.kinematics import passing_distance
from swarm.world.records import Phase, Record

_DIRECTIONS = [(math.cos(turn * math.pi / 8), math.sin(turn * math.pi / 8)) for turn in range(16)]


class Pad(NamedTuple):
    """Where a landed drone stands, its radius, and the error of that position."""

    x: float
    y: float
    radius: float
    error: float


def misplaced(fleet: Fleet, name: str, z: float) -> str:
    """Why a drone on the ground cannot be at the height that it measures; empty if it can."""
    pad = fleet.aircraft(name).pad_height
    if abs(z - pad) > 0.3 * abs(fleet.altitude - pad):
        return f"it stands at z = {z:.1f} m, not {pad:g}"
    return ""


class Surroundings:
    """One tick's fence, map, traffic and landed drones. The `presumed` ones stop no take-off."""

    def __init__(
        self,
        fleet: Fleet,
        situation: Situation,
        pads: Mapping[str, Pad],
        presumed: Mapping[str, Pad],
    ) -> None:
        self._fleet, self._situation = fleet, situation
        self._pads, self._presumed = {**pads, **presumed}, presumed
        self._here = situation.position[:2]
        self._radius, self._margin = float(situation.own["radius"]), float(situation.own["margin"])

    def unfit(self, place: Place) -> str:
        """Why a drone cannot stay at a place; empty if it can."""
        inset = max(2 * self._margin - 0.9 * self._fleet.goal_tolerance, 0.0)
        ends = zip(place, self._fleet.bounds.spans(), strict=False)
        if not all(low + inset <= at <= high - inset for at, (low, high) in ends):
            return f"not inside the fence by {inset:.1f} m"
        if clearance(self._situation.field, (place[0], place[1], 0.0), math.inf) < self._radius:
            return "in a no-fly zone or an obstacle"
        return ""

    def above(self) -> str:
        """The name of a drone that is too near for a take-off here."""
        landed = self._landed(self._here)
        return landed if landed and landed not in self._presumed else self._flying(self._here)

    def below(self) -> str:
        """The name of a drone that is too near for a landing here.

        The safety filter has kept the column free of every drone that runs it, whatever the margins
        have since become.
        """
        return self._landed(self._here) or self._flying(self._here, unfiltered=True)

    def overlaps(self) -> bool:
        """See `Ground`."""
        return bool(self._landed(self._here, nominal=True))

    def vacancy(self) -> Place | None:
        """See `Ground`."""
        (x, y), step = self._here, (self._radius + self._fleet.safety.position_error) / 2
        spare = self._fleet.goal_tolerance / 3  # it stops this near to its goal, at worst
        rings = [
            [(x + k * step * dx, y + k * step * dy) for dx, dy in _DIRECTIONS] for k in range(1, 25)
        ]
        for nominal in (False, True):
            for ring in rings:
                free = [place for place in ring if not self._landed(place, nominal, spare)]
                free = [place for place in free if not self.unfit(place)]
                free = [place for place in free if nominal or not self._flying(place, spare=spare)]
                if free:
                    return max(free, key=self._room)
        return None

    def _room(self, place: Place) -> float:
        reports = self._situation.traffic.reports
        return float(np.hypot(reports["x"] - place[0], reports["y"] - place[1]).min(initial=1e9))

    def _landed(self, place: Place, nominal: bool = False, spare: float = 0.0) -> str:
        """A drone that stands still has no tracking error."""
        safety = self._fleet.safety
        for name, pad in self._pads.items():
            errors = (
                2 * safety.position_error + safety.tracking_error
                if nominal
                else self._margin + pad.error
            )
            if math.dist(pad[:2], place) < self._radius + pad.radius + errors + spare:
                return name
        return ""

    def _flying(self, place: Place, unfiltered: bool = False, spare: float = 0.0) -> str:
        """A drone that is in the column over a place, or could not stop short of it."""
        situation, zone = self._situation, np.empty(1, ENVELOPE)[0]
        now = situation.inputs.stamp / 1e9
        for name, other in zip(situation.names, situation.traffic.reports, strict=True):
            filtered = name in self._fleet.names and other["phase"] != Phase.UNYIELDING
            if other["phase"] == Phase.LANDED or (unfiltered and filtered):
                continue
            widen(other, now, situation.settings, zone)
            if self._gap(place, other, zone) < spare:
                return name
        return ""

    def _gap(self, place: Place, other: Record, zone: Record) -> float:
        offset = other["x"] - place[0], other["y"] - place[1], other["z"] - self._fleet.altitude
        gap = passing_distance(
            *offset, *(other[axis] * zone["late"] for axis in ("vx", "vy", "vz"))
        )
        room = self._radius + self._margin + other["radius"] + other["margin"]
        if zone["silent"]:
            return float(gap - room - zone["width"])
        # In a straight climb or descent, each strays by at most half of the tracking error.
        return float(gap - room + self._fleet.safety.tracking_error)
