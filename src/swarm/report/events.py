"""The events of a flight that a report lists, gravest first."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from swarm.world.records import Record

LISTED = 500  # events that the table shows at once
RESERVED = 50  # of those, for the closest encounters, and again for each of orders, faults and gaps

_SIDES = {True: "lawful", False: "wrong side", None: "no side"}
_OUTCOMES = {"acr_conflict": "ACR conflict"}
_CONTACTS = ("collision", "downwash", "near_miss", "fall")  # a pair that had one did not pass


@dataclass
class FlightEvent:
    """Something that happened to some drones, which are given as rows of the roster."""

    time: float
    kind: str
    """encounter, violation, closest, order, fault or unobserved."""
    outcome: str
    text: str
    drones: list[int]
    distance: float | None = None
    """m; how close a pair came."""
    end: float | None = None
    """Of a fault or an unobserved span; infinite if it lasts."""
    bad: bool = False
    """Whether it breaks a rule."""
    contact: bool = False
    """Whether it is a collision, a near miss, a fall, or a flight through downwash."""
    encounter: str | None = None
    """How a pair met and passed."""
    fault: dict[str, str] | None = None


def ranked_events(
    summary: dict[str, Any], names: list[str], closest: Record, logged: Sequence[FlightEvent]
) -> list[FlightEvent]:
    """The events of a monitor's summary, the `closest` GAP record and a log, gravest first.

    Collisions lead, then other broken rules; within each, the pairs that came closest. Each other
    kind of event has `RESERVED` places among the first `LISTED`.
    """
    rows = {name: row for row, name in enumerate(names)}
    judged = _judged(summary, rows)
    judged.sort(key=lambda e: (not e.contact, not e.bad, e.distance or 0.0))
    others = [*logged, *(_unobserved(gap, rows) for gap in summary.get("gaps", ()))]
    kinds: dict[str, list[FlightEvent]] = defaultdict(list)
    for event in others:
        kinds[event.kind].append(event)
    passes = (event for event in judged if event.kind == "encounter")
    kinds["encounter"] = sorted(passes, key=lambda event: event.distance or 0.0)
    reserved = [event for events in kinds.values() for event in events[:RESERVED]]
    if math.isfinite(closest["gap"]):
        time, gap, a, b = closest.item()
        pair = f"{names[a]} and {names[b]}"
        reserved.insert(0, FlightEvent(time, "closest", "closest approach", pair, [a, b], gap))
    broken = [event for event in judged if event.bad]
    return list({id(each): each for each in [*reserved, *broken, *others, *judged]}.values())


def _judged(summary: dict[str, Any], rows: dict[str, int]) -> list[FlightEvent]:
    """Encounters and violations. A violation has the least distance of its pair's encounter."""
    passes: dict[frozenset[str], list[FlightEvent]] = defaultdict(list)
    for met in summary["encounters"]:
        passes[frozenset(met["drones"])].append(_encounter(met, rows))
    events, spoiled = [], set()
    for found in summary["violations"]:
        if (kind := found["kind"]) == "wrong_side":  # which its encounter says
            continue
        outcome = _OUTCOMES.get(kind, kind.replace("_", " "))
        drones = [rows[name] for name in found["drones"] if name in rows]
        event = FlightEvent(found["time"], "violation", outcome, found["message"], drones, bad=True)
        event.contact = kind in _CONTACTS
        events.append(event)
        if candidates := passes.get(frozenset(found["drones"])):
            during = min(candidates, key=lambda each: abs(each.time - event.time))
            event.distance = during.distance
            if event.contact:
                event.encounter = outcome
                spoiled.add(id(during))
    return events + [each for pair in passes.values() for each in pair if id(each) not in spoiled]


def _encounter(met: dict[str, Any], rows: dict[str, int]) -> FlightEvent:
    kind, side = met["kind"].replace("_", "-"), _SIDES[met["compliant"]]
    return FlightEvent(
        met["time"],
        "encounter",
        side,
        f"{' and '.join(met['drones'])}: {kind}",
        [rows[name] for name in met["drones"]],
        met["distance"],
        bad=met["compliant"] is False,
        encounter=f"{kind}, {side}",
    )


def _unobserved(gap: dict[str, Any], rows: dict[str, int]) -> FlightEvent:
    name, start, end = gap["drone"], gap["start"], gap["end"]
    text = f"{name}, for {end - start:.1f} s"
    return FlightEvent(start, "unobserved", "unobserved", text, [rows[name]], end=end)
