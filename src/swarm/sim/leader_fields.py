"""Random fields in which heading for the goal fails: pockets, walls, and barriers to cross.

The leader's network trains on them as grids, and is scored on others as scenarios.
"""

import cmath
import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import shapely

from swarm.formation.lattice import HEADROOM, MARGIN, MOST_RISE
from swarm.world.records import Array

CELL = 2.0  # m, for followers with a separation of 3 m
DIAGONAL = cmath.rect(1, math.pi / 4)
THICKNESS = 0.25  # cells to each side of a wall's axis
TRAP_EVERY = (11.0, 20.0)  # cells along the way
MOST_DENSITY = 0.008  # cylinders a cell
SCORED_SPANS = (25, 45)  # cells along each axis: 70 to 127 m


class Field(NamedTuple):
    """A flight from (0, 0, 0) to (`span`, `span`, `rise`). Lengths are in cells."""

    span: int
    rise: int
    margin: int
    """How far the fence lies beyond both ends."""
    floor: int
    ceiling: int
    capsules: Array
    """Rows of x0, y0, x1, y1, radius, bottom and top: all within the radius of that segment."""


def draw_field(rng: np.random.Generator, span: int, clear: float) -> Field:
    """A field in which no cylinder or wall is within `clear` cells of either end."""
    draws, length = rng.random(5).tolist(), span * math.sqrt(2)
    rise, margin = int(draws[0] ** 2 * (MOST_RISE + 1)), 5 + int(draws[1] * (MARGIN - 4))
    floor, ceiling = -int(draws[2] * (HEADROOM + 1)), rise + 3 + int(draws[3] * (HEADROOM - 2))
    side = span + 2 * margin
    x, y, size, tall = rng.random((4, int(draws[4] * MOST_DENSITY * side**2)))
    x, y = x * side - margin, y * side - margin
    tops = np.where(tall < 0.3, floor + 1 + tall / 0.3 * (ceiling - floor), np.inf)
    rows = [np.column_stack([x, y, x, y, 1 + 1.5 * size, np.full(len(x), -np.inf), tops])]
    gone = clear + rng.uniform(1, 10)
    while gone < length - clear - 1:
        rows.append(_trap(rng, gone * DIAGONAL, gone / length * rise, floor, ceiling))
        gone += rng.uniform(*TRAP_EVERY)
    capsules = np.vstack(rows)
    first, last = capsules[:, :4].copy().view(complex).T
    ends, axes = np.array([[0], [span * (1 + 1j)]]) - first, last - first + 1e-9
    gaps = abs(ends - np.clip((ends / axes).real, 0, 1) * axes).min(axis=0) - capsules[:, 4]
    return Field(span, rise, margin, floor, ceiling, capsules[gaps > clear])


def _trap(rng: np.random.Generator, at: complex, z: float, floor: int, ceiling: int) -> Array:
    """The capsules of one pocket, wall or barrier across the way, which is `z` high there."""
    kind, aside, turn, width, depth = rng.random(5).tolist()
    bottom, top, spread = -math.inf, math.inf, 1.2
    if kind < 0.4:  # a pocket, open toward the start
        half, back = 3 + 3 * width, 3 + 3 * depth
        corners = [-back + 1j * half, 1j * half, -1j * half, -back - 1j * half]
    elif kind < 0.7:
        corners = [1j * (4 + 5 * width), -1j * (4 + 5 * width)]
    else:  # a barrier from fence to fence, to fly over or under
        corners, spread = [70j, -70j], 0.4
        if width < 0.4 and z > floor + 2:
            bottom = max(z - 4 * depth, floor + 2)
        else:
            top = min(z + 0.5 + 5 * depth, ceiling - 2)
    facing = DIAGONAL * cmath.rect(1, spread * (turn - 0.5))
    points = [at + 6j * (aside - 0.5) * DIAGONAL + corner * facing for corner in corners]
    sides = pairwise(points)
    return np.array([(a.real, a.imag, b.real, b.imag, THICKNESS, bottom, top) for a, b in sides])


def trap_field(seed: int) -> dict[str, Any]:
    """The data of a scenario in such a field, with five followers."""
    rng = np.random.default_rng([seed, 5, 1])  # no training run draws from this stream
    field = draw_field(rng, int(rng.integers(*SCORED_SPANS, endpoint=True)), 4.5)
    ground = field.floor - 1

    def obstacle(capsule: list[float]) -> dict[str, Any]:
        x0, y0, x1, y1, radius = (CELL * value for value in capsule[:5])
        shape: dict[str, Any] = {"center": [x0, y0], "radius": radius}
        if (x0, y0) != (x1, y1):
            wall = shapely.LineString([(x0, y0), (x1, y1)]).buffer(radius, cap_style="square")
            shape = {"polygon": wall.exterior.coords[:-1]}
        heights = zip(("base", "height"), capsule[5:], strict=True)
        return shape | {key: CELL * (z - ground) for key, z in heights if math.isfinite(z)}

    across = [-CELL * (field.margin + 0.5), CELL * (field.span + field.margin + 0.5)]
    heights = [CELL * (field.floor - 0.4 - ground), CELL * (field.ceiling + 0.4 - ground)]
    goal = [CELL * field.span, CELL * field.span, CELL * (field.rise - ground)]
    return {
        "vehicle": {"max_speed": 5},
        "bounds": {"x": across, "y": across, "z": heights},
        "obstacles": [obstacle(capsule) for capsule in field.capsules.tolist()],
        "formation": {"start": [0, 0, -CELL * ground], "goal": goal, "count": 5, "separation": 3},
    }
