"""Guidance by a learned policy."""

from collections.abc import Callable

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.context import Context
from swarm.pilot.layout import SIZE
from swarm.pilot.observation import observe
from swarm.world.records import Array, Phase


class Policy:
    """Steers the drones that are under way with `model`: a `Model`, or any function like it."""

    def __init__(self, model: Callable[[Array], Array]) -> None:
        self.model = model

    def __call__(self, context: Context, velocities: Array) -> None:
        """See `Guidance`."""
        rows = under_way(context.own)
        if len(rows):
            apply(context, rows, self.model(observations(context, rows)), velocities)


def observations(context: Context, rows: Array, out: Array | None = None) -> Array:
    """What the drones in `rows` see, as a model takes it; given `out`, in those rows of it."""
    places = np.arange(len(rows)) if out is None else rows
    out = np.empty((len(rows), SIZE), np.float32) if out is None else out
    observe(context, rows, places, out)
    return out


def apply(context: Context, rows: Array, outputs: Array, velocities: Array) -> None:
    """Write a model's outputs for `rows` into `velocities`, in the world frame."""
    outputs = np.ascontiguousarray(outputs, np.float32)
    _to_world(context.own, context.routes, context.settings.side, rows, outputs, velocities)


@kernel
def under_way(own: Array) -> Array:
    """The rows of the free drones that are making for their goals."""
    rows, count = np.empty(len(own), np.int64), 0
    for i in range(len(own)):
        rows[count] = i
        count += own[i].phase <= Phase.BLOCKED and own[i].formation == 0
    return rows[:count]


@kernel
def _to_world(
    own: Array, routes: Array, side: float, rows: Array, outputs: Array, velocities: Array
) -> None:
    for k in range(len(rows)):
        route, top = routes[rows[k]], own[rows[k]].max_speed
        ahead, left = outputs[k, 0] * top, outputs[k, 1] * top * side
        velocities[rows[k], 0] = ahead * route.dir_x - left * route.dir_y
        velocities[rows[k], 1] = ahead * route.dir_y + left * route.dir_x
