"""Reads GeoJSON (RFC 7946), EUROCAE ED-318 and ED-269, and a QGroundControl plan's geofence."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import shapely
from shapely.geometry import shape

from swarm.common.errors import InputError
from swarm.common.words import printable
from swarm.world.foreign_files import parse_json, read_text

FORMATS = "a GeoJSON, ED-318 or ED-269 file, or a QGroundControl plan"
FOOT = 0.3048  # m
MAX_RADIUS = 1e6  # m

_UNITS = {"m": 1.0, "ft": FOOT}
_WORLD = shapely.box(-180, -90, 180, 90)
_LAYER_KEYS = ("lower", "lowerReference", "upper", "upperReference", "uom")
_ED269_KEYS = (
    *("lowerLimit", "lowerVerticalReference", "upperLimit", "upperVerticalReference"),
    "uomDimensions",
)


class Volume(NamedTuple):
    """One part of a zone, as its file states it."""

    label: str
    """Such as `zone 'EDR-1'`."""
    names: tuple[str, ...]
    """The identifier and the names that the file gives its zone."""
    outline: shapely.Geometry
    """In degrees of longitude and latitude. It may be invalid, or enclose nothing."""
    radius: float = 0.0
    """m round `outline`, if that is the center of a circle."""
    layer: Any = None
    """The floor and the ceiling, unchecked, under the keys of ED-318."""
    inclusion: bool = False
    """True for a fence, which drones must stay inside."""


def read_volumes(path: Path) -> list[Volume]:
    """Every volume that restricts flight, at any time."""
    content = parse_json(read_text(path), str(path))
    if isinstance(content, dict) and content.get("fileType") == "Plan":
        with naming(path, "geoFence"):
            return list(_geofence(path, content.get("geoFence") or {"version": 2}))
    volumes: list[Volume] = []
    for place, zone in _zones(path, content):
        read: Callable[..., Iterator[Volume]] = _ed269 if _is_ed269(zone) else _geojson
        facts = zone if _is_ed269(zone) else zone.get("properties")
        facts = facts if isinstance(facts, dict) else {}
        names = _names(facts.get("identifier"), facts.get("name"), zone.get("id"))
        label = f"zone '{printable(names[0][:60])}'" if names else place
        if str(facts.get("restriction", facts.get("type"))).upper() != "NO_RESTRICTION":
            with naming(path, label):
                volumes += read(zone, Volume(label, names, shapely.Point()))
    return volumes


@contextmanager
def naming(path: Path, label: str) -> Iterator[None]:
    """Turn whatever is wrong with a zone into an error that names it."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path}: {label}: it has no {error}") from None
    except (TypeError, AttributeError, IndexError, RecursionError, OverflowError):
        raise InputError(f"{path}: {label}: not a GeoJSON geometry or a circle") from None
    except (ValueError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{path}: {label}: {printable(str(error)[:200]).strip()}") from None


def unit_of(layer: dict[str, Any]) -> float:
    """How many metres the unit of a `Volume.layer` has."""
    unit = str(layer.get("uom") or "m")
    if unit.lower() not in _UNITS:
        raise ValueError(f"its unit must be m or ft, not {unit[:20]!r}")
    return _UNITS[unit.lower()]


def _zones(path: Path, content: Any) -> list[tuple[str, dict[str, Any]]]:
    """Each zone of a file, and its place there."""
    key, zones = "", content
    if isinstance(content, dict):
        key = next((key for key in ("features", "UASZoneList") if key in content), "")
        if not key and ("type" in content or _is_ed269(content)):
            return [("the zone", content)]
        zones = content.get(key)
    if not (isinstance(zones, list) and all(isinstance(zone, dict) for zone in zones)):
        raise InputError(f"{path}: not {FORMATS}")
    return [(f"{key or 'zones'}[{index}]", zone) for index, zone in enumerate(zones)]


def _is_ed269(zone: dict[str, Any]) -> bool:
    return isinstance(zone.get("geometry"), list)


def _names(*given: Any) -> tuple[str, ...]:
    """ED-318 gives a name as a list of texts, one for each language."""
    items = [item for each in given for item in (each if isinstance(each, list) else [each])]
    texts = (item.get("text") if isinstance(item, dict) else item for item in items)
    return tuple(str(text) for text in texts if text not in (None, ""))


def _geojson(item: dict[str, Any], zone: Volume) -> Iterator[Volume]:
    kind, zone = item["type"].lower(), zone._replace(layer=item.get("layer") or zone.layer)
    if kind == "feature":
        yield from _geojson(item["geometry"], zone)
    elif kind in ("featurecollection", "geometrycollection"):
        for member in item["features" if kind == "featurecollection" else "geometries"]:
            yield from _geojson(member, zone)
    elif kind == "point" and "extent" in item:
        yield _circle(zone, item["coordinates"], float(item["extent"]["radius"]))
    else:
        yield zone._replace(outline=_in_degrees(shapely.force_2d(shape(item))))


def _ed269(item: dict[str, Any], zone: Volume) -> Iterator[Volume]:
    if not item["geometry"]:
        raise ValueError("its geometry is empty")
    for part in item["geometry"]:
        layer = dict(zip(_LAYER_KEYS, map(part.get, _ED269_KEYS), strict=True))
        zone, outline = zone._replace(layer=layer), part["horizontalProjection"]
        if outline["type"].lower() == "circle":
            yield _circle(zone, outline["center"], float(outline["radius"]) * unit_of(layer))
        else:
            yield from _geojson(outline, zone)


def _geofence(path: Path, fence: dict[str, Any]) -> Iterator[Volume]:
    """A plan gives the latitude first. Its version 1 has a single polygon, to stay inside."""
    if fence["version"] not in (1, 2):
        raise ValueError(f"its version must be 1 or 2, not {fence['version']!r:.20}")
    if fence.get("polygon"):
        fence = fence | {"polygons": [{"polygon": fence["polygon"], "inclusion": True}]}
    for key in ("polygons", "circles"):
        for index, item in enumerate(fence.get(key) or ()):
            with naming(path, label := f"geoFence.{key}[{index}]"):
                if item["inclusion"] not in (True, False):
                    raise ValueError("inclusion must be true or false")
                zone = Volume(label, (), shapely.Point(), inclusion=bool(item["inclusion"]))
                if key == "circles":
                    center, radius = item["circle"]["center"], item["circle"]["radius"]
                    yield _circle(zone, center[1::-1], float(radius))
                else:
                    outline = shapely.Polygon([corner[1::-1] for corner in item["polygon"]])
                    yield zone._replace(outline=_in_degrees(outline))


def _circle(zone: Volume, center: Any, radius: float) -> Volume:
    if not 0 < radius <= MAX_RADIUS:
        raise ValueError(f"its radius must be above 0 and at most {MAX_RADIUS:,.0f} m")
    return zone._replace(outline=_in_degrees(shapely.Point(center[:2])), radius=radius)


def _in_degrees(outline: shapely.Geometry) -> shapely.Geometry:
    if outline.is_empty:
        raise ValueError("it has no coordinates")
    if not shapely.intersects_xy(_WORLD, shapely.get_coordinates(outline)).all():
        raise ValueError("its coordinates must be a longitude and a latitude in degrees")
    return outline
