import numpy as np
import pytest
import shapely
from flights import box

from swarm.mapping.distance_field import SLACK, clearance, distance_field_of, free_run
from swarm.world.obstacles import Grid, rasterize
from swarm.world.schema import Obstacle


def cells(grid):
    rows, columns = np.nonzero(grid.occupied)
    x, y = grid.x + columns * grid.resolution, grid.y + rows * grid.resolution
    return shapely.union_all(shapely.box(x, y, x + grid.resolution, y + grid.resolution))


@pytest.fixture(scope="module")
def speckled():
    return Grid(np.random.default_rng(0).random((40, 55)) < 0.01, 0.5, -7.25, 3.0)


def test_clearance_is_a_tight_lower_bound(speckled):
    points = np.random.default_rng(1).uniform((-20, -10), (35, 35), (3000, 2))
    found = np.array([clearance(distance_field_of(speckled), (x, y, 0.0), 0.0) for x, y in points])
    exact = shapely.distance(cells(speckled), shapely.points(points))
    inside = shapely.contains_xy(shapely.box(-7.25, 3, 20.25, 23), *points.T)
    assert (found <= exact + 1e-5).all()
    assert (exact - found)[inside].max() < speckled.resolution
    assert (found >= exact / 2**0.5 - speckled.resolution).all()


def test_a_free_run_is_free_and_a_free_path_is_found_so(speckled):
    solid, radius, clear = cells(speckled), 0.6, 0
    for ends in np.random.default_rng(2).uniform((-7, 3), (20, 23), (400, 2, 2)):
        start, move = (*ends[0], 0.0), (*(ends[1] - ends[0]), 0.0)
        whole = free_run(distance_field_of(speckled), start, move, radius, 0.0) == 1
        room = solid.distance(shapely.LineString(ends))
        assert room >= radius - 1e-5 if whole else room < SLACK * radius + speckled.resolution / 2
        clear += whole
    assert 50 < clear < 350


@pytest.mark.parametrize(
    "shape",
    [
        {"center": (3.3, -1), "radius": 4},
        {"center": (0, 0), "radius": 0.01},
        box(0, 0, 0.01, 9),
        {"polygon": [(0, 0), (12, 0.5), (0, 0.3)]},
        {"polygon": [(0, 0), (0, 9), (9, 9), (9, 0), (4, 7)]},
    ],
)
def test_the_raster_covers_an_obstacle_and_little_more(shape):
    obstacle = Obstacle(**shape)
    grid = rasterize((obstacle,), 1.5, 0.0)
    exact = (
        shapely.Polygon(obstacle.polygon)
        if obstacle.polygon
        else shapely.Point(obstacle.center).buffer(obstacle.radius, 64)
    )
    assert exact.difference(cells(grid)).area < 1e-9
    assert exact.buffer(2.2 * grid.resolution).contains(cells(grid))


def test_what_lies_below_the_drones_is_not_on_their_map():
    assert rasterize((Obstacle(center=(0, 0), radius=3, height=4),), 1.5, 5.0) is None
