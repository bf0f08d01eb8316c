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
from typing import Any

import rclpy
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.logging import get_logging_directory
from rclpy.signals import SignalHandlerOptions

from swarm.common.errors import InputError
from swarm.ros import footprint
from swarm.ros.network import loopback_environment
from swarm.ros.node import SwarmNode

LINGER = 10.0  # s that an orphan is given to end by itself
LOOK = 0.25  # s between looks at whether to stop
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
        select.select([], [], [], 0.2)  # libfaketime breaks time.sleep
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(LINGER)
    os._exit(1)


def spin(nodes: Sequence[SwarmNode], over: Callable[[], object]) -> None:
    """Serve the nodes on this thread until `over()`."""
    executor = make_executor()
    timed = [node for node in nodes if list(node.own_timers())]
    for node in nodes:
        executor.add_node(node)
    try:
        while not over():
            executor.spin_once(timeout_sec=_fire_timers(timed))
    finally:
        executor.shutdown()


def _fire_timers(nodes: Sequence[SwarmNode]) -> float:
    """Fire each timer that is due, once. Returns the s until the next.

    The events executor fires a late timer many times over, and its queue can then grow for ever.
    """
    timers = [timer for node in nodes for timer in node.own_timers()]
    for timer in timers:
        if timer.is_ready():
            with timer.handle:
                timer.handle.call_timer()
            timer.callback()
    waits = [timer.time_until_next_call() / 1e9 for timer in timers if not timer.is_canceled()]
    return max(min(waits, default=LOOK), 0.0)


def _spin(nodes: Sequence[SwarmNode]) -> None:
    stopped: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda caught, _: stopped.append(caught))

    def look() -> None:
        if any(node.done for node in nodes):
            stopped.append(0)

    nodes[0].every(LOOK, look, steady=True)
    footprint.shed()
    gc.freeze()  # or a full collection, over all that was imported, would delay a tick
    try:
        spin(nodes, lambda: stopped)
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    finally:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
