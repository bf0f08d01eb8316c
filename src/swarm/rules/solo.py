"""Straight solo flights, by which delay and compliance are measured."""

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.rules.pairs import sight_turn
from swarm.world.itinerary import path_of
from swarm.world.kinematics import approach_speed, has_arrived, norm, passing_distance
from swarm.world.proximity import near
from swarm.world.records import TICK, Array, Phase, Record
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace

DUE_RANGE = 1.5  # times the sum of the radii


class Solo:
    """Each drone's fastest straight flight alone, and the pairs that would meet on such flights.

    Those pairs are "due". `step` follows the real flight, to tell on which side they pass.
    """

    def __init__(self, airspace: Airspace, roster: Roster) -> None:
        drones = roster.drones
        starts, goals = (
            np.column_stack([drones[f"{end}_{axis}"] for axis in "xyz"])
            for end in ("start", "goal")
        )
        lengths = np.linalg.norm(goals - starts, axis=1)
        straight = drones["scripted"] == 0
        for index in roster.waypoints:
            legs = np.diff(path_of(roster, index), axis=0)
            lengths[index], straight[index] = np.linalg.norm(legs, axis=1).sum(), False
        self.times: Array = _solo_times(
            drones, lengths, airspace.goal_tolerance, airspace.time_limit
        )
        """s, for each drone; no more than the time limit."""
        states = roster.initial_states()
        under_way = np.where(straight, self.times, 0.0)
        keys = np.unique(_due_pairs(drones, states, lengths, under_way, roster.world_starts()))
        self.pairs: Array = np.column_stack(np.divmod(keys, len(drones)))
        """The rows of the two drones of each pair that is due to meet."""
        self.turns: Array = np.zeros(len(keys))
        """rad; how far each pair's line of sight has turned the lawful way."""
        self._side = airspace.side
        self._sights = starts[self.pairs[:, 1], :2] - starts[self.pairs[:, 0], :2]

    def step(self, states: Array) -> None:
        """Follow the flight to `states`."""
        _accumulate_turns(states, self.pairs, self._sights, self.turns, self._side)


@jitable
def _solo_speed(speed: float, left: float, drone: Record) -> float:
    step = drone.max_accel * TICK
    wanted = min(drone.max_speed, approach_speed(max(left, 0.0), drone.max_accel))
    return max(min(wanted, speed + step), speed - step)


@kernel
def _solo_times(drones: Array, lengths: Array, tolerance: float, limit: float) -> Array:
    times = np.zeros(len(drones))
    for i in range(len(drones)):
        drone, left, speed, ticks = drones[i], lengths[i], 0.0, 0
        while left > 0 and ticks * TICK < limit:
            if has_arrived(left, speed, drone.max_accel, tolerance):
                break
            speed = _solo_speed(speed, left, drone)
            left -= speed * TICK
            ticks += 1
        times[i] = ticks * TICK
    return times


@kernel
def _due_pairs(
    drones: Array, states: Array, lengths: Array, ends: Array, world_starts: Array
) -> Array:
    """Fly each drone straight until its time in `ends`; list each pair that meets as a * N + b."""
    keys = [0 for _ in range(0)]
    left, speeds, reach = lengths.copy(), np.zeros(len(drones)), np.zeros(len(drones))
    for tick in range(round(ends.max() / TICK)):
        for i in range(len(drones)):
            drone, state = drones[i], states[i]
            reach[i] = -1.0
            if (tick + 0.5) * TICK < ends[i]:
                speeds[i] = _solo_speed(speeds[i], left[i], drone)
                left[i] -= speeds[i] * TICK
                scale = speeds[i] * TICK / lengths[i]  # the velocity fields hold one tick's move
                state.vx = (drone.goal_x - drone.start_x) * scale
                state.vy = (drone.goal_y - drone.start_y) * scale
                state.vz = (drone.goal_z - drone.start_z) * scale
                reach[i] = DUE_RANGE * drone.radius + speeds[i] * TICK
        starts, others = near(states, reach, world_starts, True)
        for i in range(len(drones)):
            for slot in range(starts[i], starts[i + 1]):
                j = others[slot]
                a, b = states[i], states[j]
                x, y, z = b.x - a.x, b.y - a.y, b.z - a.z
                limit = DUE_RANGE * (drones[i].radius + drones[j].radius)
                same_formation = (
                    drones[i].formation != 0 and drones[i].formation == drones[j].formation
                )
                entering = tick == 0 or norm(x, y, z) > limit
                gap = passing_distance(x, y, z, b.vx - a.vx, b.vy - a.vy, b.vz - a.vz)
                if entering and gap <= limit and not same_formation:
                    keys.append(i * len(drones) + j)
        for state in states:
            state.x, state.y, state.z = state.x + state.vx, state.y + state.vy, state.z + state.vz
    return np.array(keys, np.int64)


@kernel
def _accumulate_turns(
    states: Array, pairs: Array, sights: Array, turns: Array, side: float
) -> None:
    for k in range(len(pairs)):
        a, b = states[pairs[k, 0]], states[pairs[k, 1]]
        if a.phase != Phase.LANDED and b.phase != Phase.LANDED:
            turns[k] += side * sight_turn(sights[k, 0], sights[k, 1], b.x - a.x, b.y - a.y)
            sights[k, 0], sights[k, 1] = b.x - a.x, b.y - a.y
