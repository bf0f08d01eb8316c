"""What a flight's tracks do not show: why each drone flew as it did, orders, faults and marks."""

import math
from array import array
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Literal, NamedTuple

from swarm.common.words import listed
from swarm.messages.faults import CLEARED, REMEDIES, Fault
from swarm.messages.mission import MissionProgress
from swarm.messages.protocol import Order
from swarm.report.events import FlightEvent
from swarm.world.other_aircraft import AircraftTrack

MAX_CHANGES = 200_000
MAX_EVENTS = 10_000  # orders and faults
MAX_MARK_SAMPLES = 50_000
MAX_MARKS = 1000


class Mark(NamedTuple):
    """Something that moves on the map, and is no drone of the flight."""

    kind: Literal["aircraft", "leader", "slot"]
    name: str
    """Of the aircraft, or of the drone whose slot it is."""


class FlightLog:
    """Takes a flight's news, each drone's in order of time. Names that it lacks are passed over."""

    def __init__(self, names: Sequence[str]) -> None:
        self.events: list[FlightEvent] = []
        self.times, self.drones, self.entries = array("d"), array("I"), array("I")
        """At `times[i]`, drone `drones[i]` took on the field and value numbered `entries[i]`."""
        self.numbers: dict[tuple[str, Hashable], int] = {}
        self.marks: dict[Mark, list[tuple[float, ...]]] = {}
        """Rows of (time, x, y, z)."""
        self.mark_period = 0.09
        """s; a mark's samples are at least this far apart."""
        self.full_at: float | None = None
        """The time from which changes or events were no longer kept."""
        self._rows = {name: row for row, name in enumerate(names)}
        self._fields: dict[tuple[int, str], Hashable] = {}
        self._faults: dict[str, dict[Fault, FlightEvent]] = defaultdict(dict)
        self._samples = 0

    def update(self, time: float, name: str, **fields: Hashable) -> None:
        """Note any of a drone's reason, cause, stage, goal, route, mission and battery."""
        row = self._rows.get(name, -1)
        for field, value in fields.items() if row >= 0 and self.full_at is None else ():
            if self._fields.get((row, field)) != value:
                self._change(time, row, field, value)
        if len(self.times) >= MAX_CHANGES:
            self._fill_up(time)

    def order(self, time: float, order: Order, answers: Mapping[str, str]) -> None:
        """Note an order, and each drone's refusal; an empty one is obedience."""
        refusals = "; ".join(f"{name}: {why}" for name, why in answers.items() if why)
        if order.part and order.part.index < order.part.count - 1 and not refusals:
            return  # an upload is listed once
        words = describe_order(order)
        outcome, text = ("refused", f"{words}: {refusals}") if refusals else ("order", words)
        rows = [self._rows[name] for name in answers if name in self._rows]
        self._add(FlightEvent(time, "order", outcome, text, rows))

    def faults(self, time: float, name: str, faults: Mapping[Fault, str]) -> None:
        """Note all the faults that a drone has. One that flickers counts once."""
        latest = self._faults[name]
        for fault, event in latest.items():
            if fault not in faults and event.end == math.inf:
                event.end = time
        for fault, detail in faults.items() if name in self._rows else ():
            if fault not in latest or time - (latest[fault].end or 0.0) > CLEARED:
                text = f"{name}: {fault.value}: {detail}"
                latest[fault] = FlightEvent(time, "fault", "fault", text, [self._rows[name]])
                latest[fault].fault = describe_fault(fault, detail)
                self._add(latest[fault])
            latest[fault].end = math.inf

    def mark(self, time: float, mark: Mark, place: Sequence[float]) -> None:
        """Note the (x, y, z) of a mark. Past `MAX_MARK_SAMPLES`, every other sample is dropped."""
        if mark not in self.marks and len(self.marks) >= MAX_MARKS:
            return
        rows = self.marks.setdefault(mark, [])
        if not rows or time - rows[-1][0] >= self.mark_period:
            rows.append((time, *place))
            self._samples += 1
        if self._samples > MAX_MARK_SAMPLES:
            self.marks = {each: rows[::2] for each, rows in self.marks.items()}
            self._samples = sum(map(len, self.marks.values()))
            self.mark_period *= 2

    def aircraft(self, time: float, track: AircraftTrack) -> None:
        """Note where a report has another aircraft."""
        self.mark(time, Mark("aircraft", track.label), track.position)

    def progress(self, time: float, name: str, progress: MissionProgress) -> None:
        """Note how far a drone is in its mission, if it has one."""
        self.update(time, name, mission=str(progress) if progress.checksum else None)

    def _change(self, time: float, row: int, field: str, value: Hashable) -> None:
        self._fields[row, field] = value
        self.times.append(time)
        self.drones.append(row)
        self.entries.append(self.numbers.setdefault((field, value), len(self.numbers)))

    def _add(self, event: FlightEvent) -> None:
        if len(self.events) < MAX_EVENTS:
            self.events.append(event)
        else:
            self._fill_up(event.time)

    def _fill_up(self, time: float) -> None:
        """Stop, and say of every field that it is unknown from now on."""
        if self.full_at is None:
            self.full_at = time
            for row, field in list(self._fields):
                self._change(time, row, field, None)


def describe_order(order: Order) -> str:
    """An order in a few words, such as `goto a, to (20.0, 35.0)`."""
    goal = f", to ({', '.join(f'{each:.1f}' for each in order.goal)})" if order.goal else ""
    return f"{order.verb.value} {order.absent or listed(list(order.drones))}{goal}"


def describe_fault(fault: Fault, detail: str) -> dict[str, str]:
    """A fault as the drone panel shows it."""
    return {"name": fault.value, "detail": detail, "remedy": REMEDIES.get(fault, "")}
