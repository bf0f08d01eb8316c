"""Turns a LaserScan or a PointCloud2 into rays in the shared frame."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from swarm.common.compiled import kernel
from swarm.messages.ranges import Cloud, Scan
from swarm.world.equipment import Sensor
from swarm.world.records import Array

BEARINGS = 720  # into which a cloud's view is divided
SECTORS = 48  # to a right angle, across and up, into which it is divided in three dimensions
_OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # z forward and y down, as in REP 103


class Placement(NamedTuple):
    """A position, and the matrix that turns forward, left and up into the shared frame."""

    position: Array
    attitude: Array


class Sweep(NamedTuple):
    """What a sensor at `origin` found: `points` that it hit, and the `ends` of its clear rays."""

    origin: Array
    points: Array
    ends: Array | None
    """None for a cloud, which does not list the rays that met nothing."""
    bearings: Array | None = None
    """For a cloud, whether each of BEARINGS level directions was in its view."""
    sectors: Array | None = None
    """The same for each of `sector_directions`."""


def sweep(message: Scan | Cloud, sensor: Sensor, body: Placement) -> Sweep:
    """Place a message, given where the drone was when it was taken."""
    origin = body.position + body.attitude @ sensor.position
    turn = body.attitude @ euler2mat(*np.radians(sensor.rotation))
    if isinstance(message, Scan):
        return _scan(message, sensor.range, origin, turn)
    optical = message.frame.endswith(("_optical", "_optical_frame"))
    points = message.points @ (turn @ _OPTICAL if optical else turn).T.astype(np.float32)
    square = np.einsum("ij,ij->i", points, points)
    points = points.compress((square > 0) & (square <= sensor.range**2), axis=0)  # nor NaN
    return Sweep(
        origin,
        points + origin,
        None,
        *(_in_view(sensor, turn, each) for each in (level_directions(), sector_directions())),
    )


def _scan(scan: Scan, trusted: float, origin: Array, turn: Array) -> Sweep:
    """As REP 117 has it: +inf met nothing, -inf is too close to measure, and NaN is no reading."""
    angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    ranges = np.where(np.isneginf(scan.ranges), scan.range_min, scan.ranges)
    usable = (ranges >= scan.range_min) & (ranges > 0)
    angles, ranges, reach = angles[usable], ranges[usable], min(trusted, scan.range_max)
    directions = np.outer(np.cos(angles), turn[:, 0]) + np.outer(np.sin(angles), turn[:, 1])
    ends = origin + directions * np.minimum(ranges, reach)[:, None]
    return Sweep(origin, ends[ranges < reach], ends)


def _in_view(sensor: Sensor, turn: Array, directions: Array) -> Array:
    assert sensor.field_of_view
    across, up = np.radians(sensor.field_of_view) / 2
    ahead, left, above = (directions @ turn).T
    return (abs(np.arctan2(left, ahead)) <= across) & (abs(above) <= math.sin(min(up, np.pi / 2)))


def level_directions() -> Array:
    """A unit vector through the middle of each of BEARINGS, from the west round by the south."""
    angles = (np.arange(BEARINGS) + 0.5) * (2 * np.pi / BEARINGS) - np.pi
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(BEARINGS)])


def level_ends(found: Sweep, blockers: Array, reach: float) -> Array:
    """A cloud's clear rays: level, in its view, and as far as the nearest of `blockers`."""
    east, north = (blockers[:, :2] - found.origin[:2]).T
    bins = ((np.arctan2(north, east) + np.pi) * (BEARINGS / (2 * np.pi))).astype(int) % BEARINGS
    lengths = np.full(BEARINGS, reach)
    np.minimum.at(lengths, bins, np.hypot(east, north))
    return np.asarray(found.origin + (level_directions() * lengths[:, None])[found.bearings])


@cache
def sector_directions() -> Array:
    """A unit vector through the middle of each sector, from the south pole up in rings."""
    around, up = np.meshgrid(*((np.arange(k * SECTORS) + 0.5) / SECTORS for k in (4, 2)))
    east = abs(around - 2) - 1
    level = (east + 1j * np.sign(2 - around) * (1 - abs(east))).ravel()
    level *= (1 - abs(up - 1)).ravel() / abs(level)
    directions = np.column_stack([level.real, level.imag, up.ravel() - 1])
    return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True))


def sector_ends(found: Sweep, reach: float) -> Array:
    """A cloud's clear rays: one in each sector in its view, as far as the nearest point there."""
    lengths = np.full(len(sector_directions()), float(reach))
    _shorten(lengths, found.points, found.origin)
    return np.asarray(found.origin + (sector_directions() * lengths[:, None])[found.sectors])


@kernel
def _shorten(lengths: Array, points: Array, origin: Array) -> None:
    """Sectors are of equal steps along the edges of a diamond, which needs no trigonometry."""
    for k in range(len(points)):
        x, y, z = points[k, 0] - origin[0], points[k, 1] - origin[1], points[k, 2] - origin[2]
        east, across = x / max(abs(x) + abs(y), 1e-12), math.sqrt(x * x + y * y)
        around, up = 1 - east if y >= 0 else 3 + east, 1 + z / max(across + abs(z), 1e-12)
        column = min(int(around * SECTORS), 4 * SECTORS - 1)
        sector = 4 * SECTORS * min(int(up * SECTORS), 2 * SECTORS - 1) + column
        lengths[sector] = min(lengths[sector], math.sqrt(across * across + z * z))
