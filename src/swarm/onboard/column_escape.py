"""Moves a drone that has lost its fix to where its autopilot can land it.

The estimator goes on for some seconds without a fix, and then the autopilot comes straight down.
The drone spends those seconds on leaving whatever is over or under it.
"""

import cmath
import math
from collections.abc import Iterator

import numpy as np

from swarm.messages.cdr import SECOND
from swarm.messages.faults import BLIND
from swarm.onboard.mission import Situation, Task
from swarm.onboard.stage_state import Conditions
from swarm.onboard.surroundings import Surroundings
from swarm.pilot.traffic import Traffic
from swarm.world.records import Record, snapshot

REACH = 3.0  # spacings; a place further away than this cannot be reached in time
RINGS, BEARINGS = 12, 16
IN_LINE = 0.1  # spacings; two drones that are nearer than this may disagree on the way apart
MOVING = 0.2  # of its top speed, above which a drone does not turn back


def escape_column(
    task: Task, situation: Situation, around: Surroundings, conditions: Conditions
) -> Task:
    """The task to fly, which is `task` unless the drone has to move. Places are east + i north."""
    coasting = not conditions.vehicle.has_fix and BLIND.isdisjoint(conditions.faults)
    if not (coasting and task.steers and task.vertical_speed is None):
        return task
    own, z = situation.own, situation.position[2]
    stop, velocity = _stop_of(own), complex(own["vx"], own["vy"])
    stops = [(_stop_of(other.report), other) for other in around.airborne]
    stacked = [(place, other) for place, other in stops if not around.is_level(other)]

    def is_clear(place: complex, others: list) -> bool:
        apart = all(abs(place - at) >= around.spacing(other) for at, other in others)
        return apart and not around.at((place.real, place.imag)).is_over_something()

    if is_clear(stop, stacked):
        return task
    away = sum(
        _parting(stop - place, z - other.report["z"], spacing)
        for place, other in stacked
        if abs(stop - place) < (spacing := around.spacing(other))
    )
    onward = velocity if abs(velocity) > MOVING * own["max_speed"] else 0j
    for ring in _rings(REACH * around.spacing()):
        open_ways = [
            way
            for way in ring
            if _along(way, onward) >= 0 and _along(way, away) >= 0
            if around.is_inside((stop + way).real, (stop + way).imag)
            if is_clear(stop + way, stops)
        ]
        if open_ways:
            way = max(open_ways, key=lambda way: _along(way, away))
            goal, wanted = stop + way, velocity + way / abs(way) * own["max_speed"]
            return task._replace(
                goal=(goal.real, goal.imag, z),
                hold=situation.inputs.signals.hold,
                velocity=(wanted.real, wanted.imag, 0.0),
                traffic=_level_traffic(situation, around),
                formation=None,
                stream=None,
                onward=None,
            )
    return task


def _stop_of(report: Record) -> complex:
    velocity = complex(report["vx"], report["vy"])
    braking = velocity * abs(velocity) / (2 * float(report["max_accel"]))
    return complex(report["x"], report["y"]) + braking


def _parting(offset: complex, above: float, spacing: float) -> complex:
    """The way from another drone. Right in line, the upper goes east and the lower west."""
    return offset / abs(offset) if abs(offset) > IN_LINE * spacing else math.copysign(1, above)


def _along(way: complex, direction: complex) -> float:
    return (way * direction.conjugate()).real


def _rings(reach: float) -> Iterator[list[complex]]:
    for ring in range(1, RINGS + 1):
        yield [cmath.rect(reach * ring / RINGS, math.tau * k / BEARINGS) for k in range(BEARINGS)]


def _level_traffic(situation: Situation, around: Surroundings) -> Traffic:
    """Those that a level move could touch, as last heard.

    The margins are those of a good fix, since the ones that grow without it would allow no move.
    """
    reports = snapshot(situation.traffic.reports)
    level = [other for other in around.airborne if around.is_level(other)]
    for other in level:
        report, own = reports[other.row], situation.own
        margins = around.spacing(other) - report["radius"] - own["radius"]
        report["margin"], report["unheard"] = margins - own["margin"], 0.0
    rows = np.array([other.row for other in level], np.int64)
    echoes = np.array([situation.inputs.stamp / SECOND])
    return Traffic(reports, np.array([0, len(rows)]), rows, echoes)
