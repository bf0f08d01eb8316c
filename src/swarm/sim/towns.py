"""Towns of mixed heights, in which the quickest way leads over, under or round."""

import numpy as np
from numpy.random import Generator

from swarm.sim.layouts import Case, Data, box, fleet_3d, lattice

BLOCK = 50.0  # m from one street to the next
STREET = 14.0  # m; the least width of one
CEILING = 60.0  # m


def buildings(layout: Generator, blocks: int) -> list[Data]:
    """A building of 6 to 80 m on each of `blocks`² plots, and a bridge over one street in ten."""
    made, half = [], (BLOCK - STREET) / 2
    for plot in lattice(blocks, blocks, BLOCK).tolist():
        x, y, height = plot.real, plot.imag, round(6 * (80 / 6) ** layout.random(), 1)
        west, east, south, north = (half * layout.uniform(0.6, 1, 4)).round(1).tolist()
        tower = {"center": [x, y], "radius": west}
        shape = tower if layout.random() < 0.2 else box(x - west, x + east, y - south, y + north)
        made.append(shape | {"height": height})
        if layout.random() < 0.1:
            made.append(box(x, x + BLOCK, y - 4, y + 4) | {"base": 14, "height": 20})
    return made


def town(rng: Generator, layout: Generator, blocks: int = 5, count: int = 8) -> Data:
    """Drones fly between crossings and low roofs, under a ceiling that some buildings pierce."""
    obstacles, edge = buildings(layout, blocks), BLOCK * (blocks / 2 + 0.3)
    plots = [each for each in obstacles if "base" not in each]
    tops = np.maximum([each["height"] for each in plots], 20)  # which clears any bridge too
    low = tops < CEILING - 12
    crossings = lattice(blocks + 1, blocks + 1, BLOCK)
    places = np.append(crossings, lattice(blocks, blocks, BLOCK)[low])
    heights = np.append(rng.uniform(4, 30, len(crossings)), tops[low] + 5)
    ends = rng.permutation(np.column_stack([places.real, places.imag, heights]))
    bounds = {"x": [-edge, edge], "y": [-edge, edge], "z": [1, CEILING]}
    vehicle = {"radius": 0.5, "max_speed": 8, "max_accel": 3}
    rest: Data = {"obstacles": obstacles, "bounds": bounds, "vehicle": vehicle, "goal_tolerance": 1}
    return fleet_3d(ends[:count], ends[count : 2 * count], **rest)


TOWNS: dict[str, Case] = {"towns": town}
