"""Writes mission files as QGroundControl and Mission Planner do, from places in metres."""

import cmath
import json
import math

LATITUDE, LONGITUDE, ALTITUDE = 47.3977420, 8.5455940, 488.0
ORIGIN = {"latitude": LATITUDE, "longitude": LONGITUDE}
WAYPOINT, LAND, TAKEOFF, RETURN, JUMP, SPEED = 16, 21, 22, 20, 177, 178
SERVO, SHOOT, TRIGGER, GRIPPER = 183, 203, 206, 211


def degrees(x, y):
    """By the ellipsoid's radii of curvature, and not by the library that the product uses."""
    bulge = 1 - 0.00669438 * math.sin(math.radians(LATITUDE)) ** 2
    parallel = 6_378_137 / math.sqrt(bulge) * math.cos(math.radians(LATITUDE))
    north = math.degrees(y * bulge**1.5 / 6_335_439.3)
    return LATITUDE + north, LONGITUDE + math.degrees(x / parallel)


def at(command, x, y, z, *first, frame=3):
    """An item with a place. Its heading is left out unless it is the fourth of `first`."""
    return command, frame, [*first, *[0, 0, 0, None][len(first) :], *degrees(x, y), z]


def do(command, *params, frame=2):
    return command, frame, [*params, *[0] * (7 - len(params))]


def plan(items, scanned=slice(0), kind="survey"):
    """A .plan as JSON data. The `scanned` items go into one complex item."""
    entries = [
        {"type": "SimpleItem", "autoContinue": True, "doJumpId": number}
        | {"command": command, "frame": frame, "params": params}
        for number, (command, frame, params) in enumerate(items, 1)
    ]
    if entries[scanned]:
        scan = {"type": "ComplexItem", "complexItemType": kind}
        scan["version"] = 5 if kind == "survey" else 2
        entries[scanned] = [scan | {"TransectStyleComplexItem": {"Items": entries[scanned]}}]
    home = [LATITUDE, LONGITUDE, ALTITUDE]
    mission = {"version": 2, "vehicleType": 2, "plannedHomePosition": home, "items": entries}
    return {"fileType": "Plan", "version": 1, "groundStation": "QGroundControl", "mission": mission}


def waypoints(items):
    """The text of a .waypoints file."""
    lines = ["QGC WPL 110"]
    for number, item in enumerate([at(WAYPOINT, 0, 0, ALTITUDE, frame=0), *items]):
        command, frame, params = item
        cells = [number, int(not number), frame, command, *(f"{p or 0:.8f}" for p in params), 1]
        lines.append("\t".join(map(str, cells)))
    return "\n".join(lines) + "\n"


def write(path, items, **options):
    text = json.dumps(plan(items, **options), indent=4) if path.suffix == ".plan" else None
    path.write_text(text or waypoints(items))
    return path


def transects(center, angle, length=100.0, count=5, spacing=15.0):
    """The (start, end) of each strip of a survey, as complex numbers. `angle` is in degrees."""
    way = cmath.rect(1, math.radians(angle))
    sides = [1j * spacing * (k - (count - 1) / 2) for k in range(count)]
    return [
        tuple(center + way * (side + (-1) ** k * end * length / 2) for end in (-1, 1))
        for k, side in enumerate(sides)
    ]


def with_turns(start, end, turnaround=5.0):
    """A strip's four waypoints: a survey turns beyond its ends."""
    beyond = turnaround * (end - start) / abs(end - start)
    return start - beyond, start, end, end + beyond


def survey(strips, z, trigger=10.0):
    """As QGroundControl writes one, which triggers the camera along each strip."""
    items = []
    for strip in strips:
        points = [at(WAYPOINT, point.real, point.imag, z) for point in with_turns(*strip)]
        items += [*points[:2], do(TRIGGER, trigger, 0, 1), points[2], do(TRIGGER, 0), points[3]]
    return items
