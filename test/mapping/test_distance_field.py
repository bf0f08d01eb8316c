import math

import numpy as np
import pytest
import shapely
from flights import box
from solids import Solids, random_obstacles

from swarm.mapping import prisms
from swarm.mapping.distance_field import (
    EXACT,
    SLACK,
    clearance,
    free_run,
    grid_field,
    obstacle_field,
    union,
)
from swarm.world.obstacles import Grid, rasterize
from swarm.world.schema import Obstacle


def cells(grid):
    rows, columns = np.nonzero(grid.occupied)
    x, y = grid.x + columns * grid.resolution, grid.y + rows * grid.resolution
    return shapely.union_all(shapely.box(x, y, x + grid.resolution, y + grid.resolution))


def clearances(field, points, margin=0.0):
    return np.array([clearance(field, tuple(point), margin) for point in points.tolist()])


@pytest.mark.parametrize("seed", range(8))
def test_clearance_is_exact_nearby_and_never_too_much(seed):
    rng = np.random.default_rng(seed)
    obstacles, margin = random_obstacles(rng, 14, heights=seed > 1), [0.0, 1.5, math.inf][seed % 3]
    halves = [obstacle_field(part, 0.5) for part in (obstacles[:7], obstacles[7:])]
    points = rng.uniform([-70, -70, 0], [70, 70, 30], (3000, 3))
    points[::2] = points[::2].round()  # on corners, and in line with edges
    exact = Solids(obstacles).distances(points, margin)
    for field in (obstacle_field(obstacles, 0.5), union(halves)):
        found, near = clearances(field, points, margin), exact < EXACT * 0.5
        assert (found <= exact + 1e-9).all() and (found[~near] >= EXACT * 0.5 - 1e-9).all()
        assert found[near] == pytest.approx(exact[near], abs=1e-9)


def test_a_free_run_is_free_and_a_free_path_is_found_so():
    rng = np.random.default_rng(2)
    obstacles = random_obstacles(rng, 20)
    field, solids, verdicts = obstacle_field(obstacles, 1.0), Solids(obstacles), []
    for _ in range(300):
        start, move = rng.uniform([-40, -40, 0], [40, 40, 25]), rng.normal(0, 9, 3)
        radius = rng.uniform(0.1, 2)
        whole = free_run(field, tuple(start), tuple(move), radius, 0.0) == 1
        least = solids.least_along([start, start + move], 0.02)
        assert least >= radius if whole else least <= SLACK * radius + 0.01
        verdicts.append(whole)
    assert 60 < sum(verdicts) < 240


@pytest.mark.parametrize("share", [0.01, 0.6])
def test_the_field_of_a_grid_is_that_of_its_cells(share):
    grid = Grid(np.random.default_rng(0).random((40, 55)) < share, 0.5, -7.25, 3.0)
    points = np.random.default_rng(1).uniform([-9, 1, -50], [22, 25, 50], (2000, 3))
    exact = shapely.distance(shapely.points(points[:, :2]), cells(grid))
    assert clearances(grid_field(grid, 2.0), points) == pytest.approx(exact, abs=1e-9)


def test_a_grid_of_too_many_boxes_is_made_coarser_and_loses_no_cell():
    occupied = np.indices((700, 700)).sum(axis=0) % 2 == 0
    field = grid_field(Grid(occupied, 0.1, 0.0, 0.0), 0.5)
    assert len(field.edges) <= 5 * prisms.MAX_BOXES
    rows, columns = np.argwhere(occupied)[::97].T
    assert not clearances(field, np.column_stack([columns + 0.5, rows + 0.5, rows]) / 10).any()


@pytest.mark.parametrize(
    "shape",
    [
        {"center": (3.3, -1), "radius": 4},
        {"center": (0, 0), "radius": 0.01},
        box(0, 0, 0.01, 9, height=1),
        {"polygon": [(0, 0), (12, 0.5), (0, 0.3)]},
        {"polygon": [(0, 0), (0, 9), (9, 9), (9, 0), (4, 7)]},
    ],
)
def test_the_raster_covers_an_obstacle_and_little_more(shape):
    obstacle = Obstacle(**shape)
    grid = rasterize((obstacle,), 1.5)
    exact = (
        shapely.Polygon(obstacle.polygon)
        if obstacle.polygon
        else shapely.Point(obstacle.center).buffer(obstacle.radius, 64)
    )
    assert exact.difference(cells(grid)).area < 1e-9
    assert exact.buffer(2.2 * grid.resolution).contains(cells(grid))
