"""The places by which a line can get round, over or under the obstacle that blocks it."""

import math
from typing import Any

from swarm.common.compiled import jitable
from swarm.mapping.prisms import from_edge, from_outline
from swarm.planning.sight import IN_ZONE
from swarm.world.kinematics import Vector, clamp, moved, norm, wrap
from swarm.world.records import Array, Record

BERTH = 1.09  # radii from an obstacle; the lines between such places stay clear of it
SAG = 0.085  # radii by which those lines may come nearer than their ends


@jitable
def ways_round(edges: Array, job: Record, prism: int, here: Vector, found: Any) -> None:
    """Append to `found` the (x, y) beside each corner that bounds a prism, as seen from `here`."""
    if prism == IN_ZONE:
        left = math.atan2(job.zone_dx, -job.zone_dy)
        for end in range(2):
            corner = job.zone_x + end * job.zone_dx, job.zone_y + end * job.zone_dy
            arc = left - end * math.pi, math.pi
            _tangents(corner, job.zone_width, arc, job.radius, here, found)
        return
    within = from_outline(edges, prism, here[0], here[1]) < job.radius
    for k in range(prism, prism + edges[prism].count):
        edge = edges[k]
        if within and not edge.swell:  # over or under a prism, any of its edges leads round it
            along = (here[0] - edge.x) * edge.ux + (here[1] - edge.y) * edge.uy
            found.append(_beside(edge, clamp(along, 0.0, edge.length), BERTH * job.radius))
        if edge.swell:
            _tangents((edge.x, edge.y), edge.swell, (0.0, 2 * math.pi), job.radius, here, found)
        elif edge.before > 1e-9:
            last = edges[k - 1 if k > prism else prism + edge.count - 1]
            x, y, slack = here[0] - edge.x, here[1] - edge.y, 2 * job.radius
            ahead, behind = x * edge.uy - y * edge.ux, x * last.uy - y * last.ux
            if min(ahead, behind) < slack and max(ahead, behind) > -slack:
                arc = math.atan2(-last.ux, last.uy), 2 * math.atan(edge.before)
                _tangents((edge.x, edge.y), 0.0, arc, job.radius, here, found)


@jitable
def ways_along(edges: Array, job: Record, prism: int, here: Vector, found: Any) -> None:
    """Append to `found` the (x, y) to which the outline of a prism leads on from beside `here`."""
    size = 1.01 * BERTH * job.radius
    ways_round(edges, job, prism, here, found)
    if edges[prism].swell:
        return
    for k in range(len(found) - 1, -1, -1):
        if norm(found[k][0] - here[0], found[k][1] - here[1], 0.0) > 3 * size:
            found.pop(k)
    for k in range(prism, prism + edges[prism].count):
        edge = edges[k]
        if from_edge(edge, here[0], here[1])[0] < (2 * size) ** 2:
            found.append(_beside(edge, 0.0, size))
            found.append(_beside(edge, edge.length, size))


@jitable
def _beside(edge: Record, along: float, out: float) -> tuple[float, float]:
    return edge.x + along * edge.ux + out * edge.uy, edge.y + along * edge.uy - out * edge.ux


@jitable
def _tangents(
    center: tuple[float, float],
    swell: float,
    arc: tuple[float, float],
    radius: float,
    here: Vector,
    found: Any,
) -> None:
    """Of evenly spaced places on an arc (first bearing, turn), the last in sight on each side."""
    size, (first, turn) = swell + BERTH * radius, arc
    widest = 2 * math.acos(1 - SAG * radius / size)
    steps = math.ceil(turn / widest - 1e-9)
    step, x, y = turn / steps, here[0] - center[0], here[1] - center[1]
    bearing = math.atan2(y, x) - first - turn / 2
    ratio = size / max(norm(x, y, 0.0), 1e-12)
    spread = max(math.acos(ratio), step) + 1e-6 if ratio <= 1 else step + 1e-6
    # From inside the arc, only the nearest place is sure to be in sight.
    for side, aside in ((-1.0, spread), (1.0, spread), (1.0, step / 2)):
        angle = wrap(bearing + side * aside) + turn / 2
        if -widest < angle < turn + widest and (aside == spread or ratio > 1.001):
            angle = first + step * clamp(side * math.floor(side * angle / step), 0.0, steps)
            found.append((center[0] + size * math.cos(angle), center[1] + size * math.sin(angle)))


@jitable
def rim(edges: Array, job: Record, prism: int, inside: Vector, toward: Vector) -> Vector:
    """The first place on the way from `inside` to `toward` that is beside a prism's outline."""
    move = moved(toward, inside, -1.0)
    length, share = max(norm(move[0], move[1], 0.0), 1e-9), 0.0
    while share < 1:
        place = moved(inside, move, share)
        lack = BERTH * job.radius - from_outline(edges, prism, place[0], place[1])
        if lack <= 0:
            return place
        share += max((lack + 0.05 * job.radius) / length, 0.02 * share)
    return toward
