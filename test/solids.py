"""Obstacles and shortest routes by shapely and scipy, as an oracle for the map and the router."""

import numpy as np
import shapely
from flights import box
from scipy.sparse import coo_array, csgraph

from swarm.world.schema import Obstacle


def random_obstacles(rng, count, heights=True, span=40):
    """Cylinders, walls and stars that overlap, wound either way; some have a top or a base."""
    made = []
    for _ in range(count):
        (x, y), kind = rng.integers(-span, span, 2).tolist(), rng.integers(3)
        if kind == 0:
            shape = {"center": (x, y), "radius": rng.uniform(0.05, 9)}
        elif kind == 1:
            dx, dy = rng.permutation([rng.integers(1, 4), rng.integers(2, 45)]).tolist()
            shape = box(x, y, x + dx, y + dy)
            shape["polygon"][1:1] = [(x + dx / 2, y)] * 2  # a corner that is none, given twice
        else:
            turns = (np.arange(count := rng.integers(4, 12)) + rng.uniform(0, 0.9, count)) / count
            ring = x + 1j * y + rng.uniform(2, 15, count) * np.exp(2j * np.pi * turns)
            shape = {"polygon": [(p.real, p.imag) for p in ring[:: rng.choice([-1, 1])]]}
        base, top = np.sort(rng.uniform(2, 25, 2)).tolist()
        if heights:
            shape |= [{}, {"height": top}, {"base": base}, {"base": base, "height": top}][
                rng.integers(4)
            ]
        made.append(Obstacle(**shape))
    return tuple(made)


class Solids:
    def __init__(self, obstacles):
        self.cores = np.array(
            [
                shapely.Polygon(o.polygon) if o.polygon else shapely.Point(o.center)
                for o in obstacles
            ]
        )
        self.radii = np.array([o.radius or 0.0 for o in obstacles])
        self.bottoms, self.tops = np.array([(o.bottom, o.top) for o in obstacles]).T

    def distances(self, points, margin=0.0):
        aside = shapely.distance(shapely.points(points[:, None, :2]), self.cores) - self.radii
        rise = np.maximum(points[:, 2:] - self.tops, self.bottoms - points[:, 2:]) - margin
        return np.hypot(np.maximum(aside, 0), np.maximum(rise, 0)).min(axis=1)

    def least_along(self, corners, pitch):
        corners = np.array(corners, float)
        marks = np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())
        at = np.union1d(marks, np.arange(0, marks[-1], pitch))
        return self.distances(np.column_stack([np.interp(at, marks, c) for c in corners.T])).min()

    def swollen(self, radius, quad_segs=8):
        return shapely.buffer(self.cores, self.radii + radius, quad_segs=quad_segs)

    def shortest(self, starts, goals, radius, fence, pitch=4.0):
        """The length of each shortest route, or infinity, by Dijkstra on a visibility graph.

        Its nodes lie `pitch` m apart along every upright and level edge of the swollen prisms,
        which are a little smaller than what a sphere needs. `fence` is rows of (low, high).
        """
        outlines, lift = self.swollen(radius, 2), 0.7 * radius
        bottoms, tops, (low, high) = self.bottoms - lift, self.tops + lift, np.transpose(fence)
        nodes, count = [*starts, *goals], len(starts)
        for outline, bottom, top in zip(outlines, bottoms, tops, strict=True):
            ends = max(bottom, low[2]), min(top, high[2])
            levels = np.linspace(*ends, max(int(np.ceil((ends[1] - ends[0]) / pitch)) + 1, 0))
            rim = outline.buffer(1e-4, join_style="mitre").exterior
            nodes += [(x, y, z) for x, y in rim.coords[:-1] for z in levels]
            points = rim.segmentize(pitch).coords[:-1]
            nodes += [(x, y, z) for x, y in points for z in (bottom - 1e-4, top + 1e-4)]
        nodes = np.array(nodes, float)
        nodes = nodes[((low <= nodes) & (nodes <= high)).all(axis=1)]
        a, b = np.triu_indices(len(nodes), 1)
        for outline, bottom, top in zip(outlines, bottoms, tops, strict=True):
            x0, y0, x1, y1 = outline.bounds
            sides = np.packbits(np.hstack([nodes < (x0, y0, bottom), nodes > (x1, y1, top)]), 1)[
                :, 0
            ]
            free = (sides[a] & sides[b]) > 0
            free[~free] = ~_pierces(nodes[a[~free]], nodes[b[~free]], outline, bottom, top)
            a, b = a[free], b[free]
        lengths = np.linalg.norm(nodes[a] - nodes[b], axis=1) + 1e-12
        graph = coo_array((lengths, (a, b)), shape=(len(nodes),) * 2)
        return csgraph.dijkstra(graph, directed=False, indices=range(count))[:, count:].diagonal()


def _pierces(starts, ends, outline, bottom, top):
    """Whether each segment meets a prism: its part between the two heights meets the outline."""
    move = ends - starts
    rise = np.where(move[:, 2] == 0, 1e-12, move[:, 2])
    shares = np.sort([(bottom - starts[:, 2]) / rise, (top - starts[:, 2]) / rise], axis=0).clip(
        0, 1
    )
    parts = np.stack([starts[:, :2] + share[:, None] * move[:, :2] for share in shares], axis=1)
    corners = shapely.get_coordinates(outline.envelope)[:4, None] - starts[:, :2]
    turns = corners[..., 0] * move[:, 1] - corners[..., 1] * move[:, 0]
    hit = (shares[0] < shares[1]) & (turns.min(axis=0) <= 0) & (turns.max(axis=0) >= 0)
    shapely.prepare(outline)
    hit[hit] = shapely.intersects(outline, shapely.linestrings(parts[hit]))
    return hit
