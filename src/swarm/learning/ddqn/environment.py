"""The leader's training environment: a new random field for each episode."""

import numpy as np

from swarm.common.compiled import kernel
from swarm.formation.lattice import (
    HEADROOM,
    LAYERS,
    MARGIN,
    MOST_CELLS,
    MOVES,
    SOLID,
    START,
    Observation,
    Walks,
    free_moves,
    most_moves,
)
from swarm.learning.ddqn.recipe import LeaderRewards
from swarm.learning.ddqn.replay import MoveBatch
from swarm.sim.leader_fields import draw_field
from swarm.world.kinematics import passing_distance
from swarm.world.records import Array

SIDE = MOST_CELLS + 2 * MARGIN + 1
BERTH = 0.83  # cells that the planner's grid adds round an obstacle
LENGTHS = np.linalg.norm(MOVES, axis=1)


class LeaderEnvironment:
    """`count` episodes side by side. One that is over starts anew at once."""

    def __init__(
        self, count: int, rewards: LeaderRewards, observation: Observation, rng: np.random.Generator
    ) -> None:
        fields = np.zeros((count, SIDE, SIDE), np.uint32)
        self.walks = Walks.of(fields, np.zeros((count, 3), np.int64))
        self.success = 0.0
        """The share of recent episodes that reached their goal."""
        self._moves_left = np.zeros(count, np.int64)
        self._rewards, self._observe, self._rng = rewards, observation.observe, rng
        self.obs = np.zeros((count, observation.size), np.float32)
        self.free = np.zeros((count, len(MOVES)), bool)
        """Which moves lead to a free cell."""
        for index in range(count):
            self._reset(index)

    def step(self, actions: Array) -> MoveBatch:
        """Make one move in each field."""
        walks, weights = self.walks, self._rewards
        before = np.linalg.norm(walks.goals - walks.cells, axis=1)
        crashed = ~self.free[np.arange(len(actions)), actions]
        walks.move(actions)
        after = np.linalg.norm(walks.goals - walks.cells, axis=1)
        arrived = after == 0
        rewards = weights.scale * (
            weights.kappa * (before - after)
            - weights.delta * LENGTHS[actions]
            + weights.goal * arrived
            + weights.crash * crashed
        )
        seen, free = self._observe(walks), free_moves(walks)
        moves = MoveBatch(self.obs, actions, rewards, seen, free, arrived | crashed)
        self.obs, self.free = seen.copy(), free.copy()
        self._moves_left -= 1
        for index in np.flatnonzero(moves.terminated | (self._moves_left == 0)).tolist():
            self.success += (float(arrived[index]) - self.success) / 500
            self._reset(index)
        return moves

    def _reset(self, index: int) -> None:
        walks, (reach, clear) = self.walks, self._rng.random(2).tolist()
        field = draw_field(self._rng, 4 + int(reach * (MOST_CELLS - 3)), 1.5 + 3 * clear)
        columns = walks.fields[index]
        inside = slice(MARGIN - field.margin, MARGIN + field.span + field.margin + 1)
        columns[:] = SOLID
        columns[inside, inside] ^= np.uint32(_layers(field.floor, field.ceiling))
        _fill(columns, field.capsules)
        walks.cells[index], walks.courses[index] = START, 0.0
        walks.goals[index] = walks.cells[index] + (field.span, field.span, field.rise)
        self._moves_left[index] = most_moves(walks.goals[index])
        one = Walks._make(part[index : index + 1] for part in walks)
        self.obs[index], self.free[index] = self._observe(one), free_moves(one)


@kernel
def _layers(bottom: float, top: float) -> int:
    """The bits of a column for the layers between these heights above the start."""
    low = int(np.ceil(max(bottom + HEADROOM, 0.0)))
    high = int(np.floor(min(top + HEADROOM, LAYERS - 1.0)))
    return (2 << high) - (1 << low) if low <= high else 0


@kernel
def _fill(columns: Array, capsules: Array) -> None:
    """Block the cells within `BERTH` of a field's capsules."""
    for k in range(len(capsules)):
        x, y, radius = capsules[k, 0] + MARGIN, capsules[k, 1] + MARGIN, capsules[k, 4] + BERTH
        dx, dy = capsules[k, 2] - capsules[k, 0], capsules[k, 3] - capsules[k, 1]
        bits = _layers(capsules[k, 5] - BERTH, capsules[k, 6] + BERTH)
        west, east = int(x + min(dx, 0.0) - radius), int(x + max(dx, 0.0) + radius)
        south, north = int(y + min(dy, 0.0) - radius), int(y + max(dy, 0.0) + radius)
        for column in range(max(west, 0), min(east + 1, SIDE)):
            for row in range(max(south, 0), min(north + 1, SIDE)):
                known = columns[column, row] == SOLID
                if not known and passing_distance(x - column, y - row, 0.0, dx, dy, 0.0) < radius:
                    columns[column, row] |= bits
