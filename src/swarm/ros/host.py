"""Runs one or more nodes as a process."""

import gc
import os
import select
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import rclpy
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.logging import get_logging_directory
from rclpy.signals import SignalHandlerOptions

from swarm.common.errors import InputError
from swarm.ros.network import loopback_environment
from swarm.ros.node import SwarmNode

LINGER = 10.0  # s that an orphan is given to end by itself
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run(make_nodes: Callable[[], Sequence[SwarmNode]]) -> None:
    """Spin the nodes until one is done or a signal comes. Bad input exits 2 with one message."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # numba swallows KeyboardInterrupt as it compiles
    if parent := os.environ.pop("SWARM_PARENT", ""):
        threading.Thread(target=_end_with_parent, args=(int(parent),), daemon=True).start()
    try:
        start_ros()
        with ExitStack() as stack:
            stack.callback(rclpy.try_shutdown)
            nodes = make_nodes()
            for node in nodes:
                stack.callback(node.destroy_node)
                stack.callback(node.close)
            _spin_until_stopped(nodes)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


def start_ros() -> None:
    """Start rclpy on loopback. If the log folder cannot be written, no log file is kept."""
    os.environ.update(loopback_environment())
    arguments = list(sys.argv)
    try:
        (logs := Path(get_logging_directory())).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=logs).close()
    except OSError:
        arguments += ["--ros-args", "--disable-external-lib-logs"]
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)


def _end_with_parent(parent: int) -> None:
    """End this process once the one that started it is gone, however busy it is."""
    while os.getppid() == parent:
        select.select([], [], [], 0.2)  # libfaketime breaks time.sleep
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(LINGER)
    os._exit(1)


def spin(nodes: Sequence[SwarmNode], over: Callable[[], object]) -> None:
    """Run the nodes' callbacks on this thread until `over()`, which is asked after each."""
    executor = SingleThreadedExecutor()
    for node in nodes:
        executor.add_node(node)
    # Each wake-up costs the executor a pass over every node, so timers are put in phase.
    for timer in (timer for node in nodes for timer in node.timers if not timer.is_canceled()):
        timer.reset()
    try:
        while not over():
            executor.spin_once()  # the diagnostics' timer ends the wait within a second
    finally:
        executor.shutdown()


def _spin_until_stopped(nodes: Sequence[SwarmNode]) -> None:
    signals: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda caught, _: signals.append(caught))
    gc.freeze()  # or a full collection, over all that was imported, would delay a tick
    try:
        spin(nodes, lambda: signals or any(node.done for node in nodes))
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    finally:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
