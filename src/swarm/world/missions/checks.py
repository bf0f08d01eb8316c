"""Finds the places of a mission to which a drone may not fly."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from swarm.world import polyline
from swarm.world.missions.plan import Land, MissionPlan, PathPoint, Takeoff, Waypoint
from swarm.world.records import Array

COLUMN = np.linspace(0.0, 1.0, 32)  # shares of the height of a landing
SAMPLE, MAX_SAMPLES = 0.5, 200_000  # m between the points of its lines that are tried, and how many
SIDE_ROOM, HEAD_ROOM = 1.5, 1.2  # margins from the fence; the safety filter only creeps up to one

_WORDS = {Takeoff: "the take-off", Waypoint: "the waypoint", Land: "the landing"}


def first_unflyable(
    plan: MissionPlan,
    pad: Sequence[float] | None,
    layer: float,
    floor: float,
    first_forbidden: Callable[[Array], tuple[int, str] | None],
) -> str:
    """The first item that leads into a zone or out of the fence, and how; empty if none does.

    A place that depends on where the drone starts is checked only if it has a `pad`.
    """
    rows, owners = list[tuple[float, float, float]](), list[PathPoint]()
    for point in _path(plan, pad, layer):
        item, x, y, z = point
        if isinstance(item, Waypoint) and z < floor:
            return f"{_label(point)} lies below the fence's floor of {floor:g} m; see bounds.z"
        low = min(item.ground, 0.0) if isinstance(item, Land) else z  # none lands on an obstacle
        heights = [z] if low == z else (low + COLUMN * (z - low)).tolist()
        for height in heights if not math.isnan(x) else ():
            rows.append((x, y, height))
            owners.append(point)
    found = first_forbidden(np.array(rows)) if rows else None
    return f"{_label(owners[found[0]])} {found[1]}" if found else ""


def first_crossing(
    plan: MissionPlan,
    pad: Sequence[float] | None,
    layer: float,
    first_forbidden: Callable[[Array], tuple[int, str] | None],
) -> str:
    """The first line between two items that a drone will have to leave; empty if there is none."""
    path = [point for point in _path(plan, pad, layer) if not math.isnan(point.x)]
    corners = np.array([point[1:] for point in path]).reshape(-1, 3)
    flown = polyline.distances(corners)
    along = np.linspace(0.0, flown[-1], min(round(flown[-1] / SAMPLE), MAX_SAMPLES))
    if not len(along):
        return ""
    found = first_forbidden(polyline.along(corners, flown, along))
    if not found:
        return ""
    number = path[np.searchsorted(flown, along[found[0]])].item.number
    return f"{plan.name}: a part of the line to item {number} {found[1]}, and will be gone round"


def first_moved(
    plan: MissionPlan,
    pad: Sequence[float] | None,
    layer: float,
    floor: float,
    margin: float,
    first_forbidden: Callable[[Array], tuple[int, str] | None],
) -> str:
    """The first waypoint too near a limit for a drone with that margin; empty if there is none."""
    side, up = SIDE_ROOM * margin, HEAD_ROOM * margin
    path = _path(plan, pad, layer)
    path = [point for point in path if isinstance(point.item, Waypoint) and not math.isnan(point.x)]
    steps = np.diag([side, side, up])
    places = np.array([point[1:] for point in path]).reshape(-1, 1, 3)
    found = path and first_forbidden((places + np.vstack([steps, -steps])).reshape(-1, 3))
    rows = [row for row, point in enumerate(path) if point.z - up < floor]
    if not (rows := rows + ([found[0] // 6] if found else [])):
        return ""
    return (
        f"{plan.name}: {_label(path[min(rows)])} will be passed where there is room: a drone keeps "
        f"{side:.1f} m sideways and {up:.1f} m in height from the fence and from zones"
    )


def _path(plan: MissionPlan, pad: Sequence[float] | None, layer: float) -> list[PathPoint]:
    return plan.path((*(pad or (math.nan, math.nan))[:2], layer))


def _label(point: PathPoint) -> str:
    item, x, y, z = point
    place = f"{x:.1f}, {y:.1f}" + ("" if isinstance(item, Land) else f", {z:.1f}")
    return f"item {item.number}, {_WORDS[type(item)]} at ({place}),"
