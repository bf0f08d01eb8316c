"""ORCA, through pyrvo, behind the same router and within the same vehicle limits."""

import numpy as np
import pyrvo
import shapely

from swarm.pilot.context import Context
from swarm.pilot.guidance.orca_worlds import NEIGHBORS, inputs_of, steered, worlds_of
from swarm.world.obstacles import shapes
from swarm.world.records import TICK, Array
from swarm.world.scenario import Airspace


class Orca:
    """Steers every drone of a world by ORCA, which is given true states rather than the link's.

    ORCA assumes that velocity changes at once. To fly real limits it looks `horizon` braking times
    ahead and pads each radius by the factor `padding`: see test/benchmarks/tune_orca.py.
    """

    def __init__(self, airspace: Airspace, horizon: float = 0.5, padding: float = 1.6) -> None:
        self._airspace, self._horizon, self._padding = airspace, horizon, padding
        self._worlds: list[tuple[pyrvo.RVOSimulator, Array]] = []

    def __call__(self, context: Context, velocities: Array) -> None:
        """See `Guidance`."""
        if not self._worlds:
            self._worlds = [(self._build(context, rows), rows) for rows in worlds_of(context)]
        inputs, free = inputs_of(context, velocities)[:, :, :2], steered(context)
        for simulator, rows in self._worlds:
            if not free[rows].any():
                continue
            for k, (position, velocity, wanted) in enumerate(inputs[rows].tolist()):
                simulator.set_agent_position(k, tuple(position))
                simulator.set_agent_velocity(k, tuple(velocity))
                simulator.set_agent_pref_velocity(k, tuple(wanted))
            simulator.do_step()
            found = [simulator.get_agent_velocity(k) for k in np.flatnonzero(free[rows]).tolist()]
            velocities[rows[free[rows]], :2] = [(v.x, v.y) for v in found]

    def _build(self, context: Context, rows: Array) -> pyrvo.RVOSimulator:
        simulator = pyrvo.RVOSimulator()
        simulator.set_time_step(TICK)
        for me, look in zip(context.own[rows], context.routes["look"][rows], strict=True):
            braking = max(me["max_speed"] / me["max_accel"], 1.0)
            radius = self._padding * me["radius"] + me["margin"]
            horizons = self._horizon * braking, 0.6 * braking
            simulator.add_agent((0, 0), 2 * look, NEIGHBORS, *horizons, radius, me["max_speed"])
        for ring in self._rings():
            simulator.add_obstacle(ring)
        simulator.process_obstacles()
        return simulator

    def _rings(self) -> list[list[tuple[float, float]]]:
        """Obstacles counter-clockwise and the fence clockwise, as ORCA takes them."""
        rings = []
        if self._airspace.obstacles:
            found = shapes(self._airspace.obstacles)
            for core, swell in zip(found.cores, found.radii, strict=True):
                solid = core.buffer(swell * 1.02, quad_segs=4) if swell else core
                rings.append(list(shapely.geometry.polygon.orient(solid).exterior.coords)[:-1])
        if bounds := self._airspace.bounds:
            (x0, x1), (y0, y1) = bounds.x, bounds.y
            rings.append([(x0, y0), (x0, y1), (x1, y1), (x1, y0)])
        return rings
