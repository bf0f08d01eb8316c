"""Sends the page's orders, and keeps what came of them."""

import time
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from swarm.common.words import listed
from swarm.dispatch.fleet_client import FleetClient
from swarm.messages.protocol import Order
from swarm.onboard.orders import OrderWords

MAX_LISTED = 30  # orders; the newest
MAX_SENDING = 256  # orders that are repeated at once, each for up to 4 s


@dataclass
class _Entry:
    time: float
    text: str
    last: Order
    """Of the orders that it consists of."""
    outcome: dict[str, Any] | None = None


class OrderLog:
    """Each order is repeated by a thread of its own, so that a hold never waits for another."""

    def __init__(self, client: FleetClient) -> None:
        self._client = client
        self._entries: deque[_Entry] = deque(maxlen=MAX_LISTED)
        self._senders = ThreadPoolExecutor(MAX_SENDING)

    def give(self, words: OrderWords) -> str:
        """Begin to send an order, and return its id. Raises `InputError` if it makes no sense."""
        orders = self._client.compose(words)
        entry = _Entry(time.time(), _in_words(words), orders[-1])
        self._entries.appendleft(entry)
        self._senders.submit(self._deliver, entry, orders)
        return entry.last.id

    def entries(self) -> list[dict[str, Any]]:
        """Newest first, each with the answers so far."""
        return [
            {"id": entry.last.id, "time": entry.time, "text": entry.text}
            | (entry.outcome or _outcome(entry.last, self._client.view.answers(entry.last.id)))
            for entry in self._entries.copy()
        ]

    def close(self) -> None:
        """Wait for the orders that are being sent, so that a last one is not lost."""
        self._senders.shutdown()

    def _deliver(self, entry: _Entry, orders: Sequence[Order]) -> None:
        entry.outcome = _outcome(entry.last, self._client.deliver(orders).answers)


def _in_words(words: OrderWords) -> str:
    goal = f" to ({', '.join(f'{each:g}' for each in words.to)})" if words.to else ""
    file = f": {words.file.name}" if words.file else ""
    return f"{words.verb} {listed(list(words.drones)) or 'all'}{goal}{file}"


def _outcome(order: Order, answers: Mapping[str, str]) -> dict[str, Any]:
    """The drones that gave each answer. None stands for those that have yet to give one."""
    groups: dict[str | None, list[str]] = defaultdict(list)
    for name in order.drones:
        groups[answers.get(name)].append(name)
    return {
        "waiting": listed(groups.pop(None, [])),
        "accepted": listed(groups.pop("", [])),
        "refusals": [{"drones": listed(names), "why": why} for why, names in groups.items()],
    }
