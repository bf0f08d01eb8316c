"""Small drones in a room: boxes, forests and mazes, with the parameters of public benchmarks.

The boxes follow Park et al., arXiv 2109.09041, and the others Park et al., arXiv 2209.09447.
"""

from functools import partial

import numpy as np
from numpy.random import Generator

from swarm.sim.layouts import Case, Data, box, fleet, fleet_3d, scatter

LAB: Data = {
    "vehicle": {"radius": 0.15, "max_speed": 1, "max_accel": 2},
    "goal_tolerance": 0.1,
    "altitude": 1,
    "layer_height": 0.15,
    "time_limit": 60,
}

_STEPS = (1, 1j, -1, -1j)


def room(rng: Generator, _: Generator, count: int) -> Data:
    """Random starts and goals in 3 × 3 × 2 m, right up to the fence."""
    bounds = {"x": [-1.5, 1.5], "y": [-1.5, 1.5], "z": [0.2, 2.2]}
    starts, goals = (scatter(rng, count, bounds, 0.32) for _ in range(2))
    return fleet_3d(starts, goals, bounds=bounds, **LAB)


def forest(rng: Generator, layout: Generator) -> Data:
    """Ten drones swap across a circle of radius 4 m, among 40 boxes of 0.5 m in 10 × 10 m."""
    ring = 4 * np.exp(2j * np.pi * np.arange(10) / 10)
    trees: list[complex] = []
    while len(trees) < 40:
        tree = complex(*layout.uniform(-4.75, 4.75, 2).round(2))
        clear = all(abs(tree - other) > 0.55 for other in trees)
        trees += [tree] if clear and abs(ring - tree).min() > 0.8 else []
    starts = ring + 0.05 * np.exp(2j * np.pi * rng.random(10))
    obstacles, span = [_cell(tree, 0.5) for tree in trees], [-5, 5]
    return fleet(starts, -ring, obstacles=obstacles, bounds={"x": span, "y": span}, **LAB)


def maze(rng: Generator, layout: Generator, size: int, pitch: float) -> Data:
    """Five drones enter from each side of a maze of `size`² cells, which has one way through."""
    passages = _carve(layout, size)
    cells = (complex(x, y) for x in range(size) for y in range(size))
    walls = [_cell(pitch * cell, pitch) for cell in cells if cell not in passages]
    low, high = -pitch / 2, pitch * (size - 0.5)
    line = 1j * ((low + high) / 2 + 0.5 * np.arange(-2, 3))
    starts = np.concatenate([line + low - 0.75, line + high + 0.75])
    bounds = {"x": [low - 1.75, high + 1.75], "y": [low, high]}
    moved = starts + 0.03 * np.exp(2j * np.pi * rng.random(10))
    return fleet(moved, starts[::-1], obstacles=walls, bounds=bounds, **LAB)


def _carve(layout: Generator, size: int) -> set[complex]:
    """A tree of free cells by Prim's method, with a door low in the west and high in the east."""
    inside = {complex(x, y) for x in range(1, size - 1) for y in range(1, size - 1)}
    free, frontier = set[complex](), [complex(*layout.integers(1, size - 1, 2))]
    while frontier:
        cell = frontier.pop(layout.integers(len(frontier)))
        if cell in inside - free and sum(cell + step in free for step in _STEPS) <= 1:
            free.add(cell)
            frontier += [cell + step for step in _STEPS]
    west, east = ([cell.imag for cell in free if cell.real == x] for x in (1, size - 2))
    return free | {complex(0, min(west)), complex(size - 1, max(east))}


def _cell(center: complex, side: float) -> Data:
    x, y, half = center.real, center.imag, side / 2
    return box(x - half, x + half, y - half, y + half)


INDOOR: dict[str, Case] = {
    **{f"box-{count}": partial(room, count=count) for count in (10, 20, 40, 60)},
    "forest": forest,
    "sparse-maze": partial(maze, size=6, pitch=1.0),
    "dense-maze": partial(maze, size=9, pitch=0.5),
}
