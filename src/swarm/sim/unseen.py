"""Kinds of traffic that no shipped recipe trains on, to show how the pilot does in strange places.

They are drawn as those of `swarm.sim.cases` are.
"""

import math

import numpy as np
import shapely
from numpy.random import Generator

from swarm.sim.layouts import Case, Data, box, disc, fleet, lattice, spread

INDOOR = {"radius": 0.2, "max_speed": 3, "max_accel": 4}


def aisles(rng: Generator, layout: Generator) -> Data:
    """Ten small drones between the shelves of a warehouse."""
    pitch = 1 + layout.uniform(1.4, 2.4)
    shelves = [
        box(x, x + 9, pitch * k - 0.5, pitch * k + 0.5) for k in range(1, 5) for x in (2.5, 13.5)
    ]
    bays = lattice(8, 5, 1)
    bays = 12.5 + 2.8 * bays.real + 1j * pitch * (bays.imag + 2.5)
    starts, goals = (rng.choice(bays, 10, replace=False) for _ in range(2))
    rest: Data = {"bounds": {"x": [0, 25], "y": [0, 5 * pitch]}, "goal_tolerance": 0.4}
    return fleet(starts, goals, obstacles=shelves, vehicle=INDOOR, **rest)


def rooms(rng: Generator, layout: Generator) -> Data:
    """Eight small drones between four rooms, whose doors let through one at a time."""
    walls = []
    for turn in (1, 1j, -1, -1j):
        door, width = layout.uniform(1.5, 4), layout.uniform(0.7, 1.1)
        for near, far in ((0, door), (door + width, 6.5)):
            a, b = turn * complex(near, -0.1), turn * complex(far, 0.1)
            walls.append(box(*sorted((a.real, b.real)), *sorted((a.imag, b.imag))))
    spots = lattice(4, 4, 3)
    starts, goals = (rng.choice(spots, 8, replace=False) + disc(rng, 8, 0.5) for _ in range(2))
    rest: Data = {"bounds": {"x": [-6, 6], "y": [-6, 6]}, "goal_tolerance": 0.4}
    return fleet(starts, goals, obstacles=walls, vehicle=INDOOR, **rest)


def junction(rng: Generator, layout: Generator) -> Data:
    """Sixteen drones come down four streets, and leave by any other."""
    half, arms = layout.uniform(7, 13), np.array([1, 1j, -1, -1j])
    corners = [c * (1 + 1j) for c in arms.tolist()]
    houses = [box(c.real * half, c.real * 120, c.imag * half, c.imag * 120) for c in corners]
    along, ways = np.repeat([40, 60, 80, 100], 4), np.tile(np.arange(4), 4)
    starts = arms[ways] * (along + disc(rng, 16, 4))
    goals = arms[(ways + np.repeat(rng.integers(1, 4, 4), 4)) % 4] * (along + disc(rng, 16, 4))
    return fleet(starts, goals, obstacles=houses, bounds={"x": [-115, 115], "y": [-115, 115]})


def one_lane(rng: Generator, layout: Generator) -> Data:
    """Two drones from each end of a tunnel in which they cannot pass."""
    half, length = layout.uniform(2.2, 2.9), layout.uniform(8, 20)
    walls = [box(-length, length, way * half, way * 30) for way in (1, -1)]
    starts = np.array([-1, -1, 1, 1]) * (length + rng.uniform(15, 40, 4)) + [8j, -8j, 8j, -8j]
    return fleet(starts, -starts, obstacles=walls, bounds={"x": [-70, 70], "y": [-30, 30]})


