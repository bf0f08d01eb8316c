"""Subscriptions that are read when their messages are needed, and wake nobody until then.

Waking a Python thread costs more than handling the message, and a drone hears hundreds a second.
"""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from rclpy.qos import QoSProfile

from swarm.ros.node import SwarmNode


class Arrival(NamedTuple):
    """A serialized message, and when it came, in ns since 1970."""

    time: int
    topic: str
    raw: bytes


class PollingNode(SwarmNode):
    """Messages on the topics given to `collect` wait, up to their queue's depth, for `arrivals`."""

    _collected: tuple[tuple[str, Any], ...] = ()

    @property
    def subscriptions(self) -> Iterator[Any]:
        """Those that an executor is to wait on."""
        hidden = [subscription for _, subscription in self._collected]
        return (each for each in super().subscriptions if each not in hidden)

    def collect(self, kind: type, topic: str, qos: QoSProfile) -> None:
        """Subscribe to a topic. Call it before the node is given to an executor."""
        self.reader(kind, topic, lambda _: None, qos)
        *_, added = self.subscriptions
        self._collected += ((topic, added),)

    def arrivals(self) -> list[Arrival]:
        """All that has come since the last call, oldest first."""
        found = []
        for topic, subscription in self._collected:
            with subscription.handle:
                while taken := subscription.handle.take_message(subscription.msg_type, True):
                    when = taken[1]["received_timestamp"] or time.time_ns()  # not every DDS says
                    found.append(Arrival(when, topic, taken[0]))
        return sorted(found, key=lambda arrival: arrival.time)
