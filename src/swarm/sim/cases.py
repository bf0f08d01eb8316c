"""The traffic situations of the suite, as the data of scenario files.

Each takes two generators: `rng` draws the drones, and `layout` draws what the worlds of one batch
share, such as the obstacles.
"""

import math
from functools import partial

import numpy as np
from numpy.random import Generator

from swarm.sim.layouts import Case, Data, box, disc, fleet, fleet_3d, lattice, scatter, spread


def pairs(
    rng: Generator, _: Generator, count: int = 2, times: tuple[int, int] = (5, 8), arc: float = 1
) -> Data:
    """Drones at any speed ratio and any angle within `arc` turns, timed to meet at one point."""
    while True:
        speeds = 15 * np.where(rng.random(count) < 0.6, 1.0, rng.uniform(0.2, 1, count))
        courses, meet = np.exp(2j * np.pi * arc * rng.random(count)), rng.uniform(*times)
        rising = np.minimum(speeds / 5, meet)
        reach = 5 * rising * (meet - rising / 2)
        through = disc(rng, count, 2.5)
        starts = through - courses * reach
        goals = through + courses * np.maximum(reach * rng.uniform(0.7, 1.3), 20)
        gaps = [abs(ends[:, None] - ends)[np.triu_indices(count, 1)] for ends in (starts, goals)]
        if np.min(gaps) > 10:
            return fleet(starts, goals, [{"max_speed": round(v, 2)} for v in speeds.tolist()])


def overtaking(rng: Generator, _: Generator) -> Data:
    """One drone catches up with another on about the same line, and ends ahead of it."""
    slow, lead = 15 * rng.uniform(0.1, 0.85), rng.uniform(12, 50)
    meet = 15 * lead / (15 - slow)  # how far the fast one has come by then, roughly
    course = np.exp(1j * rng.normal(0, 0.08))
    through, beyond = meet + 1j * rng.uniform(-4, 4), max(meet * rng.uniform(0.6, 1.2), 40)
    starts = np.array([0, through - course * (meet - lead)])
    goals = np.array([meet + beyond + 10, through + course * beyond * slow / 15])
    return fleet(starts, goals, [{}, {"max_speed": round(slow, 2)}])


def lane(rng: Generator, layout: Generator) -> Data:
    """Opposing traffic between two fences."""
    half, queue = layout.uniform(6, 25), lattice(3, 1, 15)
    across = 1j * rng.uniform(2 - half, half - 2, (2, 6))
    starts = np.concatenate([queue - 70, queue + 70]) + across[0]
    goals = np.concatenate([queue + 70, queue - 70]) + across[1]
    return fleet(starts, goals, bounds={"x": [-95, 95], "y": [-half, half]})


def symmetric(rng: Generator, _: Generator) -> Data:
    """Two to eight drones that meet with no asymmetry to break the tie."""
    count = int(rng.choice([2, 2, 3, 4, 4, 6, 8]))
    starts = rng.integers(30, 90) * np.exp(2j * np.pi * np.arange(count) / count)
    return fleet(starts, -starts)


def circle(rng: Generator, layout: Generator, counts: tuple[int, int]) -> Data:
    """Drones on a ring, at least 4.5 to 10 m apart, each bound for the opposite point."""
    count = int(layout.integers(counts[0], counts[1] + 1))
    radius = max(rng.uniform(20, 70), count * rng.uniform(4.5, 10) / (2 * math.pi))
    ring = radius * np.exp(2j * np.pi * (np.arange(count) / count + rng.random()))
    return fleet(ring + disc(rng, count, 0.5), -ring, time_limit=300 + 2 * count)


def crowd(rng: Generator, _: Generator, count: int, side: float) -> Data:
    """Random starts and goals in a square."""
    return fleet(spread(rng, count, side, 6), spread(rng, count, side, 6))


def mixed(rng: Generator, _: Generator, count: int = 60, side: float = 160) -> Data:
    """A crowd of every size and speed, in which slow drones have less far to go."""
    radii = np.exp(rng.uniform(math.log(0.15), math.log(2), count))
    speeds, accels = rng.uniform(1, 20, count), rng.uniform(3, 8, count)
    starts, places = spread(rng, count, side, 6), spread(rng, 3 * count, side, 6)
    goals = np.zeros(count, complex)
    for k in range(count):
        fit = np.argsort(abs(abs(places - starts[k]) - rng.uniform(6, 12) * speeds[k]))[0]
        goals[k], places = places[fit], np.delete(places, fit)
    limits = np.column_stack([radii, speeds, accels]).round(2).tolist()
    keys = ("radius", "max_speed", "max_accel")
    return fleet(starts, goals, [dict(zip(keys, row, strict=True)) for row in limits])


