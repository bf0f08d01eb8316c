"""The artificial potential field, standard and enhanced, as the equations have it.

Lengths here are in the units of config/formation/apf.yaml, in which the separation is 3.
"""

from functools import cache

import numpy as np

from swarm.common import documents, shipped
from swarm.common.compiled import jitable, kernel
from swarm.common.errors import InputError
from swarm.formation.space import Space, room
from swarm.world.formation import Apf
from swarm.world.kinematics import norm
from swarm.world.records import Array, Record, record

SEPARATION = 3.0
TOUCHING = 0.02  # the distance below which a repulsion grows no more

# `unit` is the metres in one of these units.
GAINS = record(
    "k_att rho eta k_rep xi tau obstacle_range mate_range step mu look_ahead unit", "enhanced"
)


def gains_of(overrides: Apf, separation: float, spacing: float = np.inf) -> Record:
    """The GAINS of the config file with a scenario's `overrides`, for a separation in m.

    Mates that are `spacing` m apart, as in their slots, do not repel one another.
    """
    values = _configured().model_dump() | overrides.model_dump(exclude_none=True)
    values["unit"] = separation / SEPARATION
    values["mate_range"] = min(
        values["mate_range"], max(spacing / values["unit"] - SEPARATION, 0.3)
    )
    return np.void(tuple(values[name] for name in GAINS.names or ()), GAINS)


@cache
def _configured() -> Apf:
    path = shipped.share() / "config" / "formation" / "apf.yaml"
    apf = documents.load(path, Apf)
    for name in Apf.model_fields.keys() - apf.model_fields_set:
        raise InputError(f"{path}: {name}: missing")
    return apf


@kernel
def attraction_gain(gains: Record, distance: float) -> float:
    """k_att(d): the pull for each unit of distance to the slot."""
    if not gains.enhanced:
        return gains.k_att
    return gains.k_att * (1 + gains.rho * distance / (distance + gains.eta))


@kernel
def repulsion(gains: Record, distance: float, reach: float) -> float:
    """The push of an obstacle or a mate whose field ends at `reach`."""
    distance = max(distance, TOUCHING)
    if distance >= reach:
        return 0.0
    gain = gains.k_rep * ((reach / (distance + gains.tau)) ** gains.xi if gains.enhanced else 1.0)
    return gain * (1 / distance - 1 / reach) / distance**2


@kernel
def step_size(gains: Record, distance: float, nearest: float) -> float:
    """Δs: a tick's step toward a point at `distance`, with an obstacle at `nearest`."""
    if not gains.enhanced:
        return min(gains.step, distance)
    return gains.step * distance / (distance + gains.mu / max(nearest, TOUCHING))


@jitable
def field_distance(space: Space, gains: Record, metres: float) -> float:
    """A distance to an obstacle, as from the center of a drone whose diameter is the separation."""
    return (metres - space.radius) / gains.unit + SEPARATION / 2


@jitable
def nearest_wall(space: Space, gains: Record, x: float, y: float) -> tuple[float, float, float]:
    """The distance to the nearest obstacle, and the way out, which fades in the middle of a gap."""
    probe = 0.2 * space.radius
    east = room(space, x + probe, y) - room(space, x - probe, y)
    north = room(space, x, y + probe) - room(space, x, y - probe)
    distance = field_distance(space, gains, room(space, x, y))
    return distance, east / (2 * probe), north / (2 * probe)


@kernel
def descend(space: Space, start: Array, goal: Array, gains: Record) -> Array:
    """Step down the field from `start`, until `goal` or for thrice as far as that is."""
    stride = gains.step * gains.unit
    straight = norm(goal[0] - start[0], goal[1] - start[1], goal[2] - start[2])
    points = np.empty((int(3 * straight / stride) + 2, 3))
    points[0] = start
    for k in range(1, len(points)):
        x, y, z = points[k - 1]
        dx, dy, dz = goal[0] - x, goal[1] - y, goal[2] - z
        if norm(dx, dy, dz) <= stride:
            points[k] = goal
            return points[: k + 1]
        pull = attraction_gain(gains, norm(dx, dy, dz) / gains.unit) / gains.unit
        distance, east, north = nearest_wall(space, gains, x, y)
        push = repulsion(gains, distance - SEPARATION / 2, gains.obstacle_range)
        fx, fy, fz = pull * dx + push * east, pull * dy + push * north, pull * dz
        scale = stride / max(norm(fx, fy, fz), 1e-12)
        points[k, 0], points[k, 1], points[k, 2] = x + scale * fx, y + scale * fy, z + scale * fz
    return points
