"""Starts and ends a flight's processes without `ros2 launch`."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from swarm.common.errors import InputError
from swarm.ros.network import loopback_environment, own_domain
from swarm.ros.plan import ONE_THREAD, Process

GRACE = 10.0  # s that a process has to end by itself
RESPAWN_DELAY = 0.5  # s


class CrashError(Exception):
    """A process ended before its flight did, and not because of bad input."""


def fly(
    planned: Sequence[Process],
    folder: Path,
    show: Callable[[dict[str, Any]], None],
    watch: Callable[[int], AbstractContextManager] | None = None,
) -> dict[str, Any]:
    """Run a flight, telling `show` its progress, and return the monitor node's summary.

    `watch` is given the flight's ROS domain, and is entered before any process starts. It may
    yield a function, which is given the summary.
    """
    result = folder / "result.json"
    listed = [
        replace(entry, parameters=entry.parameters | {"result": str(result)})
        if entry.executable == "monitor"
        else entry
        for entry in planned
    ]
    with (
        own_domain() as domain,
        watch(domain) if watch else nullcontext() as conclude,
        running(listed, folder, {"ROS_DOMAIN_ID": str(domain)}) as children,
    ):
        progress: dict[str, Any] = {
            "nodes": sum(len(entry.arguments) or 1 for entry in listed),
            "domain": domain,
        }
        while not (ended := [k for k, child in enumerate(children) if child.poll() is not None]):
            progress = json.loads(result.read_text()) if result.exists() else progress
            if "summary" not in progress:
                show(progress)
            time.sleep(0.1)
        progress = json.loads(result.read_text()) if result.exists() else {}
        if conclude and "summary" in progress:
            conclude(progress["summary"])
    progress = json.loads(result.read_text()) if result.exists() else {}
    for entry, child in zip(listed, children, strict=True):
        if "summary" in progress and entry.executable == "recorder" and child.returncode:
            raise InputError(f"{entry.parameters['bag']}: the recorder could not finish this bag")
    if "summary" not in progress:
        name, status = listed[ended[0]].executable, children[ended[0]].returncode
        kind = InputError if status == 2 else CrashError
        raise kind(f"the {name} process ended with status {status} before the flight did")
    return dict(progress["summary"])


def keep_running(processes: Sequence[Process], folder: Path, tell: Callable[[str], None]) -> None:
    """Start each process again whenever it ends, until an interrupt.

    Raises `InputError` if one refuses its input the first time.
    """
    with ExitStack() as outer:
        stacks = [outer.enter_context(ExitStack()) for _ in processes]

        def start(index: int) -> subprocess.Popen[bytes]:
            stacks[index].close()
            return stacks[index].enter_context(running([processes[index]], folder, {}))[0]

        children, restarted = [start(index) for index in range(len(processes))], set()
        while True:
            time.sleep(RESPAWN_DELAY)
            for index in [k for k, child in enumerate(children) if child.poll() is not None]:
                name = processes[index].executable
                if children[index].returncode == 2 and index not in restarted:
                    raise InputError(f"the {name} node cannot start; its message is above")
                tell(f"the {name} node has ended, and is being started again")
                children[index] = start(index)
                restarted.add(index)


@contextmanager
def running(
    processes: Sequence[Process], folder: Path, environment: Mapping[str, str]
) -> Iterator[list[subprocess.Popen[bytes]]]:
    """Yield the started processes, and end them all on the way out. `folder` is for scratch files.

    They also end by themselves if this process is killed.
    """
    if find_spec("rclpy") is None:
        raise InputError(
            "this needs ROS 2: source its setup.bash, or pip install '.[ros]' in a clone"
        )
    loopback_environment()  # a bad middleware is refused here once, and not by each process
    defaults = {
        "RCUTILS_CONSOLE_OUTPUT_FORMAT": "{severity}: {message}",
        "ROS_LOG_DIR": str(folder),
    }
    variables = {
        **defaults,
        **ONE_THREAD,
        **os.environ,
        **environment,
        "SWARM_PARENT": str(os.getpid()),
    }
    children: list[subprocess.Popen[bytes]] = []
    try:
        for process in processes:
            command = [sys.executable, "-m", process.module, *process.command_line()]
            # In a session of its own, a child gets no Ctrl-C, only the signal from `stop`.
            children.append(
                subprocess.Popen(
                    command,
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=2,
                    start_new_session=True,
                )
            )
        yield children
    finally:
        stop(children)


def stop(children: Sequence[subprocess.Popen[bytes]]) -> None:
    """Ask each process to end, and kill those that do not."""
    for child in children:
        child.send_signal(signal.SIGTERM)
    deadline = time.monotonic() + GRACE
    try:
        while time.monotonic() < deadline and any(child.poll() is None for child in children):
            time.sleep(0.02)
    finally:
        for child in children:
            child.kill()
            child.wait()
