"""Finds the leader's path: the network's if it has a sound one, or else the router's."""

from typing import NamedTuple

import numpy as np

from swarm.common.errors import InputError
from swarm.formation.network import Network
from swarm.formation.potential import descend
from swarm.formation.space import Space, distances, is_flyable, pulled_taut, relax, resampled, rooms
from swarm.mapping.distance_field import DistanceField, distance_field_of
from swarm.planning.search import Search
from swarm.world.obstacles import Grid
from swarm.world.records import Array, Record

PITCH = 2 / 3  # scales between the points of a path
MOST_POINTS = 4000
EASE = 0.07  # scales beyond a follower's berth; the lanes keep further off by themselves
ROUNDS = 120  # of smoothing
DETOUR = 20.0  # scales; how far afield a way round a stopped drone is sought
MOST_CELLS = 800  # along a side of the field for that
BUDGET = 2_000_000  # nodes of the router's search


class NoRoute(InputError):
    """No path leads to the goal."""


class Plan(NamedTuple):
    """The leader's path as rows of (x, y, z), and who found it."""

    points: Array
    planner: str
    """`direct` where nothing is in the way, else `ddqn`, `router` or `apf`."""


def plan_path(space: Space, start: Array, goal: Array, network: Network | None) -> Plan:
    """A smooth path that has been checked against the map, climbing evenly."""
    space = space._replace(ease=space.berth + EASE * space.scale)
    straight = np.array([start[:2], goal[:2]])
    if is_flyable(space, straight):
        return Plan(_climbing(space, straight, start[2], goal[2]), "direct")
    walks = network.walks(space, start, goal) if network else []
    paths = [path for path in (_smooth(space, walk) for walk in walks) if is_flyable(space, path)]
    if paths:
        shortest = min(paths, key=lambda path: distances(path)[-1])
        return Plan(_climbing(space, shortest, start[2], goal[2]), "ddqn")
    corners = route(space, start[:2], goal[:2])
    if corners is None:
        raise NoRoute(
            f"formation.goal: no route leads there with {space.berth:.2f} m of room to each side"
        )
    path = _smooth(space, corners)
    path = path if is_flyable(space, path) else corners
    return Plan(_climbing(space, path, start[2], goal[2]), "router")


def potential_path(space: Space, start: Array, goal: Array, gains: Record) -> Plan:
    """The path of the standard potential field, for comparison. It may end short of the goal."""
    return Plan(descend(space, start, goal, gains), "apf")


def route(space: Space, start: Array, goal: Array) -> Array | None:
    """The router's corners from `start` to `goal`, both included; None if it finds no way."""
    fence = space.fence + (space.berth - space.radius) * np.array([1, -1])
    field = space.field
    if len(space.discs):
        field, fence = _with_discs(space, np.array([start, goal]), fence)
    search = Search(field, start, goal, space.berth / 1.03, fence)
    corners = search.advance(BUDGET)
    return np.vstack([start, corners]) if corners is not None and len(corners) else None


def _with_discs(space: Space, ends: Array, fence: Array) -> tuple[DistanceField, Array]:
    """A map of the area round `ends` that shows the stopped drones too, and a fence round it."""
    low, high = ends.min(axis=0) - DETOUR * space.scale, ends.max(axis=0) + DETOUR * space.scale
    cell = float(max(space.scale / 8, (high - low).max() / MOST_CELLS))
    xs, ys = np.meshgrid(
        *(np.arange(a + cell / 2, b, cell) for a, b in zip(low, high, strict=True))
    )
    occupied = rooms(space, np.column_stack([xs.ravel(), ys.ravel()])) < cell / 2
    field = distance_field_of(Grid(occupied.reshape(xs.shape), cell, *low.tolist()))
    return field, np.column_stack([np.maximum(fence[:, 0], low), np.minimum(fence[:, 1], high)])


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
