"""Runs one or more nodes as a process."""

import gc
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.logging import get_logging_directory
from rclpy.signals import SignalHandlerOptions

from swarm.errors import InputError
from swarm.ros import footprint
from swarm.ros.network import loopback_environment
from swarm.ros.node import SwarmNode

LINGER = 10.0  # s that an orphan is given to end by itself
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run(make_nodes: Callable[[], Sequence[SwarmNode]]) -> None:
    """Spin the nodes until one is done or a signal comes. Bad input exits 2 with one message."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a compiler at work swallows KeyboardInterrupt
    if parent := os.environ.pop("SWARM_PARENT", ""):
        threading.Thread(target=_follow, args=(int(parent),), daemon=True).start()
    try:
        start_ros()
        with ExitStack() as stack:
            stack.callback(rclpy.try_shutdown)
            nodes = make_nodes()
            for node in nodes:
                stack.callback(node.destroy_node)
                stack.callback(node.close)
            _spin(nodes)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


def start_ros() -> None:
    """Join the graph on this computer. A full or read-only disk costs the log file, and no more."""
    os.environ.update(loopback_environment())
    arguments = list(sys.argv)
    try:
        (logs := Path(get_logging_directory())).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=logs).close()
    except OSError:
        arguments += ["--ros-args", "--disable-external-lib-logs"]
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)


def make_executor() -> Any:
    """The events executor, which takes a tenth of the time for each message, where ROS has it."""
    try:
        from rclpy.experimental.events_executor import EventsExecutor
    except ImportError:  # Humble
        return SingleThreadedExecutor()
    return EventsExecutor()


def _follow(parent: int) -> None:
    """End this process once the one that started it is gone, however busy it is."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(LINGER)
    os._exit(1)


def _spin(nodes: Sequence[SwarmNode]) -> None:
    stopped: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda caught, _: stopped.append(caught))

    def look() -> None:
        if any(node.done for node in nodes):
            stopped.append(0)

    nodes[0].every(0.25, look, steady=True)
    executor = make_executor()
    for node in nodes:
        executor.add_node(node)
    footprint.shed()
    gc.freeze()  # or a full collection, over all that was imported, would delay a tick
    try:
        while not stopped:
            executor.spin_once(timeout_sec=0.1)
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    finally:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        executor.shutdown()
