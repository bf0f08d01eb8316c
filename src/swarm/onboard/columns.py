"""The columns that aircraft reserve for a take-off or a landing, as their neighbors heed them.

A drone that may come down without looking has all the air below it. It says so on /fleet, or it is
silent, or its pilot is not flying it. One that takes off has the air up to the end of its climb.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from swarm.messages.cdr import SECOND
from swarm.messages.protocol import Place, Stage
from swarm.onboard.mission import Situation
from swarm.pilot.safety.envelope import ENVELOPE, widen
from swarm.pilot.safety.separation import separation
from swarm.world.fleet import Fleet
from swarm.world.kinematics import passing_distance
from swarm.world.records import Phase, Record
from swarm.world.schema import MAX_COORDINATE

COLUMN = "column"  # the key on /fleet of the z up to which a drone reserves its column

_UNPILOTED = (Stage.MANUAL.value, Stage.ADRIFT.value)


class Airborne(NamedTuple):
    """A neighbor in the air. `row` is that of its `report` in the traffic."""

    name: str
    row: int
    report: Record
    filtered: bool
    """Whether a pilot of the fleet keeps it clear of the others."""
    silent: bool
    top: float | None
    """Of the column that it reserves, if it does."""
    stage: str
    """As it last said; empty for an aircraft outside the fleet."""


def airborne(fleet: Fleet, situation: Situation) -> list[Airborne]:
    """The neighbors that have not landed."""
    found, members, reports = [], fleet.names, situation.traffic.reports
    earliest = situation.inputs.stamp / SECOND - situation.settings.silence
    for row, (stamp, z, phase) in enumerate(reports[["stamp", "z", "phase"]].tolist()):
        if phase == Phase.LANDED:
            continue
        name, silent, top = situation.names[row], stamp < earliest, None
        _, said = situation.inputs.neighbors.get(name, (None, None))
        extras = said.extras if said else {}
        member = name in members or bool(said and said.in_fleet)
        stage = extras.get("stage", "") if member else ""
        if member and (silent or COLUMN in extras or stage in _UNPILOTED):
            top = z
            with suppress(ValueError):
                top = min(max(z, float(extras.get(COLUMN, z))), MAX_COORDINATE)
        filtered = member and phase != Phase.UNYIELDING
        found.append(Airborne(name, row, reports[row], filtered, silent, top, stage))
    return found


def sideways(situation: Situation, other: Record, place: Place) -> tuple[float, float]:
    """Seen from above: the distance from a place to a neighbor's braking path, and its doubt.

    Both are in m. The doubt is how far from that path the neighbor may have got unheard.
    """
    zone = np.empty(1, ENVELOPE)[0]
    widen(other, situation.inputs.stamp / SECOND, situation.settings, zone)
    offset = other["x"] - place[0], other["y"] - place[1], 0.0
    gap = passing_distance(*offset, other["vx"] * zone["late"], other["vy"] * zone["late"], 0.0)
    return gap, float(zone["width"])


def height_between(own: Record, other: Record) -> float:
    """The m by which one drone must be over the other for the safety filter to ignore it."""
    shape = separation(own, other)
    return shape.slack + shape.size / shape.squeeze
