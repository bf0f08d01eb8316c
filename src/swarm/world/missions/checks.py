"""Finds the places of a mission to which a drone may not fly."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from swarm.world.missions.plan import Land, MissionPlan, PathPoint, Takeoff, Waypoint
from swarm.world.records import Array

COLUMN = np.linspace(0.0, 1.0, 32)  # shares of the height of a landing
FOOTING = 0.5  # m over the ground that a landing expects, which may be the top of an obstacle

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
    path = plan.path((*(pad or (math.nan, math.nan))[:2], layer))
    rows, owners = list[tuple[float, float, float]](), list[PathPoint]()
    for point in path:
        item, x, y, z = point
        if isinstance(item, Waypoint) and z < floor:
            return f"{_label(point)} lies below the fence's floor of {floor:g} m"
        low = item.ground + FOOTING if isinstance(item, Land) else z
        heights = [z] if low == z else (low + COLUMN * (z - low)).tolist()
        for height in heights if not math.isnan(x) else ():
            rows.append((x, y, height))
            owners.append(point)
    found = first_forbidden(np.array(rows)) if rows else None
    return f"{_label(owners[found[0]])} {found[1]}" if found else ""


def _label(point: PathPoint) -> str:
    item, x, y, z = point
    return f"item {item.number}, {_WORDS[type(item)]} at ({x:.1f}, {y:.1f}, {z:.1f}),"
