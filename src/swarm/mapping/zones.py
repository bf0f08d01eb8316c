"""The fence and the no-fly zones, as cells."""

import numpy as np

from swarm.messages.maps import encode_map
from swarm.world.obstacles import Grid, digest_of, rasterize, shapes, touched_cells
from swarm.world.records import Array
from swarm.world.scenario import Airspace, Scenario

MAX_CELLS = 1_000_000  # of a map without a sensor


def zone_cells(airspace: Airspace, reach: float, cell: float, corner: Array, shape: Array) -> Array:
    """Which of `shape` (columns, rows) cells from the lattice's `corner` are forbidden.

    The fence holds a drone's center, so it is drawn `reach` further out, where its rim would be.
    A zone counts whatever its height.
    """
    xs = (corner[0] + 0.5 + np.arange(shape[0])) * cell
    ys = (corner[1] + 0.5 + np.arange(shape[1])) * cell
    (x0, x1), (y0, y1), _ = airspace.fence() + np.array([-1, 1]) * (reach + cell / 2)
    occupied = ((xs < x0) | (xs > x1)) | ((ys < y0) | (ys > y1))[:, None]
    if not airspace.obstacles:
        return occupied
    found = shapes(airspace.obstacles)
    for core, swell, box in zip(found.cores, found.radii, found.boxes, strict=True):
        c0, r0 = np.maximum(np.floor(box[:2] / cell).astype(int) - corner, 0)
        c1, r1 = np.maximum(np.ceil(box[2:] / cell).astype(int) - corner, 0)
        if (window := occupied[r0:r1, c0:c1]).size:
            window |= touched_cells(core, swell, xs[c0:c1], ys[r0:r1, None], cell / 2)
    return occupied


def zone_map(airspace: Airspace, radius: float, reach: float) -> Grid:
    """The whole of the fenced area, in cells of a third of `radius` where that is not too many."""
    low, high = (airspace.fence()[:2] + np.array([-1, 1]) * reach).T
    cell = cell_size(max(radius, 3 * np.sqrt((high - low).prod() / MAX_CELLS)))
    corner = np.floor(low / cell).astype(int) - 2
    shape = np.ceil(high / cell).astype(int) + 2 - corner
    x, y = (corner * cell).tolist()
    return Grid(zone_cells(airspace, reach, cell, corner, shape), cell, x, y)


def picture_of(airspace: Airspace, grid: Grid | None, stamp: int = 0) -> bytes:
    """A message for /NAME/map, of a grid that tells the airspace's own pilots nothing new."""
    return encode_map(stamp, grid, digest_of(airspace.obstacles))


def scenario_map(scenario: Scenario) -> bytes:
    """What the simulator publishes on /NAME/map."""
    radius = min(vehicle.radius for vehicle in scenario.vehicles())
    return picture_of(scenario, rasterize(scenario.obstacles, radius))


def cell_size(radius: float) -> float:
    """The side of a cell for a drone of this radius, as exactly as a ROS map carries it."""
    return float(np.float32(radius / 3))
