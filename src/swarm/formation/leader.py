"""The virtual leader: plans the flight, then moves the slots along as fast as they are kept."""

import math
from contextlib import suppress

import numpy as np

from swarm.common.errors import InputError
from swarm.formation import timetable
from swarm.formation.follower import SLOT
from swarm.formation.heights import Crossing, crossings, height_limits
from swarm.formation.lanes import FormationRoute
from swarm.formation.latency import allowance, flyable, stopping_gap
from swarm.formation.neighbors import SPARE, silent_disc
from swarm.formation.network import load_network
from swarm.formation.pacing import Pacing
from swarm.formation.planner import (
    NoRoute,
    Plan,
    no_route,
    plan_path,
    potential_path,
)
from swarm.formation.potential import gains_of
from swarm.formation.right_of_way import RightOfWay
from swarm.formation.space import Space, between, rooms
from swarm.mapping.distance_field import EMPTY_FIELD, obstacle_field
from swarm.pilot.pilot import Pilot
from swarm.world import slots
from swarm.world.formation import SPACING, Formation
from swarm.world.records import REPORT, TICK, Array
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import Obstacle

GAP = 1.55  # separations between slots that have closed up
SPEED_SHARE = 0.85  # of the top speed, for the fastest slot; the rest corrects errors
MORPH_SHARE = 0.3  # of the top speed, at which a slot moves to its place in a new shape
DETOUR_EVERY = 5.0  # s, at most


