"""Checks that starts and goals lie where a drone can be, and moves them about by seed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from swarm.common.documents import PlacedError
from swarm.world.fence import area_of
from swarm.world.obstacles import shapes
from swarm.world.polyline import distances
from swarm.world.records import Array
from swarm.world.schema import Bounds, Drone, Obstacle, VehicleLimits

MAX_NEAR_PAIRS = 5_000_000  # of drones that start within stopping distance of each other
MAX_PILED_PAIRS = 100_000  # of drones that are given one place

_DRAWS = 50
_FEW = 48  # spheres, for which a tree costs more than it saves


class Spots(NamedTuple):
    """Each drone's start and goal, as rows of (x, y, z), and its radius."""

    starts: Array
    goals: Array
    radii: Array

    @classmethod
    def of(
        cls, drones: Sequence[Drone], vehicles: Sequence[VehicleLimits], altitude: float
    ) -> "Spots":
        """A start without a height is on the layer, and a goal without one level with its start."""
        starts = [(*drone.start, altitude)[:3] for drone in drones]
        goals = [(*drone.goal, start[2])[:3] for drone, start in zip(drones, starts, strict=True)]
        radii = [vehicle.radius for vehicle in vehicles]
        return cls(np.array(starts, float), np.array(goals, float), np.array(radii, float))


def waypoint_rows(waypoints: Sequence[Sequence[float]]) -> Array:
    """Rows of (x, y, z), with NaN for each height that is not given."""
    return np.array([(*point, np.nan)[:3] for point in waypoints], float).reshape(-1, 3)


def whole_path(start: Array, waypoints: Array, goal: Array) -> Array:
    """Rows from the start to the goal. Through waypoints without a height, it climbs evenly."""
    path = np.vstack([start, waypoints, goal])
    marks = distances(path[:, :2])
    free = np.isnan(path[:, 2])
    path[free, 2] = np.interp(marks[free], marks[~free], path[~free, 2])
    return path


def check_placement(
    drones: Sequence[Drone], spots: Spots, obstacles: tuple[Obstacle, ...], bounds: Bounds | None
) -> None:
    """Raise `PlacedError` for the first start, goal or waypoint at which no drone can be."""
    stops = [(i, k) for i, drone in enumerate(drones) for k in range(len(drone.waypoints))]
    paths = [
        whole_path(spots.starts[i], waypoint_rows(drone.waypoints), spots.goals[i])[1:-1]
        for i, drone in enumerate(drones)
        if drone.waypoints
    ]
    between = np.vstack([*paths, np.zeros((0, 3))])
    # A goal may lie nearer to a wall than the drone's radius: it need only come within tolerance.
    for key, points, radii in (
        ("start", spots.starts, spots.radii),
        ("goal", spots.goals, np.zeros(len(drones))),
        ("waypoints", between, np.zeros(len(stops))),
    ):
        hit, outside = _touched(points, radii, obstacles), outside_of(points, bounds)
        for row in np.flatnonzero((hit >= 0) | outside):
            index, *rest = stops[row] if key == "waypoints" else (int(row),)
            cause = (
                "out of bounds" if outside[row] else f"inside {obstacles[hit[row]].label(hit[row])}"
            )
            raise PlacedError(["drones", index, key, *rest], f"'{drones[index].name}' is {cause}")
    for first, second in overlaps(spots.starts, spots.radii).T:
        apart = np.linalg.norm(spots.starts[first] - spots.starts[second])
        raise PlacedError(
            ["drones", int(second), "start"],
            f"'{drones[second].name}' overlaps '{drones[first].name}': they start {apart:.3g} m "
            f"apart and need more than {spots.radii[first] + spots.radii[second]:g} m",
        )


def crowding(points: Array, side: float) -> int:
    """The number of pairs of rows that share a cell of a grid, found without listing them."""
    counts = np.unique(np.floor(points / side) + 0.0, axis=0, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())


def overlaps(centers: Array, radii: Array) -> Array:
    """The pairs of spheres that touch, as two rows of indices with the lower one first."""
    if len(centers) <= _FEW:
        apart = np.sqrt(((centers[:, None] - centers) ** 2).sum(axis=2))
        pairs = np.array(np.nonzero(apart <= radii[:, None] + radii))
        return np.asarray(pairs[:, pairs[0] < pairs[1]])
    points = shapely.points(centers[:, :2])
    pairs = shapely.STRtree(points).query(points, "dwithin", 2 * radii)
    pairs = np.sort(pairs[:, pairs[0] != pairs[1]], axis=0)
    apart = np.linalg.norm(centers[pairs[0]] - centers[pairs[1]], axis=1)
    return np.asarray(pairs[:, apart <= radii[pairs].sum(axis=0)])


def scatter(
    points: Array,
    radii: Array,
    reach: float,
    obstacles: tuple[Obstacle, ...],
    bounds: Bounds | None,
    rng: np.random.Generator,
) -> Array:
    """Move each point within a disc of `reach`, to a free place; one that finds none stays."""
    moved = points.copy()
    pending = np.full(len(points), reach > 0)
    for _ in range(_DRAWS):
        if not pending.any():
            break
        step = (
            reach * np.sqrt(rng.random(len(points))) * np.exp(2j * np.pi * rng.random(len(points)))
        )
        trial = moved.copy()
        trial[pending, :2] += np.column_stack([step.real, step.imag])[pending]
        bad = (_touched(trial, radii, obstacles) >= 0) | outside_of(trial, bounds)
        # A new place must clear the others' old places too, since they may have to keep them.
        pairs = overlaps(np.vstack([trial, moved]), np.tile(radii, 2))
        pairs = pairs[:, pairs[0] % len(points) != pairs[1] % len(points)]
        bad[pairs[pairs < len(points)]] = True
        moved[pending & ~bad] = trial[pending & ~bad]
        pending &= bad
    return moved


def _touched(points: Array, radii: Array, obstacles: tuple[Obstacle, ...]) -> Array:
    return shapes(obstacles).touched(points, radii) if obstacles else np.full(len(points), -1)


def outside_of(points: Array, bounds: Bounds | None) -> Array:
    if bounds is None:
        return np.zeros(len(points), dtype=bool)
    low, high = np.transpose(bounds.spans())
    outside = ((points < low) | (points > high)).any(axis=1)
    if bounds.polygon:
        outside |= ~shapely.intersects_xy(area_of(bounds), points[:, :2])
    return np.asarray(outside)
