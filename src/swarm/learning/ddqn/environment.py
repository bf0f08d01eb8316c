"""The leader's training environment: a new random field for each episode."""

import numpy as np

from swarm.common.compiled import kernel
from swarm.formation.lattice import MARGIN, MOST_CELLS, MOVES, is_free, observe
from swarm.learning.ddqn.recipe import LeaderRewards
from swarm.learning.ddqn.replay import MoveBatch
from swarm.world.records import Array

SIDE = MOST_CELLS + 2 * MARGIN + 1
RADII = (1.5, 4.0)  # cells, of an obstacle inflated by the leader's clearance
DENSITIES = (0.003, 0.014)  # obstacles a cell


class LeaderEnvironment:
    """`count` episodes side by side. One that is over starts anew at once."""

    def __init__(self, count: int, rewards: LeaderRewards, rng: np.random.Generator) -> None:
        self.blocked = np.zeros((count, SIDE, SIDE), bool)
        self.cells, self.goals = np.zeros((2, count, 3), np.int64)
        self.success = 0.0
        """The share of recent episodes that reached their goal."""
        self._moves_left = np.zeros(count, np.int64)
        self._rewards, self._rng = rewards, rng
        for index in range(count):
            self._reset(index)
        self.obs = observe(self.blocked, self.cells, self.goals)

    def step(self, actions: Array) -> MoveBatch:
        """Make one move in each field."""
        weights, before = self._rewards, np.linalg.norm(self.goals - self.cells, axis=1)
        self.cells += MOVES[actions]
        after = np.linalg.norm(self.goals - self.cells, axis=1)
        arrived, crashed = after == 0, _crashed(self.blocked, self.cells, self.goals)
        rewards = (
            weights.kappa * (before - after)
            - weights.delta
            + weights.goal * arrived
            + weights.crash * crashed
        )
        next_obs = observe(self.blocked, self.cells, self.goals)
        moves = MoveBatch(self.obs, actions, weights.scale * rewards, next_obs, arrived | crashed)
        self._moves_left -= 1
        for index in np.flatnonzero(moves.terminated | (self._moves_left == 0)).tolist():
            self.success += (float(arrived[index]) - self.success) / 500
            self._reset(index)
        self.obs = observe(self.blocked, self.cells, self.goals)
        return moves

    def _reset(self, index: int) -> None:
        """Like the planner, put the goal up the diagonal; the start may have strayed from it."""
        draws = self._rng.random(6)
        span, layers = 2 + int(draws[0] * (MOST_CELLS - 1)), int(draws[1] ** 2 * 16)
        aside = round((2 * draws[2] - 1) * min(span, MARGIN - 2))
        self.cells[index] = MARGIN + aside, MARGIN - aside, int(draws[3] * (layers + 1))
        self.goals[index] = MARGIN + span, MARGIN + span, layers
        count = int(SIDE**2 * (DENSITIES[0] + draws[4] * (DENSITIES[1] - DENSITIES[0])))
        discs = self._rng.random((count, 3))
        _scatter(self.blocked[index], discs, self.cells[index], self.goals[index])
        self._moves_left[index] = 2 * span + layers + 20


@kernel
def _scatter(blocked: Array, discs: Array, start: Array, goal: Array) -> None:
    """Draw discs, given as (x, y, radius) from 0 to 1, unless they cover the start or goal."""
    blocked[:] = False
    for k in range(len(discs)):
        x, y = discs[k, 0] * SIDE, discs[k, 1] * SIDE
        radius = RADII[0] + discs[k, 2] * (RADII[1] - RADII[0])
        nearest = min(np.hypot(x - start[0], y - start[1]), np.hypot(x - goal[0], y - goal[1]))
        if nearest <= radius + 0.5:
            continue
        for column in range(max(int(x - radius), 0), min(int(x + radius) + 1, SIDE)):
            for row in range(max(int(y - radius), 0), min(int(y + radius) + 1, SIDE)):
                blocked[column, row] |= (column - x) ** 2 + (row - y) ** 2 <= radius**2


@kernel
def _crashed(fields: Array, cells: Array, goals: Array) -> Array:
    crashed = np.empty(len(fields), np.bool_)
    for i in range(len(fields)):
        crashed[i] = not is_free(fields[i], goals[i, 2], cells[i, 0], cells[i, 1], cells[i, 2])
    return crashed
