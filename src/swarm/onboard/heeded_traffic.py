"""The traffic as an aircraft's pilot is to heed it, given the columns and the stage."""

import math

import numpy as np

from swarm.messages.cdr import SECOND
from swarm.onboard.columns import Airborne, sideways
from swarm.onboard.mission import Situation
from swarm.onboard.stage_state import Conditions
from swarm.onboard.stages import StageMachine
from swarm.onboard.surroundings import Surroundings
from swarm.pilot.safety.separation import separation
from swarm.pilot.traffic import Traffic
from swarm.world.fleet import Fleet
from swarm.world.records import Record, snapshot


def heeded_traffic(
    fleet: Fleet,
    situation: Situation,
    around: Surroundings,
    stages: StageMachine,
    conditions: Conditions,
    closed: set[str],
) -> Traffic:
    """In its own column a drone heeds only those that are in its way there.

    `closed` is kept up to date with the drones whose columns it keeps out of.
    """
    traffic = _with_columns(situation, around.airborne, closed)
    if not fleet.origin:
        traffic = _on_one_level(traffic, around.airborne, situation.position[2])
    climb, pressed = stages.vertical_speed(conditions), stages.landing.is_pressed(conditions)
    if pressed and (climb is not None or stages.landing.in_last_resort(conditions)):
        # It has to move, so it goes by what it last heard.
        reports, echoes = snapshot(situation.traffic.reports), [situation.inputs.stamp / SECOND]
        reports["unheard"] = 0.0
        traffic = traffic._replace(reports=reports, echoes=np.array(echoes))
    if climb is None:
        return traffic
    ahead = around.in_the_way(math.copysign(1, climb), pressed)
    rows = [] if stages.landing.is_forced(conditions) else [other.row for other in ahead]
    return traffic._replace(starts=np.array([0, len(rows)]), heard=np.array(rows, np.int64))


def _with_columns(situation: Situation, others: list[Airborne], closed: set[str]) -> Traffic:
    """The traffic, with each drone that reserves a column put at the nearest height in it.

    A column that is reserved round this drone stays open until the drone has left it, or the filter
    would hold it there.
    """
    own, traffic = situation.own, situation.traffic
    owners = [other for other in others if other.top is not None]
    closed &= {other.name for other in owners}
    closed |= {
        other.name
        for other in owners
        if other.name not in closed and _is_outside(situation, other.report)
    }
    reports = snapshot(traffic.reports) if closed else traffic.reports
    for other in owners:
        report, top = reports[other.row], other.top or 0.0
        if other.name in closed and (own["z"] < top or report["z"] < top):
            report["z"], report["vz"] = min(own["z"], top), 0.0
            report["height_margin"] += top - report["z"]
    return traffic._replace(reports=reports)


def _on_one_level(traffic: Traffic, others: list[Airborne], z: float) -> Traffic:
    """Motion capture fails for all at once and without warning, so none passes over another."""
    reports = snapshot(traffic.reports)
    for other in others:
        if other.stage:
            reports[other.row]["z"], reports[other.row]["vz"] = z, 0.0
    return traffic._replace(reports=reports)


def _is_outside(situation: Situation, other: Record) -> bool:
    """Whether this drone is level with a neighbor, or can stop clear of the column round it."""
    own, heard = situation.own, other.copy()
    shape, heard["unheard"] = separation(own, other), 0.0
    time = situation.settings.reaction + math.hypot(own["vx"], own["vy"]) / (2 * own["max_accel"])
    ends = (own["x"], own["y"]), (own["x"] + own["vx"] * time, own["y"] + own["vy"] * time)
    gaps = (sideways(situation, heard, end) for end in ends)
    level = abs(other["z"] - own["z"]) <= shape.slack
    return bool(level or all(gap - doubt > shape.size for gap, doubt in gaps))
