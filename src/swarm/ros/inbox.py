"""Subscriptions that wake nobody, and are read when their messages are needed.

An executor queues every message ahead of the timers, so a flood would hold up the next command.
Humble's also takes only one message of a topic each time that it wakes.
"""

import random
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from swarm.messages.cdr import MessageError
from swarm.world.records import TICK

MAX_BYTES = 65_536  # of any message but a map
MAX_FETCHED = 8_000_000  # bytes, in one reading
SHARE = 0.02  # s of processor time in each tick, for one subscription of one node

Hear = Callable[[bytes, int], None]
"""Is given a message, and the stamp of its arrival."""
Sender = Callable[[bytes], Hashable]
"""Tells whose a message is."""


class Arrival(NamedTuple):
    """A serialized message, and when it came, in ns since 1970."""

    time: int
    topic: str
    raw: bytes


class Inbox:
    """Messages wait here, up to the depth of the subscription's queue."""

    def __init__(self, subscription: Any) -> None:
        self.subscription = subscription
        self.depth: int = subscription.qos_profile.depth
        self._topic: str = subscription.topic_name

    def take(self) -> Iterator[Arrival]:
        """What has come, oldest first. It ends however fast more comes."""
        handle, kind = self.subscription.handle, self.subscription.msg_type
        when = 0
        with handle:
            for _ in range(self.depth):
                if not (taken := handle.take_message(kind, True)):
                    return
                # Not every DDS gives the time, and one that was sent again comes out of turn.
                when = max(when, taken[1]["received_timestamp"] or time.time_ns())
                yield Arrival(when, self._topic, taken[0])


class BudgetedReader:
    """Reads an inbox to its `hearers`, within a share of the processor.

    In a flood it reads only the newest message of each `sender`, if it can tell them apart.
    """

    def __init__(self, inbox: Inbox, max_bytes: int, sender: Sender | None) -> None:
        self.hearers: list[Hear] = []
        self.dropped: Counter[str] = Counter()
        self._inbox, self._max_bytes, self._sender = inbox, max_bytes, sender
        self._waiting: deque[Arrival] = deque(maxlen=inbox.depth)
        self._spent, self._since = 0.0, 0.0  # processor time, since that steady time

    def read(self, now: int | None) -> None:
        """Hand out what has come. `now` stands for the time of arrival, on a simulator's clock."""
        if (steady := time.monotonic()) - self._since > TICK / 2:
            self._spent, self._since = 0.0, steady
        share, behind = SHARE * len(self.hearers), bool(self._waiting)
        if self._spent > share:
            return
        self._fetch()
        if not self._waiting:
            return
        if behind and self._sender:
            self._thin(self._sender)
        began = time.thread_time() - self._spent
        while self._waiting and self._spent <= share:
            when, _, raw = self._waiting.popleft()
            try:
                for hear in self.hearers:
                    hear(raw, when if now is None else now)
            except MessageError:
                self.dropped["invalid"] += 1
            self._spent = time.thread_time() - began

    def _fetch(self) -> None:
        """Take what has come, but no more than a bounded number of bytes."""
        room = max(MAX_FETCHED, self._max_bytes)
        for arrival in self._inbox.take():
            if len(arrival.raw) <= self._max_bytes:
                self._waiting.append(arrival)
            else:
                self.dropped["too large"] += 1
            if (room := room - len(arrival.raw)) < 0:
                return

    def _thin(self, sender: Sender) -> None:
        """Keep each sender's newest, in an order by which none is left out tick after tick."""
        newest = list({sender(arrival.raw): arrival for arrival in self._waiting}.values())
        random.shuffle(newest)
        self.dropped["in a flood"] += len(self._waiting) - len(newest)
        self._waiting = deque(newest, self._inbox.depth)
