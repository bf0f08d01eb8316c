"""An airspace and its drones as the map reads them, for a report and for the ground station."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from swarm.report.page import drone_color
from swarm.rules.region import outline
from swarm.world.fence import area_of
from swarm.world.missions.plan import MissionPlan
from swarm.world.records import Array
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import FENCE, Bounds, Obstacle

Route = tuple[tuple[float, float], ...]


def airspace_data(
    airspace: Airspace, extent: Array, pads: Sequence[Sequence[float]] = ()
) -> dict[str, Any]:
    """Plain values. `extent` has the low and the high corner of what the map shows at first."""
    fence = None
    if airspace.bounds:
        corners, (base, top) = fence_corners(airspace.bounds), airspace.bounds.spans()[2]
        top_corner = corners[corners[:, 1] == corners[:, 1].max()].mean(axis=0)
        fence = {"polygon": corners.tolist(), "anchor": top_corner.tolist(), **_heights(base, top)}
    return {
        "extent": extent.tolist(),
        "fence": fence,
        "zones": [_zone(index, obstacle) for index, obstacle in zones(airspace).items()],
        "pads": [pad[:2] for pad in pads],
        "region": outline(airspace.region, airspace.side).tolist(),
    }


def drones_data(roster: Roster) -> list[dict[str, Any]]:
    """Each drone's name, color and radius, and its goal and route if they are known beforehand."""
    return [_drone(roster, row) for row in range(len(roster.names))]


def route_of(plan: MissionPlan, pad: Sequence[float] | None) -> Route:
    """The (x, y) of a mission's places. Without a pad, those that depend on it are left out."""
    path = plan.path((*(pad or (math.nan, math.nan))[:2], 0.0))
    return tuple((round(x, 2), round(y, 2)) for _, x, y, _ in path if not math.isnan(x))


def fence_corners(bounds: Bounds) -> Array:
    """Rows of (x, y)."""
    return np.array(area_of(bounds).exterior.coords[:-1])


def zones(airspace: Airspace) -> dict[int, Obstacle]:
    """The obstacles by index, without those that stand for the outside of a polygon fence."""
    return {index: each for index, each in enumerate(airspace.obstacles) if each.name != FENCE}


def _drone(roster: Roster, row: int) -> dict[str, Any]:
    drone = roster.drones[row]
    data = {"name": roster.names[row], "color": drone_color(row), "radius": float(drone["radius"])}
    start, goal = (np.array([drone[f"{end}_{a}"] for a in "xyz"]) for end in ("start", "goal"))
    if np.isfinite(goal[:2]).all():
        data["goal"] = goal[np.isfinite(goal)].round(3).tolist()
    if row in roster.waypoints:
        route = np.vstack([start[:2], roster.waypoints[row][:, :2], goal[:2]])
        data["route"] = route[np.isfinite(route[:, 0])].round(3).tolist()
    return data


def _zone(index: int, obstacle: Obstacle) -> dict[str, Any]:
    shape: dict[str, Any] = {"center": obstacle.center, "radius": obstacle.radius}
    if obstacle.polygon:
        shape = {"polygon": np.round(obstacle.polygon, 3).tolist()}
    anchor = obstacle.center or np.mean(shape["polygon"], axis=0).round(3).tolist()
    heights = _heights(obstacle.bottom, obstacle.top)
    names = {"name": obstacle.label(index), "named": bool(obstacle.name)}
    return {**names, "anchor": anchor, **shape, **heights}


def _heights(base: float, top: float) -> dict[str, float | None]:
    ends = {"base": base, "top": top}
    return {
        end: round(height, 1) if math.isfinite(height) else None for end, height in ends.items()
    }
