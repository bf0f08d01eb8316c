import math

import numpy as np
import shapely

from swarm.world.obstacles import touched_cells


def test_a_large_polygon_fills_the_cells_that_it_touches():
    rng, xs = np.random.default_rng(0), np.arange(-12, 12, 0.25)
    for corners in (3, 8, 200):
        points = rng.uniform(1, 14, corners) * np.exp(2j * np.pi * np.arange(corners) / corners)
        core = shapely.Polygon(np.column_stack([points.real, points.imag]))
        found = touched_cells(core, 0.0, xs, xs[:70, None], 0.125)
        distances = shapely.distance(core, shapely.points(*np.meshgrid(xs, xs[:70])))
        assert found[distances < 0.124 * math.sqrt(2)].all()
        assert not found[distances > 0.6].any()
