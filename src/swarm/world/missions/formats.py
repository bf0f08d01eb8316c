"""Reads the items of a QGroundControl .plan, or of a Mission Planner .waypoints file."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from swarm.common.documents import first_fault
from swarm.common.errors import InputError
from swarm.world.foreign_files import is_json, parse_json, read_text
from swarm.world.missions.commands import FileItem, MavCmd
from swarm.world.missions.plan import MAX_ITEMS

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


def read_items(path: Path) -> list[FileItem]:
    """The items of a file of either format, which its content tells."""
    text, source = read_text(path), str(path)
    read = _plan_items if is_json(text) else _waypoint_items
    if not (items := list(islice(read(text, source), MAX_ITEMS + 1))):
        raise InputError(f"{source}: the mission has no items")
    if len(items) > MAX_ITEMS:
        raise InputError(f"{source}: a mission takes at most {MAX_ITEMS:,} items")
    return items


def _plan_items(text: str, source: str) -> Iterator[FileItem]:
    plan = _validated(_PlanFile, parse_json(text, source), source, "")
    if plan.rallyPoints.points:
        cause = "a drone returns home, never to a rally point; remove them, or land at one"
        raise InputError(f"{source}: rallyPoints.points[0]: {cause}")
    for count, (place, entry) in enumerate(_simple_entries(plan.mission.items, source), 1):
        item = _validated(_SimpleItem, entry, source, place)
        params = tuple(math.nan if p is None else p for p in item.params + item.coordinate)
        if len(params) != 7:
            raise InputError(f"{source}: {place}.params: needs 7 values, not {len(params)}")
        number = count if item.doJumpId is None else item.doJumpId
        yield FileItem(source, number, item.command, item.frame, params, item.autoContinue)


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


def _waypoint_items(text: str, source: str) -> Iterator[FileItem]:
    """pymavlink's loader of this format names no line, and renumbers items that jumps refer to."""
    lines = [(f"{source}:{n}", line.split()) for n, line in enumerate(text.splitlines(), 1)]
    (place, header), *rows = [each for each in lines if each[1] and each[1][0][0] != "#"] or lines
    if (found := " ".join(header)) != WPL_HEADER:
        raise InputError(f"{place}: a mission is JSON or begins {WPL_HEADER!r}, not {found[:40]!r}")
    last: int | None = None
    for place, cells in rows:
        if len(cells) == 1 and {",", ";"} & set(cells[0]):
            raise InputError(f"{place}: put tabs or spaces between the values")
        if len(cells) != WPL_COLUMNS:
            raise InputError(f"{place}: an item needs {WPL_COLUMNS} values, not {len(cells)}")
        number, _, frame, command, autocontinue = (
            int(_number(cell, place, whole=True)) for cell in [*cells[:4], cells[-1]]
        )
        params = tuple(_number(cell, place) for cell in cells[4:-1])
        if number != (expected := min(max(number, 0), 1) if last is None else last + 1):
            raise InputError(f"{place}: item {expected} should come here, not item {number}")
        last = number
        if number or command not in (0, MavCmd.NAV_WAYPOINT):  # item 0 is the home, and not flown
            yield FileItem(place, number, command, frame, params, bool(autocontinue))


def _number(cell: str, place: str, whole: bool = False) -> float:
    """A spreadsheet may write a decimal comma, and a script a whole number as 16.0."""
    with suppress(ValueError):
        if (value := float(cell.replace(",", "."))).is_integer() or not whole:
            return value
    raise InputError(f"{place}: {cell[:40]!r} is not the number that belongs there")