def small_group(rng: Generator, _: Generator) -> Data:
    """Eight slow drones of mixed sizes, within 10 m."""
    limits = rng.uniform([0.2, 0.5], [0.8, 1.5], (8, 2)).round(2).tolist()
    vehicles = [{"radius": radius, "max_speed": speed} for radius, speed in limits]
    starts, goals = (spread(rng, 8, 10, 1.66) for _ in range(2))
    vehicle = {"radius": 0.5, "max_speed": 1, "max_accel": 2}
    return fleet(starts, goals, vehicles, vehicle=vehicle, goal_tolerance=0.3)


def crowd_3d(rng: Generator, _: Generator, count: int, side: float, mixed: bool = False) -> Data:
    """Random starts and goals in a box that is half as high as it is wide."""
    room = {"x": [-side / 2, side / 2], "y": [-side / 2, side / 2], "z": [10, 10 + side / 2]}
    starts, goals = (scatter(rng, count, room, 6) for _ in range(2))
    limits = rng.uniform([0.3, 4, 3, 1, 1], [2, 20, 8, 10, 3], (count if mixed else 0, 5))
    keys = ("radius", "max_speed", "max_accel", "max_climb", "downwash")
    vehicles = [dict(zip(keys, row, strict=True)) for row in limits.round(2).tolist()]
    bounds = {axis: [low - 8, high + 8] for axis, (low, high) in room.items()}
    return fleet_3d(starts, goals, vehicles, bounds=bounds, layer_height=3)


def slopes(rng: Generator, layout: Generator) -> Data:
    """Twelve drones between heights, with no `bounds.z`: they pass one another sideways."""
    data = crowd_3d(rng, layout, 12, layout.uniform(35, 70), mixed=layout.random() < 0.5)
    return {key: value for key, value in data.items() if key not in ("bounds", "layer_height")}


def sphere(rng: Generator, _: Generator, count: int = 32) -> Data:
    """Drones all over a sphere, each bound for the opposite point."""
    radius, up = rng.uniform(30, 60), 1 - (2 * np.arange(count) + 1) / count
    around = np.sqrt(1 - up**2) * np.exp(2.39996j * np.arange(count) + 2j * np.pi * rng.random())
    offsets = radius * np.column_stack([around.real, around.imag, up])
    center, span = np.array([0, 0, 80]), [-75, 75]
    bounds = {"x": span, "y": span, "z": [5, 155]}
    return fleet_3d(center + offsets, center - offsets, bounds=bounds, layer_height=3)


def mixed_circle(rng: Generator, layout: Generator) -> Data:
    """A circle swap among drones of different sizes and speeds."""
    data = circle(rng, layout, (8, 24))
    for drone in data["drones"]:
        radius, speed = round(rng.uniform(0.15, 2), 2), round(rng.uniform(4, 20), 2)
        drone["vehicle"] = {"radius": radius, "max_speed": speed}
    return data


def streams(rng: Generator, _: Generator) -> Data:
    """Two streams of three lanes that cross at an angle."""
    lanes = lattice(6, 3, 1)
    lanes = lanes.real * rng.uniform(10, 20) + 1j * lanes.imag * rng.uniform(8, 14)
    turn = np.exp(1j * np.radians(rng.uniform(50, 150)) * rng.choice([-1, 1]))
    starts, goals = (np.concatenate([lanes + x, (lanes + x) * turn]) for x in (-110, 110))
    return fleet(starts + disc(rng, 36, 1.5), goals)


def ranks(rng: Generator, _: Generator) -> Data:
    """Two square blocks of 25 that meet head-on and change places."""
    block = lattice(5, 5, rng.uniform(7, 11))
    starts, goals = (
        np.concatenate([block - 80, block + 80]),
        np.concatenate([block + 80, block - 80]),
    )
    return fleet(starts + disc(rng, 50, 1), goals)


def blocks(rng: Generator, layout: Generator) -> Data:
    """Four groups of nine cross a field of four square blocks, corner to corner."""
    half = layout.uniform(7, 12)
    corners = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
    squares = [box(c.real * half, c.real * 45, c.imag * half, c.imag * 45) for c in corners]
    group = lattice(3, 3, 9)
    starts, goals = (np.concatenate([group + 70 * c * way for c in corners]) for way in (1, -1))
    return fleet(starts + disc(rng, 36, 1.5), goals, obstacles=squares)


def clutter(rng: Generator, layout: Generator) -> Data:
    """Opposing traffic through a field of towers."""
    centers, radii = spread(layout, 22, 120, 13), layout.uniform(2, 6, 22)
    towers = [
        {"center": [round(c.real, 2), round(c.imag, 2)], "radius": round(r, 2)}
        for c, r in zip(centers.tolist(), radii.tolist(), strict=True)
    ]
    line = lattice(1, 8, 14)
    starts = np.concatenate([line - 80, line + 80]) + disc(rng, 16, 3)
    goals = np.concatenate([rng.permutation(line) + 80, rng.permutation(line) - 80])
    return fleet(starts, goals, obstacles=towers)


