"""Tells a report's log what bags of swarm's own topics say of reasons, orders and faults."""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from swarm.analysis.bags import Bag, Topic
from swarm.messages import protocol
from swarm.messages.cdr import SECOND, MessageError, Reader
from swarm.messages.faults import Fault, Faults
from swarm.messages.flight import decode_decision
from swarm.messages.mission import MissionProgress, decode_plan
from swarm.messages.reference import decode_reference
from swarm.messages.status import decode_statuses, parsing
from swarm.report.airspace import Route, route_of
from swarm.report.flight_log import FlightLog, Mark
from swarm.world.formation import LEADER

QUIET_PERIOD = 1.0  # s between the decisions that are read whole while no safeguard acts

_FAULTS = {fault.value: fault for fault in Fault}


class BagLogger:
    """`read` each bag in order of time, then call `finish`. A malformed message is passed over.

    `clock` gives the flight's time for a time in s on the clock of the named drone.
    """

    def __init__(self, log: FlightLog, clock: Callable[[float, str], float]) -> None:
        self._log, self._clock = log, clock
        self._decided: dict[str, tuple[float, str]] = {}
        self._diagnosed: dict[str, float] = {}
        self._faults: dict[str, dict[str, Faults]] = defaultdict(dict)  # by drone and node
        self._orders: dict[str, tuple[float, protocol.Order]] = {}
        self._routes: dict[tuple[str, int], Route] = {}
        self._answers: dict[str, dict[str, str]] = defaultdict(dict)
        self._handlers = {
            "/orders": self._order,
            "/answers": self._answer,
            "/diagnostics": self._diagnostics,
            "/reference": self._reference,
        }
        self._own_handlers = {"decision": self._decision, "mission": self._mission}

    def read(self, bag: Bag) -> None:
        """Log the messages of one bag."""
        for topic, _, raw in bag.rows(self._wants):
            with suppress(MessageError), parsing():
                if topic.name in self._handlers:
                    self._handlers[topic.name](raw)
                else:
                    name, _, kind = topic.name[1:].rpartition("/")
                    self._own_handlers[kind](name, raw)

    def finish(self) -> None:
        """Log the orders, each with the answers that were recorded."""
        for time, order in self._orders.values():
            self._log.order(time, order, dict.fromkeys(order.drones, "") | self._answers[order.id])

    def _wants(self, topic: Topic) -> bool:
        named = topic.name in self._handlers or topic.name.rpartition("/")[2] in self._own_handlers
        return named and topic.encoding == "cdr"

    def _decision(self, name: str, raw: bytes) -> None:
        stamp, reason = _peek(raw)
        time, (last, before) = self._time(stamp, name), self._decided.get(name, (-math.inf, ""))
        if time > last + (QUIET_PERIOD if reason == before == "none" else 0.0):
            self._decided[name] = time, reason
            decision = decode_decision(raw, heard=False)
            goal = decision.goal and tuple(round(float(each), 3) for each in decision.goal)
            if all(map(math.isfinite, goal or ())):
                self._log.update(time, name, reason=reason, cause=decision.cause or "", goal=goal)

    def _diagnostics(self, raw: bytes) -> None:
        stamp, statuses = decode_statuses(raw)
        name, _, rest = statuses[0].name.partition("/")
        node, time = rest.partition(": ")[0], self._time(stamp, name)
        if not node or time < self._diagnosed.get(name, -math.inf):  # another bag has had it
            return
        self._diagnosed[name] = time
        found = ((_FAULTS.get(each.name.partition(": ")[2]), each) for each in statuses)
        nodes = self._faults[name]
        nodes[node] = {fault: each.message for fault, each in found if fault and each.level}
        self._log.faults(time, name, {f: why for own in nodes.values() for f, why in own.items()})
        if rest == "pilot":
            battery = statuses[0].values["battery"]
            battery = None if battery == "None" else round(float(battery))
            self._log.update(time, name, stage=statuses[0].message, battery=battery)
            progress = MissionProgress.of(statuses[0].values)
            self._log.progress(time, name, progress)
            self._log.update(time, name, route=self._routes.get((name, progress.checksum)))

    def _mission(self, name: str, raw: bytes) -> None:
        plan = decode_plan(raw)
        self._routes[name, plan.checksum] = route_of(plan, None)

    def _order(self, raw: bytes) -> None:
        order = protocol.decode(raw, protocol.Order)
        self._orders.setdefault(order.id, (self._time(Reader(raw).time(), order.drones[0]), order))

    def _answer(self, raw: bytes) -> None:
        answer = protocol.decode(raw, protocol.Answer)
        self._answers[answer.order][answer.drone] = answer.refusal

    def _reference(self, raw: bytes) -> None:
        reference = decode_reference(raw)
        for name, slot in reference.slots.items():
            mark = Mark("leader", "") if name == LEADER else Mark("slot", name)
            self._log.mark(self._time(reference.stamp, name), mark, slot[:3])

    def _time(self, stamp: int, name: str) -> float:
        return self._clock(stamp / SECOND, name)


def _peek(raw: bytes) -> tuple[int, str]:
    """The stamp and the reason of a decision, without the cost of decoding the rest."""
    message = Reader(raw)
    stamp, _ = message.header()
    message.length()
    message.numbers("B")
    message.text()
    return stamp, message.text()
