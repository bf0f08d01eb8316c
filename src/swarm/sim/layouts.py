"""The pieces from which cases are drawn. A place is a complex number x + iy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from swarm.world.placement import overlaps
from swarm.world.records import Array

Data = dict[str, Any]
Case = Callable[[Generator, Generator], Data]


def fleet(starts: Array, goals: Array, vehicles: Sequence[Data] = (), **rest: Any) -> Data:
    """A scenario of drones that fly from `starts` to `goals`."""
    ends = np.column_stack([starts.real, starts.imag, goals.real, goals.imag]).round(3).tolist()
    drones = [{"name": f"d{k}", "start": end[:2], "goal": end[2:]} for k, end in enumerate(ends)]
    for drone, vehicle in zip(drones, vehicles, strict=False):
        drone["vehicle"] = vehicle
    return {"drones": drones, "time_limit": 300, **rest}


def fleet_3d(starts: Array, goals: Array, vehicles: Sequence[Data] = (), **rest: Any) -> Data:
    """As `fleet`, for rows of (x, y, z)."""
    data = fleet(starts[:, :2] @ [1, 1j], goals[:, :2] @ [1, 1j], vehicles, **rest)
    for drone, start, goal in zip(data["drones"], starts[:, 2], goals[:, 2], strict=True):
        drone["start"].append(round(float(start), 3))
        drone["goal"].append(round(float(goal), 3))
    return data


def scatter(rng: Generator, count: int, bounds: Data, spacing: float) -> Array:
    """Random rows of (x, y, z) within `bounds`, at least `spacing` apart with heights halved."""
    low, high = np.transpose([bounds[axis] for axis in "xyz"])
    places = np.zeros((0, 3))
    while len(places) < count:
        drawn = np.vstack([places, rng.uniform(low, high, (count - len(places), 3))])
        later = overlaps(drawn * [1, 1, 0.5], np.full(count, spacing / 2))[1]
        places = np.delete(drawn, later, axis=0)
    return places


def disc(rng: Generator, count: int, radius: float) -> Array:
    """Random places within `radius` of the origin."""
    return radius * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))


def lattice(columns: int, rows: int, spacing: float) -> Array:
    """Places in rows and columns, centered on the origin."""
    x, y = np.meshgrid(np.arange(columns) - (columns - 1) / 2, np.arange(rows) - (rows - 1) / 2)
    return np.asarray(spacing * (x + 1j * y).ravel())


def spread(rng: Generator, count: int, side: float, spacing: float) -> Array:
    """Random places in a square, at least `spacing` apart."""
    across = int(side / (1.5 * spacing))
    cells = rng.choice(lattice(across, across, side / across), count, replace=False)
    return np.asarray(cells + disc(rng, count, spacing / 4))


def box(x0: float, x1: float, y0: float, y1: float) -> Data:
    """A rectangular obstacle."""
    return {"polygon": [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]}
