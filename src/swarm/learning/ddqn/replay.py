"""Prioritized replay: moves are drawn in proportion to their last error, through a sum tree."""

from typing import NamedTuple

import numpy as np

from swarm.common.compiled import kernel
from swarm.formation.lattice import MOVES
from swarm.world.records import Array

MIN_ERROR = 1e-3  # so that every move may be drawn again


class MoveBatch(NamedTuple):
    """Transitions, a row each."""

    obs: Array
    actions: Array
    rewards: Array
    next_obs: Array
    next_free: Array
    """Which of the next moves lead to a free cell."""
    terminated: Array


class SumTree:
    """A binary tree whose every node is the sum of its two children, over `size` priorities."""

    def __init__(self, size: int) -> None:
        self._nodes = np.zeros(2 << (size - 1).bit_length())
        self.priorities = self._nodes[len(self._nodes) // 2 :]

    @property
    def total(self) -> float:
        """The sum of all priorities."""
        return float(self._nodes[1])

    def set(self, rows: Array, priorities: Array) -> None:
        """Give `rows` new priorities."""
        _set(self._nodes, rows, priorities.astype(float))

    def find(self, sums: Array) -> Array:
        """The rows at which the running total of priorities passes each of `sums`."""
        return _find(self._nodes, sums)


class PrioritizedReplayBuffer:
    """The last `size` moves, each of `width` observed values."""

    def __init__(self, size: int, width: int, alpha: float, rng: np.random.Generator) -> None:
        self._moves = MoveBatch(
            np.zeros((size, width), np.float32),
            np.zeros(size, np.int64),
            np.zeros(size, np.float32),
            np.zeros((size, width), np.float32),
            np.zeros((size, len(MOVES)), bool),
            np.zeros(size, bool),
        )
        self._tree, self._size, self._alpha, self._rng = SumTree(size), size, alpha, rng
        self._added, self._highest = 0, 1.0

    def add(self, moves: MoveBatch) -> None:
        """Add moves at the highest priority so far, so that each is soon replayed."""
        rows = (self._added + np.arange(len(moves.actions))) % self._size
        for kept, new in zip(self._moves, moves, strict=True):
            kept[rows] = new
        self._tree.set(rows, np.full(len(rows), self._highest))
        self._added += len(rows)

    def sample(self, count: int, beta: float) -> tuple[Array, MoveBatch, Array]:
        """Sample moves. Returns their rows, the moves, and importance weights of at most 1."""
        shares = (np.arange(count) + self._rng.random(count)) / count
        rows = self._tree.find(shares * self._tree.total)
        weights = self._tree.priorities[rows] ** -beta  # (N P)^-β, less a factor that all share
        moves = MoveBatch(*(kept[rows] for kept in self._moves))
        return rows, moves, (weights / weights.max()).astype(np.float32)

    def update_priorities(self, rows: Array, errors: Array) -> None:
        """Set the priorities of replayed moves from their temporal-difference errors."""
        priorities = (np.abs(errors) + MIN_ERROR) ** self._alpha
        self._tree.set(rows, priorities)
        self._highest = max(self._highest, float(priorities.max()))


@kernel
def _set(nodes: Array, rows: Array, priorities: Array) -> None:
    for k in range(len(rows)):
        node = len(nodes) // 2 + rows[k]
        nodes[node] = priorities[k]
        while node > 1:
            node //= 2
            nodes[node] = nodes[2 * node] + nodes[2 * node + 1]


@kernel
def _find(nodes: Array, sums: Array) -> Array:
    rows = np.empty(len(sums), np.int64)
    for k in range(len(sums)):
        node, left = 1, sums[k]
        while node < len(nodes) // 2:
            node *= 2
            if left >= nodes[node] and nodes[node + 1] > 0:  # rounding must not find an empty row
                left -= nodes[node]
                node += 1
        rows[k] = node - len(nodes) // 2
    return rows
