"""An operator's end of the ROS graph."""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rclpy.signals import SignalHandlerOptions

from swarm.radio.channels import AIRCRAFT, ANSWERS, DIAGNOSTICS, ORDERS, TRAFFIC
from swarm.ros.network import loopback_environment
from swarm.ros.node import SwarmNode, best_effort

BACKLOG = 1024  # messages of each topic; the newest are kept

N = TypeVar("N", bound=SwarmNode)


class Console(SwarmNode):
    """The `Transport` over ROS. Its topics are polled, so it needs no executor."""

    def __init__(self) -> None:
        super().__init__(f"console_{secrets.token_hex(4)}")
        self._send = self.writer(DiagnosticArray, ORDERS.topic)
        self.collect(Odometry, TRAFFIC.topic, best_effort(BACKLOG))
        for topic in (
            AIRCRAFT.topic,
            ANSWERS.topic,
            DIAGNOSTICS.topic,
            ORDERS.topic,
            "/violations",
        ):
            self.collect(DiagnosticArray, topic, best_effort(BACKLOG))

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


def open_console() -> AbstractContextManager[Console]:
    """A console, for a `with` block."""
    return open_node(Console)


@contextmanager
def open_node(make: Callable[[], N], domain: int | None = None) -> Iterator[N]:
    """A node. It starts and ends rclpy, unless the program has already started it."""
    with ExitStack() as stack:
        if not rclpy.ok():
            os.environ.update(loopback_environment())
            unlogged = ["--ros-args", "--disable-external-lib-logs"]  # ~/.ros may be unwritable
            rclpy.init(
                args=unlogged, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
            )
            stack.callback(rclpy.try_shutdown)
        node = make()
        stack.callback(node.destroy_node)
        yield node
