"""Flights whose figures are known from their geometry."""

import math

import pytest
from analysis.bagging import EPOCH, FIX, ODOMETRY

from swarm.analysis.flight import open_flight
from swarm.analysis.mapping import Mapping
from swarm.analysis.options import Options

HOME = (47.0, 8.0, 500.0)


def audit(*paths, mapping=None, **options):
    options = Options(mapping=Mapping.model_validate(mapping or {}), **options)
    with open_flight(list(paths), options) as flight:
        return flight.judge()


def eastward(t):
    return -50 + 10 * t, -2.0, 10.0


def westward(t):
    return 50 - 10 * t, 2.0, 10.0


def assert_lawful_pass(summary, names=("a", "b"), error=1e-4):
    """`eastward` and `westward` keep right and pass 4 m apart at t = 5."""
    (met,) = summary["encounters"]
    assert (met["kind"], met["drones"], met["compliant"]) == ("head_on", list(names), True)
    assert met["time"] == pytest.approx(5, abs=error)
    assert summary["min_separation"] == pytest.approx(4, abs=error)
    assert (summary["drones"], summary["collisions"], summary["unobserved"]) == (2, 0, [])


def times(rate=10, start=0.0, end=10.0):
    return [start + k / rate for k in range(math.floor((end - start) * rate + 1e-9) + 1)]


def geodetic(x, y, z):
    """By the radii of curvature of WGS 84, which is good to a millimetre this near HOME."""
    latitude = math.radians(HOME[0])
    w = 1 - 0.00669438 * math.sin(latitude) ** 2
    north, east = 6378137 * (1 - 0.00669438) / w**1.5, 6378137 / w**0.5 * math.cos(latitude)
    return HOME[0] + math.degrees(y / north), HOME[1] + math.degrees(x / east), HOME[2] + z


def stream(topic, path, kind=ODOMETRY, at=None, clock=0.0, **fields):
    """Bag entries along `path`. An Odometry faces its way, with its twist in the body frame."""
    entries = []
    for t in at or times():
        here, next_ = path(t), path(t + 1e-3)
        dx, dy, dz = ((b - a) * 1e3 for a, b in zip(here, next_, strict=True))
        message = {"at": geodetic(*here) if kind == FIX else here, "t": EPOCH + t + clock}
        message |= {"yaw": math.atan2(dy, dx), "twist": (math.hypot(dx, dy), 0, dz)}
        entries.append((topic, kind, EPOCH + t, message | fields))
    return entries


def write_rows(path, **drones):
    """A tracks file from a path, or a (path, times) pair, for each drone."""
    lines = ["t,drone,x,y,z"]
    for name, drone in drones.items():
        where, at = drone if isinstance(drone, tuple) else (drone, times())
        lines += [",".join(map(str, (round(t, 6), name, *where(t)))) for t in at]
    path.write_text("\n".join(lines) + "\n")
    return path
