"""Writes docs/reference.md from the files' schemas and the code's limits. `make docs` runs it."""

import json
import pkgutil
from pathlib import Path

from swarm.cli.check import KINDS

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
HEAD = """# Reference: keys and limits

`make docs` generates this page from the code.

Files are YAML in UTF-8 or UTF-16, and paths in them are relative to the file. A key that is left
empty takes its default. Most take `version: 1`. Ranges leave out bounds of a day or a million and
more, which `swarm schema KIND` gives."""
LIMITS_HEAD = """## Limits

A file past a limit is refused with status 2. A node drops a message that is past one, counts it in
`/diagnostics`, and flies on. A page keeps the gravest events. A command's `--help` gives the
range of each option."""
LIMITS = {
    "common.documents.MAX_BYTES": "Bytes of a YAML, zone or mission file",
    "common.yaml_reader.MAX_VALUES": "YAML values, with aliases expanded",
    "common.yaml_reader.MAX_DEPTH": "YAML nesting",
    "world.schema.MAX_COORDINATE": "A coordinate, in m",
    "world.obstacles.MAX_COVER": "Mean depth of overlapping obstacles",
    "world.placement.MAX_NEAR_PAIRS": "Pairs that start within stopping distance",
    "world.placement.MAX_PILED_PAIRS": "Pairs that share a random goal, or a track",
    "world.formation.MAX_RANGE": "A formation's trip, in separations",
    "ros.plan.MAX_DRONES": "Simulated drones on ROS nodes",
    "sim.evaluation.MAX_BATCHES": "Batches of an evaluation",
    "world.zone_files.MAX_RADIUS": "A zone's radius, in m",
    "world.missions.plan.MAX_ITEMS": "Items of a mission",
    "world.missions.translate.FAR": "An item's distance from the origin, in m",
    "world.missions.files.MAX_UNPACKED": "Bytes of an upload, unpacked",
    "messages.protocol.MAX_PARTS": "Parts of an upload",
    "learning.recipe.MAX_DRONES": "Drones in training",
    "learning.recipe.MAX_ROLLOUT": "Decisions between PPO's updates",
    "pilot.model.MAX_BYTES": "Bytes of a model",
    "migration.game.MAX_DEGREE": "Neighbors at a game's start",
    "migration.game.MAX_SAMPLES": "Rows of a game's output",
    "migration.game.MAX_WORK": "Agent-steps of a game or sweep",
    "migration.gamefile.MAX_RUNS": "Runs of a sweep",
    "analysis.bags.contents.MAX_TOPICS": "Topics of a bag",
    "analysis.bags.contents.MAX_RECORD": "Bytes of a bag's record",
    "analysis.bags.contents.MAX_INFLATED": "Bytes of an inflated chunk",
    "analysis.dataset.MAX_STREAMS": "Streams of a recording",
    "analysis.duplicates.MAX_COMPARED": "Streams that are compared for duplicates",
    "analysis.readers.text.MAX_LINE": "Characters of a table's line",
    "analysis.limits.MAX_DAYS": "Days of recorded flight",
    "analysis.limits.MAX_DRONE_TICKS": "Recorded drones times ticks",
    "ros.inbox.MAX_BYTES": "Bytes of a message, other than a map",
    "ros.node.BACKLOG": "Messages that wait on a subscription",
    "messages.maps.MAX_CELLS": "Cells of a map",
    "messages.boxes.MAX_BOXES": "Boxes on `/NAME/map_3d`",
    "messages.ranges.MAX_POINTS": "Points of a cloud",
    "messages.ranges.MAX_BEAMS": "Beams of a scan",
    "messages.motion.MAX_NAME": "Characters of a name",
    "messages.motion.MAX_SPEED": "A reported speed, in m/s",
    "messages.streams.MAX_POSES": "Poses of a path",
    "onboard.user_inputs.MAX_WAYPOINTS": "Bends of a path",
    "messages.neighbors.MAX_STRANGERS": "Unlisted drones that a pilot tracks; the nearest",
    "rules.aircraft_table.MAX_TRACKS": "Other aircraft that are tracked; crewed first",
    "onboard.aircraft_avoidance.MAX_THREATS": "Those avoided at once; the soonest",
    "messages.aircraft.MAX_SIGHTINGS": "Tracks in a message",
    "radio.frames.MAX_BODY": "Bytes of a radio packet",
    "report.flight_data.MAX_EVENTS": "Events of a report",
    "ground.alerts.MAX_ALERTS": "Alerts of the ground station",
}