def passage(rng: Generator, layout: Generator, length: float, widths: tuple[float, float]) -> Data:
    """Two groups of four change sides through the one opening in a wall."""
    half, group = layout.uniform(*widths) / 2, lattice(2, 2, 14)
    walls = [box(-length / 2, length / 2, way * half, way * 45) for way in (1, -1)]
    starts = np.concatenate([group - length / 2 - 40, group + length / 2 + 40])
    bounds = {"x": [-length / 2 - 70, length / 2 + 70], "y": [-45, 45]}
    return fleet(starts + disc(rng, 8, 4), -starts, obstacles=walls, bounds=bounds)


def trap(rng: Generator, layout: Generator) -> Data:
    """Drones that start in or before a pocket whose closed end faces their goals."""
    depth, half = layout.uniform(25, 50), layout.uniform(14, 25)
    pocket = [
        box(0, 3, -half, half),
        box(-depth, 3, half, half + 3),
        box(-depth, 3, -half - 3, -half),
    ]
    starts = lattice(2, 2, 12) - rng.uniform(14, 60) + disc(rng, 4, 2)
    return fleet(starts, rng.permutation(lattice(1, 4, 12)) + 50, obstacles=pocket)


def maze(rng: Generator, layout: Generator, size: int = 5, pitch: float = 18) -> Data:
    """Four drones between random cells of a maze that has one way between any two."""
    cells = [complex(x, y) for x in range(size) for y in range(size)]
    walls = [(c, c + step) for c in cells for step in (1, 1j) if c + step in cells]
    room = {cell: cell for cell in cells}
    obstacles = []
    for k in layout.permutation(len(walls)):
        a, b = walls[k]
        if room[a] != room[b]:
            room = {cell: room[a] if label == room[b] else label for cell, label in room.items()}
            continue
        middle, half = (a + b) / 2 * pitch, 1j * (b - a).conjugate() * pitch / 2
        x, y = abs(half.real) + 1, abs(half.imag) + 1
        obstacles.append(box(middle.real - x, middle.real + x, middle.imag - y, middle.imag + y))
    starts, goals = pitch * rng.choice(cells, (2, 4), replace=False)
    span = [-pitch / 2, pitch * (size - 0.5)]
    return fleet(starts, goals, obstacles=obstacles, bounds={"x": span, "y": span})


def hovering(rng: Generator, _: Generator) -> Data:
    """Three drones whose paths lead through twelve that hover."""
    idle, lanes = spread(rng, 12, 45, 5), lattice(1, 3, 12)
    starts, goals = np.concatenate([lanes - 70, idle]), np.concatenate([lanes + 70, idle])
    return fleet(starts, goals)


def packed(rng: Generator, _: Generator) -> Data:
    """Sixteen drones come from all round to goals that are 4 m apart."""
    ring = rng.uniform(30, 90, 16) * np.exp(2j * np.pi * np.arange(16) / 16)
    return fleet(ring, rng.permutation(lattice(4, 4, 4)))


def landing(rng: Generator, _: Generator) -> Data:
    """Eight drones come from all round to land on one spot."""
    ring = rng.uniform(40, 80, 8) * np.exp(2j * np.pi * (np.arange(8) + 0.5 * rng.random(8)) / 8)
    return fleet(ring, 0 * ring, on_arrival="land", terminal_zone=15)


CASES: dict[str, Case] = {
    "pairs": pairs,
    "near-pairs": partial(pairs, times=(2, 5)),
    "far-pairs": partial(pairs, times=(10, 60)),
    "shallow-pairs": partial(pairs, times=(5, 12), arc=0.1),
    "overtaking": overtaking,
    "quartets": partial(pairs, count=4, times=(3, 8)),
    "symmetric": symmetric,
    "circle-small": partial(circle, counts=(3, 8)),
    "circle-medium": partial(circle, counts=(9, 40)),
    "circle-50": partial(circle, counts=(50, 50)),
    "circle-100": partial(circle, counts=(100, 100)),
    "circle-250": partial(circle, counts=(250, 250)),
    "crowd": partial(crowd, count=50, side=250),
    "dense-crowd": partial(crowd, count=100, side=160),
    "mixed-crowd": mixed,
    "mixed-circle": mixed_circle,
    "streams": streams,
    "ranks": ranks,
    "lane": lane,
    "blocks": blocks,
    "clutter": clutter,
    "corridor": partial(passage, length=60, widths=(10, 18)),
    "door": partial(passage, length=2, widths=(7, 12)),
    "trap": trap,
    "maze": maze,
    "hovering": hovering,
    "packed": packed,
    "landing": landing,
    "small-group": small_group,
    "crowd-3d": partial(crowd_3d, count=60, side=120),
    "dense-crowd-3d": partial(crowd_3d, count=100, side=70),
    "mixed-crowd-3d": partial(crowd_3d, count=40, side=70, mixed=True),
    "slopes": slopes,
    "sphere": sphere,
}
