"""Takes a formation over and under obstacles. All its slots climb and sink in step.

A route in three dimensions tells which obstacles to cross. The path and the lanes are
then laid round the others, as seen from above, and the heights come last.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from swarm.formation.lanes import blurred, widened
from swarm.formation.network import Network
from swarm.formation.planner import network_walks, spatial_route
from swarm.formation.space import Space
from swarm.mapping.distance_field import free_run, obstacle_field
from swarm.planning.route import floor_of
from swarm.world.obstacles import shapes
from swarm.world.polyline import distances, resampled
from swarm.world.records import Array, Record
from swarm.world.schema import Obstacle
from swarm.world.settings import Settings

SAMPLES = 60  # of the route, against which each obstacle's height is judged
SLOWEST = 1.25  # times the duration of the router's route, for a walk that is yet to be smoothed
EASING = 4  # stations to each side, over which a change of slope is spread


class Crossing(NamedTuple):
    """The obstacles that a formation flies round, over and under."""

    walls: tuple[Obstacle, ...]
    below: tuple[Obstacle, ...] = ()
    above: tuple[Obstacle, ...] = ()

    @classmethod
    def along(
        cls, route: Array, obstacles: tuple[Obstacle, ...], width: float, room: float
    ) -> "Crossing":
        """Cross each obstacle that `route` clears by `room` m in height, where it comes nearest.

        The slots are up to `width` m from the route, seen from above.
        """
        found, pitch = shapes(obstacles), max(distances(route)[-1] / SAMPLES, 1e-9)
        points = np.vstack([route, resampled(route, pitch)])
        low, high = found.boxes[:, None, :2], found.boxes[:, None, 2:]
        gaps = np.linalg.norm(points[:, :2] - np.clip(points[:, :2], low, high), axis=2)
        near = gaps <= gaps.min(axis=1, keepdims=True) + width + pitch
        below = found.tops + room <= np.where(near, points[:, 2], -np.inf).max(axis=1)
        above = found.bottoms - room >= np.where(near, points[:, 2], np.inf).min(axis=1)
        kinds = np.select([below, above], [1, 2], 0).tolist()
        pairs = list(zip(kinds, obstacles, strict=True))
        return cls(*(tuple(each for kind, each in pairs if kind == k) for k in range(3)))

    def rises(self, space: Space, table: Array, room: float, limits: Array) -> Array:
        """The least m to add to each station of `table[station, follower]`, and none at its ends.

        Each slot keeps `room` m of height from what it crosses, if the (floor, ceiling) allow it.
        """
        if not (self.below or self.above):
            return np.zeros(len(table))
        floor, ceiling = (
            limits[0] - table[..., 2].min(axis=1),
            limits[1] - table[..., 2].max(axis=1),
        )
        least = np.minimum(_overlap(self.below, space, table, 1) + room, ceiling)
        most = np.maximum(-_overlap(self.above, space, table, -1) - room, floor)
        squeezed = least > most
        least[squeezed] = most[squeezed] = (least[squeezed] + most[squeezed]) / 2
        string = _taut(widened(least, EASING), -widened(-most, EASING))
        rises = np.clip(blurred(string, EASING), least, most)
        rises[[0, -1]] = 0.0
        return np.asarray(rises)

    def is_cleared(self, table: Array, radius: float) -> bool:
        """Whether spheres at the slots of a table touch nothing that is crossed."""
        slots, crossed = table.reshape(-1, 3), self.below + self.above
        return not crossed or bool(
            shapes(crossed).touched(slots, np.full(len(slots), radius)).max() < 0
        )


def height_limits(own: Record, settings: Settings, *ends: Array) -> Array:
    """The floor and ceiling for the slots of followers like `own`; they take in these heights."""
    floor, ceiling = floor_of(own, settings) + own["margin"], settings.z1 - 2 * own["margin"]
    heights = np.concatenate(ends)
    return np.array([min(floor, *heights), max(ceiling, *heights)])


def crossings(
    obstacles: tuple[Obstacle, ...],
    space: Space,
    own: Record,
    ends: Array,
    offsets: Array,
    limits: Array,
    network: Network | None,
) -> Iterator[tuple[Crossing, list[Array]]]:
    """The ways to try in turn: the network's, with their walks; the router's; and an even climb.

    `ends` are the leader's start and goal, and `offsets` those of every layout.
    """
    width, depth = np.hypot(*offsets[:, :2].T).max() + space.ease, abs(offsets[:, 2]).max()
    margin, steep = own["height_margin"] + depth, own["max_speed"] / own["max_climb"]
    field = obstacle_field(obstacles, max(space.berth, space.scale))
    whole, room = space._replace(field=field, height_margin=margin), margin + 0.98 * space.berth
    within = limits - [offsets[:, 2].min(), offsets[:, 2].max()]
    start, way = tuple(ends[0].tolist()), tuple((ends[1] - ends[0]).tolist())
    direct = free_run(field, start, way, space.berth, margin) == 1
    walks = [] if direct else network_walks(whole, ends[0], ends[1], within, network)
    if all(each.height is None and not each.base for each in obstacles):
        yield Crossing(obstacles), walks
        return
    route = spatial_route(whole, ends[0], ends[1], within, steep)
    for walk in walks:  # the network knows nothing of the climb rate, and its cells may be coarse
        if route is None or _duration(walk, steep) < SLOWEST * _duration(route, steep):
            yield Crossing.along(walk, obstacles, width, room), [walk]
    if route is not None:
        yield Crossing.along(route, obstacles, width, room), []
    yield Crossing.along(ends, obstacles, width, depth + space.radius), []


def _duration(points: Array, steep: float) -> float:
    """The time that a path takes, as m of level flight, at a top speed `steep` times the climb."""
    return float(np.maximum(np.diff(distances(points)), steep * abs(np.diff(points[:, 2]))).sum())


def _overlap(obstacles: tuple[Obstacle, ...], space: Space, table: Array, up: int) -> Array:
    """How far each station must move `up` (1) or down (-1) to be level with the obstacles' ends."""
    slots, most = table.reshape(-1, 3), np.full(len(table), -np.inf)
    if obstacles:
        found = shapes(obstacles)
        stride = np.linalg.norm(np.diff(table[..., :2], axis=0), axis=2).max()
        slot, near, _ = found.beside(slots, np.full(len(slots), space.ease + stride))
        ends = (found.tops if up > 0 else found.bottoms)[near]
        np.maximum.at(most, slot // table.shape[1], up * (ends - slots[slot, 2]))
    return most


def _taut(least: Array, most: Array) -> Array:
    """A string from 0 to 0, pulled taut between two bounds. Where they cross, `least` holds."""
    stations, most = np.arange(len(least)), np.maximum(most, least)
    string, spans = np.zeros(len(least)), [(0, len(least) - 1)]
    while spans:
        first, last = spans.pop()
        inner = stations[first + 1 : last]
        string[inner] = line = np.interp(inner, [first, last], string[[first, last]])
        bounded = np.clip(line, least[inner], most[inner])
        if abs(bounded - line).max(initial=0.0) > 1e-9:
            worst = abs(bounded - line).argmax()
            string[inner[worst]] = bounded[worst]
            spans += [(first, inner[worst]), (inner[worst], last)]
    return string
