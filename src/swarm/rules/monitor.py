"""Turns a stream of states into events and metrics, for simulations, flights and recordings."""

import math
from typing import Any

import numpy as np

from swarm.common.compiled import kernel
from swarm.rules import events as reported
from swarm.rules.contacts import find_contacts, obstacle_shapes
from swarm.rules.events import EVENT, EventType
from swarm.rules.floor import OpenFloor
from swarm.rules.near_misses import NearMisses
from swarm.rules.pairs import ENCOUNTER_RANGE, PAIR, RULES, end_encounters, judge_pairs
from swarm.rules.region import circumradius, outline
from swarm.world.fence import with_fence
from swarm.world.itinerary import Itinerary
from swarm.world.kinematics import has_arrived, is_absent, norm
from swarm.world.proximity import near
from swarm.world.records import REST_SPEED, Array, Phase, Record, record
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace

SETTLE_TIME = 5.0  # s; a flight goes on this long after the last arrival, if any drone still moves

# What the monitor remembers of a drone. (x, y, z) is where it was on the tick before, unless it is
# `fresh`; `room` is how far it can move without reaching an obstacle; `arrival` is NaN until then.
# A flight does not wait for an `excused` drone.
WATCHED = record(
    "radius downwash max_accel goal_x goal_y goal_z x y z moved room course_x course_y arrival",
    "world formation present fresh moving collided excused",
)
WORLD = record("min_separation last_busy", "conflicts collisions breaches finished")

_NO_EVENTS = np.zeros(0, EVENT)


class Monitor:
    """Watches a roster's drones. Feed it states in order of time, at any rate.

    A drone whose phase is LANDED, or whose position is not finite, is absent: on the ground, or not
    observed. Goals may be NaN, in whole or in height alone.
    """

    def __init__(self, airspace: Airspace, roster: Roster) -> None:
        self.names = roster.names
        self.watched = np.zeros(len(roster.drones), WATCHED)
        for field in set(WATCHED.names or ()) & set(roster.drones.dtype.names or ()):
            self.watched[field] = roster.drones[field]
        self.watched["arrival"] = np.nan
        self.world_starts = roster.world_starts()
        self.worlds = np.zeros(len(self.world_starts) - 1, WORLD)
        self.worlds["min_separation"] = np.inf
        self.vertices = outline(airspace.region, airspace.side)
        self.rules = np.void(
            (
                airspace.side,
                airspace.layer_height,
                airspace.terminal_zone,
                airspace.goal_tolerance,
                airspace.region.epsilon,
                circumradius(self.vertices),
                max(ENCOUNTER_RANGE, circumradius(self.vertices)),
            ),
            RULES,
        )
        self.nearby = np.zeros(len(self.watched) + 1, np.int64), np.zeros(0, np.int64)
        """The pairs within `rules["reach"]` at the last step, and some others, as `near` lists."""
        self.time = math.nan
        self.aircraft = NearMisses(self.names)
        """Judges the tracks of aircraft that have no row in the roster."""
        self._obstacles = with_fence(airspace.obstacles, None)  # the fence binds only the center
        self._shapes = obstacle_shapes(self._obstacles)
        ring = np.array((airspace.bounds and airspace.bounds.polygon) or (), float).reshape(-1, 2)
        self._fence = airspace.fence(), ring
        self._floor = None
        if airspace.open_floor and np.isfinite(self._fence[0][2, 0]):
            self._floor, self._fence[0][2, 0] = OpenFloor(airspace, roster), -np.inf
        self._bounded = bool(self._obstacles or np.isfinite(self._fence[0]).any())
        self._itinerary = Itinerary(roster, airspace.goal_tolerance)
        self._itinerary.reach = 2 * (self._itinerary.reach + roster.drones["radius"])
        self._pairs = np.zeros(0, PAIR)
        self._log = [_NO_EVENTS]

    def step(self, time: float, states: Array) -> Array:
        """Check the motion up to `states` (STATE records), and return the new EVENT records."""
        span = (time if math.isnan(self.time) else self.time, time)
        self.time = time
        watched, worlds, rules, stops = self.watched, self.worlds, self.rules, self._itinerary
        self.nearby = nearby = _update_courses(states, watched, worlds, self.world_starts, rules)
        events = _NO_EVENTS
        if len(nearby[1]) or len(self._pairs):
            found = np.zeros(3 * len(nearby[1]) + len(self._pairs), EVENT)
            self._pairs, count = judge_pairs(
                states, watched, worlds, nearby, self._pairs, rules, self.vertices, span, found
            )
            events = found[:count].copy() if count else events
        if self._bounded:
            contacts = find_contacts(states, watched, *self._shapes, self._fence, span)
            if self._floor and len(low := self._floor.step(time, states, watched["present"])):
                contacts = np.concatenate([contacts, low])
            if len(contacts) and self.aircraft.visitors:  # the fence and the zones are not theirs
                contacts = contacts[~np.isin(contacts["a"], list(self.aircraft.visitors))]
            events = np.concatenate([events, contacts]) if len(contacts) else events
        self.aircraft.step(time, states)
        stops.advance(states)
        _update_status(states, watched, worlds, stops.next, stops.end, events, rules, time)
        if len(events):
            self._log.append(events)
        return events

    def finish(self) -> Array:
        """End the encounters still under way, and return their events."""
        events = np.zeros(len(self._pairs), EVENT)
        self._log.append(events[: end_encounters(self._pairs, self.rules["side"], events, 0)])
        self._pairs = self._pairs[:0]
        self.aircraft.finish()
        return self._log[-1]

    def retarget(self, index: int, x: float, y: float, z: float = np.nan) -> bool:
        """Give a drone a goal; with no z, level with its last. Returns whether that is news."""
        drone = self.watched[index]
        if (x, y) == (drone["goal_x"], drone["goal_y"]) and (np.isnan(z) or z == drone["goal_z"]):
            return False
        drone["goal_x"], drone["goal_y"], drone["arrival"] = x, y, np.nan
        drone["goal_z"] = drone["goal_z"] if np.isnan(z) else z
        self._itinerary.next[index] = self._itinerary.end[index]
        return True

    @property
    def finished(self) -> bool:
        """Whether every drone has come to rest at its goal, or has given it up."""
        return all(self.worlds["finished"].tolist())

    def events(self) -> Array:
        """Every event so far, in order of time."""
        self._log = [np.concatenate(self._log, dtype=EVENT)]
        log = self._log[0]
        return log[np.lexsort((log["b"], log["a"], log["time"].round(6)))]

    def violations(self, events: Array) -> list[reported.Violation]:
        """The violations among `events`."""
        found = (
            reported.violation(event, self.names, self._obstacles) for event in events.tolist()
        )
        return [violation for violation in found if violation]

    def summary(self) -> dict[str, Any]:
        """The metrics so far, as plain data; `arrived` is None where no goal is known."""
        events, watched = self.events(), self.watched
        known, arrived = ~np.isnan(watched["goal_x"]), ~np.isnan(watched["arrival"])
        separation = float(self.worlds["min_separation"].min())
        met = events[events["what"] == EventType.ENCOUNTER].tolist()
        near_misses = self.aircraft.violations()
        violations = sorted(self.violations(events) + near_misses, key=lambda v: round(v.time, 6))
        return {
            "drones": len(watched),
            "arrived": int(arrived.sum()) if known.any() else None,
            "not_arrived": [self.names[index] for index in np.flatnonzero(known & ~arrived)],
            "collisions": int(self.worlds["collisions"].sum()),
            "downwash_breaches": int(self.worlds["breaches"].sum()),
            "min_separation": separation if math.isfinite(separation) else None,
            "acr_conflicts": int(self.worlds["conflicts"].sum()),
            "encounters": [vars(reported.encounter(event, self.names)) for event in met],
            "violations": [vars(violation) for violation in violations],
            "near_misses": len(near_misses),
            "other_aircraft": self.aircraft.passes(),
            "end_time": None if math.isnan(self.time) else round(self.time, 6),
        }


