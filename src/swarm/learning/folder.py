"""The folder of a training run, be it a policy's or a leader's. Each file is replaced whole."""

import io
import json
import platform
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from swarm import __version__
from swarm.common.errors import InputError
from swarm.common.outputs import replacing
from swarm.common.plugins import Plugin, record_of

CHECKPOINT_EVERY = 30.0  # s
LOG_EVERY = 1.0  # s
LIBRARIES = ("torch", "numpy", "numba", "onnx", "onnxruntime")

Progress = Callable[[int, int, dict[str, float]], None]
"""Is given the steps done, the steps in all, and the latest metrics."""


class RunFolder:
    """Its checkpoints are of the format `version`. Without `resume`, it must hold no run."""

    def __init__(self, path: Path, version: int | str, resume: bool) -> None:
        self.path, self._version = path, version
        self.model, self.checkpoint = path / "policy.onnx", path / "checkpoint.pt"
        self.resumed = resume and self.checkpoint.exists()
        if not self.resumed and (self.checkpoint.exists() or self.model.exists()):
            advice = "choose another folder" if resume else "add --resume, or choose another folder"
            raise InputError(f"{path}: already holds a run; {advice}")
        self._log = path / "tensorboard" / f"events.out.tfevents.{time.time():.6f}"
        self._saved = self._logged = time.monotonic()

    @contextmanager
    def reading(self) -> Iterator[dict[str, Any]]:
        """Yield the checkpoint, read as data alone. If the block cannot use it, it is refused."""
        try:
            _verify(self.checkpoint)
            checkpoint = torch.load(self.checkpoint, map_location="cpu", weights_only=True)
            if checkpoint["format"] != self._version:
                raise InputError(
                    f"{self.checkpoint}: is of another kind of run, or another release"
                )
            yield checkpoint
        except InputError:
            raise
        except Exception:  # what torch raises for a damaged file has no other base
            cause = "not a whole checkpoint of this recipe's network"
            raise InputError(f"{self.checkpoint}: {cause}") from None

    @contextmanager
    def training(
        self, recipe: str, seed: int, device: str, step: int, used: Iterable[Plugin] = ()
    ) -> Iterator[None]:
        """Lock the folder, write the recipe and run.json, and open the log at `step`."""
        try:
            with FileLock(self.path / ".lock", timeout=0):
                for name in "checkpoint", "best", "policy":  # what a killed run was writing
                    for part in self.path.glob(f".{name}.*.part.*"):
                        part.unlink()
                self.write("resolved-recipe.yaml", recipe)
                info = _run_info(seed, device) | {"plugins": record_of(used)}
                self.write("run.json", json.dumps(info, indent=2) + "\n")
                self._log.parent.mkdir(exist_ok=True)
                self._record(step, file_version="brain.Event:2")
                self._record(step, session_log={"status": SessionLog.START})
                yield
        except Timeout:
            raise InputError(f"{self.path}: another run is training there") from None

    def log(
        self, group: str, metrics: Mapping[str, float], step: int, always: bool = False
    ) -> None:
        """Show metrics in TensorBoard: `always`, or else at most every `LOG_EVERY`."""
        if always or time.monotonic() - self._logged > LOG_EVERY:
            values = [{"tag": f"{group}/{k}", "simple_value": v} for k, v in metrics.items()]
            self._record(step, summary={"value": values})
            self._logged = time.monotonic()

    @property
    def save_due(self) -> bool:
        """Whether the last checkpoint is `CHECKPOINT_EVERY` old."""
        return time.monotonic() - self._saved > CHECKPOINT_EVERY

    def save(self, checkpoint: dict[str, Any], name: str = "checkpoint.pt") -> None:
        """Write a checkpoint."""
        content = io.BytesIO()  # torch's own writing hides why it failed
        torch.save({"format": self._version, **checkpoint}, content)
        with replacing(self.path / name) as scratch:
            scratch.write_bytes(content.getbuffer())
        self._saved = time.monotonic()

    def write(self, name: str, text: str) -> None:
        """Write a text file into the folder."""
        with replacing(self.path / name) as scratch:
            scratch.write_text(text, "utf-8")

    def _record(self, step: int, **content: Any) -> None:
        """TensorBoard's usual writer has a thread, which a full disk would end in a traceback."""
        event = Event(wall_time=time.time(), step=step, **content)
        try:
            with self._log.open("ab") as file:
                RecordWriter(file).write(event.SerializeToString())
        except OSError as error:
            raise InputError(f"{self._log}: cannot be written: {error.strerror}") from error


def _verify(checkpoint: Path) -> None:
    """Check the archive's checksums, which torch does not, and that it is not compressed."""
    with zipfile.ZipFile(checkpoint) as archive:
        size = sum(part.file_size for part in archive.infolist())
        if size > checkpoint.stat().st_size or archive.testzip():
            raise zipfile.BadZipFile


def _run_info(seed: int, device: str) -> dict[str, Any]:
    versions = {name: metadata.version(name) for name in LIBRARIES}
    return {
        "format": 1,
        "seed": seed,
        "device": device,
        "threads": torch.get_num_threads(),
        "platform": platform.platform(),
        "versions": {"swarm": __version__, "python": platform.python_version(), **versions},
    }
