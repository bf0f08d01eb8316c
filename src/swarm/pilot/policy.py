"""Guidance by a learned policy."""

from collections.abc import Callable

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.context import Context
from swarm.pilot.layout import PLANAR, SPATIAL, Layout
from swarm.pilot.observation import observe
from swarm.pilot.reciprocal import HALF_SPACE, WALLS, avoiding
from swarm.pilot.route_frame import frame_of, out_of
from swarm.pilot.smoothing import smoothed
from swarm.world.kinematics import set_row
from swarm.world.records import Array, Phase


class Policy:
    """Steers the drones that are under way with `model`: a `Model`, or any function like it."""

    def __init__(self, model: Callable[[Array], Array], layout: Layout | None = None) -> None:
        self.model = model
        self.layout: Layout = layout or getattr(model, "layout", PLANAR)

    def __call__(self, context: Context, velocities: Array) -> None:
        """See `Guidance`."""
        rows = under_way(context.own)
        outputs = np.empty((0, self.layout.outputs))
        if len(rows):
            obs = np.empty((len(rows), self.layout.inputs), np.float32)
            observe(context, rows, np.arange(len(rows)), obs)
            outputs = self.model(obs)
        apply(context, rows, outputs, velocities)


def apply(context: Context, rows: Array, outputs: Array, velocities: Array) -> None:
    """Write a model's outputs for `rows` into `velocities`, in the world frame."""
    _to_world(context, rows, np.ascontiguousarray(outputs, np.float32), velocities)
    if outputs.shape[1] == SPATIAL.outputs:
        _refine(context, velocities)


@kernel
def under_way(own: Array) -> Array:
    """The rows of the free drones that are making for their goals."""
    rows, count = np.empty(len(own), np.int64), 0
    for i in range(len(own)):
        rows[count] = i
        count += own[i].phase <= Phase.BLOCKED and own[i].formation == 0
    return rows[:count]


@kernel
def _to_world(context: Context, rows: Array, outputs: Array, velocities: Array) -> None:
    """A planar model leaves the climb to the router."""
    settings, spatial = context.settings, outputs.shape[1] == 3
    for k in range(len(rows)):
        i = rows[k]
        me, route = context.own[i], context.routes[i]
        up = outputs[k, 2] * me.max_speed if spatial and not settings.layered else 0.0
        frame = frame_of(me, route, settings.side, spatial)
        x, y, z = out_of(frame, outputs[k, 0] * me.max_speed, outputs[k, 1] * me.max_speed, up)
        set_row(velocities, i, (x, y, z if spatial else velocities[i, 2]))


@kernel
def _refine(context: Context, velocities: Array) -> None:
    """Correct each velocity for near neighbors, and limit its jerk. Hovering drones take part."""
    starts, last = context.traffic.starts, Phase.BLOCKED if context.settings.lands else Phase.HOVER
    scratch = np.empty((starts[1:] - starts[:-1]).max() + WALLS, HALF_SPACE)
    for i in range(len(velocities)):
        me, wanted = context.own[i], (velocities[i, 0], velocities[i, 1], velocities[i, 2])
        if me.phase <= last and not me.formation:
            wanted = avoiding(context, i, wanted, scratch)
            set_row(velocities, i, smoothed(me, context.tracking[i], context.routes[i], wanted))
