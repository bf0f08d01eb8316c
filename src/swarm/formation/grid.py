"""Lays the network's grid over a map, and walks it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swarm.common.compiled import kernel
from swarm.formation.lattice import (
    HEADROOM,
    LAYERS,
    MARGIN,
    MOST_CELLS,
    MOST_RISE,
    MOVES,
    SOLID,
    START,
    Walks,
    free_moves,
    most_moves,
)
from swarm.formation.space import Space, at_height, room
from swarm.world.records import Array

CELL = 4 / 3  # scales, unless the goal is so far that the grid needs larger cells

MoveValues = Callable[[Walks], Array]
"""Gives the value of each move in each walk, as a `Network` does."""


class PlanningGrid(NamedTuple):
    """A field of the lattice, and where its cells are."""

    columns: Array
    goal: Array
    places: Array
    """Of each column, as east + i north."""
    heights: Array
    """m, of each layer."""

    @classmethod
    def over(cls, space: Space, start: Array, goal: Array, limits: Array) -> "PlanningGrid":
        """The grid for a flight that stays between the heights in `limits`."""
        way, climb = complex(*(goal - start)[:2]), goal[2] - start[2]
        cell = max(CELL * space.scale, abs(way) / (MOST_CELLS * math.sqrt(2)))
        span = max(round(abs(way) / (cell * math.sqrt(2))), 1)
        unit, steps = way / (span * (1 + 1j)), np.arange(-MARGIN, span + MARGIN + 1)
        places = complex(*start[:2]) + unit * (steps[:, None] + 1j * steps)
        rise = min(round(abs(climb) / cell), MOST_RISE)
        heights = start[2] + (climb / rise if rise else cell) * (np.arange(LAYERS) - HEADROOM)
        allowed = (limits[0] - 1e-6 <= heights) & (heights <= limits[1] + 1e-6)
        allowed[rise + 2 * HEADROOM + 1 :] = False
        # A cell has room enough that no diagonal move can cross a thin wall.
        columns = _columns(space, places, heights, allowed, max(space.berth, 0.75 * abs(unit)))
        columns |= np.uint32((~allowed << np.arange(LAYERS)).sum())
        end = np.add(START, (span, span, rise))
        for x, y, z in (START, end.tolist()):
            columns[x, y] &= SOLID ^ 1 << z
        return cls(columns, end, places, heights)

    def mirrored(self) -> "PlanningGrid":
        """The same grid, with left and right exchanged."""
        return self._replace(columns=self.columns.T.copy(), places=self.places.T)

    def walk(self, values: MoveValues) -> Array | None:
        """Take the best-valued move to a free cell until the goal: rows of (x, y, z), or None."""
        walks, cells = Walks.of(self.columns[None], self.goal[None]), [list(START)]
        for _ in range(most_moves(self.goal)):
            if not (free := free_moves(walks)).any():
                break
            walks.move(np.where(free, values(walks), -np.inf).argmax(axis=1))
            cells.append(walks.cells[0].tolist())
            if cells[-1] == self.goal.tolist():
                x, y, z = np.transpose(cells)
                places = self.places[x, y]
                return np.column_stack([places.real, places.imag, self.heights[z]])
        return None


def masked(values: MoveValues) -> MoveValues:
    """The same values for one walk, which returns to a cell only where it has no other move."""
    visited: set[tuple[int, ...]] = set()

    def masked_values(walks: Walks) -> Array:
        visited.add(tuple(walks.cells[0].tolist()))
        again = [tuple(cell) in visited for cell in (walks.cells[0] + MOVES).tolist()]
        return np.asarray(values(walks) - 1e6 * np.array(again))

    return masked_values


@kernel
def _columns(space: Space, places: Array, heights: Array, allowed: Array, least: float) -> Array:
    """Block the cells of the `allowed` layers that have less room than `least` m."""
    margin = space.height_margin
    columns, above = np.zeros(places.shape, np.uint32), at_height(space, 0.0, np.inf)
    for column in range(places.shape[0]):
        for row in range(places.shape[1]):
            x, y = places[column, row].real, places[column, row].imag
            for z in range(LAYERS if room(above, x, y) < least else 0):
                if allowed[z] and room(at_height(space, heights[z], margin), x, y) < least:
                    columns[column, row] |= 1 << z
    return columns
