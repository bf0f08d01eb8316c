import ast
import importlib
import re
import sys
from pathlib import Path

from swarm.common import compiled

HEADER = "from enum import IntEnum\nfrom swarm.common.compiled import kernel\n"
USER = """
from constants import SCALE, Code
from helper import inner
@kernel
def outer():
    return SCALE[0] * inner() + Code.ONE.value
"""


def test_a_cached_kernel_follows_the_files_that_it_draws_on(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "_CACHE", tmp_path / "cache")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "user.py").write_text(HEADER + USER)
    for scale, result, member in ((1, 10, 1), (2, 10, 1), (2, 20, 1), (2, 20, 2)):
        (tmp_path / "helper.py").write_text(f"{HEADER}@kernel\ndef inner(): return {result}\n")
        constants = f"{HEADER}SCALE = ({scale},)\nclass Code(IntEnum): ONE = {member}\n"
        (tmp_path / "constants.py").write_text(constants)
        importlib.invalidate_caches()
        compiled._fingerprint.cache_clear()
        found = importlib.import_module("user").outer()
        for name in ("user", "helper", "constants"):
            del sys.modules[name]
        assert found == scale * result + member


def test_no_kernel_takes_a_row_of_a_temporary_array():
    """numba frees such an array at once, and leaves the row pointing into it."""
    made = re.compile(r"np\.(zeros|empty|ones|full|array)\w*|.*\.copy")
    rows = [
        f"{path.name}:{node.lineno}"
        for path in Path(compiled.__file__).parent.rglob("*.py")
        for function in ast.walk(ast.parse(path.read_text("utf-8")))
        if "kernel" in map(ast.unparse, getattr(function, "decorator_list", ()))
        for node in ast.walk(function)
        if isinstance(node, ast.Subscript)
        and isinstance(node.value, ast.Call)
        and made.fullmatch(ast.unparse(node.value.func))
    ]
    assert rows == []
