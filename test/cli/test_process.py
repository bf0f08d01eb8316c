"""The `swarm` process as a shell sees it. A stand-in for the command makes each moment certain."""

import os
import resource
import signal
import subprocess
import sys

import pytest

SCRIPT = """
import os, pathlib, signal, sys, time, types
from swarm.common.outputs import replacing
class Late:
    def __del__(self): signal.raise_signal(signal.SIGINT)
def main():
    with replacing(pathlib.Path("kept")) as scratch:
        scratch.write_text("half")
        {}
        time.sleep(60)
sys.modules["swarm.cli.main"] = types.SimpleNamespace(main=main)
from swarm.cli.process import run
run()
"""
DISGUISED = """try: signal.raise_signal(signal.SIGINT)
        except BaseException: raise ImportError("numpy failed to import")"""
TWICE = """try: signal.raise_signal(signal.SIGINT)
        finally: signal.raise_signal(signal.SIGINT); print("cleared up")"""


def python(*arguments, before=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([sys.executable, *arguments], text=True, preexec_fn=before, **options)


@pytest.mark.parametrize(
    ("moment", "status", "said"),
    [
        ("signal.raise_signal(signal.SIGINT)", 130, ""),
        ("signal.raise_signal(signal.SIGTERM)", 143, ""),
        ("Late()", 130, ""),
        (DISGUISED, 130, ""),
        (TWICE, 130, "cleared up\n"),
    ],
    ids=["plain", "terminated", "in a destructor", "disguised", "twice"],
)
def test_a_signal_gives_one_line_and_costs_no_file(tmp_path, moment, status, said):
    (tmp_path / "kept").write_text("old")
    done = python("-c", SCRIPT.format(moment), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (status, said, "interrupted\n")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("command", "status"), [("--help", 0), ("check absent", 2)])
def test_a_reader_that_has_gone_changes_no_status(command, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = python("-m", "swarm", *command.split(), stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == status


def test_output_that_finds_no_room_is_an_error():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = python("-m", "swarm", "--help", stdout=full)
    assert done.returncode == 2
    assert done.stderr == "error: standard output: No space left on device\n"


def test_a_file_that_finds_no_room_is_named_and_the_old_one_kept(tmp_path):
    (tmp_path / "game.yaml").write_text("{agents: 10, steps: 50}")
    (tmp_path / "rows.csv").write_text("old")
    done = python(
        *("-m", "swarm", "migrate", "game.yaml", "--csv", "rows.csv"),
        before=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        cwd=tmp_path,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_DISABLE_JIT": "1"},
    )
    assert done.returncode == 2
    assert done.stderr == "error: rows.csv: cannot be written: File too large\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["game.yaml", "rows.csv"]
    assert (tmp_path / "rows.csv").read_text() == "old"


def test_checking_a_scenario_loads_no_compiler():
    script = "import sys; sys.modules['numba'] = None; from swarm.cli.process import run; run()"
    assert python("-c", script, "check", "headon").returncode == 0
