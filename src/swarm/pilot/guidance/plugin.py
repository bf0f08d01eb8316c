"""Guidance by the user's own function, in plain NumPy, which is called for each drone in turn."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from swarm.common.errors import InputError
from swarm.common.plugins import Plugin
from swarm.mapping.distance_field import EMPTY_FIELD, DistanceField, clearance
from swarm.pilot.context import Context
from swarm.pilot.policy import under_way
from swarm.world.kinematics import look_ahead
from swarm.world.records import Array, Phase


class OwnState(NamedTuple):
    """What a drone knows of itself. Vectors are (x, y, z) in the shared frame, in SI units."""

    position: Array
    velocity: Array
    preferred: Array
    """The velocity that follows its route, round obstacles, if no other drone is in the way."""
    goal: Array
    """The end of its present leg."""
    yaw: float
    radius: float
    """With its margin for errors of position."""
    max_speed: float
    max_accel: float
    time: float
    fence: Array
    """Rows of (low, high) for x, y and z."""
    clearance: Callable[[Sequence[float]], float]
    """Gives the distance from a point to the nearest obstacle on its map."""


class Neighbors(NamedTuple):
    """A row for each drone that it has heard within its look ahead, nearest first."""

    positions: Array
    """Brought up to the present; of a silent drone, where it was last heard."""
    velocities: Array
    """Zero for a silent drone."""
    radii: Array
    """With their margins."""
    ages: Array
    """s since each was heard."""


class PluginGuidance:
    """Calls `NAME(own, neighbors)` for a velocity. A class is given an object for each drone.

    A fault raises `InputError`. `in_flight`, it is kept in `error`, and brakes the drones for good.
    """

    def __init__(self, plugin: Plugin, in_flight: bool = False) -> None:
        plugin.load()
        _clearance(EMPTY_FIELD, 0.0, (0, 0, 0))  # so that it is not compiled in flight
        self.plugin, self.error = plugin, ""
        self._in_flight = in_flight
        self._pilots: dict[int, Any] = {}

    def __call__(self, context: Context, velocities: Array) -> None:
        """See `Guidance`."""
        try:
            if not self.error:
                self._steer(context, velocities)
        except InputError as error:
            if not self._in_flight:
                raise
            self.error = str(error)
        if self.error:
            velocities[:] = np.nan

    def _steer(self, context: Context, velocities: Array) -> None:
        plugin, view = self.plugin, _View(context, velocities)
        for row in under_way(context.own).tolist():
            if row not in self._pilots:
                self._pilots[row] = plugin.instance()
            inputs = view.own(row), view.neighbors(row)
            with plugin.blamed():
                returned = self._pilots[row](*inputs)
            velocity = plugin.numbers(returned, (3,), (2,))
            velocities[row, : len(velocity)] = velocity


class _View:
    """One tick's records as plain arrays. They are copies, which a plug-in may write to."""

    def __init__(self, context: Context, preferred: Array) -> None:
        own, settings, traffic = context.own, context.settings, context.traffic
        position = vectors(own, "")
        columns = [own["yaw"], own["radius"] + own["margin"], own["max_speed"], own["max_accel"]]
        self._vectors = (
            position,
            vectors(own, "v"),
            preferred.copy(),
            vectors(context.routes, "leg_"),
        )
        self._numbers = np.column_stack([*columns, np.full(len(own), context.now)]).tolist()
        fence = [settings.x0, settings.x1, settings.y0, settings.y1, settings.z0, settings.z1]
        self._fence, self._context = np.reshape(fence, (3, 2)), context

        hearers = np.repeat(np.arange(len(own)), np.diff(traffic.starts))
        heard = traffic.reports[traffic.heard[: len(hearers)]]
        ages = np.maximum(context.now - heard["stamp"], 0.0)
        velocities = vectors(heard, "v") * (ages <= settings.silence + 1e-6)[:, None]
        positions = vectors(heard, "") + velocities * ages[:, None]
        distances = np.linalg.norm(positions - position[hearers], axis=1)
        reach = look_ahead(heard["radius"], heard["max_speed"], heard["max_accel"])
        near = distances <= reach + context.routes["look"][hearers]
        order = np.lexsort((heard["rank"], distances, hearers))
        order = order[(near & (heard["phase"] != Phase.LANDED))[order]]
        radii = heard["radius"] + heard["margin"]
        self._heard = [each[order] for each in (positions, velocities, radii, ages)]
        self._starts = np.searchsorted(hearers[order], np.arange(len(own) + 1)).tolist()

    def own(self, row: int) -> OwnState:
        margin = float(self._context.own["height_margin"][row])
        ends = self._fence.copy(), partial(_clearance, self._context.field, margin)
        return OwnState._make((*(each[row] for each in self._vectors), *self._numbers[row], *ends))

    def neighbors(self, row: int) -> Neighbors:
        rows = slice(self._starts[row], self._starts[row + 1])
        return Neighbors._make(each[rows] for each in self._heard)


def _clearance(field: DistanceField, height_margin: float, point: Sequence[float]) -> float:
    x, y, z = map(float, point)
    return clearance(field, (x, y, z), height_margin) if np.isfinite(x + y + z) else np.nan


def vectors(records: Array, prefix: str) -> Array:
    """Rows of the three fields that are named `prefix` and x, y and z."""
    return np.column_stack([records[prefix + axis] for axis in "xyz"])
