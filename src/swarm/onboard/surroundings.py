"""Where an aircraft may stay, take off and land."""

import copy
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from swarm.mapping.distance_field import clearance
from swarm.messages.protocol import Place, Stage
from swarm.onboard.columns import Airborne, airborne, height_between, sideways
from swarm.onboard.mission import Situation
from swarm.onboard.stage_state import LANDING
from swarm.world.fleet import Fleet
from swarm.world.kinematics import Vector

APPROACH = 3.0  # s of flight from a place at which a drone that aims for it claims its column
RESTING = 0.2  # of its top speed, below which a drone stays in one column

_LANDING = [stage.value for stage in LANDING]
_DIRECTIONS = [(math.cos(turn * math.pi / 8), math.sin(turn * math.pi / 8)) for turn in range(16)]
_RINGS = [
    *range(1, 25),
    *(24 * 1.2**k for k in range(1, 15)),
]  # in steps; the far ones leave a roof


class Pad(NamedTuple):
    """Where a landed drone stands, its radius, and the error of that position."""

    x: float
    y: float
    radius: float
    error: float


def misplaced(fleet: Fleet, name: str, z: float) -> str:
    """Why a drone on its pad cannot be at the height that it measures; empty if it can."""
    pad = fleet.aircraft(name).pad_height
    if abs(z - pad) > 0.3 * abs(fleet.altitude - pad):
        return f"it stands at z = {z:.1f} m, not {pad:g}"
    return ""


