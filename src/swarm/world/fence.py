"""A polygon fence, which pilots fly as its box with obstacles in the corners."""

from functools import lru_cache
from typing import Annotated

import shapely
from pydantic import AfterValidator, ValidationInfo

from swarm.world.schema import FENCE, Bounds, Obstacle

_SLIVER = 1e-6  # m²; what is left of an edge by rounding


@lru_cache(maxsize=16)
def area_of(bounds: Bounds) -> shapely.Polygon:
    """What lies inside a fence, seen from above."""
    (x0, x1), (y0, y1) = bounds.x, bounds.y
    return shapely.Polygon(bounds.polygon) if bounds.polygon else shapely.box(x0, y0, x1, y1)


def solid_parts(area: shapely.Geometry) -> list[shapely.Polygon]:
    """Polygons without holes that make up `area`."""
    solid, waiting = [], [area]
    while waiting:
        part = waiting.pop()
        if part.area <= _SLIVER:
            continue
        if not isinstance(part, shapely.Polygon):
            waiting += reversed(shapely.get_parts(part))
            continue
        holes = [hole for hole in map(shapely.Polygon, part.interiors) if hole.area > _SLIVER]
        if not holes:
            solid.append(shapely.Polygon(part.exterior))
            continue
        (x0, y0, x1, y1), cut = part.bounds, holes[len(holes) // 2].representative_point().x
        waiting += [part & shapely.box(cut, y0, x1, y1), part & shapely.box(x0, y0, cut, y1)]
    return solid


def with_fence(obstacles: tuple[Obstacle, ...], bounds: Bounds | None) -> tuple[Obstacle, ...]:
    """`obstacles`, and after them what lies between a polygon fence and its box."""
    own = tuple(obstacle for obstacle in obstacles if obstacle.name != FENCE)
    if not (bounds and bounds.polygon):
        return own
    area = area_of(bounds)
    corners = solid_parts(area.envelope.difference(area))
    return own + tuple(Obstacle(polygon=part.exterior.coords[:-1], name=FENCE) for part in corners)


def _fenced(obstacles: tuple[Obstacle, ...], info: ValidationInfo) -> tuple[Obstacle, ...]:
    return with_fence(obstacles, info.data.get("bounds"))


Obstacles = Annotated[tuple[Obstacle, ...], AfterValidator(_fenced)]
"""The type of a field that follows `bounds`. Give it `validate_default`."""
