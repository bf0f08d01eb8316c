"""What the planar and the three-dimensional ORCA are given on each tick."""

import numpy as np

from swarm.pilot.context import Context
from swarm.world.records import Array, Phase

NEIGHBORS = 15
_NUDGE = 0.01  # of top speed, in a random direction, as RVO2's own examples break symmetry


def worlds_of(context: Context) -> list[Array]:
    """The rows of each world of the batch."""
    worlds = context.drones["world"]
    return np.split(np.arange(len(worlds)), np.flatnonzero(np.diff(worlds)) + 1)


def steered(context: Context) -> Array:
    """Whether each drone is ORCA's to steer."""
    return np.asarray((context.own["phase"] < Phase.UNYIELDING) & (context.own["formation"] == 0))


def inputs_of(context: Context, velocities: Array) -> Array:
    """Each drone's position, velocity and preferred velocity. Landed ones are put far away."""
    own, routes = context.own, context.routes
    angles = own["rank"] * 1e-3 + context.now * (1 + own["rank"] % 7)
    size = _NUDGE * np.hypot(routes["pace"], routes["climb"])
    nudge = size * np.array([np.cos(angles), np.sin(angles), 0 * angles])
    away = np.where(own["phase"] == Phase.LANDED, 1e5 + 100.0 * np.arange(len(own)), 0.0)
    positions = np.column_stack([own["x"] + away, own["y"], own["z"]])
    flown = np.column_stack([own["vx"], own["vy"], own["vz"]])
    return np.stack([positions, flown, velocities + nudge.T], axis=1)
