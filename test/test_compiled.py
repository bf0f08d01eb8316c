import ast
import fcntl
import importlib
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import swarm
from swarm.common import compiled, kernel_cache

HEADER = """
from enum import IntEnum
from typing import NamedTuple
from swarm.common.compiled import jitable, kernel
"""
FILES = {
    "constants": "SCALE = (1,)\nclass Code(IntEnum): ONE = 1\nOTHER = 0\ndef zero(): return 0",
    "inner": "class Inner(NamedTuple):\n a: int\n b: int",
    "state": "from project.inner import Inner\nclass State(NamedTuple): inner: Inner",
    "leaf": "@jitable\ndef five(): return 5",
    "helper": "from project.leaf import five\n@kernel\ndef ten(): return 2 * five()",
    "dotted": "OFFSET = 100",
    "main": """
from project import dotted
from project.constants import SCALE, Code, zero
from project.helper import ten
from project.state import State
@kernel
def scaled():
    return SCALE[0] * ten()
LATE = zero()
@kernel
def total(state: State):
    return scaled() + Code.ONE.value + dotted.OFFSET + state.inner.a + LATE
""",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Calls a kernel as a new process would, and gives its result and whether it was cached."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "home" / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "project").mkdir()
    for name, text in FILES.items():
        (tmp_path / "project" / f"{name}.py").write_text(HEADER + text)

    def forget():
        for name in [name for name in sys.modules if name.split(".")[0] == "project"]:
            del sys.modules[name]
        for remembered in (
            compiled._imported_digest,
            kernel_cache.folder,
            kernel_cache._writable_root,
        ):
            remembered.cache_clear()

    def run():
        forget()
        total, state = importlib.import_module("project.main").total, sys.modules["project.state"]
        return total(state.State(state.Inner(1000, 2000))), bool(total.stats.cache_hits)

    yield run
    forget()


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("constants", "(1,)", "(2,)", (1121, False)),
        ("constants", "ONE = 1", "ONE = 2", (1112, False)),
        ("constants", "return 0", "return 5", (1116, False)),
        ("helper", "2 *", "4 *", (1121, False)),
        ("leaf", "5", "6", (1113, False)),
        ("dotted", "100", "200", (1211, False)),
        ("inner", "a: int\n b: int", "b: int\n a: int", (2111, False)),
        ("constants", "OTHER = 0", "OTHER = 1", (1111, True)),
    ],
)
def test_a_kernel_is_compiled_again_when_what_it_uses_changes(
    run, tmp_path, file, old, new, expected
):
    assert run() == (1111, False)
    path = tmp_path / "project" / f"{file}.py"
    path.write_text(path.read_text().replace(old, new))
    assert run() == expected


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:20] + bytes(100)])
def test_a_file_that_a_power_cut_damaged_is_made_again(run, tmp_path, suffix, damage):
    run()
    for path in tmp_path.rglob(f"*.{suffix}"):
        path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == [(1111, False), (1111, True)]


def test_a_folder_that_takes_no_files_is_not_replaced_by_one_beside_the_source(run, tmp_path):
    run()
    for folder in list(tmp_path.glob("home/cache/*/*")):
        shutil.rmtree(folder)
        folder.touch()
    assert [run(), run()] == [(1111, False)] * 2


def test_with_a_full_disk_nothing_is_written(run, tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "MIN_FREE", 2**80)
    assert run() == (1111, False)
    assert not list(tmp_path.rglob("*.nb?"))


def test_a_read_only_cache_is_still_loaded(run, tmp_path, monkeypatch):
    run()
    monkeypatch.setattr(os, "access", lambda path, mode: tmp_path / "home" not in path.parents)
    assert run() == (1111, True)
    assert list(tmp_path.glob("swarm-cache-*/*/*/*.nbc"))


@pytest.mark.parametrize("mode", [0o700, 0o777])
def test_without_a_home_the_temporary_folder_serves_if_it_is_private(run, tmp_path, mode):
    (spare := tmp_path / f"swarm-cache-{os.getuid()}").mkdir()
    spare.chmod(mode)
    (tmp_path / "home").touch()
    assert [run(), run()] == [(1111, False), (1111, mode == 0o700)]


def test_the_lock_keeps_others_out_without_a_home(run, tmp_path):
    (tmp_path / "home").touch()
    run()
    with kernel_cache.compile_lock():
        other = os.open(next(tmp_path.glob("*/*.lock")), os.O_RDONLY)
        with pytest.raises(BlockingIOError):
            fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    os.close(other)


def test_no_kernel_takes_a_row_of_a_temporary_array():
    """numba frees such an array at once, and leaves the row pointing into it."""
    made = re.compile(r"np\.(zeros|empty|ones|full|array)\w*|.*\.copy")
    rows = [
        f"{path.name}:{node.lineno}"
        for path in Path(swarm.__file__).parent.rglob("*.py")
        for function in ast.walk(ast.parse(path.read_text("utf-8")))
        if {"kernel", "jitable"} & set(map(ast.unparse, getattr(function, "decorator_list", ())))
        for node in ast.walk(function)
        if isinstance(node, ast.Subscript)
        and isinstance(node.value, ast.Call)
        and made.fullmatch(ast.unparse(node.value.func))
    ]
    assert rows == []


def test_a_kernel_is_missing_until_it_has_been_compiled_into_the_cache(run):
    assert compiled.is_missing(importlib.import_module("project.main").total)
    run()
    assert not compiled.is_missing(importlib.import_module("project.main").total)
