"""Subscriptions that are polled: their messages wait in DDS until the node asks for them.

rclpy's executor rebuilds its wait set for each message of a topic, which costs many times more
than taking the message; `test/benchmarks/pilot_flood.py` measures both. rclpy has no public way
to take a message without an executor, so `Inbox.take` is the one place that uses a private one.
"""

import random
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from rclpy.callback_groups import CallbackGroup
from rclpy.subscription import Subscription

from swarm.messages.cdr import MessageError
from swarm.world.records import TICK

MAX_BYTES = 65_536  # of any message but a map
MAX_FETCHED = 8_000_000  # bytes, in one reading
SHARE = 0.02  # s of processor time in each tick, for one subscription of one node

Hear = Callable[[bytes, int], None]
"""A callback that takes a serialized message and its time of arrival in ns."""
Sender = Callable[[bytes], Hashable]
"""Returns the name of a message's sender."""


class Arrival(NamedTuple):
    """A serialized message, and when it came, in ns since 1970."""

    time: int
    topic: str
    raw: bytes


class PolledGroup(CallbackGroup):
    """A callback group whose subscriptions an executor neither waits on nor reads."""

    def can_execute(self, entity: Any) -> bool:
        """Never."""
        return False


class Inbox:
    """A subscription of a `PolledGroup`. Messages wait up to the depth of its queue."""

    def __init__(self, subscription: Subscription) -> None:
        self._subscription = subscription
        self.depth: int = subscription.qos_profile.depth
        self._topic: str = subscription.topic_name

    def take(self) -> Iterator[Arrival]:
        """The waiting messages, oldest first, and at most one queue's depth of them."""
        handle, kind = self._subscription.handle, self._subscription.msg_type
        when = 0
        with handle:
            for _ in range(self.depth):
                if not (taken := handle.take_message(kind, True)):
                    return
                # Not every DDS gives the time, and one that was sent again comes out of turn.
                when = max(when, taken[1]["received_timestamp"] or time.time_ns())
                yield Arrival(when, self._topic, taken[0])


class BudgetedReader:
    """Passes an inbox's messages to its `callbacks`, within a budget of processor time.

    In a flood it reads only the newest message of each `sender`, if it can tell them apart.
    """

    def __init__(self, inbox: Inbox, max_bytes: int, sender: Sender | None) -> None:
        self.callbacks: list[Hear] = []
        self.dropped: Counter[str] = Counter()
        self._inbox, self._max_bytes, self._sender = inbox, max_bytes, sender
        self._waiting: deque[Arrival] = deque(maxlen=inbox.depth)
        self._spent, self._since = 0.0, 0.0  # processor time, since that steady time

    def read(self, now: int | None) -> None:
        """Call back with the waiting messages. `now`, if given, replaces their times of arrival."""
        if (steady := time.monotonic()) - self._since > TICK / 2:
            self._spent, self._since = 0.0, steady
        share, behind = SHARE * len(self.callbacks), bool(self._waiting)
        if self._spent > share:
            return
        self._fetch()
        if not self._waiting:
            return
        if behind and self._sender:
            self._keep_newest(self._sender)
        began = time.thread_time() - self._spent
        while self._waiting and self._spent <= share:
            when, _, raw = self._waiting.popleft()
            try:
                for hear in self.callbacks:
                    hear(raw, when if now is None else now)
            except MessageError:
                self.dropped["invalid"] += 1
            self._spent = time.thread_time() - began

    def _fetch(self) -> None:
        """Move messages out of the inbox, up to about `MAX_FETCHED` bytes."""
        room = max(MAX_FETCHED, self._max_bytes)
        for arrival in self._inbox.take():
            if len(arrival.raw) <= self._max_bytes:
                self._waiting.append(arrival)
            else:
                self.dropped["too large"] += 1
            if (room := room - len(arrival.raw)) < 0:
                return

    def _keep_newest(self, sender: Sender) -> None:
        """Keep each sender's newest message, shuffled so that no sender is always last."""
        newest = list({sender(arrival.raw): arrival for arrival in self._waiting}.values())
        random.shuffle(newest)
        self.dropped["in a flood"] += len(self._waiting) - len(newest)
        self._waiting = deque(newest, self._inbox.depth)
