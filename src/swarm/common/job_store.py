"""Keeps the results of finished jobs, so that a run can resume."""

import inspect
import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from swarm.common import shipped
from swarm.common.digests import digest
from swarm.common.errors import InputError
from swarm.common.outputs import replacing

FORMAT = 1  # of a kept result


class JobStore:
    """A folder with one JSON file for each finished job, named by the job and the source code."""

    def __init__(self, folder: Path, function: Callable[..., Any], jobs: Sequence[Any]) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot hold results: {error.strerror}") from error
        code = source_digest()
        keys = (json.dumps(_plain([code, function, job]), sort_keys=True) for job in jobs)
        self._paths = [folder / f"{digest(key)[:32]}.json" for key in keys]

    def load(self) -> dict[int, Any]:
        """The results kept so far, by job index. A missing or damaged one is computed again."""
        results = {}
        for index, path in enumerate(self._paths):
            try:
                kept = json.loads(path.read_bytes())
                if kept["format"] == FORMAT:
                    results[index] = kept["result"]
            except (FileNotFoundError, ValueError, KeyError, TypeError):
                continue
        return results

    def keep(self, index: int, result: Any) -> Any:
        """Write `result`, and return it as a later run will read it."""
        plain = _plain(result)
        with replacing(self._paths[index]) as scratch:
            scratch.write_text(json.dumps({"format": FORMAT, "result": plain}), encoding="utf-8")
        return plain


@cache
def source_digest() -> str:
    """A digest of swarm's source, its shipped models and the numerical libraries' versions."""
    files = [*Path(__file__).parents[1].rglob("*.py"), *(shipped.share() / "models").glob("*.onnx")]
    return digest(*sorted(files), *map(metadata.version, ("numpy", "numba", "onnxruntime")))


def _plain(value: Any) -> Any:
    """`value` as JSON data; it may hold dataclasses, documents, paths, arrays and functions."""
    return to_jsonable_python(value, bytes_mode="hex", fallback=_describe)


def _describe(value: Any) -> Any:
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if inspect.isroutine(value) or inspect.isclass(value):
        if value.__name__ == "<lambda>" or getattr(value, "__closure__", None):
            raise TypeError(f"{value.__qualname__}: a name cannot identify it; use a partial")
        return f"{value.__module__}.{value.__qualname__}"
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be kept as JSON")
