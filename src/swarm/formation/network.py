"""The leader's trained network, and the walk over the grid that it chooses."""

import hashlib
import math
from functools import cache
from pathlib import Path

import numpy as np

from swarm.common import shipped
from swarm.common.documents import read_bytes
from swarm.common.errors import InputError
from swarm.formation.lattice import FORMAT, MARGIN, MOST_CELLS, MOVES, SIZE, is_free, observe
from swarm.formation.space import Space, rooms
from swarm.pilot.model import MAX_BYTES, open_session
from swarm.world.records import Array

CELLS = (4 / 3, 1.0)  # scales, unless the goal is so far that the grid needs larger cells
MOST_LAYERS = 15
METADATA_KEY = "swarm.leader"


class Network:
    """A model that values the 26 moves from a cell. Without a path, the shipped one."""

    def __init__(self, path: Path | None = None) -> None:
        path = path or shipped.share() / "models" / "leader.onnx"
        content = read_bytes(path, MAX_BYTES)
        self.sha256 = hashlib.sha256(content).hexdigest()
        self._session = open_session(content, path)
        if self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY) != FORMAT:
            raise InputError(f"{path}: metadata: a leader's model has {METADATA_KEY} = {FORMAT}")
        try:
            fits = self.values(np.zeros((2, SIZE), np.float32)).shape == (2, len(MOVES))
        except Exception:  # onnxruntime's errors share no other base
            fits = False
        if not fits:
            signature = f"'observation' float32 [N, {SIZE}] to 'values' [N, {len(MOVES)}]"
            raise InputError(f"{path}: signature: a leader's model maps {signature}")

    def values(self, seen: Array) -> Array:
        """The value of each move, for rows of observations."""
        return np.asarray(self._session.run(["values"], {"observation": seen})[0])

    def walks(self, space: Space, start: Array, goal: Array) -> list[Array]:
        """The walks that get through, as rows of (x, y), on grids of two sizes."""
        return [w for size in CELLS for w in self._walks(space, start, goal, size * space.scale)]

    def _walks(self, space: Space, start: Array, goal: Array, cell: float) -> list[Array]:
        """From each end, and mirrored. The grid is turned to have the far end on its diagonal."""
        here, there = complex(*start[:2]), complex(*goal[:2])
        span = min(max(round(abs(there - here) / (cell * math.sqrt(2))), 1), MOST_CELLS)
        layers = min(round(abs(goal[2] - start[2]) / cell), MOST_LAYERS)
        steps = np.arange(-MARGIN, span + MARGIN + 1)
        unit = (there - here) / (span * (1 + 1j))
        places = here + unit * (steps[:, None] + 1j * steps)
        points = np.stack([places.real, places.imag], axis=2)
        # A cell has room enough that no diagonal move can cross a thin wall.
        least = max(space.berth, 0.75 * abs(unit))
        blocked = rooms(space, points.reshape(-1, 2)).reshape(places.shape) < least
        blocked[MARGIN, MARGIN] = blocked[-1 - MARGIN, -1 - MARGIN] = False
        found = []
        for way in (1, -1):
            for axes in ((0, 1), (1, 0)):
                field = np.ascontiguousarray(blocked[::way, ::way].transpose(axes))
                cells = self.walk(
                    field, (MARGIN, MARGIN, 0), (MARGIN + span, MARGIN + span, layers)
                )
                if cells is not None:
                    seen = points[::way, ::way].transpose(*axes, 2)
                    found.append(seen[cells[:, 0], cells[:, 1]][::way])
        return found

    def walk(self, blocked: Array, start: tuple[int, ...], goal: tuple[int, ...]) -> Array | None:
        """From each cell, take the best-valued move to a free cell that is new to the walk."""
        cells, goals = dict.fromkeys([start]), np.array([goal])
        at, moves = start, MOVES.tolist()
        for _ in range(2 * len(blocked) + goal[2]):
            values = self.values(observe(blocked[None], np.array([at]), goals))[0]
            for move in (-values).argsort().tolist():
                to = tuple(a + b for a, b in zip(at, moves[move], strict=True))
                if to not in cells and is_free(blocked, goal[2], *to):
                    break
            else:
                return None
            at, cells[to] = to, None
            if at == goal:
                return np.array(list(cells))
        return None


def is_leader(path: Path) -> bool:
    """Whether an ONNX file is meant as a leader's network, and not as a policy."""
    session = open_session(read_bytes(path, MAX_BYTES), path)
    return METADATA_KEY in session.get_modelmeta().custom_metadata_map


def load_network(path: Path | None) -> Network:
    """The network at `path`, loaded once for as long as its file stays the same."""
    return _load(path, path.stat().st_mtime_ns if path and path.exists() else 0)


@cache
def _load(path: Path | None, _modified: int) -> Network:
    return Network(path)
