"""The user's own reward terms and vehicle models, in plain NumPy, over a whole batch of drones."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from swarm.common import plugins
from swarm.pilot.guidance.plugin import vectors
from swarm.world.records import TICK, Array, Phase, snapshot


class Drones:
    """The true state of a batch on one tick: a row for each drone, in SI units. All are copies."""

    def __init__(self, states: Array, drones: Array, before: Array, time: float) -> None:
        self.position, self.velocity = vectors(states, ""), vectors(states, "v")
        self.acceleration = (self.velocity - before) / TICK
        """Over the last tick."""
        self.yaw, self.goal = states["yaw"].copy(), vectors(drones, "goal_")
        limits = snapshot(drones)
        self.radius, self.max_speed = limits["radius"], limits["max_speed"]
        self.max_accel = limits["max_accel"]
        self.world = limits["world"]
        """The number of each drone's flight. Drones of different worlds never meet."""
        self.airborne = states["phase"] != Phase.LANDED
        self.time, self.dt = time, TICK

    @cached_property
    def nearest(self) -> Array:
        """m from each drone's center to the next in its world; infinite if there is none."""
        from scipy.spatial import KDTree

        rows, nearest = np.flatnonzero(self.airborne), np.full(len(self.world), np.inf)
        apart = 1e9  # m between worlds, along a fourth axis
        points = np.column_stack([self.position[rows], apart * self.world[rows]])
        nearest[rows] = KDTree(points).query(points, [2], distance_upper_bound=apart / 2)[0][:, 0]
        return nearest


class _BatchPlugin:
    """One plug-in for one batch. A class is given an object for each batch."""

    def __init__(self, name: str, drones: Array) -> None:
        self.plugin, self._drones = plugins.find(name), drones
        self._function, self._before = self.plugin.instance(), np.zeros((len(drones), 3))

    def __call__(self, states: Array, time: float, shape: tuple[int, ...], *more: Array) -> Array:
        view = Drones(states, self._drones, self._before, time)
        self._before = view.velocity.copy()
        with self.plugin.blamed():
            returned = self._function(view, *more)
        return np.ascontiguousarray(self.plugin.numbers(returned, shape))


class RewardTerms:
    """Each of `weights` names a function of `Drones` that returns a number for each drone."""

    def __init__(self, weights: Mapping[str, float], drones: Array) -> None:
        self._terms = [(_BatchPlugin(name, drones), each) for name, each in weights.items() if each]

    def add(self, states: Array, time: float, share: float, rewards: Array) -> None:
        """Add `share` of each weighted term to `rewards`."""
        for term, weight in self._terms:
            rewards += share * weight * term(states, time, rewards.shape)


class VehicleModel:
    """`name` is a function of `Drones` and their commanded velocities."""

    def __init__(self, name: str, drones: Array) -> None:
        self._model = _BatchPlugin(name, drones)

    def velocities(self, states: Array, time: float, commanded: Array) -> Array:
        """Rows of the (vx, vy, vz) at which the vehicles fly the coming tick."""
        return self._model(states, time, commanded.shape, commanded)
