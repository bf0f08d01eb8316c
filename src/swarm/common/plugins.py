"""Loads the user's own code, named as `MODULE:NAME` or `FILE.py:NAME`.

Reading a name never runs anything. Only `load` does, and only commands and recipes reach it.
"""

import ast
import os
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module, invalidate_caches, util
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import numpy as np

from swarm.common.digests import digest
from swarm.common.documents import read_bytes
from swarm.common.errors import InputError
from swarm.common.words import printable

_PINNED: ContextVar[tuple["Plugin", ...]] = ContextVar("pinned", default=())
_ONE_AT_A_TIME = threading.RLock()  # a Dask worker's threads share its modules
_IMPORTED: dict[str, tuple[str, str]] = {}  # the path and digest of each of the user's modules
_FOLDERS: list[str] = []  # that were added to `sys.path`


def checked_name(name: str) -> str:
    """`name`, if it has the form of a plug-in's."""
    place, _, attribute = name.rpartition(":")
    is_module = all(part.isidentifier() for part in place.split("."))
    if not (attribute.isidentifier() and (is_module or place.endswith(".py"))):
        raise ValueError(f"name a plug-in as FILE.py:NAME or MODULE:NAME, not {name[:80]!r}")
    return name


def beside(name: str, folder: Path) -> str:
    """The same plug-in with a whole path, if its file lies in `folder`."""
    place, _, attribute = name.rpartition(":")
    found = place.endswith(".py") and (folder / place).is_file()
    return f"{folder.resolve() / place}:{attribute}" if found else name


@dataclass(frozen=True)
class Plugin:
    """A plug-in as it was when it was found. A file's text travels with it to other computers."""

    name: str
    sha256: str
    """Of its source, and of the user's own modules that it imports."""
    path: Path = field(compare=False)
    source: bytes = field(compare=False, repr=False)

    def load(self) -> Any:
        """Run its module, once, and return the function or class that it names."""
        with _ONE_AT_A_TIME:
            return _load(self)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report what the block raises as this plug-in's fault, with its line."""
        try:
            yield
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(self.path)]
            where = f"line {lines[-1]}: " if lines else ""
            raise self.fault(f"{where}{type(error).__name__}: {error}") from error

    def fault(self, cause: str) -> InputError:
        """An error that names it."""
        return _fault(self.name, cause)

    def numbers(self, returned: Any, *shapes: tuple[int, ...], finite: bool = True) -> Any:
        """What it returned, as an array of one of these shapes."""
        try:
            array = np.asarray(returned)
        except (TypeError, ValueError, RuntimeError):
            array = np.asarray(None)
        if array.dtype.kind not in "biuf" or array.shape not in shapes:
            got = f"shape {array.shape}" if array.dtype.kind in "biuf" else repr(returned)[:60]
            wanted = " or ".join(map(str, shapes))
            raise self.fault(f"it returned {got}, not numbers of shape {wanted}")
        if finite and not np.isfinite(array).all():
            raise self.fault("it returned a number that is not finite")
        return array.astype(float)

    def instance(self) -> Any:
        """Its function, or a new object of its class."""
        loaded = self.load()
        with self.blamed():
            return loaded() if isinstance(loaded, type) else loaded


def find(name: str) -> Plugin:
    """The plug-in of this name: the one that is `pinned`, or else as it is on disk now."""
    return next((each for each in _PINNED.get() if each.name == name), None) or _read(name)


@contextmanager
def pinned(plugins: Iterable[Plugin]) -> Iterator[None]:
    """Have `find` give these within the block, so that a run keeps the code that it began with."""
    token = _PINNED.set((*plugins, *_PINNED.get()))
    try:
        yield
    finally:
        _PINNED.reset(token)


def record_of(plugins: Iterable[Plugin]) -> dict[str, str]:
    """Each one's digest by its name, as results hold them."""
    return {plugin.name: plugin.sha256 for plugin in plugins}


def _fault(name: str, cause: str) -> InputError:
    return InputError(printable(f"plug-in {name}: {cause}"[:1000]))


def _read(name: str) -> Plugin:
    try:
        place = checked_name(name).rpartition(":")[0]
        if not place.endswith(".py"):
            files = _module_files(place)
            return Plugin(name, digest(*files), files[0], b"")
        path = Path(place).expanduser().resolve()
        source = read_bytes(path)
        return Plugin(name, digest(source, *_imported(source, path.parent)), path, source)
    except (ValueError, InputError) as error:
        raise _fault(name, str(error)) from None


