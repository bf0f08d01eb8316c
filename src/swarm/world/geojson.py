"""No-fly zones from GeoJSON (RFC 7946)."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape

from swarm.common import documents
from swarm.common.errors import InputError
from swarm.world.origin import Origin
from swarm.world.schema import Bounds, Obstacle

NEAR = 50_000.0  # m; a file with no zone this near to the origin is for somewhere else
EDGE = 0.005  # degrees; longer edges are split, since they are straight in degrees, not in metres
BORDER = 100.0  # m of each zone that are kept beyond the fence


def read_zones(path: Path, origin: Origin, fence: Bounds) -> list[Obstacle]:
    """The parts of the file's polygons that lie round the fence. Holes count as no-fly too."""
    try:
        with np.errstate(all="ignore"):  # a NaN or a huge number is refused by name
            outlines = list(_outlines(json.loads(documents.read_bytes(path))))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON: {error.msg}") from None
    except (KeyError, TypeError, AttributeError, IndexError, RecursionError):
        raise InputError(f"{path}: not a GeoJSON geometry, Feature or FeatureCollection") from None
    except (ValueError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{path}: {error!s:.200}") from None
    reach = math.degrees(NEAR / 6.371e6)
    wide = reach / math.cos(math.radians(origin.latitude))
    x, y = origin.longitude, origin.latitude
    region = shapely.box(x - wide, y - reach, x + wide, y + reach)
    near = _polygons(shapely.intersection(outlines, region))
    if not near:
        raise InputError(
            f"{path}: no polygon lies within {NEAR / 1000:g} km of the origin; "
            "GeoJSON gives the longitude first"
        )
    window = shapely.box(fence.x[0], fence.y[0], fence.x[1], fence.y[1]).buffer(BORDER, 1)
    zones = [
        shapely.Polygon([origin.to_map(y, x) for x, y in zone.segmentize(EDGE).exterior.coords])
        for zone in near
    ]
    return [
        documents.validate({"polygon": part.exterior.coords[:-1]}, Obstacle, str(path))
        for part in _polygons(shapely.intersection(shapely.make_valid(zones), window))
    ]


def _polygons(geometries: Any) -> list[shapely.Polygon]:
    return [part for part in shapely.get_parts(geometries) if part.area > 0]


def _outlines(item: dict[str, Any]) -> Iterator[shapely.Polygon]:
    kind = item["type"]
    if kind in ("FeatureCollection", "GeometryCollection"):
        for member in item["features" if kind == "FeatureCollection" else "geometries"]:
            yield from _outlines(member)
    elif kind == "Feature":
        yield from _outlines(item["geometry"])
    elif kind in ("Polygon", "MultiPolygon"):
        for part in shapely.get_parts(shapely.force_2d(shape(item))):
            outline = shapely.Polygon(part.exterior)
            if not outline.is_valid:
                raise ValueError(f"not a simple polygon: {shapely.is_valid_reason(outline)}")
            if not shapely.box(-180, -90, 180, 90).covers(outline):
                raise ValueError("coordinates must be [longitude, latitude] in degrees")
            yield outline
    else:
        raise ValueError(
            f"the type {str(kind)[:40]!r} encloses nothing; use Polygon or MultiPolygon"
        )
