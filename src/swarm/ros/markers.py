"""Draws the monitor's view for RViz and Foxglove."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

import numpy as np
from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker, MarkerArray

from swarm.messages.cdr import shared_frame
from swarm.ros.live_monitor import LiveMonitor
from swarm.world.obstacles import shapes
from swarm.world.records import Phase
from swarm.world.scenario import Airspace

TRAIL = 60  # points kept of each drone's track

Color = tuple[float, float, float]
# Okabe and Ito's colors, which stay apart for the color-blind.
BLUE, SKY, GREEN, VERMILION = (
    (0.0, 0.45, 0.7),
    (0.34, 0.71, 0.91),
    (0.0, 0.62, 0.45),
    (0.84, 0.37, 0.0),
)
GRAY = (0.6, 0.6, 0.6)


class MarkerBuilder:
    """Markers of the conflict regions, drones, names, trails, goals, obstacles and the fence."""

    def __init__(self, airspace: Airspace, live: LiveMonitor) -> None:
        self._live = live
        self._trails: defaultdict[int, deque[Point]] = defaultdict(lambda: deque(maxlen=TRAIL))
        self._width = airspace.vehicle.radius / 5
        self._fixed = [self._lines("obstacles", 0, Marker.LINE_LIST, GRAY, _outlines(airspace))]
        if airspace.bounds:
            (x0, x1), (y0, y1), z = airspace.bounds.x, airspace.bounds.y, airspace.altitude
            corners = [(x0, y0, z), (x1, y0, z), (x1, y1, z), (x0, y1, z)]
            self._fixed.append(self._lines("fence", 0, Marker.LINE_LIST, GRAY, _loop(corners)))

    def draw(self) -> MarkerArray:
        """All the markers, which replace the last ones."""
        markers = [Marker(action=Marker.DELETEALL), *(m for m in self._fixed if m.points)]
        markers[0].header.frame_id = shared_frame()
        airborne = np.flatnonzero(self._live.states["phase"] != Phase.LANDED).tolist()
        for row in self._trails.keys() - airborne:
            del self._trails[row]
        for row in airborne:
            markers += self._drone(row)
        return MarkerArray(markers=markers)

    def _drone(self, row: int) -> list[Marker]:
        monitor = self._live.monitor
        drone, position = monitor.watched[row], self._live.states[row].item()[:3]
        radius, cos, sin = drone["radius"], drone["course_x"], drone["course_y"]
        corners = radius * monitor.vertices @ [[cos, sin], [-sin, cos]] + position[:2]
        region = _loop([(x, y, position[2]) for x, y in corners])
        self._trails[row].append(_point(position))
        color = VERMILION if drone["collided"] else BLUE
        above = (position[0], position[1] + 4 * radius, position[2] + 2 * radius)
        label = _solid("names", row, Marker.TEXT_VIEW_FACING, GRAY, above, 2 * radius)
        label.text = monitor.names[row]
        markers = [
            _solid("drones", row, Marker.SPHERE, color, position, 2 * radius),
            label,
            self._lines("regions", row, Marker.LINE_LIST, SKY, region),
        ]
        if len(self._trails[row]) > 1:
            markers.append(self._lines("trails", row, Marker.LINE_STRIP, color, self._trails[row]))
        if not math.isnan(drone["goal_x"]):
            goal = (drone["goal_x"], drone["goal_y"], drone["goal_z"])
            markers.append(_solid("goals", row, Marker.CUBE, GREEN, goal, radius))
        return markers

    def _lines(self, group: str, row: int, kind: int, color: Color, points: Iterable) -> Marker:
        marker = _solid(group, row, kind, color, (0, 0, 0), 0)
        marker.scale.x, marker.points = float(self._width), list(points)
        return marker


def _solid(
    group: str, row: int, kind: int, color: Color, position: Sequence[float], size: float
) -> Marker:
    marker = Marker(ns=group, id=row, type=kind)
    marker.header.frame_id, marker.pose.position = shared_frame(), _point(position)
    marker.scale.x = marker.scale.y = marker.scale.z = float(size)
    marker.color.r, marker.color.g, marker.color.b, marker.color.a = *color, 1.0
    return marker


def _point(position: Sequence[float]) -> Point:
    # Any other type of number would be sent as garbage.
    return Point(x=float(position[0]), y=float(position[1]), z=float(position[2]))


def _loop(corners: Sequence[Sequence[float]]) -> list[Point]:
    points = [_point(corner) for corner in corners]
    return [point for k in range(len(points)) for point in (points[k - 1], points[k])]


def _outlines(airspace: Airspace) -> list[Point]:
    if not airspace.obstacles:
        return []
    found, points = shapes(airspace.obstacles), []
    for core, radius, top in zip(found.cores, found.radii, found.tops, strict=True):
        ring = (core.buffer(radius, quad_segs=4) if radius else core).exterior.coords[:-1]
        points += _loop([(x, y, min(top, airspace.altitude)) for x, y in ring])
    return points
