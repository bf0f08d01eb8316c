"""The medium of a rehearsal: it carries the relays' datagrams, late or not at all."""

import heapq
import itertools
import random
from collections.abc import Callable, Iterable


class Medium:
    """Each datagram takes `delay` s, and each receiver loses the share `loss`."""

    def __init__(self, stations: Iterable[str], delay: float, loss: float, seed: int) -> None:
        self.delay, self.loss = delay, loss
        self.down: set[str] = set()
        """The stations whose radios neither send nor receive."""
        self.cut: set[tuple[str, str]] = set()
        """The pairs of a sender and a receiver between which nothing gets through."""
        self._stations, self._random = list(stations), random.Random(seed)
        self._serial = itertools.count()
        self._in_flight: list[tuple[float, int, list[str], bytes]] = []

    def send(self, sender: str, datagrams: list[bytes], now: float) -> None:
        """Broadcast datagrams."""
        for datagram in () if sender in self.down else datagrams:
            others = (name for name in self._stations if name != sender)
            reached = [name for name in others if self._random.random() >= self.loss]
            reached = [name for name in reached if (sender, name) not in self.cut]
            arrival = now + self.delay
            heapq.heappush(self._in_flight, (arrival, next(self._serial), reached, datagram))

    def deliver(self, now: float, receive: Callable[[str, bytes], None]) -> None:
        """Give `receive` each receiver and datagram whose time has come."""
        while self._in_flight and self._in_flight[0][0] <= now + 1e-9:
            _, _, reached, datagram = heapq.heappop(self._in_flight)
            for name in reached:
                if name not in self.down:
                    receive(name, datagram)
