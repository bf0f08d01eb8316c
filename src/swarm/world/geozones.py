"""Puts published zones in a fleet's shared frame, as obstacles and a fence."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from swarm.common import documents
from swarm.common.errors import InputError
from swarm.world.fence import area_of, solid_parts
from swarm.world.origin import Origin
from swarm.world.records import Array
from swarm.world.schema import MAX_COORDINATE, Bounds, Obstacle
from swarm.world.zone_files import Volume, naming, read_volumes, unit_of

NEAR = 50_000.0  # m; a file with no zone this near to the origin is for somewhere else
EDGE = 0.005  # degrees; longer edges are split, since they are straight in degrees, not in metres
BORDER = 100.0  # m of each zone that are kept beyond the fence
GEOID = 110.0  # m; the most by which sea level and the ellipsoid differ
ESCAPE = 100.0  # m; over a zone, a drone is never further than this from ground to land on
SAG = 0.05  # m by which the polygon that stands for a circle may differ from it

_DATUMS = {"AMSL": "sea_level", "WGS84": "ellipsoid"}


class Terrain(NamedTuple):
    """Where a fleet flies: its origin, and the z of its lowest and its highest known ground."""

    origin: Origin
    low: float
    high: float


def place_zones(
    paths: Sequence[Path], terrain: Terrain, bounds: Bounds, authorized: Collection[str]
) -> tuple[list[Obstacle], Bounds]:
    """The zones of these files that lie round the fence, and the fence that they leave."""
    window = area_of(bounds).envelope.buffer(BORDER, 1)
    zones = []
    for path in paths:
        with np.errstate(all="ignore"):  # a NaN or a huge number is refused by name
            volumes = _near(path, read_volumes(path), terrain.origin)
        for volume in volumes:
            with naming(path, volume.label):
                if volume.inclusion:
                    bounds = _narrowed(bounds, _area(volume, terrain.origin), path)
                elif not any(name in authorized for name in volume.names):
                    zones += _obstacles(volume, terrain, window, path)
    return zones, bounds


def beyond_escape(zones: Sequence[Obstacle], bounds: Bounds, ceiling: float) -> list[Obstacle]:
    """Obstacles with no top, for the parts of low zones that are far from any place to land."""
    if not any(zone.top < ceiling for zone in zones):
        return []
    areas, fence = _areas(zones), area_of(bounds)
    beneath = [zone.base == 0 or zone.top < ceiling for zone in zones]
    reached = fence.difference(shapely.union_all(areas[beneath])).buffer(ESCAPE)
    return [
        Obstacle(
            polygon=part.exterior.coords[:-1],
            base=zone.base,
            name=f"{zone.name}; it has no ceiling over {ESCAPE:g} m from any place to land",
        )
        for zone, area in zip(zones, areas, strict=True)
        if zone.top < ceiling
        for part in solid_parts(area.intersection(fence).difference(reached))
    ]


def first_unheeded(
    path: Path, origin: Origin, bounds: Bounds, obstacles: Sequence[Obstacle]
) -> str:
    """The first part of a plan's geofence that this airspace lets a drone break, or nothing."""
    walls = [each for each in obstacles if not (each.base or each.height)]
    free = area_of(bounds).difference(shapely.union_all(_areas(walls)))
    for volume in read_volumes(path):
        with naming(path, volume.label), np.errstate(all="ignore"):
            area = _area(volume, origin)
            broken = free.difference(area) if volume.inclusion else free.intersection(area)
            if not broken.buffer(-2 * SAG).is_empty:
                return volume.label
    return ""


def _areas(obstacles: Sequence[Obstacle]) -> Array:
    """From above. A circle is drawn finely enough to be within `SAG` of the true one."""
    return np.array(
        [
            shapely.Point(each.center).buffer(each.radius, _sides(each.radius))
            if each.radius
            else shapely.Polygon(each.polygon)
            for each in obstacles
        ],
        object,
    )


def _sides(radius: float) -> int:
    """Of each quarter of the polygon that stands for a circle."""
    return min(math.ceil(math.pi / 4 * math.sqrt(radius / (2 * SAG))) + 4, 2000)


def _region(origin: Origin) -> shapely.Polygon:
    """A box in degrees that reaches `NEAR` from the origin."""
    reach = math.degrees(NEAR / 6.371e6)
    wide = reach / math.cos(math.radians(origin.latitude))
    x, y = origin.longitude, origin.latitude
    return shapely.box(x - wide, y - reach, x + wide, y + reach)