class Leader:
    """Leads `formation` through `airspace`. Raises `NoRoute` if the map leaves it no way.

    Keep in `reports` the newest REPORT of each follower, and call `step` on every tick.
    """

    _table: timetable.Timetable
    _station: float
    _crossing: Crossing
    _rises: Array
    """m that each station lies above an even climb, to cross obstacles."""

    def __init__(self, airspace: Airspace, formation: Formation) -> None:
        vehicle = airspace.vehicle.overridden(formation.vehicle)
        pilot = Pilot(airspace, Roster.of(["follower"], [vehicle]))
        self.own, self.settings = pilot.own[0], pilot.settings
        """A follower's REPORT, for its size and limits, and the settings that it flies by."""
        self.separation = formation.least_gap(vehicle.radius)
        self.reports = np.zeros(formation.size, REPORT)
        self.reports["stamp"] = -np.inf
        self._formation, self._limits = formation, (self.own["max_speed"], self.own["max_accel"])
        sizes = (vehicle.radius, float(self.own["margin"]), self.separation)
        self._space = Space.of(EMPTY_FIELD, airspace.fence(), *sizes)
        start, self._goal = formation.ends(airspace.altitude)
        self.facing = slots.heading(start, self._goal)
        layouts = formation.layouts(vehicle.radius)
        self.offsets, *later = (flyable(self.own, self.settings, each) for each in layouts)
        self._changes = list(zip((change.at for change in formation.changes), later, strict=True))
        self.places = slots.placed(self.offsets, start, self.facing)
        """Where the slots are."""
        ends = self.places[:, 2], self._goal[2] + layouts[-1][:, 2]
        self._heights = height_limits(self.own, self.settings, *ends)
        self._network = load_network(formation.model) if formation.planner == "ddqn" else None
        hidden = set(formation.hidden_obstacles)
        known = tuple(each for k, each in enumerate(airspace.obstacles) if k not in hidden)
        self.plan = self._first_plan(known, start, np.vstack([self.offsets, *later]))
        """The path that it set out on."""
        self._right_of_way = RightOfWay(self._space, *self._limits, self.settings)
        self._pacing = Pacing(self.places, self.separation, self.settings)
        self._rate = self._flown = self._detoured = 0.0  # stations a second, s, and s
        self._skirted = np.zeros(formation.size, bool)

    @property
    def position(self) -> Array:
        """Where the leader is."""
        rise = [0.0, 0.0, between(self._rises, self._station)]
        return np.asarray(between(self._path, self._station) + self._shift() + rise)

    @property
    def waited_for(self) -> Array:
        """The followers by which it paces itself; the others have dropped out."""
        return self._pacing.waited_for

    @property
    def arrived(self) -> bool:
        """Whether every slot is at its final place."""
        moving = self._changes or self._morph_left or self._right_of_way.shift
        return self._station >= len(self._table.slots) - 1 and not moving

    def gather(self, places: Array) -> None:
        """Before it sets off, share out the slots among followers at `places`, by least travel."""
        order = slots.assign(places, self.places)
        self.offsets, self.places = self.offsets[order], self.places[order]
        self._table = self._table._replace(slots=self._table.slots[:, order])
        self._changes = [(time, offsets[order]) for time, offsets in self._changes]

    def change(self, offsets: Array) -> None:
        """Move to a new layout, in which follower i has `offsets[i]`."""
        before, self.offsets = self.places - self._shift(), offsets
        self._table = self._timetable(slots.placed(offsets, self._path[0], self.facing))
        self._station = min(self._station, len(self._table.slots) - 1)
        self._morph, self._morph_left = before - between(self._table.slots, self._station), 1.0

    def reshape(self, shape: str) -> Array:
        """Change to a named shape, in place of any change to come. Returns the final slots."""
        if (name := shape.lower()) not in slots.SHAPES:
            raise InputError(f"no shape is named {shape[:40]!r}; use {', '.join(slots.SHAPES)}")
        spacing = self._formation.spacing or SPACING * self.separation
        offsets = slots.shape_offsets(name, len(self.offsets), spacing)
        offsets = flyable(self.own, self.settings, offsets[slots.assign(self.offsets, offsets)])
        finals = slots.placed(offsets, self._goal, self.facing)
        cramped = rooms(self._space, finals[:, :2].copy()).min() < self._space.radius
        if cramped or not self._crossing.is_cleared(finals, self._space.radius):
            raise InputError(f"a {name} has a final slot inside an obstacle, or out of bounds")
        self._changes.clear()
        self.change(offsets)
        return finals

    def step(self, now: float, others: Array) -> Array:
        """Decide the coming tick, given the outsiders' REPORT records. Returns the SLOT records."""
        while self._changes and self._changes[0][0] <= self._flown + 1e-9:
            self.change(self._changes.pop(0)[1])
        self._flown += TICK
        under_way = 1 < self._station < len(self._table.slots) - 1
        pace = self._pacing.step(self.reports, self.places, self._course() * under_way, now)
        if self._flown <= self.settings.listen + self.settings.delay:
            pace = 0.0  # the followers are still listening out for one another
        elif self._formation.close_up and not self.waited_for.all():
            self._skirt_dropouts(now)
        before = self.places
        self._advance(pace, others, now)
        velocities = (self.places - before) / TICK
        reference = np.zeros(len(before), SLOT)
        reference["stamp"], reference["final"] = now, self.arrived and not velocities.any()
        for axis, name in enumerate("xyz"):
            reference[name], reference[f"v{name}"] = before[:, axis], velocities[:, axis]
        return reference

    def _advance(self, pace: float, others: Array, now: float) -> None:
        table, (speed, accel) = self._table, self._limits
        here = between(table.slots, self._station)
        ahead = between(table.slots, self._station + 1) - here
        top = math.sqrt(between(table.squared_rates, self._station))
        share = self._right_of_way.step(here, complex(*ahead.mean(axis=0)[:2]) * top, others, now)
        if self._morph_left:
            share = min(share, 1 - 1.5 * MORPH_SHARE)
            move = pace * MORPH_SHARE * min(speed, math.sqrt(accel * self.separation)) * TICK
            longest = max(np.linalg.norm(self._morph, axis=1).max(), 1e-9)
            self._morph_left = max(self._morph_left - move / longest, 0.0)
        stride = max(float(np.linalg.norm(ahead, axis=1).max()), 1e-6)
        step = timetable.ACCEL_SHARE * accel * TICK / stride
        self._rate = min(max(top * pace * share, self._rate - 2 * step), self._rate + step, top)
        self._station = min(self._station + self._rate * TICK, len(table.slots) - 1)
        morph = self._morph * math.sin(math.pi / 2 * self._morph_left) ** 2
        self.places = between(table.slots, self._station) + morph + self._shift()

    def _skirt_dropouts(self, now: float) -> None:
        """Plan anew from where the followers are, round those that have stopped in the way."""
        flying = self.waited_for
        out = ~flying & (self.reports["stamp"] >= 0)
        recent = self._detoured and self._flown < self._detoured + DETOUR_EVERY
        if recent or self.arrived or not flying.any() or not (out & ~self._skirted).any():
            return
        discs = np.array([self._hazard(report, now) for report in self.reports[out]])
        space = self._space._replace(discs=discs)
        to_come = self._table.slots[int(self._station) :, flying, :2].reshape(-1, 2)
        starts = self._pacing.places  # one that is only held up by a dropout gets a way out too
        gaps = np.linalg.norm(
            np.vstack([to_come, starts[flying, :2]])[:, None] - discs[:, :2], axis=2
        )
        self._skirted, self._detoured = out, self._flown
        if out.sum() == 1 and (gaps > discs[:, 2] + space.ease).all():
            return
        middle = starts[flying][np.linalg.norm(starts[flying] - self.position, axis=1).argmin()]
        with suppress(NoRoute):
            path = self._plan(space, np.append(middle[:2], self.position[2]), []).points
            self._space, self._right_of_way.shift, self._right_of_way.drift = space, 0j, 0j
            self._set_out(path, starts)
            self.places, self._rate = self._table.slots[0], 0.0

    def _hazard(self, report: Array, now: float) -> tuple[float, float, float]:
        """The x, y and radius of the disc round a stopped mate that the others' filters shun."""
        x, y, reach = silent_disc(report, now, self.settings)
        return x, y, reach + (1 + SPARE) * self.separation - self._space.radius + self.own["margin"]

    def _first_plan(self, obstacles: tuple[Obstacle, ...], start: Array, offsets: Array) -> Plan:
        """Set out on the first way across the obstacles that leaves room for every slot."""
        ends, own = np.array([start, self._goal]), self.own
        ways = crossings(obstacles, self._space, own, ends, offsets, self._heights, self._network)
        for crossing, walks in ways:
            self._crossing = crossing
            reach = max(self._space.berth, self._space.scale)
            self._space = self._space._replace(field=obstacle_field(crossing.walls, reach))
            with suppress(NoRoute):
                self.plan = plan = self._plan(self._space, start, walks)
                self._set_out(plan.points, self.places)
                if crossing.is_cleared(self._table.slots, self._space.radius):
                    rises = np.outer(self._rises[: len(plan.points)], [0, 0, 1])
                    return plan._replace(points=plan.points + rises)
        raise no_route(self._space)

    def _set_out(self, path: Array, starts: Array) -> None:
        self._path, self._station = path, 0.0
        self._table = self._timetable(starts)
        self._morph, self._morph_left = np.zeros_like(starts), 0.0

    def _plan(self, space: Space, start: Array, walks: list[Array]) -> Plan:
        formation = self._formation
        if formation.planner == "apf":
            standard = formation.apf.model_copy(update={"enhanced": False})
            return potential_path(space, start, self._goal, gains_of(standard, self.separation))
        return plan_path(space, start, self._goal, walks)

    def _timetable(self, starts: Array) -> timetable.Timetable:
        order = FormationRoute(self._path, self.offsets, self.facing, starts)
        spacing = min(slots.level_gaps(self.offsets, self._space.radius).min(), 1e9)
        speed, needed = allowance(self.own, self.settings, self.separation, spacing)
        speed = min(speed, SPEED_SHARE * self._limits[0])
        if self._formation.close_up and self.plan.planner != "apf":
            gap, opening = max(GAP * self.separation, needed), max(needed / spacing, 1.0)
            # A shape that leaves room to stop behind a mate that stops dead keeps that room.
            stopping = stopping_gap(self.own, self.settings, speed)
            gap = max(gap, stopping) if stopping <= spacing else gap
            table = timetable.closing_slots(self._space, order, gap, opening)
        else:
            table = timetable.rigid_slots(order)
        room = self.own["height_margin"] + self._space.ease
        self._rises = self._crossing.rises(self._space, table, room, self._heights)
        table[..., 2] += self._rises[:, None]
        return timetable.timed(table, speed, SPEED_SHARE * self.own["max_climb"], self._limits[1])

    def _course(self) -> complex:
        """The direction in which the path runs here, as east + i north."""
        return slots.heading(*(between(self._path, max(self._station, 1) + k) for k in (-1, 0)))

    def _shift(self) -> Array:
        return np.array([self._right_of_way.shift.real, self._right_of_way.shift.imag, 0.0])
