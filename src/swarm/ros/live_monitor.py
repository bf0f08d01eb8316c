"""Feeds the rule monitor from serialized messages: the part of the monitor node without ROS."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarm.messages.aircraft import decode_tracks, kind_of, speed_of, track_of
from swarm.messages.cdr import SECOND, MessageError
from swarm.messages.fleet import Description, decode_descriptions
from swarm.messages.motion import Motion, decode_goal, decode_odometry
from swarm.messages.neighbors import stamped
from swarm.messages.status import Level, Status
from swarm.ros.resampler import STEP, Resampler
from swarm.rules.events import EventType, Violation
from swarm.rules.monitor import Monitor
from swarm.world.records import STATE, Array, Phase
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace

MAX_UNLISTED = 256  # drones beyond the roster's
RECENT = 5 * SECOND  # for which a violation keeps the summary at WARN


class LiveMonitor:
    """Judges the drones of a roster, and any others that it hears.

    With `simulated`, the roster's drones are judged by their true states, not by their broadcasts.
    """

    def __init__(self, airspace: Airspace, roster: Roster, simulated: bool) -> None:
        spare = Roster.of([""] * MAX_UNLISTED, [airspace.vehicle] * MAX_UNLISTED)
        spare.drones["radius"] = roster.drones["radius"].max(initial=airspace.vehicle.radius)
        drones = np.concatenate([roster.drones, spare.drones])
        self.monitor = Monitor(
            airspace, Roster(roster.names + spare.names, drones, roster.waypoints)
        )
        self.rows = {name: row for row, name in enumerate(roster.names)}
        self.states = np.zeros(len(drones), STATE)
        self.states["phase"] = Phase.LANDED.value
        self.stamp = 0
        """Of the last tick that was judged."""
        self.dropped: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._last_violation: int | None = None
        self._resampler = Resampler()
        self._descriptions: dict[str, Description] = {}
        self._simulated = len(roster.names) if simulated else 0
        self._limit = -1 if simulated else None
        self._free = list(range(len(roster.names), len(drones)))[::-1]
        self._blank = self.monitor.watched[-1].copy()
        self._pinned = set(self.rows.values())  # rows that the roster or an event names
        self._last_full = -math.inf  # the steady time at which a name last found no room
        self._full = False
        self._listed, self._piloted = set(roster.names), bool(roster.names)
        self._top_speeds: dict[str, float] = {}

    def hear_traffic(self, raw: bytes, now: int, arrival: float, truth: bool = False) -> None:
        """Take a message from /traffic or /truth, that came at the steady time `arrival`."""
        try:
            motion = decode_odometry(raw)
        except MessageError:
            self.dropped["invalid"] += 1
            return
        if not truth and self._take_crewed(stamped(motion, now)):
            return
        row = self._row(motion.name)
        if row is None or (row < self._simulated and not truth):
            return
        if truth and self._limit is not None:  # one publisher, in order: earlier ticks are whole
            self._limit = max(self._limit, motion.stamp - 1)
        if not self._resampler.add(row, motion if truth else stamped(motion, now), arrival):
            self.dropped["out of order"] += 1

    def hear_aircraft(self, raw: bytes, now: int) -> None:
        """Take a message from /aircraft."""
        try:
            self.monitor.aircraft.table.hear(decode_tracks(raw, now, now / SECOND))
        except MessageError:
            self.dropped["invalid aircraft"] += 1

    def hear_fleet(self, raw: bytes) -> None:
        """Take a message from /fleet."""
        try:
            descriptions = decode_descriptions(raw)
        except MessageError:
            self.dropped["invalid description"] += 1
            return
        for description in descriptions:
            row = self._row(description.name)
            if row is None or row < self._simulated:
                continue
            if description.supersedes(self._descriptions.get(description.name)):
                self._descriptions[description.name] = description
                self._piloted |= bool(description.boot_id)
                drone = self.monitor.watched[row]
                drone["radius"], drone["formation"] = (
                    description.radius or drone["radius"],
                    description.formation,
                )
                drone["downwash"] = description.downwash or drone["downwash"]
                drone["max_accel"] = description.max_accel or drone["max_accel"]

    def hear_goal(self, name: str, raw: bytes, axes: int = 2) -> None:
        """Take a message from /NAME/goal or, with three axes, /NAME/goal_3d."""
        try:
            goal = decode_goal(raw, axes)
        except MessageError:
            return
        row = self._row(name)
        if row is not None and self.monitor.retarget(row, *goal):
            self._pinned.add(row)

    def described(self, name: str) -> bool:
        """Whether a drone is on the roster, or has described itself on /fleet."""
        return self.rows.get(name) in self._pinned or name in self._descriptions

    def complete(self, stamp: int) -> None:
        """Stop waiting for true states up to `stamp`."""
        self._limit = stamp

    def judge(self, now: float) -> Iterator[list[Violation]]:
        """Judge each tick that is complete at the steady time `now`, and yield its violations."""
        for stamp, poses in self._resampler.ticks(now, self._limit):
            if stamp != self.stamp + STEP:  # nothing is known of the moves in between
                yield from self._mark_all_absent()
            self.stamp = stamp
            self.states["phase"] = Phase.LANDED.value
            for row, pose in poses.items():
                description = self._descriptions.get(self.monitor.names[row])
                self.states[row] = (
                    *pose,
                    (description.phase if description else Phase.CRUISE).value,
                )
            watched = self.monitor.watched
            unknown = np.isnan(watched["goal_z"]) & (self.states["phase"] != Phase.LANDED)
            watched["goal_z"][unknown] = self.states["z"][unknown]
            yield self._count_events(self.monitor.step(stamp / SECOND, self.states))
        if self._limit is None and len(self._resampler.silent(now)) == len(self.rows):
            yield from self._mark_all_absent()
        if self._full:
            self._full, self._last_full = False, now
            self._free_rows(now)

    def finish(self) -> list[Violation]:
        """End the encounters that are under way."""
        return self._count_events(self.monitor.finish())

    def summary(self) -> dict[str, Any]:
        """The metrics so far."""
        return self.monitor.summary() | {"drones": len(self.rows)}

    def statuses(self, now: float) -> list[Status]:
        """The rule summary, and the state of the inputs."""
        world, names = self.monitor.worlds[0], self.monitor.names
        values = {
            "drones": len(self.rows),
            "arrived": int((~np.isnan(self.monitor.watched["arrival"])).sum()),
            "collisions": int(world["collisions"]),
            "near_misses": self._counts["near_miss"],
            "downwash_breaches": int(world["breaches"]),
            "min_separation": round(float(world["min_separation"]), 3),
            "acr_conflicts": int(world["conflicts"]),
            "encounters": self._counts["encounters"],
            "wrong_side": self._counts["wrong_side"],
        }
        recent = self._last_violation is not None and self.stamp - self._last_violation < RECENT
        grave = values["collisions"] or values["near_misses"]
        level = Level.ERROR if grave else Level.WARN if recent else Level.OK
        counts: tuple[str, ...] = ("collisions", "downwash_breaches", "acr_conflicts", "wrong_side")
        counts += ("near_misses",) if values["near_misses"] else ()
        message = ", ".join(f"{key.replace('_', ' ')}: {values[key]}" for key in counts)
        unseen = {
            "not heard": self._resampler.silent(now),
            "clock differs": self._resampler.out_of_sync(now),
        }
        notes = [
            f"{cause}: {', '.join(found[:8])}"
            for cause, rows in unseen.items()
            if (found := [names[row] for row in rows if row >= self._simulated])
        ]
        if now - self._last_full < RECENT / SECOND:
            notes.append("too many names: some drones were not judged")
        dropped = {f"dropped: {cause}": count for cause, count in self.dropped.items()}
        inputs = (Level.WARN, "; ".join(notes)) if notes else (Level.OK, "heard")
        return [
            Status("monitor: rules", level, message, values, "monitor"),
            Status(
                "monitor: traffic", *inputs, {"dropped": self.dropped.total()} | dropped, "monitor"
            ),
        ]

    def _take_crewed(self, motion: Motion) -> bool:
        """Tell the fleet's own from other drones and from crewed aircraft, which get no row."""
        name, aircraft, speeds = motion.name, self.monitor.aircraft, self._top_speeds
        if name in self._listed or not self._piloted:
            return False
        speeds[name] = max(speed_of(motion), speeds.pop(name, 0.0))
        if len(speeds) > 2 * MAX_UNLISTED:
            del speeds[next(iter(speeds))]
        kind = kind_of(speeds[name], self._descriptions.get(name))
        aircraft.table.tracks.pop(name, None)
        if kind == "crewed":
            aircraft.table.hear([track_of(motion, kind, motion.stamp / SECOND)])
            if name in self.rows:
                self._resampler.forget(self.rows[name])
        elif (row := self._row(name)) is not None:
            (aircraft.visitors.add if kind else aircraft.visitors.discard)(row)
        return kind == "crewed"

    def _row(self, name: str) -> int | None:
        if name not in self.rows:
            if not name or not self._free:
                self.dropped["too many names" if name else "unnamed"] += 1
                self._full |= bool(name)
                return None
            self.rows[name] = self._free.pop()
            self.monitor.names[self.rows[name]] = name
        return self.rows[name]

    def _free_rows(self, now: float) -> None:
        """Free the rows of names that are gone, so that a flood of names hides no later drone."""
        for name, row in list(self.rows.items()):
            if row in self._pinned or self._resampler.heard(row, now):
                continue
            if not self.monitor.watched["present"][row]:
                del self.rows[name]
                self._descriptions.pop(name, None)
                self._resampler.forget(row)
                self.monitor.watched[row] = self._blank
                self.monitor.aircraft.visitors.discard(row)
                self._free.append(row)

    def _mark_all_absent(self) -> Iterator[list[Violation]]:
        if self.monitor.watched["present"].any():
            self.states["phase"] = Phase.LANDED.value
            yield self._count_events(self.monitor.step(self.stamp / SECOND, self.states))

    def _count_events(self, events: Array) -> list[Violation]:
        violations = self.monitor.violations(events) + self.monitor.aircraft.take()
        self._pinned.update(
            events["a"].tolist(), events["b"][events["what"] != EventType.OBSTACLE].tolist()
        )
        self._counts["encounters"] += int((events["what"] == EventType.ENCOUNTER).sum())
        self._counts.update(violation.kind for violation in violations)
        if violations:
            self._last_violation = self.stamp
        return violations
