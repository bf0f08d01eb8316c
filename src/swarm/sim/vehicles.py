"""The simulated aircraft: kinematics, wind, lag, freezes and position errors."""

import math
from collections.abc import Sequence

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.sim.chance import drone_keys, uniform
from swarm.sim.plugins import VehicleModel
from swarm.world.kinematics import clamp, limited, toward, within_limits, wrap
from swarm.world.records import TICK, Array, Phase, Record, record
from swarm.world.roster import Roster
from swarm.world.scenario import Scenario

GUST_TIME = 3.0  # s between independent gusts
BIAS_TIME = 20.0  # s between independent position biases

_FAULTS = record("noise bias wind_x wind_y gust response")
_NOISE, _BIAS, _GUST, _YAW = 1, 3, 5, 7  # random streams, two each


class Vehicles:
    """The true states of a batch of worlds, one for each of `scenarios`.

    A scenario's `vehicle_model` takes the place of the lag and the limit of acceleration.
    """

    def __init__(self, scenarios: Sequence[Scenario], roster: Roster, seeds: Sequence[int]) -> None:
        model = scenarios[0].vehicle_model
        self._model = VehicleModel(model, roster.drones) if model else None
        self.states = roster.initial_states()
        self.tick, self.time = 0, 0.0
        """The ticks and the seconds since the start."""
        self._drones = roster.drones
        self._keys = drone_keys(roster, seeds)
        if spread := scenarios[0].randomize.yaw:
            _turn_at_random(self.states, self._keys, spread)
        self.freeze_times = np.full(len(self.states), np.inf)
        for scenario, first in zip(scenarios, roster.world_starts(), strict=False):
            for index, drone in enumerate(scenario.drones):
                if drone.freeze_at is not None:
                    self.freeze_times[first + index] = drone.freeze_at
            for name, time in scenario.formation.freeze_at.items() if scenario.formation else ():
                self.freeze_times[first + scenario.names.index(name)] = time
        faults = scenarios[0].faults
        response = 1 - math.exp(-TICK / faults.lag) if faults.lag else 1.0
        self._exact = not (faults.position_noise or faults.position_bias)
        self._faults = np.void(
            (faults.position_noise, faults.position_bias, *faults.wind, faults.gust, response),
            _FAULTS,
        )

    def measure(self) -> Array:
        """The STATE records that the drones' own sensors give."""
        if self._exact:
            return self.states
        return _measure(self.states, self._keys, self._faults, self.tick)

    def advance(self, commands: Array) -> None:
        """Fly COMMAND records for one tick."""
        states, drones, time = self.states, self._drones, self.time
        velocities = _commanded(drones, commands, self._keys, self._faults, time)
        if self._model:
            velocities = self._model.velocities(states, time, velocities)
        else:
            _respond(states, drones, self._faults, velocities)
        _move(states, drones, commands, velocities, self.freeze_times, time)
        self.tick += 1
        self.time = self.tick / round(1 / TICK)


@kernel
def _turn_at_random(states: Array, keys: Array, spread: float) -> None:
    for i in range(len(states)):
        states[i].yaw = wrap(states[i].yaw + spread * (2 * uniform(keys[i], _YAW, 0) - 1))


@jitable
def _in_disc(key: int, stream: int, index: int) -> tuple[float, float]:
    radius, angle = (
        math.sqrt(uniform(key, stream, index)),
        2 * math.pi * uniform(key, stream + 1, index),
    )
    return radius * math.cos(angle), radius * math.sin(angle)


@jitable
def _wander(key: int, stream: int, phase: float) -> tuple[float, float]:
    """A point that moves through the unit disc, to a new random place at each whole `phase`."""
    share = phase - int(phase)
    (x0, y0), (x1, y1) = _in_disc(key, stream, int(phase)), _in_disc(key, stream, int(phase) + 1)
    return x0 + share * (x1 - x0), y0 + share * (y1 - y0)


@kernel
def _measure(states: Array, keys: Array, faults: Record, tick: int) -> Array:
    measured = states.copy()
    for i in range(len(states)):
        noise, bias = (
            _in_disc(keys[i], _NOISE, tick),
            _wander(keys[i], _BIAS, tick * TICK / BIAS_TIME),
        )
        measured[i].x += faults.noise * noise[0] + faults.bias * bias[0]
        measured[i].y += faults.noise * noise[1] + faults.bias * bias[1]
    return measured


@kernel
def _commanded(drones: Array, commands: Array, keys: Array, faults: Record, time: float) -> Array:
    """Rows of the velocity that each vehicle tends to: its command, with the wind's drift."""
    velocities = np.empty((len(drones), 3))
    for i in range(len(drones)):
        drone, command = drones[i], commands[i]
        x, y, z = within_limits(drone, command.vx, command.vy, command.vz)
        x, y = x + faults.wind_x, y + faults.wind_y
        if faults.gust > 0:
            gust = _wander(keys[i], _GUST, time / GUST_TIME)
            x, y = x + faults.gust * gust[0], y + faults.gust * gust[1]
        velocities[i, 0], velocities[i, 1], velocities[i, 2] = limited(x, y, z, drone.max_speed)
    return velocities


@kernel
def _respond(states: Array, drones: Array, faults: Record, velocities: Array) -> None:
    """The built-in vehicle model: turn each commanded velocity into that of the coming tick."""
    for i in range(len(states)):
        state, x, y, z = states[i], velocities[i, 0], velocities[i, 1], velocities[i, 2]
        if faults.response < 1:
            x = state.vx + faults.response * (x - state.vx)
            y = state.vy + faults.response * (y - state.vy)
            z = state.vz + faults.response * (z - state.vz)
        x, y, z = toward(state, x, y, z, drones[i].max_accel)
        velocities[i, 0], velocities[i, 1], velocities[i, 2] = x, y, z


@kernel
def _move(
    states: Array, drones: Array, commands: Array, velocities: Array, freezes: Array, time: float
) -> None:
    for i in range(len(states)):
        state, most = states[i], drones[i].max_yaw_rate
        if state.phase == Phase.LANDED or time >= freezes[i]:
            state.vx = state.vy = state.vz = 0.0
            continue
        state.vx, state.vy, state.vz = velocities[i, 0], velocities[i, 1], velocities[i, 2]
        state.x += state.vx * TICK
        state.y += state.vy * TICK
        state.z += state.vz * TICK
        state.yaw = wrap(state.yaw + TICK * clamp(commands[i].yaw_rate, -most, most))
