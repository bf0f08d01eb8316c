"""Guidance by a learned policy."""

from collections.abc import Callable

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.context import Context
from swarm.pilot.layout import PLANAR, Layout
from swarm.pilot.observation import observe
from swarm.pilot.route_frame import frame_of, out_of
from swarm.pilot.smoothing import smoothed
from swarm.world.records import Array, Phase


class Policy:
    """Steers the drones that are under way with `model`: a `Model`, or any function like it."""

    def __init__(self, model: Callable[[Array], Array], layout: Layout | None = None) -> None:
        self.model = model
        self.layout: Layout = layout or getattr(model, "layout", PLANAR)

    def __call__(self, context: Context, velocities: Array) -> None:
        """See `Guidance`."""
        rows = under_way(context.own)
        if len(rows):
            obs = np.empty((len(rows), self.layout.inputs), np.float32)
            observe(context, rows, np.arange(len(rows)), obs)
            apply(context, rows, self.model(obs), velocities)


def apply(context: Context, rows: Array, outputs: Array, velocities: Array) -> None:
    """Write a model's outputs for `rows` into `velocities`, in the world frame."""
    _to_world(context, rows, np.ascontiguousarray(outputs, np.float32), velocities)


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
    """A planar model leaves the climb to the router. One with a third output is smoothed."""
    settings, spatial = context.settings, outputs.shape[1] == 3
    for k in range(len(rows)):
        i = rows[k]
        me, route = context.own[i], context.routes[i]
        up = outputs[k, 2] * me.max_speed if spatial and not settings.layered else 0.0
        frame = frame_of(me, route, settings.side, spatial)
        x, y, z = out_of(frame, outputs[k, 0] * me.max_speed, outputs[k, 1] * me.max_speed, up)
        if spatial:
            velocities[i] = smoothed(me, context.tracking[i], route, (x, y, z))
        else:
            velocities[i, 0], velocities[i, 1] = x, y
