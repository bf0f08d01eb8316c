"""ORCA, through pyrvo, behind the same router and within the same vehicle limits."""

import numpy as np
import pyrvo
import shapely

from swarm.pilot.context import Context
from swarm.world.obstacles import shapes
from swarm.world.records import TICK, Array, Phase
from swarm.world.scenario import Airspace

_NEIGHBORS = 15
_NUDGE = 0.01  # of top speed, in a random direction, as RVO2's own examples break symmetry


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
        own = context.own
        if not self._worlds:
            worlds = context.drones["world"]
            groups = np.split(np.arange(len(own)), np.flatnonzero(np.diff(worlds)) + 1)
            self._worlds = [(self._build(context, rows), rows) for rows in groups]
        angles = own["rank"] * 1e-3 + context.now * (1 + own["rank"] % 7)
        nudge = _NUDGE * context.routes["pace"] * np.array([np.cos(angles), np.sin(angles)])
        landed = own["phase"] == Phase.LANDED
        away = np.where(landed, 1e5 + 100.0 * np.arange(len(own)), 0.0)
        inputs = np.column_stack(
            [own["x"] + away, own["y"], own["vx"], own["vy"], velocities[:, :2] + nudge.T]
        )
        steered = (own["phase"] < Phase.UNYIELDING) & (own["formation"] == 0)
        for simulator, rows in self._worlds:
            if not steered[rows].any():
                continue
            for k, (x, y, vx, vy, wx, wy) in enumerate(inputs[rows].tolist()):
                simulator.set_agent_position(k, (x, y))
                simulator.set_agent_velocity(k, (vx, vy))
                simulator.set_agent_pref_velocity(k, (wx, wy))
            simulator.do_step()
            found = [
                simulator.get_agent_velocity(k) for k in np.flatnonzero(steered[rows]).tolist()
            ]
            velocities[rows[steered[rows]], :2] = [(v.x, v.y) for v in found]

    def _build(self, context: Context, rows: Array) -> pyrvo.RVOSimulator:
        simulator = pyrvo.RVOSimulator()
        simulator.set_time_step(TICK)
        for me, look in zip(context.own[rows], context.routes["look"][rows], strict=True):
            braking = max(me["max_speed"] / me["max_accel"], 1.0)
            radius = self._padding * me["radius"] + me["margin"]
            horizons = self._horizon * braking, 0.6 * braking
            simulator.add_agent((0, 0), 2 * look, _NEIGHBORS, *horizons, radius, me["max_speed"])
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
