"""An operator's end of the ROS graph."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rclpy.signals import SignalHandlerOptions

from swarm.radio.channels import ANSWERS, DIAGNOSTICS, ORDERS, TRAFFIC
from swarm.ros.network import loopback_environment
from swarm.ros.node import SwarmNode, best_effort

BACKLOG = 1024  # messages of each topic; the newest are kept


class Console(SwarmNode):
    """The `Transport` over ROS. Its topics are polled, so it needs no executor."""

    def __init__(self) -> None:
        super().__init__(f"console_{secrets.token_hex(4)}")
        self._send = self.writer(DiagnosticArray, ORDERS.topic)
        self.collect(Odometry, TRAFFIC.topic, best_effort(BACKLOG))
        for channel in (ANSWERS, DIAGNOSTICS):
            self.collect(DiagnosticArray, channel.topic, best_effort(BACKLOG))

    def send(self, order: bytes) -> None:
        """See `Transport`."""
        self._send(order)

    def receive(self) -> list[tuple[str, bytes]]:
        """See `Transport`."""
        return [(topic, raw) for _, topic, raw in self.arrivals()]

    def steady(self) -> float:
        """See `Transport`."""
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        """See `Transport`."""
        time.sleep(seconds)


@contextmanager
def open_console() -> Iterator[Console]:
    """A console. It starts and ends rclpy, unless the program has already started it."""
    with ExitStack() as stack:
        if not rclpy.ok():
            os.environ.update(loopback_environment())
            unlogged = ["--ros-args", "--disable-external-lib-logs"]  # ~/.ros may be unwritable
            rclpy.init(args=unlogged, signal_handler_options=SignalHandlerOptions.NO)
            stack.callback(rclpy.try_shutdown)
        console = Console()
        stack.callback(console.destroy_node)
        yield console
