"""Loads and checks an ONNX policy."""

import hashlib
import json
import math
from pathlib import Path

import numpy as np
import onnxruntime

from swarm.common import shipped
from swarm.common.documents import read_bytes
from swarm.common.errors import InputError
from swarm.pilot.layout import PLANAR, SPATIAL
from swarm.world.records import TICK, Array

MAX_BYTES = 200_000_000
_BATCH = 256  # rows at a time, which keeps the layers' outputs in the processor's cache


def open_session(content: bytes, source: Path) -> onnxruntime.InferenceSession:
    """Load a model onto one thread that never spins."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        _ = session.get_modelmeta().custom_metadata_map  # damaged text fails only when it is read
        return session
    except Exception as error:  # onnxruntime's errors share no other base
        cause = str(error).partition("\n")[0].rpartition(" : ")[2]
        raise InputError(f"{source}: not a whole ONNX model: {cause}") from None


def ratios(drones: Array) -> dict[str, Array]:
    """The two numbers that set one vehicle apart from another, as a model sees them."""
    speed, radius = drones["max_speed"], drones["radius"]
    return {
        "braking distance": speed**2 / (2 * drones["max_accel"] * radius),
        "travel in a tick": speed * TICK / radius,
    }


class Model:
    """A policy: observations in, velocities out. `path` may be a shipped model's name."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = shipped.locate_model(path) if path else shipped.model("policy")
        content = read_bytes(self.path, MAX_BYTES)
        self.sha256 = hashlib.sha256(content).hexdigest()
        self._session = open_session(content, self.path)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self._check()

    def __call__(self, observations: Array) -> Array:
        """The velocities, in the route frame and in units of top speed."""
        if len(observations) <= _BATCH:
            return self._run(observations)
        starts = range(0, len(observations), _BATCH)
        return np.concatenate([self._run(observations[at : at + _BATCH]) for at in starts])

    def warnings(self, names: list[str], drones: Array) -> list[str]:
        """Say which vehicles lie outside the range that the model was trained on."""
        found = []
        for key, values in ratios(drones).items():
            low, high = self._ranges.get(key, (0.0, math.inf))
            outside = np.flatnonzero((values < low / 1.05) | (values > high * 1.05))
            if len(outside):
                others = f" (and {len(outside) - 1} more)" if len(outside) > 1 else ""
                found.append(
                    f"{names[outside[0]]}{others} is outside the model's trained range: its {key} "
                    f"is {values[outside[0]]:.3g} radii, not {low:.3g} to {high:.3g}. The safety "
                    "filter still holds, but it may be slow or pass on the wrong side"
                )
        return found

    def _run(self, rows: Array) -> Array:
        # Rows past a multiple of four take another path through the kernels, and round differently.
        spare = -len(rows) % 4
        padded = np.concatenate([rows, self._blanks[:spare]]) if spare else rows
        return np.asarray(self._session.run(["velocity"], {"observation": padded})[0][: len(rows)])

    def _check(self) -> None:
        found = self.metadata.get("swarm.observation")
        if found not in (PLANAR.name, SPATIAL.name):
            has = (
                f"is for observation format {found}" if found else "has no swarm.observation entry"
            )
            raise InputError(
                f"{self.path}: metadata: the model {has}; a policy needs format 1 or 2"
            )
        self.layout = _, inputs, outputs = PLANAR if found == PLANAR.name else SPATIAL
        self._blanks = np.zeros((3, inputs), np.float32)
        signature = f"'observation' float32 [N, {inputs}] to 'velocity' [N, {outputs}]"
        try:
            fits = self._run(self._blanks).shape == (3, outputs)
        except Exception:
            fits = False
        if not fits:
            has = ", ".join(f"'{put.name}' {put.shape}" for put in self._session.get_inputs())
            raise InputError(f"{self.path}: signature: a policy maps {signature}; this takes {has}")
        try:
            ranges = json.loads(self.metadata.get("swarm.ranges", "{}"))
            self._ranges = {key: (float(low), float(high)) for key, (low, high) in ranges.items()}
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"{self.path}: metadata: swarm.ranges is malformed: {error}") from None
