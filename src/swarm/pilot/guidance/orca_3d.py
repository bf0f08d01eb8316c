"""ORCA in three dimensions, through RVO2-3D, behind the same router and within the same limits."""

import numpy as np
import rvo23d

from swarm.pilot.context import Context
from swarm.pilot.guidance.orca_worlds import NEIGHBORS, inputs_of, steered, worlds_of
from swarm.world.records import TICK, Array


class Orca3d:
    """Steers by ORCA in a space whose heights are divided by `downwash`, on true states.

    RVO2-3D knows no obstacles and no fence: the route leads round the first, and each velocity is
    cut to what can brake for the second. `horizon` and `padding` are as for `Orca`.
    """

    def __init__(self, horizon: float = 0.5, padding: float = 1.3) -> None:
        self._horizon, self._padding = horizon, padding
        self._worlds: list[tuple[rvo23d.PyRVOSimulator, Array]] = []

    def __call__(self, context: Context, velocities: Array) -> None:
        """See `Guidance`."""
        own, free = context.own, steered(context)
        if not self._worlds:
            self._worlds = [(self._build(context, rows), rows) for rows in worlds_of(context)]
        scale = np.array([1, 1, 1 / own["downwash"].max()])
        inputs = inputs_of(context, velocities) * scale
        for simulator, rows in self._worlds:
            if not free[rows].any():
                continue
            for k, (position, velocity, wanted) in enumerate(inputs[rows].tolist()):
                simulator.setAgentPosition(k, tuple(position))
                simulator.setAgentVelocity(k, tuple(velocity))
                simulator.setAgentPrefVelocity(k, tuple(wanted))
            simulator.doStep()
            found = [simulator.getAgentVelocity(k) for k in np.flatnonzero(free[rows]).tolist()]
            velocities[rows[free[rows]]] = found / scale
        velocities[free] = _braking_for_fence(context, velocities)[free]

    def _build(self, context: Context, rows: Array) -> rvo23d.PyRVOSimulator:
        simulator = rvo23d.PyRVOSimulator(TICK, 1, NEIGHBORS, 1, 1, 1)
        for me, look in zip(context.own[rows], context.routes["look"][rows], strict=True):
            horizon = self._horizon * max(me["max_speed"] / me["max_accel"], 1.0)
            radius, rest = self._padding * me["radius"] + me["margin"], (0, 0, 0)
            simulator.addAgent(rest, 2 * look, NEIGHBORS, horizon, radius, me["max_speed"], rest)
        return simulator


def _braking_for_fence(context: Context, velocities: Array) -> Array:
    own, fence = context.own, context.settings
    positions = np.column_stack([own[axis] for axis in "xyz"])
    below = positions - (fence.x0, fence.y0, fence.z0)
    above = (fence.x1, fence.y1, fence.z1) - positions
    # With half of its acceleration, since it may be turning too.
    down, up = (np.sqrt(own["max_accel"][:, None] * room.clip(0)) for room in (below, above))
    return np.asarray(velocities.clip(-down, up))
