"""The frame in which a policy sees and steers: x along the route, y to its left, z above it.

Heights are scaled first, so that the shape that drones keep between them is about a sphere.
Keep-left traffic is seen in a mirror. A planar policy's frame is level, and has no heights.
"""

from typing import NamedTuple

from swarm.common.compiled import jitable
from swarm.pilot.safety.separation import height_scale, separation
from swarm.world.kinematics import Vector, norm
from swarm.world.records import Record


class RouteFrame(NamedTuple):
    """The route's direction seen from above, the traffic side, and the route's slope."""

    dir_x: float
    dir_y: float
    side: float
    cos: float
    sin: float
    squeeze: float
    """The scale of heights."""
    pace: float
    """The speed along x that follows the route, in this frame's m/s."""


@jitable
def frame_of(me: Record, route: Record, side: float, spatial: bool) -> RouteFrame:
    """The frame of the drone with this REPORT and ROUTE."""
    squeeze = height_scale(separation(me, me)) if spatial else 0.0
    pace = norm(route.pace, squeeze * route.climb, 0.0)
    cos, sin = (route.pace / pace, squeeze * route.climb / pace) if pace > 1e-9 else (1.0, 0.0)
    return RouteFrame(route.dir_x, route.dir_y, side, cos, sin, squeeze, pace)


@jitable
def turned(x: float, y: float, ahead_x: float, ahead_y: float, side: float) -> tuple[float, float]:
    """A level vector in the frame whose x is `ahead`, mirrored if `side` is -1."""
    return x * ahead_x + y * ahead_y, side * (y * ahead_x - x * ahead_y)


@jitable
def into(frame: RouteFrame, x: float, y: float, z: float) -> Vector:
    """A vector of the world, in the frame."""
    (ahead, left), up = turned(x, y, frame.dir_x, frame.dir_y, frame.side), z * frame.squeeze
    return ahead * frame.cos + up * frame.sin, left, up * frame.cos - ahead * frame.sin


@jitable
def out_of(frame: RouteFrame, x: float, y: float, z: float) -> Vector:
    """The vector of the world that has this direction in the frame, and this length."""
    ahead, left, up, scale = x * frame.cos - z * frame.sin, y * frame.side, 0.0, 1.0
    if frame.squeeze and (z or frame.sin):
        up = (x * frame.sin + z * frame.cos) / frame.squeeze
        scale = norm(x, y, z) / max(norm(ahead, left, up), 1e-12)
    east, north = ahead * frame.dir_x - left * frame.dir_y, ahead * frame.dir_y + left * frame.dir_x
    return scale * east, scale * north, scale * up
