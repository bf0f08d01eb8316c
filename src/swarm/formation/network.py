"""The leader's trained network, from its file."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

from swarm.common import shipped
from swarm.common.documents import read_bytes
from swarm.common.errors import InputError
from swarm.formation.lattice import MOVES, OBSERVATIONS, Walks
from swarm.pilot.model import MAX_BYTES, open_session
from swarm.world.records import Array

METADATA_KEY = "swarm.leader"


class Network:
    """A model that values the 26 moves from a cell. Without a path, the shipped one."""

    def __init__(self, path: Path | None = None) -> None:
        path = path or shipped.model("leader")
        content = read_bytes(path, MAX_BYTES)
        self.sha256 = hashlib.sha256(content).hexdigest()
        self._session = open_session(content, path)
        version = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if version not in OBSERVATIONS:
            known = " or ".join(OBSERVATIONS)
            raise InputError(f"{path}: metadata: a leader's model has {METADATA_KEY} = {known}")
        self._observation = OBSERVATIONS[version]
        size = self._observation.size
        try:
            fits = self.values(np.zeros((2, size), np.float32)).shape == (2, len(MOVES))
        except Exception:  # onnxruntime's errors share no other base
            fits = False
        if not fits:
            signature = f"'observation' float32 [N, {size}] to 'values' [N, {len(MOVES)}]"
            raise InputError(f"{path}: signature: a leader's model maps {signature}")

    def values(self, seen: Array) -> Array:
        """The value of each move, for rows of observations."""
        return np.asarray(self._session.run(["values"], {"observation": seen})[0])

    def __call__(self, walks: Walks) -> Array:
        """The value of each move in each walk."""
        return self.values(self._observation.observe(walks))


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
