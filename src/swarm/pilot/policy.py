"""Guidance by a learned policy."""

from collections.abc import Callable

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.layout import SIZE
from swarm.pilot.observation import observe
from swarm.pilot.pilot import Pilot
from swarm.pilot.traffic import Traffic
from swarm.world.records import Array, Phase, Record


class Policy:
    """Steers the drones that are under way with `model`: a `Model`, or any function like it."""

    def __init__(self, model: Callable[[Array], Array]) -> None:
        self.model = model

    def __call__(self, pilot: Pilot, traffic: Traffic, velocities: Array) -> None:
        """See `Guidance`."""
        rows = under_way(pilot)
        if len(rows):
            apply(pilot, rows, self.model(observations(pilot, traffic, rows)), velocities)


def under_way(pilot: Pilot) -> Array:
    """The rows of the free drones that are making for their goals."""
    return _under_way(pilot.own)


def observations(pilot: Pilot, traffic: Traffic, rows: Array, out: Array | None = None) -> Array:
    """What the drones in `rows` see, as a model takes it; given `out`, in those rows of it."""
    places = np.arange(len(rows)) if out is None else rows
    out = np.empty((len(rows), SIZE), np.float32) if out is None else out
    own, nav = pilot.own, pilot.nav
    observe(own, nav, *traffic[:3], *pilot.chart, pilot.settings, pilot.now, rows, places, out)
    return out


def apply(pilot: Pilot, rows: Array, outputs: Array, velocities: Array) -> None:
    """Write a model's outputs for `rows` into `velocities`, in the world frame."""
    outputs = np.ascontiguousarray(outputs, np.float32)
    _to_world(pilot.own, pilot.nav, pilot.settings, rows, outputs, velocities)


@kernel
def _under_way(own: Array) -> Array:
    rows, count = np.empty(len(own), np.int64), 0
    for i in range(len(own)):
        rows[count] = i
        count += own[i].phase <= Phase.BLOCKED and own[i].formation == 0
    return rows[:count]


@kernel
def _to_world(
    own: Array, nav: Array, settings: Record, rows: Array, outputs: Array, velocities: Array
) -> None:
    for k in range(len(rows)):
        plan, top = nav[rows[k]], own[rows[k]].max_speed
        ahead, left = outputs[k, 0] * top, outputs[k, 1] * top * settings.side
        velocities[rows[k], 0] = ahead * plan.dir_x - left * plan.dir_y
        velocities[rows[k], 1] = ahead * plan.dir_y + left * plan.dir_x
