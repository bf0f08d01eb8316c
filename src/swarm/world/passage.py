"""Checks that a formation fits at both ends, and that a way leads from one to the other."""

import numpy as np
import shapely

from swarm.common.documents import PlacedError
from swarm.world.formation import MAX_RANGE, Formation
from swarm.world.obstacles import shapes
from swarm.world.placement import Spots, outside_of, overlaps
from swarm.world.records import Array
from swarm.world.schema import Bounds, Obstacle


def check_formation(
    formation: Formation,
    names: list[str],
    spots: Spots,
    altitude: float,
    obstacles: tuple[Obstacle, ...],
    bounds: Bounds | None,
) -> None:
    """Raise `PlacedError` if it cannot be flown. The followers are the last of `names`."""
    first, radius = len(names) - formation.size, float(spots.radii[-1])
    start, goal = formation.ends(altitude)
    if np.linalg.norm(goal - start) > (limit := MAX_RANGE * formation.least_gap(radius)):
        raise PlacedError(["formation", "goal"], f"more than the limit of {limit:g} m away")
    for place, index in enumerate(formation.hidden_obstacles):
        if index >= len(obstacles):
            cause = f"there is no obstacles[{index}]: the file has {len(obstacles)}, counted from 0"
            raise PlacedError(["formation", "hidden_obstacles", place], cause)
    ends = np.vstack([spots.starts[first:], start]), np.vstack([spots.goals[first:], goal])
    for key, word, points in zip(("start", "goal"), ("first", "final"), ends, strict=True):
        labels = [*(f"the {word} slot of '{name}'" for name in names[first:]), f"the {key}"]
        hit = np.full(len(points), -1)
        if obstacles:
            hit = shapes(obstacles).touched(points, np.full(len(points), radius))
        for row in np.flatnonzero((hit >= 0) | outside_of(points, bounds)):
            cause = (
                f"inside {obstacles[hit[row]].label(hit[row])}"
                if hit[row] >= 0
                else "out of bounds"
            )
            at = ", ".join(f"{value:.1f}" for value in points[row])
            raise PlacedError(["formation", key], f"{labels[row]}, at ({at}), is {cause}")
    for one, other in overlaps(spots.starts, spots.radii).T:
        raise PlacedError(["formation", "start"], f"'{names[other]}' overlaps '{names[one]}'")
    ceiling = bounds.spans()[2][1] if bounds else np.inf
    walls = tuple(each for each in obstacles if each.top >= ceiling and not each.base)
    if walls and not _connected(np.vstack(ends)[:, :2], radius, walls, bounds):
        cause = f"no route leads there from the start for a drone of radius {radius:g} m"
        raise PlacedError(["formation", "goal"], cause)


def _connected(
    points: Array, radius: float, obstacles: tuple[Obstacle, ...], bounds: Bounds | None
) -> bool:
    """Whether a disc can get from each of `points` to every other."""
    found = shapes(obstacles)
    walls = shapely.union_all(shapely.buffer(found.cores, found.radii + radius))
    places = shapely.multipoints(points)
    box = shapely.envelope(shapely.union(shapely.envelope(walls), places)).buffer(radius)
    if bounds:
        box = shapely.box(bounds.x[0], bounds.y[0], bounds.x[1], bounds.y[1])
    return bool(shapely.covers(shapely.get_parts(box.difference(walls)), places).any())
