"""An operator's end of the ROS graph: gives orders, and listens to the fleet."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from swarm.messages import protocol
from swarm.messages.cdr import SECOND, MessageError
from swarm.messages.motion import Motion, Pose, decode_odometry
from swarm.messages.protocol import Order
from swarm.messages.status import Status, decode_statuses
from swarm.onboard.orders import NO_ANSWER, RECENT, REPEAT
from swarm.ros.network import loopback_environment
from swarm.ros.node import SwarmNode, best_effort


class Console(SwarmNode):
    """A node that spins only while one of its methods waits."""

    def __init__(self) -> None:
        super().__init__(f"console_{os.getpid()}")
        self._motions: dict[str, Motion] = {}
        self._statuses: dict[str, tuple[float, Status]] = {}
        self._awaited, self._answers = "", dict[str, str]()
        self._send = self.writer(DiagnosticArray, "/orders")
        self.reader(DiagnosticArray, "/answers", self._on_answer, best_effort(256))
        self.reader(Odometry, "/traffic", self._on_traffic, best_effort(256))
        self.reader(DiagnosticArray, "/diagnostics", self._on_diagnostics, best_effort(256))
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Listen for so long, or until something holds. Returns whether it did."""
        deadline = time.monotonic() + seconds
        while not until() and (left := deadline - time.monotonic()) > 0:
            self._spinner.spin_once(timeout_sec=left)
        return bool(until())

    def give(self, order: Order, patience: float) -> dict[str, str]:
        """Repeat an order until all have answered. Returns each refusal; empty is obedience."""
        self._awaited, self._answers = order.id, {}
        for _ in range(round(patience / REPEAT)):
            self._send(protocol.encode(self.now(), order))
            if self.wait(REPEAT, lambda: self._answers.keys() >= set(order.drones)):
                break
        return {name: self._answers.get(name, NO_ANSWER) for name in order.drones}

    def poses(self) -> dict[str, Pose]:
        """Where each drone that is heard says that it is."""
        earliest = self.now() - RECENT * SECOND
        return {name: m.pose for name, m in self._motions.items() if m.stamp > earliest}

    def statuses(self) -> dict[str, Status]:
        """The present diagnostics, by name."""
        earliest = time.monotonic() - RECENT
        return {name: status for name, (at, status) in self._statuses.items() if at > earliest}

    def _on_answer(self, raw: bytes) -> None:
        with suppress(MessageError):
            if (answer := protocol.decode(raw, protocol.Answer)).order == self._awaited:
                self._answers[answer.drone] = answer.refusal

    def _on_traffic(self, raw: bytes) -> None:
        with suppress(MessageError):
            motion = decode_odometry(raw)
            self._motions[motion.name] = motion

    def _on_diagnostics(self, raw: bytes) -> None:
        with suppress(MessageError):
            now = time.monotonic()
            self._statuses |= {status.name: (now, status) for status in decode_statuses(raw)[1]}


@contextmanager
def open_console() -> Iterator[Console]:
    """A console for a process that runs no other node."""
    os.environ.update(loopback_environment())
    unlogged = ["--ros-args", "--disable-external-lib-logs"]  # ~/.ros may be unwritable
    rclpy.init(args=unlogged, signal_handler_options=SignalHandlerOptions.NO)
    try:
        console = Console()
        yield console
        console.destroy_node()
    finally:
        rclpy.try_shutdown()
