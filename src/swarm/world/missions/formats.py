"""Reads the items of a QGroundControl .plan, or of a Mission Planner .waypoints file."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from swarm.common.documents import first_fault
from swarm.common.errors import InputError
from swarm.world.missions.commands import FileItem, MavCmd

WPL_HEADER = "QGC WPL 110"
WPL_COLUMNS = 12
SCAN_VERSIONS = {"survey": (4, 5), "CorridorScan": (2, 3)}


class _Part(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _SimpleItem(_Part):
    command: int
    frame: int
    params: list[float | None]
    coordinate: list[float | None] = []
    """Old files keep the last three parameters here."""
    doJumpId: Annotated[int, Field(ge=0, le=65_535)] | None = None
    autoContinue: bool = True


class _Transects(_Part):
    Items: list[Any] = Field(min_length=1)


class _Scan(_Part):
    TransectStyleComplexItem: _Transects


class _Mission(_Part):
    version: Literal[2]
    items: list[dict[str, Any]]


class _RallyPoints(_Part):
    points: list[Any] = []


class _PlanFile(_Part):
    fileType: Literal["Plan"]
    version: Literal[1]
    mission: _Mission
    rallyPoints: _RallyPoints = _RallyPoints()


def read_items(content: bytes, source: str) -> list[FileItem]:
    """The items of a file of either format, which its content tells."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}:{line}: not UTF-8 text; save it as UTF-8") from None
    if not text.strip():
        raise InputError(f"{source}: the file is empty")
    read = _plan_items if text.lstrip().startswith("{") else _waypoint_items
    if not (items := read(text, source)):
        raise InputError(f"{source}: the mission has no items")
    return items


def _plan_items(text: str, source: str) -> list[FileItem]:
    try:
        plan = _validated(_PlanFile, json.loads(text), source, "")
    except json.JSONDecodeError as error:
        cut = "" if text.count("{") <= text.count("}") else "; the file looks cut short"
        raise InputError(f"{source}:{error.lineno}: not JSON: {error.msg}{cut}") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{source}: not a plan: {error!s:.100}") from None
    items: list[FileItem] = []
    for place, entry in _simple_entries(plan.mission.items, source):
        item = _validated(_SimpleItem, entry, source, place)
        params = tuple(math.nan if p is None else p for p in item.params + item.coordinate)
        if len(params) != 7:
            raise InputError(f"{source}: {place}.params: needs 7 values, not {len(params)}")
        number = len(items) + 1 if item.doJumpId is None else item.doJumpId
        if item.command == MavCmd.NAV_RETURN_TO_LAUNCH and plan.rallyPoints.points:
            cause = "a return leads home, never to a rally point; remove them, or land at one"
            raise InputError(f"{source}: item {number} (NAV_RETURN_TO_LAUNCH): {cause}")
        items.append(FileItem(source, number, item.command, item.frame, params, item.autoContinue))
    return items


def _simple_entries(entries: list[dict[str, Any]], source: str) -> Iterator[tuple[str, Any]]:
    """Each simple item and its place. A survey or a corridor scan holds its own."""
    for index, entry in enumerate(entries):
        place, kind = f"mission.items[{index}]", str(entry.get("complexItemType"))[:40]
        if entry.get("type") != "ComplexItem":
            yield place, entry
            continue
        if kind not in SCAN_VERSIONS:
            cause = "holds no waypoints; of the patterns, only surveys and corridor scans are flown"
            raise InputError(f"{source}: {place}: {kind!r} {cause}")
        if (version := entry.get("version")) not in SCAN_VERSIONS[kind]:
            known = " or ".join(map(str, SCAN_VERSIONS[kind]))
            raise InputError(f"{source}: {place}.version: should be {known}, not {version!r:.40}")
        scan = _validated(_Scan, entry, source, place).TransectStyleComplexItem
        for inner, item in enumerate(scan.Items):
            yield f"{place}.TransectStyleComplexItem.Items[{inner}]", item


def _validated(schema: type[_Part], data: Any, source: str, place: str) -> Any:
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        steps, cause = first_fault(error)
        place += "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
        raise InputError(f"{source}: {place.lstrip('.')}: {cause}") from None


def _waypoint_items(text: str, source: str) -> list[FileItem]:
    """pymavlink's loader of this format names no line, and renumbers items that jumps refer to."""
    lines = [(f"{source}:{n}", line.split()) for n, line in enumerate(text.splitlines(), 1)]
    (place, header), *rows = [each for each in lines if each[1] and each[1][0][0] != "#"] or lines
    if (found := " ".join(header)) != WPL_HEADER:
        raise InputError(f"{place}: a mission is JSON or begins {WPL_HEADER!r}, not {found[:40]!r}")
    items: list[FileItem] = []
    for place, cells in rows:
        if len(cells) == 1 and {",", ";"} & set(cells[0]):
            raise InputError(f"{place}: put tabs or spaces between the values")
        if len(cells) != WPL_COLUMNS:
            raise InputError(f"{place}: an item needs {WPL_COLUMNS} values, not {len(cells)}")
        number, _, frame, command, autocontinue = (
            int(_number(cell, place, whole=True)) for cell in [*cells[:4], cells[-1]]
        )
        params = tuple(_number(cell, place) for cell in cells[4:-1])
        if number != (expected := items[-1].number + 1 if items else min(max(number, 0), 1)):
            raise InputError(f"{place}: item {expected} should come here, not item {number}")
        items.append(FileItem(place, number, command, frame, params, bool(autocontinue)))
    # Mission Planner writes its home as item 0, which is not flown.
    return [item for item in items if item.number or item.command not in (0, MavCmd.NAV_WAYPOINT)]


def _number(cell: str, place: str, whole: bool = False) -> float:
    """A spreadsheet may write a decimal comma, and a script a whole number as 16.0."""
    with suppress(ValueError):
        if (value := float(cell.replace(",", "."))).is_integer() or not whole:
            return value
    raise InputError(f"{place}: {cell[:40]!r} is not the number that belongs there")
