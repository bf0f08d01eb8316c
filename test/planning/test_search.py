import math

import numpy as np
import pytest
import shapely
from flights import box
from solids import Solids, random_obstacles

from swarm.mapping.distance_field import grid_field, obstacle_field
from swarm.planning.search import Search
from swarm.planning.sight import JOB
from swarm.world.obstacles import rasterize
from swarm.world.schema import Obstacle

FENCE = ((-50, 50), (-50, 50), (1, 27))
WINDOW = [box(0, -60, 1, 30), box(0, 32, 1, 60), box(0, 30, 1, 32, height=17)]
WINDOW += [box(0, 30, 1, 32, base=19)]


def search(field, start, goal, radius, fence=FENCE, budget=10**6, **more):
    job, limits = (
        np.zeros(1, JOB)[0],
        dict(zip(("x0", "x1", "y0", "y1", "z0", "z1"), np.ravel(fence), strict=True)),
    )
    for key, value in ({"radius": radius, "steep": 1} | limits | more).items():
        job[key] = value
    begun = Search(field, job, tuple(map(float, start)), tuple(map(float, goal)))
    while (corners := begun.advance(budget)) is None:
        pass
    return np.vstack([start, corners]) if len(corners) else None


def field_of(*shapes):
    return obstacle_field(tuple(Obstacle(**shape) for shape in shapes), 0.5)


def length(corners):
    return np.linalg.norm(np.diff(corners, axis=0), axis=1).sum()


def free_places(rng, solids, radius, heights):
    places = rng.uniform([-49, -49, heights[0]], [49, 49, heights[1]], (60, 3))
    return places[solids.distances(places) > 1.2 * radius]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("cells", [False, True], ids=["shapes", "cells"])
def test_in_a_plane_there_is_a_route_exactly_where_the_free_space_is_connected(seed, cells):
    rng = np.random.default_rng(seed)
    obstacles, radius = random_obstacles(rng, 45, heights=False, span=50), rng.uniform(0.2, 2)
    solids, grid = Solids(obstacles), rasterize(obstacles, 1.5)
    field = grid_field(grid, radius) if cells else obstacle_field(obstacles, radius)
    ample = 1.06 * radius + 2.2 * grid.resolution * cells
    scant, roomy = (
        shapely.get_parts(shapely.box(-50, -50, 50, 50) - shapely.union_all(solids.swollen(size)))
        for size in (0.98 * radius, ample)
    )
    for ends in free_places(rng, solids, ample, (5, 5))[:12].reshape(-1, 2, 3):
        corners, both = search(field, *ends, radius), shapely.multipoints(ends[:, :2])
        if corners is None:
            assert not shapely.covers(roomy, both).any()
        else:
            assert shapely.covers(scant, shapely.LineString(corners[:, :2])).any()
            assert (corners[-1] == ends[1]).all() and (corners[:, 2] == 5).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_route_in_three_dimensions_is_clear_nearly_the_shortest_and_the_same_at_any_budget(seed):
    rng = np.random.default_rng(seed)
    obstacles = random_obstacles(rng, 7, span=20)
    solids, field = Solids(obstacles), obstacle_field(obstacles, 0.5)
    ends = (-45, rng.uniform(-9, 9), rng.uniform(1, 27)), (49, 0, rng.uniform(1, 27))
    corners = search(field, *ends, 0.5)
    assert solids.least_along(corners, 0.1) >= 0.5 / 1.02
    assert length(corners) < 1.04 * solids.shortest(ends[:1], ends[1:], 0.5, FENCE, pitch=9)[0]
    assert np.array_equal(corners, search(field, *ends, 0.5, budget=7))


def test_a_window_is_found():
    corners = search(field_of(*WINDOW), (-40, 0, 2), (40, 0, 2), 0.5)
    assert length(corners) == pytest.approx(2 * math.hypot(40, 30.5, 15.5), rel=0.01)
    assert search(field_of(*WINDOW), (-40, 0, 2), (40, 0, 2), 1.05) is None


@pytest.mark.parametrize(("steep", "highest"), [(1, 21), (12, 10)])
def test_a_slow_climber_goes_round_what_a_quick_one_goes_over(steep, highest):
    corners = search(
        field_of(box(0, -40, 1, 40, height=20)), (-30, 0, 10), (30, 0, 10), 0.5, steep=steep
    )
    assert corners[:, 2].max() == pytest.approx(highest, abs=0.5)


def test_a_route_goes_under_unless_the_floor_or_the_margin_forbids():
    field, ends = field_of(box(0, -60, 5, 60, base=6, height=20)), ((-30, 0, 8), (30, 0, 8))
    assert search(field, *ends, 0.5)[:, 2].max() == 8
    assert search(field, *ends, 0.5, z0=6)[:, 2].max() > 20.5
    assert search(field, *ends, 0.5, height_margin=5)[:, 2].max() > 25.5
    assert search(field, *ends, 0.5, height_margin=7) is None


def test_a_narrow_door_stays_open_in_a_wall_of_20_km():
    field = field_of(box(0, -1e4, 1, 7000), box(0, 7001.1, 1, 1e4), box(9000, 0, 9001, 1))
    corners = search(field, (-50, 0, 5), (50, 0, 5), 0.5, [(-1e4, 1e4), (-1e4, 1e4), (1, 27)])
    assert length(corners) == pytest.approx(14002, abs=2)


def test_a_goal_that_is_shut_in_is_given_up_without_searching_the_whole_city():
    blocks = [box(x, y, x + 20, y + 20) for x in range(0, 900, 30) for y in range(0, 900, 30)]
    cage = [box(-9, -9, -8, 0), box(-9, -9, 0, -8), box(-1, -9, 0, 0), box(-9, -1, 0, 0)]
    job = np.void((0.5, 0, 1, -1e3, -1e3, 1, 1e3, 1e3, 9, *[0] * 5), JOB)
    begun = Search(field_of(*blocks, *cage), job, (895.0, 895.0, 5.0), (-4.0, -4.0, 5.0))
    assert len(begun.advance(5000)) == 0  # two ticks