def failed(summary: dict[str, Any]) -> bool:
    """Whether a flight had a collision or a near miss, or a drone that did not arrive."""
    return bool(summary["collisions"] or summary.get("near_misses") or summary["not_arrived"])


@kernel
def _update_courses(
    states: Array, watched: Array, worlds: Array, world_starts: Array, rules: Record
) -> tuple[Array, Array]:
    """Update each drone's course, and list the pairs that can matter."""
    reach = np.full(len(states), -1.0)
    before = -1
    for i in range(len(states)):
        now, was = states[i], watched[i]
        if is_absent(now):
            was.present = False
            continue
        was.fresh, was.present = not was.present, True
        if was.fresh:
            was.x, was.y, was.z, was.room = now.x, now.y, now.z, 0.0
            was.course_x, was.course_y = math.cos(now.yaw), math.sin(now.yaw)
        was.moved = norm(now.x - was.x, now.y - was.y, now.z - was.z)
        speed = norm(now.vx, now.vy, 0.0)
        was.moving = speed >= REST_SPEED
        if was.moving:
            was.course_x, was.course_y = now.vx / speed, now.vy / speed
        if before >= 0 and watched[before].world == was.world:  # bounds the search below
            gap = norm(now.x - states[before].x, now.y - states[before].y, now.z - states[before].z)
            worlds[was.world].min_separation = min(worlds[was.world].min_separation, gap)
        before = i
    for i in range(len(states)):
        was = watched[i]
        if was.present:
            own = rules.reach * was.radius
            reach[i] = max(own, worlds[was.world].min_separation / 2) + was.moved
    return near(states, reach, world_starts, True)


@kernel
def _update_status(
    states: Array,
    watched: Array,
    worlds: Array,
    next_stops: Array,
    last_stops: Array,
    events: Array,
    rules: Record,
    time: float,
) -> None:
    """Count the collisions, note the arrivals, and decide which worlds are finished."""
    for event in events:
        if event.what <= EventType.FENCE:
            worlds[watched[event.a].world].collisions += 1
            watched[event.a].collided = True
        if event.what == EventType.COLLISION:
            watched[event.b].collided = True
    for world in worlds:
        world.finished = True
    for i in range(len(states)):
        now, was, world = states[i], watched[i], worlds[watched[i].world]
        if not was.present:
            continue
        was.x, was.y, was.z = now.x, now.y, now.z
        speed = norm(now.vx, now.vy, now.vz)
        if math.isnan(was.arrival) and next_stops[i] == last_stops[i]:
            rise = 0.0 if math.isnan(was.goal_z) else was.goal_z - now.z
            distance = norm(was.goal_x - now.x, was.goal_y - now.y, rise)
            if has_arrived(distance, speed, was.max_accel, rules.tolerance):
                was.arrival = time
        if math.isnan(was.arrival) and not was.excused and now.phase != Phase.STRANDED:
            world.last_busy, world.finished = time, False
    for i in range(len(states)):
        now, world = states[i], worlds[watched[i].world]
        moving = watched[i].present and norm(now.vx, now.vy, now.vz) >= REST_SPEED
        if moving and time - world.last_busy < SETTLE_TIME:
            world.finished = False