def alleys(rng: Generator, layout: Generator) -> Data:
    """Six drones change places among three bent blind alleys, each wide enough for one."""
    width, pitch = layout.uniform(4.6, 5.8), 30
    lanes = [shapely.LineString([(x, -30), (x, 15), (x + 14, 22)]) for x in (-pitch, 0, pitch)]
    block = shapely.box(-50, 0, 60, 35).difference(shapely.union_all(lanes).buffer(width / 2, 2))
    walls = [{"polygon": shapely.get_coordinates(block).round(2)[:-1].tolist()}]
    inside = pitch * np.arange(-1, 2) + 12 + 21j
    outside = pitch * np.arange(-1, 2) - 25j + disc(rng, 3, 8)
    starts, goals = (np.concatenate(ends) for ends in ([inside, outside], [outside, inside]))
    goals = np.concatenate([rng.permutation(goals[:3]), rng.permutation(goals[3:])])
    return fleet(starts, goals, obstacles=walls)


def hub(rng: Generator, _: Generator) -> Data:
    """Twelve drones leave their pads while twelve others come in to the pads between."""
    pads = rng.permutation(lattice(6, 4, 7))
    far = rng.uniform(50, 130, 24) * np.exp(2j * np.pi * rng.permutation(24) / 24)
    return fleet(np.concatenate([pads[:12], far[:12]]), np.concatenate([far[12:], pads[12:]]))


def weave(rng: Generator, _: Generator) -> Data:
    """Twelve drones set off abreast, and end abreast in another order."""
    line = lattice(1, 12, rng.uniform(5, 10))
    return fleet(line, rng.permutation(line) + rng.uniform(60, 200))


def patrol(rng: Generator, _: Generator) -> Data:
    """Eight drones each visit four of the same six waypoints."""
    posts = spread(rng, 6, 150, 25)
    ring = 90 * np.exp(2j * np.pi * np.arange(8) / 8)
    data = fleet(ring, rng.permutation(ring))
    for drone in data["drones"]:
        route = rng.choice(posts, 4, replace=False)
        drone["waypoints"] = np.column_stack([route.real, route.imag]).round(2).tolist()
    return data


def climbs(rng: Generator, _: Generator) -> Data:
    """Twenty drones between heights of 5 to 45 m."""
    data = fleet(spread(rng, 20, 70, 6), spread(rng, 20, 70, 6))
    for drone in data["drones"]:
        for end in ("start", "goal"):
            drone[end].append(round(rng.uniform(5, 45), 2))
    return data


def stack(rng: Generator, _: Generator) -> Data:
    """Two to five drones on one vertical line turn their order over."""
    count = int(rng.integers(2, 6))
    heights = (10 + rng.uniform(6, 15) * np.arange(count)).round(2).tolist()
    places = disc(rng, count, rng.choice([0, 1]))
    data = fleet(places, places)
    for drone, start, goal in zip(data["drones"], heights, reversed(heights), strict=True):
        drone["start"].append(start)
        drone["goal"].append(goal)
    return data


def ruins(rng: Generator, layout: Generator) -> Data:
    """Sixteen drones of different sizes and speeds, among jagged obstacles."""
    rings = []
    for center in spread(layout, 9, 130, 26):
        angles = 2 * math.pi * (np.arange(9) + layout.random(9) / 2) / 9
        ring = center + layout.uniform(3, 14, 9) * np.exp(1j * angles)
        rings.append(np.column_stack([ring.real, ring.imag]).round(2).tolist())
    solid = shapely.union_all([shapely.Polygon(ring) for ring in rings]).buffer(3)
    places = spread(rng, 100, 150, 6)
    places = places[~shapely.contains_xy(solid, places.real, places.imag)]
    limits = rng.uniform([0.5, 4, 2], [2, 20, 10], (16, 3)).round(2).tolist()
    vehicles = [dict(zip(("radius", "max_speed", "max_accel"), row, strict=True)) for row in limits]
    obstacles = [{"polygon": ring} for ring in rings]
    return fleet(places[:16], places[16:32], vehicles, obstacles=obstacles)


UNSEEN: dict[str, Case] = {
    "aisles": aisles,
    "rooms": rooms,
    "junction": junction,
    "one-lane": one_lane,
    "alleys": alleys,
    "hub": hub,
    "weave": weave,
    "patrol": patrol,
    "climbs": climbs,
    "stack": stack,
    "ruins": ruins,
}