def _near(path: Path, volumes: list[Volume], origin: Origin) -> list[Volume]:
    """The volumes that can matter here. A fault in any other refuses nothing."""
    region = _region(origin)

    def is_near(volume: Volume) -> bool:
        if volume.radius:
            center = origin.to_map(volume.outline.y, volume.outline.x)
            return math.hypot(*center) < NEAR + volume.radius
        return bool(region.intersects(volume.outline.envelope))

    if not volumes:
        raise InputError(f"{path}: it holds no zone that restricts flight, and no fence")
    if not (near := [volume for volume in volumes if volume.inclusion or is_near(volume)]):
        raise InputError(
            f"{path}: no zone lies within {NEAR / 1000:g} km of the origin; "
            "GeoJSON gives the longitude first"
        )
    return near


def _area(volume: Volume, origin: Origin) -> shapely.Geometry:
    """In metres. A circle becomes a polygon: inside it for a fence, and round it for a zone."""
    outline = volume.outline
    if volume.radius:
        sides = _sides(volume.radius)
        scale = 1.0 if volume.inclusion else 1 / math.cos(math.pi / (4 * sides))
        center = shapely.Point(origin.to_map(outline.y, outline.x))
        return center.buffer(volume.radius * scale, sides)
    if shapely.get_dimensions(outline) < 2:
        raise ValueError(f"a {outline.geom_type} encloses nothing; use a polygon or a circle")
    parts = shapely.get_parts(outline)
    for ring in shapely.polygons(shapely.get_rings(parts)):
        # Published outlines may touch themselves, which leaves no doubt of what they enclose.
        if not (ring.is_valid or 0.999 * shapely.make_valid(ring).area < ring.area):
            raise ValueError(f"not a simple polygon: {shapely.is_valid_reason(ring)}")
    near = shapely.union_all(shapely.make_valid(parts)).intersection(_region(origin))
    return shapely.make_valid(shapely.transform(near.segmentize(EDGE), origin.all_to_map))


def _narrowed(bounds: Bounds, area: shapely.Geometry, path: Path) -> Bounds:
    left = solid_parts(area_of(bounds).intersection(area))
    if len(left) != 1:
        cause = "is in separate pieces" if left else "is empty"
        raise ValueError(f"what lies inside both this fence and the others {cause}")
    fields = {"polygon": left[0].exterior.coords[:-1], "z": bounds.z}
    return documents.validate(fields, Bounds, str(path))


def _obstacles(
    volume: Volume, terrain: Terrain, window: shapely.Polygon, path: Path
) -> list[Obstacle]:
    area = _area(volume, terrain.origin)
    if not area.intersects(window):
        return []
    base, top, remark = _heights(volume.layer or {}, terrain)
    if top <= terrain.low:  # it lies under the ground
        return []
    outlines: list[dict[str, Any]] = [
        {"polygon": part.exterior.coords[:-1]} for part in solid_parts(area.intersection(window))
    ]
    if volume.radius and window.covers(area):
        center = terrain.origin.to_map(volume.outline.y, volume.outline.x)
        outlines = [{"center": center, "radius": volume.radius}]
    fields = {
        "name": f"{volume.label} of {path.name[:80]}{remark}",
        "base": min(base, MAX_COORDINATE) if base > max(terrain.high, 0.0) else None,
        "height": max(top, 0.01) if top < MAX_COORDINATE else None,
    }
    source = f"{path}: {volume.label}"
    return [documents.validate(outline | fields, Obstacle, source) for outline in outlines]


def _heights(layer: dict[str, Any], terrain: Terrain) -> tuple[float, float, str]:
    """The lowest z that a layer's floor can have, the highest of its ceiling, and any doubt."""
    unit, origin, remark = unit_of(layer), terrain.origin, ""
    ends, stated = {"lower": -math.inf, "upper": math.inf}, []
    for end, outward, ground in (("lower", -1, terrain.low), ("upper", 1, terrain.high)):
        if layer.get(end) is None:
            continue
        value, reference = float(layer[end]) * unit, str(layer.get(f"{end}Reference") or "AGL")
        reference = reference.upper()
        if reference not in ("AGL", *_DATUMS) or not math.isfinite(value):
            raise ValueError(f"its {end} limit must be a number above AGL, AMSL or WGS84")
        stated.append((reference, value))
        if value == 0:  # the surface, or a ceiling that was not filled in
            continue
        if reference == "AGL":
            ends[end] = ground + value
        elif origin.altitude is None:
            remark = f"; without an altitude for the origin, its {reference} limits are unknown"
        else:
            doubt = 0.0 if origin.datum == _DATUMS[reference] else GEOID
            ends[end] = value - origin.altitude + outward * doubt
    if len(stated) == 2 and stated[0][0] == stated[1][0] and stated[0][1] > stated[1][1] != 0:
        raise ValueError("its floor lies above its ceiling")
    # Limits from different references can cross where the ground is high.
    return (ends["lower"] if ends["lower"] < ends["upper"] else -math.inf), ends["upper"], remark
