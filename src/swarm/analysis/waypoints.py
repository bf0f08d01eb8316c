"""Which waypoints of its missions each drone of a fleet's bags reached, by its positions."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarm.common.words import counted, listed
from swarm.messages.mission import MissionPhase, MissionProgress
from swarm.world.missions.plan import Land, MissionPlan, Takeoff
from swarm.world.records import TICK, Array, Phase, snapshot

SLACK = 1.5  # s by which a pilot's report of its item may be out of step with its positions
BATCH = 600  # ticks that are checked at a time

Reports = Mapping[str, Sequence[tuple[float, MissionProgress]]]
"""When each drone's progress changed, and to what."""

_UNDER_WAY = (MissionPhase.RUNNING, MissionPhase.PAUSED)


@dataclass
class _Run:
    """One flight of a mission. The arrays have a row for each of its waypoints."""

    drone: str
    plan: MissionPlan
    start: float
    numbers: Array
    points: Array
    """A coordinate that the mission leaves as it is, and the height of a landing, are NaN."""
    distances: Array
    times: Array
    legs: list[tuple[float, float, Array]] = field(default_factory=list)
    """From when and until when the pilot was on the way to which rows."""

    @classmethod
    def of(cls, drone: str, plan: MissionPlan, start: float) -> "_Run":
        path = [each for each in plan.path((math.nan,) * 3) if not isinstance(each.item, Takeoff)]
        path = [each for each in path if not math.isnan(each.x)]
        points = [(x, y, math.nan if isinstance(item, Land) else z) for item, x, y, z in path]
        numbers, never = np.array([each.item.number for each in path]), np.full(len(path), np.inf)
        return cls(drone, plan, start, numbers, np.reshape(points, (-1, 3)), never, never.copy())


class WaypointAudit:
    """A watcher. A waypoint counts only while its pilot says that it is on that item.

    `clock` gives the monitor's time for a time on the clock of the named drone.
    """

    def __init__(
        self,
        reports: Reports,
        plans: Mapping[int, MissionPlan],
        names: Sequence[str],
        clock: Callable[[float, str], float],
    ) -> None:
        self.notes: list[str] = []
        self.runs: list[_Run] = []
        self._rows = {name: row for row, name in enumerate(names)}
        self._times: list[float] = []
        self._states: list[Array] = []
        for name in names:
            own = sorted(reports.get(name, ()), key=lambda report: report[0])
            self._add_runs(name, [(clock(time, name), said) for time, said in own], plans)

    def __call__(self, time: float, states: Array) -> None:
        """Take the STATE records of one tick."""
        self._times.append(time)
        self._states.append(snapshot(states))
        if len(self._times) > BATCH:
            self._check()

    def missions(self, tolerance: float) -> list[dict[str, Any]]:
        """Each flight of a mission, as plain data. A waypoint is reached within `tolerance` m."""
        self._check()
        return [
            {
                "drone": run.drone,
                "mission": run.plan.name,
                "start": round(run.start, 3),
                "waypoints": [
                    {
                        "number": number,
                        "reached": distance <= tolerance,
                        "distance": round(distance, 3) if distance < math.inf else None,
                        "time": round(time, 3) if distance < math.inf else None,
                    }
                    for number, distance, time in zip(
                        *(each.tolist() for each in (run.numbers, run.distances, run.times)),
                        strict=True,
                    )
                ],
            }
            for run in self.runs
        ]

    def _add_runs(
        self,
        name: str,
        reports: list[tuple[float, MissionProgress]],
        plans: Mapping[int, MissionPlan],
    ) -> None:
        run, unknown = None, set()
        ends = [*reports[1:], (math.inf, MissionProgress())]
        for (start, said), (end, then) in zip(reports, ends, strict=False):
            if said.phase not in _UNDER_WAY or (run and run.plan.checksum != said.checksum):
                run = None
            if said.phase in _UNDER_WAY and said.checksum not in plans:
                unknown.add(said.name)
            elif said.phase in _UNDER_WAY:
                if not run:
                    self.runs.append(run := _Run.of(name, plans[said.checksum], start))
                    first = 0 if reports[0][0] < start else said.item  # some pass at once
                onward = then.checksum == said.checksum and then.phase is not MissionPhase.READY
                last = max(said.item, then.item if onward else 0)
                rows = np.flatnonzero(
                    (run.numbers >= min(first, said.item)) & (run.numbers <= last)
                )
                first = last
                if said.phase is MissionPhase.RUNNING and len(rows):
                    run.legs.append((start - SLACK, end + SLACK, rows))
        for mission in sorted(unknown):
            self.notes.append(
                f"{name} flew {mission}, which no bag holds, so its waypoints were not checked: "
                "add that drone's own bag, or give the fleet file as --scenario"
            )

    def _check(self) -> None:
        if len(self._times) < 2:
            return
        times, states = np.array(self._times), np.stack(self._states, dtype=self._states[0].dtype)
        self._times, self._states = self._times[-1:], self._states[-1:]
        for run in self.runs:
            run.legs = [leg for leg in run.legs if leg[1] >= times[0]]
            own = states[:, self._rows[run.drone]]
            for start, end, rows in (leg for leg in run.legs if leg[0] <= times[-1]):
                during = (times >= start) & (times <= end)
                for row in rows.tolist():
                    distance, time = _nearest(times[during], own[during], run.points[row])
                    if distance < run.distances[row]:
                        run.distances[row], run.times[row] = distance, time


def _nearest(times: Array, states: Array, point: Array) -> tuple[float, float]:
    """The least distance to a point of the moves in the air between ticks, and its time."""
    offsets = np.nan_to_num(np.column_stack([states[axis] for axis in "xyz"]) - point)
    flying = states["phase"] != Phase.LANDED
    joined = flying[:-1] & flying[1:] & (np.diff(times) < 1.5 * TICK)
    if not joined.any():
        return math.inf, math.inf
    starts, moves = offsets[:-1][joined], np.diff(offsets, axis=0)[joined]
    shares = -(starts * moves).sum(axis=1) / np.maximum((moves * moves).sum(axis=1), 1e-12)
    distances = np.linalg.norm(starts + shares.clip(0, 1)[:, None] * moves, axis=1)
    return float(distances.min()), float(times[:-1][joined][distances.argmin()])


def described(missions: list[dict[str, Any]]) -> list[str]:
    """A line for each of `WaypointAudit.missions`."""
    lines = []
    for flown in missions:
        numbers = defaultdict(list)
        for waypoint in flown["waypoints"]:
            numbers[waypoint["reached"]].append(str(waypoint["number"]))
        reached = f"{len(numbers[True]):,} of {counted(len(flown['waypoints']), 'waypoint')}"
        missed = f"; not {listed(numbers[False])}" if numbers[False] else ""
        which = f"{flown['mission']}, from {flown['start']:.1f} s"
        lines.append(f"{flown['drone']} reached {reached} of {which}{missed}")
    return lines
