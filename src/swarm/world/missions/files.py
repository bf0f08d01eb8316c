"""Loads a mission from a file, or from the bytes in which it travels."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import Field

from swarm.common import documents
from swarm.common.documents import Document
from swarm.common.errors import InputError
from swarm.world.foreign_files import is_json, read_text
from swarm.world.missions.formats import read_items
from swarm.world.missions.plan import MAX_ITEMS, Autopilot, MissionPlan, Point3
from swarm.world.missions.translate import Translator
from swarm.world.origin import Origin
from swarm.world.zone_files import read_volumes

MAX_UNPACKED = 4_000_000  # bytes

Points = Annotated[tuple[Point3, ...], Field(min_length=1, max_length=MAX_ITEMS)]


class _PointsFile(Document):
    mission: Points


def mission_through(points: Iterable[Iterable[float]]) -> MissionPlan:
    """The mission that flies through rows of (x, y, z), which are checked as a file's are."""
    rows = [list(row) if isinstance(row, Iterable) else row for row in points]
    return MissionPlan.through(
        documents.validate({"mission": rows}, _PointsFile, "the list").mission
    )


def read_mission(
    path: Path, autopilot: Autopilot, origin: Origin | None, home: float
) -> MissionPlan:
    """A .plan, a .waypoints file, or a .yaml file with a list of [x, y, z] under `mission`.

    `home` is the z of the ground that the drone first takes off from.
    """
    name = path.name[-80:].encode(errors="replace").decode()
    if _is_list(path):
        return MissionPlan.through(documents.load(path, _PointsFile).mission, name)
    found = read_items(path)
    if not origin:
        raise InputError(f"{path}: latitudes need a fleet with an origin; give a list of [x, y, z]")
    if not (items := Translator(autopilot, origin, home).translate(found)):
        raise InputError(f"{path}: the mission has nothing to do")
    return MissionPlan(name=name, autopilot=autopilot, origin=str(origin), items=tuple(items))


def has_geofence(path: Path) -> bool:
    """Whether a mission's file holds a fence or a zone, as only a .plan can."""
    return not _is_list(path) and is_json(read_text(path)) and bool(read_volumes(path))


def unpack_mission(packed: bytes) -> MissionPlan:
    """Read `MissionPlan.packed`. Raises `InputError` unless it is whole and sound."""
    try:
        inflater = zlib.decompressobj()
        text = inflater.decompress(packed, MAX_UNPACKED)
        if not inflater.eof:
            raise ValueError
        return MissionPlan.model_validate_json(text)
    except (zlib.error, ValueError):
        raise InputError("the mission is damaged, or of another release") from None


def _is_list(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")