class Surroundings:
    """One tick's fence, map, traffic and landed drones. The `presumed` ones stop no take-off.

    A `nominal` distance is the one that the fleet's best accuracy calls for.
    """

    def __init__(
        self,
        fleet: Fleet,
        situation: Situation,
        pads: Mapping[str, Pad],
        presumed: Mapping[str, Pad],
    ) -> None:
        self.airborne = airborne(fleet, situation)
        self._fleet, self._situation = fleet, situation
        self._pads, self._presumed = {**pads, **presumed}, presumed
        self._here, self._z = situation.position[:2], situation.position[2]
        self._radius, self._margin = float(situation.own["radius"]), float(situation.own["margin"])

    def at(self, place: Place) -> "Surroundings":
        """The same, as if the drone were at another place on its level."""
        elsewhere = copy.copy(self)
        elsewhere._here = place[0], place[1]
        return elsewhere

    def is_inside(self, x: float, y: float, inset: float | None = None) -> bool:
        """Whether a place is so many m inside the fence; by default, by the nominal reach."""
        inset = self.spacing() / 2 if inset is None else inset
        return self._fleet.bounds.box_holds(x, y, inset)

    def is_level(self, other: Airborne) -> bool:
        """Whether the errors of height leave it open which of two drones is the higher."""
        return bool(abs(other.report["z"] - self._z) <= 2 * self._situation.settings.height_error)

    def spacing(self, other: Airborne | None = None) -> float:
        """The nominal m from its column to that of another drone, or of one like itself."""
        radius = float(other.report["radius"]) if other else self._radius
        return self._radius + radius + self._nominal_errors()

    def unfit(self, place: Vector, down_to: float = math.inf) -> str:
        """Why a drone cannot stay at a place, or in the column below it; empty if it can."""
        inset = self._fleet.fence_inset(self._margin)
        if not self.is_inside(*place[:2], inset):
            return f"not inside the fence by {inset:.1f} m"
        return "in a no-fly zone or an obstacle" if self._obstructed(place, down_to) else ""

    def flyable(self, height: float) -> float:
        """The nearest height that leaves the drone's margin to the floor and the ceiling."""
        settings = self._situation.settings
        return min(max(height, settings.z0 + self._margin), settings.z1 - self._margin)

    def above(self, top: float) -> str:
        """The name of a drone that is too near for a take-off here, up to a height."""
        landed, own = self._landed(self._here), self._situation.own
        flying = (
            other.name
            for other in self.airborne
            if other.top is not None or other.report["z"] < top + height_between(own, other.report)
            if self._gap(self._here, other) < 0
        )
        return landed if landed and landed not in self._presumed else next(flying, "")

    def below(self) -> str:
        """What is too near for a landing here: the name of a drone, or an obstacle."""
        flying = (other.name for other in self.in_the_way(-1))
        return self._landed(self._here) or self._underneath() or next(flying, "")

    def in_the_way(self, up: float, nominal: bool = False) -> list[Airborne]:
        """The drones in its column that a move up (1) or down (-1) would bring nearer.

        The safety filter has kept the column free of each one that runs it and is level with this
        one, whatever the margins have since become.
        """
        own, level = self._situation.own, 2 * self._situation.settings.height_error
        return [
            other
            for other in self.airborne
            if up * (other.report["z"] - self._z)
            > (level if other.filtered else -height_between(own, other.report))
            if self._gap(self._here, other, nominal) < 0
        ]

    def overhead(self) -> str:
        """The name of a drone over it that may come down without looking."""
        reserving = (other for other in self.in_the_way(1) if other.top is not None)
        return next((o.name for o in reserving if o.silent or o.stage not in _LANDING), "")

    def exposure(self) -> str:
        """The name of a drone that it should not rest over or under; empty if there is none.

        An autopilot may have to land at any moment, and so may two at once. So no two drones rest
        in one column. One that holds leaves it to one that comes; of two that hold, the upper goes.
        """
        near = [*self.in_the_way(-1, nominal=True), *self.in_the_way(1)]
        reserving = (other for other in near if other.top is not None)
        resting = (
            other
            for other in self.airborne
            if other.stage and other.top is None and self._comes_to_rest(other, self._here)
            if not (other.stage == Stage.HOLD.value and other.report["z"] > self._z)
        )
        flying = (other.name for others in (reserving, resting) for other in others)
        return self._landed(self._here, nominal=True) or next(flying, "")

    def is_over_something(self) -> bool:
        """Whether a landed drone or an obstacle is too near even at the fleet's best accuracy."""
        return bool(self._landed(self._here, nominal=True) or self._underneath())

    def overlaps(self) -> bool:
        """See `Ground`."""
        return self.is_over_something() or bool(self.in_the_way(-1, nominal=True))

    def may_clear(self) -> bool:
        """See `Ground`."""
        fixed = self._landed(self._here) or self._underneath() or self.overhead()
        return not fixed and all(o.filtered and o.top is None for o in self.in_the_way(-1))

    def occupant(self, place: Place) -> str:
        """See `Ground`."""
        return self._occupant(self.airborne, place, nominal=False, spare=0.0)

    def vacancy(self) -> Place | None:
        """See `Ground`."""
        spare = self._fleet.goal_tolerance / 3  # it stops this near to its goal, at worst
        lower = [other for other in self.airborne if other.report["z"] < self._z]
        for nominal, others in ((False, self.airborne), (True, lower)):
            for ring in self._rings():
                free = [
                    place
                    for place in ring
                    if not self._occupant(others, place, nominal, spare)
                    and not self._obstructed((*place, self._z), -math.inf, self._margin + spare)
                    and not self.unfit((*place, self._z))
                ]
                if free:
                    return max(free, key=self._room)
        return None

    def _occupant(self, others: list[Airborne], place: Place, nominal: bool, spare: float) -> str:
        flying = (
            other.name
            for other in others
            if self._gap(place, other, nominal) < spare or self._comes_to_rest(other, place, spare)
        )
        return self._landed(place[:2], nominal, spare) or next(flying, "")

    def _comes_to_rest(self, other: Airborne, place: Place, spare: float = 0.0) -> bool:
        """Whether a drone on another level has stopped in the column over a place, or is to."""
        if self.is_level(other):
            return False
        report, spacing = other.report, self.spacing(other) + spare
        distance = math.dist(place[:2], (report["x"], report["y"]))
        if math.dist(place[:2], (report["aim_x"], report["aim_y"])) < spacing:
            return bool(distance < spacing + APPROACH * report["max_speed"])
        slow = math.hypot(report["vx"], report["vy"]) < RESTING * report["max_speed"]
        return bool(slow and distance < spacing and other.stage != Stage.HOLD.value)

    def _rings(self) -> Iterator[list[tuple[float, float]]]:
        (x, y), step = self._here, (self._radius + self._fleet.safety.position_error) / 2
        for steps in _RINGS:
            yield [(x + steps * step * dx, y + steps * step * dy) for dx, dy in _DIRECTIONS]

    def _room(self, place: Place) -> float:
        reports = self._situation.traffic.reports
        return float(np.hypot(reports["x"] - place[0], reports["y"] - place[1]).min(initial=1e9))

    def _obstructed(self, place: Vector, down_to: float, spare: float = 0.0) -> bool:
        """Whether the map leaves no room between a place and a lower height."""
        half = min(max(place[2] - down_to, 0.0), 1e4) / 2
        reach = half + float(self._situation.own["height_margin"])
        middle = float(place[0]), float(place[1]), place[2] - half
        return bool(clearance(self._situation.field, middle, reach) < self._radius + spare)

    def _underneath(self) -> str:
        errors = self._fleet.safety.position_error
        return "an obstacle" if self._obstructed((*self._here, self._z), -math.inf, errors) else ""

    def _landed(self, place: Place, nominal: bool = False, spare: float = 0.0) -> str:
        """A drone that stands still has no tracking error."""
        for name, pad in self._pads.items():
            errors = self._nominal_errors() if nominal else self._margin + pad.error
            if math.dist(pad[:2], place) < self._radius + pad.radius + errors + spare:
                return name
        return ""

    def _gap(self, place: Place, other: Airborne, nominal: bool = False) -> float:
        """The m by which a drone, wherever it could stop, is clear of the column over a place."""
        gap, doubt = sideways(self._situation, other.report, place)
        # In a straight climb or descent, each strays by at most half of the tracking error.
        errors = self._margin + other.report["margin"]
        errors += doubt if other.silent else -self._fleet.safety.tracking_error
        errors = self._nominal_errors() if nominal else errors
        return float(gap - self._radius - other.report["radius"] - errors)

    def _nominal_errors(self) -> float:
        return 2 * self._fleet.safety.position_error + self._fleet.safety.tracking_error
