import math

import numpy as np
import pytest
import shapely
from shapely import affinity

from swarm.rules.region import circumradius, outline, overlap, workspace
from swarm.world.schema import Region

PAPER = [(-1.5, 0.5), (-0.75, -3), (0.75, -3), (1.5, 0.5), (1, 1.5), (-1, 1.5)]


def area(vertices, *placed):
    poses = [(float(x), float(y), math.cos(a), math.sin(a), float(r)) for x, y, a, r in placed]
    return overlap(vertices, *poses, workspace(vertices))


def polygon(vertices, x, y, angle, radius):
    turned = affinity.rotate(shapely.Polygon(vertices * radius), angle, (0, 0), use_radians=True)
    return affinity.translate(turned, x, y)


def test_the_default_is_the_papers_hexagon():
    vertices = outline(Region())
    assert list(map(tuple, vertices)) == PAPER
    assert shapely.Polygon(vertices).area == 10.375
    assert circumradius(vertices) == pytest.approx(3.092, abs=5e-4)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("radius", [0.15, 1.5])
@pytest.mark.parametrize(
    ("toward_left", "heading", "areas"),
    [
        (1, math.pi, (0, 0, 0, 0)),
        (-1, math.pi, (5.464, 3.429, 2.491, 0)),
        (1, 0, (2.725, 0.804, 0, 0)),
        (-1, 0, (2.725, 0.804, 0, 0)),
    ],
)
def test_overlaps_abeam(side, radius, toward_left, heading, areas):
    vertices = outline(Region(), side)
    found = [
        area(vertices, (0, 0, 0, radius), (0, side * toward_left * d * radius, heading, radius))
        for d in (3, 4, 4.5, 6)
    ]
    assert np.divide(found, radius**2) == pytest.approx(areas, abs=5e-4)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("region", [Region(), Region(delta1=0.4, delta2=6, h=-2)])
def test_overlap_equals_shapelys(region, side):
    vertices, rng, overlapping = outline(region, side), np.random.default_rng(0), 0
    for placed in rng.uniform((-4, -4, -4, 0.15), (4, 4, 4, 2), (300, 2, 4)):
        expected = shapely.intersection(*(polygon(vertices, *pose) for pose in placed)).area
        assert area(vertices, *placed) == pytest.approx(expected, abs=1e-9)
        overlapping += expected > 0
    assert overlapping > 60


def test_a_region_on_itself_overlaps_whole():
    assert area(outline(Region()), (7, 8, 1, 2), (7, 8, 1, 2)) == pytest.approx(10.375 * 4)


@pytest.mark.parametrize(("turning", "least"), [(1, 3.23), (-1, 4.30)])
def test_six_fit_on_a_tighter_ring_counter_clockwise(turning, least):
    def neighbors(size):
        angles = (0, math.pi / 3)
        on_ring = [
            (size * math.cos(a), size * math.sin(a), a + turning * math.pi / 2, 1) for a in angles
        ]
        return area(outline(Region()), *on_ring)

    assert neighbors(least + 0.02) == 0 < neighbors(least - 0.02)
