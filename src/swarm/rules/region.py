"""The asymmetric conflict region (ACR): a hexagon that is wider on the side to keep clear."""

import numpy as np

from swarm.common.compiled import kernel
from swarm.world.records import Array
from swarm.world.schema import Region

RegionPose = tuple[float, float, float, float, float]  # x, y, course cosine, course sine, radius


def outline(region: Region, side: float = 1.0) -> Array:
    """The counter-clockwise vertices in radii, x ahead and y left; `side` -1 mirrors them."""
    near, far, h = region.delta1, region.delta2, region.h
    vertices = np.array([(-1.5, h), (-0.75, -far), (0.75, -far), (1.5, h), (1, near), (-1, near)])
    return vertices if side > 0 else np.ascontiguousarray(vertices[::-1] * [1, -1])


def circumradius(vertices: Array) -> float:
    """How far a region reaches from its drone, in radii."""
    return float(np.hypot(*vertices.T).max())


@kernel
def workspace(vertices: Array) -> Array:
    """Scratch space for `overlap`."""
    return np.empty((2, 2 * len(vertices) + 2, 2))


@kernel
def overlap(vertices: Array, a: RegionPose, b: RegionPose, scratch: Array) -> float:
    """The area in m² that the regions of two drones share.

    It clips b's region, expressed in a's frame and radii, by each edge of a's.
    """
    dx, dy, scale = (b[0] - a[0]) / a[4], (b[1] - a[1]) / a[4], b[4] / a[4]
    x, y = dx * a[2] + dy * a[3], dy * a[2] - dx * a[3]
    cos, sin = scale * (b[2] * a[2] + b[3] * a[3]), scale * (b[3] * a[2] - b[2] * a[3])
    count = len(vertices)
    for k in range(count):
        scratch[0, k, 0] = x + cos * vertices[k, 0] - sin * vertices[k, 1]
        scratch[0, k, 1] = y + sin * vertices[k, 0] + cos * vertices[k, 1]
    page = 0
    for edge in range(len(vertices)):
        x0, y0 = vertices[edge - 1, 0], vertices[edge - 1, 1]
        ex, ey = vertices[edge, 0] - x0, vertices[edge, 1] - y0
        px, py = scratch[page, count - 1, 0], scratch[page, count - 1, 1]
        before, kept = ex * (py - y0) - ey * (px - x0), 0
        for k in range(count):
            qx, qy = scratch[page, k, 0], scratch[page, k, 1]
            depth = ex * (qy - y0) - ey * (qx - x0)
            if (depth > 0) != (before > 0):
                fraction = before / (before - depth)
                scratch[1 - page, kept, 0] = px + fraction * (qx - px)
                scratch[1 - page, kept, 1] = py + fraction * (qy - py)
                kept += 1
            if depth > 0:
                scratch[1 - page, kept, 0], scratch[1 - page, kept, 1] = qx, qy
                kept += 1
            px, py, before = qx, qy, depth
        page, count = 1 - page, kept
        if count < 3:
            return 0.0
    twice = 0.0
    for k in range(count):
        j = k - 1 if k else count - 1
        twice += (
            scratch[page, j, 0] * scratch[page, k, 1] - scratch[page, j, 1] * scratch[page, k, 0]
        )
    return max(twice, 0.0) / 2 * a[4] ** 2
