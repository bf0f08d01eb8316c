"""Finds the leader's path: the network's if it has a sound one, or else the router's."""

from typing import NamedTuple

import numpy as np

from swarm.common.errors import InputError
from swarm.formation.grid import PlanningGrid, masked
from swarm.formation.network import Network
from swarm.formation.potential import descend
from swarm.formation.space import Space, is_flyable, pulled_taut, relax
from swarm.mapping.distance_field import obstacle_field, union
from swarm.planning.search import Search
from swarm.planning.sight import JOB
from swarm.world.polyline import distances, resampled
from swarm.world.records import Array, Record
from swarm.world.schema import Obstacle

PITCH = 2 / 3  # scales between the points of a path
MOST_POINTS = 4000
EASE = 0.07  # scales beyond a follower's berth; the lanes keep further off by themselves
ROUNDS = 120  # of smoothing
BUDGET = 2_000_000  # lines of the router's search


class NoRoute(InputError):
    """No path leads to the goal."""


class Plan(NamedTuple):
    """The leader's path as rows of (x, y, z), and who found it."""

    points: Array
    planner: str
    """`direct` where nothing is in the way, else `ddqn`, `router` or `apf`."""


def no_route(space: Space) -> NoRoute:
    """The error for a goal that cannot be reached."""
    cause = f"no route leads there with {space.berth:.2f} m of room to each side"
    return NoRoute(f"formation.goal: {cause}")


def network_walks(
    space: Space, start: Array, goal: Array, limits: Array, network: Network | None
) -> list[Array]:
    """The network's walks that get through, from each end and mirrored; the shortest first."""
    if network is None or np.linalg.norm((goal - start)[:2]) < space.scale:
        return []
    walks = []
    for way in (1, -1):
        first, last = (start, goal)[::way]
        grid = PlanningGrid.over(space, first, last, limits)
        for each in (grid, grid.mirrored()):
            if (walk := each.walk(network)) is None:  # it has gone round in a circle
                walk = each.walk(masked(network))
            if walk is not None:
                walks.append(walk[::way])
    return sorted(walks, key=lambda walk: distances(walk)[-1])


def plan_path(space: Space, start: Array, goal: Array, walks: list[Array]) -> Plan:
    """A smooth path that has been checked against the map, climbing evenly.

    It follows the best of the network's `walks`, as seen from above, if any is sound.
    """
    space = space._replace(ease=space.berth + EASE * space.scale)
    straight = np.array([start[:2], goal[:2]])
    if is_flyable(space, straight):
        return Plan(_climbing(space, straight, start[2], goal[2]), "direct")
    smoothed = (_smooth(space, walk[:, :2]) for walk in walks)
    if paths := [path for path in smoothed if is_flyable(space, path)]:
        shortest = min(paths, key=lambda path: distances(path)[-1])
        return Plan(_climbing(space, shortest, start[2], goal[2]), "ddqn")
    corners = route(space, start[:2], goal[:2])
    if corners is None:
        raise no_route(space)
    path = _smooth(space, corners)
    path = path if is_flyable(space, path) else corners
    return Plan(_climbing(space, path, start[2], goal[2]), "router")


def potential_path(space: Space, start: Array, goal: Array, gains: Record) -> Plan:
    """The path of the standard potential field, for comparison. It may end short of the goal."""
    return Plan(descend(space, start, goal, gains), "apf")


def with_disc_obstacles(space: Space) -> Space:
    """The space with its discs in its map too, where the router finds them."""
    discs = tuple(Obstacle(center=(x, y), radius=size) for x, y, size in space.discs.tolist())
    return space._replace(field=union([space.field, obstacle_field(discs, space.ease)]))


def route(space: Space, start: Array, goal: Array) -> Array | None:
    """The router's corners from `start` to `goal`, both included; None if it finds no way."""
    ends = np.append(start, 0.0), np.append(goal, 0.0)
    corners = spatial_route(with_disc_obstacles(space), *ends, np.zeros(2), 1.0)
    return None if corners is None else np.ascontiguousarray(corners[:, :2])


def spatial_route(
    space: Space, start: Array, goal: Array, limits: Array, steep: float, budget: int = BUDGET
) -> Array | None:
    """The same in 3-D, between the heights in `limits`. `steep` is that of a JOB."""
    job, inset = np.zeros(1, JOB)[0], (space.berth - space.radius) * np.array([1, -1])
    job["radius"], job["height_margin"], job["steep"] = (
        0.99 * space.berth,
        space.height_margin,
        steep,
    )
    (job["x0"], job["x1"]), (job["y0"], job["y1"]) = space.fence + inset
    job["z0"], job["z1"] = limits
    corners = Search(space.field, job, tuple(start.tolist()), tuple(goal.tolist())).advance(budget)
    return np.vstack([start, corners]) if corners is not None and len(corners) else None


def _pitch(space: Space, points: Array) -> float:
    return float(max(PITCH * space.scale, distances(points)[-1] / MOST_POINTS))


def _smooth(space: Space, corners: Array) -> Array:
    points = np.ascontiguousarray(corners)
    for _ in range(2):
        points = resampled(pulled_taut(space, points), _pitch(space, points))
        relax(space, points, ROUNDS)
    return points


def _climbing(space: Space, path: Array, low: float, high: float) -> Array:
    marks = distances(path)
    shares = marks / marks[-1] if marks[-1] > 1e-6 else np.linspace(0, 1, len(path))
    points = np.column_stack([path, low + shares * (high - low)])
    return resampled(points, _pitch(space, points))