def _module_files(module: str) -> list[Path]:
    """A module's file, then the rest of its package, or what it imports from the same folder."""
    top, *inner = module.split(".")
    spec = util.find_spec(top) or PathFinder.find_spec(top, [str(Path.cwd())])
    if spec and (folders := [Path(each) for each in spec.submodule_search_locations or ()]):
        named = [file for folder in folders for file in _files_of(folder.joinpath(*inner))]
        if named:
            return [named[0], *(file for each in folders for file in sorted(each.rglob("*.py")))]
    elif spec and spec.has_location and not inner:
        path = Path(str(spec.origin))
        installed = path.parent.name.endswith("-packages")  # its neighbors are libraries
        return [path, *(() if installed else _imported(path.read_bytes(), path.parent))]
    raise ValueError(f"no module is named '{module}', here or among the installed ones")


def _files_of(stem: Path) -> list[Path]:
    return [each for each in (stem / "__init__.py", Path(f"{stem}.py")) if each.is_file()]


def _imported(source: bytes, root: Path) -> list[Path]:
    """The files under `root` that `source` imports, directly or through one another."""
    found: dict[Path, None] = {}
    waiting = [(source, root)]
    while waiting:
        for stem in _imports(*waiting.pop(), root):
            for file in (each for each in _files_of(stem) if each not in found):
                found[file] = None
                waiting.append((file.read_bytes(), file.parent))
    return list(found)


def _imports(source: bytes, folder: Path, root: Path) -> Iterator[Path]:
    """Where each module that `source` names would lie, with no suffix. swarm's own are left out."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # loading it will say where
        return
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, module = getattr(node, "level", 0), getattr(node, "module", None)
            base = folder.joinpath(*[".."] * (level - 1)).resolve() if level else root
            for alias in node.names:
                parts = f"{module or ''}.{alias.name}".strip(".").split(".")
                if level or parts[0] != "swarm":
                    yield from (base.joinpath(*parts[: k + 1]) for k in range(len(parts)))


@cache
def _load(plugin: Plugin) -> Any:
    place, _, attribute = plugin.name.rpartition(":")
    invalidate_caches()
    if is_file := place.endswith(".py"):
        folder, files = plugin.path.parent, _imported(plugin.source, plugin.path.parent)
    else:
        with plugin.blamed():  # it may be missing on this computer
            folder, files = Path.cwd(), _module_files(place)
    if digest(plugin.source, *files) != plugin.sha256:
        raise plugin.fault("a module of its own has changed since the run began, or is not here")
    _import_from(folder, files)
    with plugin.blamed():
        module = _run(plugin) if is_file else import_module(place)
    if not callable(found := getattr(module, attribute, None)):
        raise plugin.fault(f"{plugin.path.name} has no function or class named '{attribute}'")
    return found


def _run(plugin: Plugin) -> Any:
    """Run a file's text as a module with a name of its own."""
    spec = util.spec_from_file_location(f"swarm_plugin_{plugin.sha256[:16]}", plugin.path)
    assert spec
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    exec(compile(plugin.source, plugin.path, "exec"), vars(module))
    return module


def _import_from(folder: Path, files: list[Path]) -> None:
    """Have imports find these files, though an earlier plug-in ran others of the same names.

    Those may be another folder's, or the same before an edit that a worker has outlived.
    """
    now = {os.path.relpath(file, folder): (str(file), digest(file)) for file in files}
    if any(_IMPORTED.get(name, state) != state for name, state in now.items()):
        old = {_IMPORTED[name][0] for name in now.keys() & _IMPORTED}
        for name, module in list(sys.modules.items()):
            if (file := getattr(module, "__dict__", {}).get("__file__")) in old:
                del sys.modules[name]
                with suppress(OSError):  # bytecode is dated only to the second
                    Path(util.cache_from_source(file)).unlink()
    _IMPORTED.update(now)
    # After the libraries, so that no file of the user's hides one; before other plug-ins' folders.
    usual = [entry for entry in sys.path if entry not in _FOLDERS]
    if str(folder) not in usual:
        _FOLDERS.insert(0, str(folder))
    sys.path[:] = [*usual, *dict.fromkeys(_FOLDERS)]