_ORDER = ["scenario", "fleet", "script", "mapping", "recipe", "study", "leader recipe", "game"]
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def page():
    seen, sections = {}, []
    for kind in sorted(KINDS, key=lambda kind: _ORDER.index(kind.name)):
        schema = pkgutil.resolve_name(f"swarm.{kind.document}").model_json_schema()
        sections += _sections(f"{kind.name.capitalize()} file", schema, schema.get("$defs"), seen)
    limits = [
        [what, _number(pkgutil.resolve_name(f"swarm.{name}"))] for name, what in LIMITS.items()
    ]
    return "\n\n".join([HEAD, *sections, LIMITS_HEAD, _table(["What", "At most"], limits)]) + "\n"


def _number(value):
    return f"{value:,.0f}" if value == int(value) else f"{value:g}"


def _table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join("|" + "|".join(line) + "|" for line in lines)


def _within(schema):
    """A key's schema, and those of its alternatives and items."""
    yield schema
    inner = [schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())]
    for each in inner:
        if isinstance(each, dict):
            yield from _within(each)


def _range(schema):
    """The words that a key takes, or its bounds, or the length of its list."""
    found = {}
    for part in _within(schema):
        words = part.get("enum", [part["const"]] if "const" in part else [])
        found |= dict.fromkeys(f"`{word}`" for word in words)
        if "prefixItems" in part or part.get("maxItems", 4) <= 3:  # a point
            break
        for key, sign in _BOUNDS.items():
            if key in part and part[key] != 86_400 and abs(part[key]) < 10**6:
                found[f"{sign}{_number(part[key])}"] = None
        if "maxItems" in part:
            found[f"≤{_number(part['maxItems'])} items"] = None
    return ", ".join(found).replace(", ≤", " ≤")


def _default(value, usual):
    """A key's default. Of a mapping, only what differs from the `usual` keys of its section."""
    if isinstance(value, dict):
        value = {k: v for k, v in value.items() if v not in ({}, usual.get(k, {}).get("default"))}
    if value is None or value in ("", [], {}):
        return ""
    return _number(value) if type(value) in (int, float) else json.dumps(value).replace('"', "")


def _sections(title, schema, definitions, seen):
    """The table of one mapping, and then those of the mappings in it that have none yet."""
    rows, below = [], []
    for key, field in schema["properties"].items():
        name, keys, meaning = f"`{key}`", {}, field.get("description", "")
        for part in (part for part in _within(field) if "$ref" in part):
            inner = definitions[part["$ref"].rpartition("/")[2]]
            keys, meaning = inner.get("properties", {}), meaning or inner.get("description", "")
            if (known := json.dumps(inner)) not in seen:
                seen[known] = f"{title.removesuffix(' file')} {key}"
                below.append((seen[known], inner))
            name = f"[`{key}`](#{seen[known].lower().replace(' ', '-')})"
        required = key in schema.get("required", ())
        default = "required" if required else _default(field.get("default"), keys)
        if key != "version":
            rows.append([name, default, _range(field), " ".join(meaning.split())])
    level = "##" if title.endswith(" file") else "###"
    yield f"{level} {title}\n\n{_table(['Key', 'Default', 'Range', 'Meaning'], rows)}"
    for inner in below:
        yield from _sections(*inner, definitions, seen)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
