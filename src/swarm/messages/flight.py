"""The messages that pace a flight and make it auditable. Each is one DiagnosticStatus."""

import json
from enum import Enum
from typing import Any, Literal, NamedTuple

from swarm.messages.cdr import MessageError
from swarm.messages.status import Status, decode_statuses, encode_statuses, parsing

FORMAT = "1"
UNDESCRIBED = -1  # the revision of a drone that has not been heard on /fleet


class FlightState(NamedTuple):
    """/flight: what the simulator is flying, and how far it has come."""

    stamp: int
    state: Literal["waiting", "flying", "finished"]
    scenario: str
    """The scenario file's text."""
    seed: int
    model_sha256: str
    states: int
    """How many messages it has sent on /truth."""
    notes: dict[str, Any]
    """What the simulator adds to the monitor's summary."""


class Decision(NamedTuple):
    """/NAME/decision: what a pilot used on one tick, and why it did as it did."""

    stamp: int
    reason: str
    phase: str
    revision: int
    """Of its own description, after the tick."""
    odometry: int
    """The stamp of the odometry."""
    echo: float
    """s; the stamp of the newest of its own broadcasts that had come back."""
    goal: tuple[float, float, float] | None
    map: int
    """The CRC-32 of the map message; 0 for none."""
    held: bool
    margin: float
    heard: dict[str, tuple[int, int]]
    """For each neighbor, the stamp of its broadcast and the revision of its description."""
    signals: dict[str, Any] | None = None
    """The agent's other inputs. Bags of release 0.1.0 lack them."""
    state: dict[str, Any] | None = None
    """About once a second: the agent's snapshot from before the tick."""
    helm: dict[str, Any] | None = None
    """In an aircraft's bags of release 0.1.0: its reference, and what its mission asked for."""
    cause: str | None = None
    """The neighbor for which a safeguard acted."""


class Gate(NamedTuple):
    """/NAME/gate, in lockstep: a pilot may decide once it has had this many messages in all."""

    stamp: int
    messages: int


def encode_flight(flight: FlightState) -> bytes:
    """A message for /flight."""
    values = flight._asdict() | {"notes": json.dumps(flight.notes)}
    del values["stamp"]
    return encode_record("flight", flight.stamp, flight.state, values)


def decode_flight(raw: bytes) -> FlightState:
    """Read a message from /flight."""
    with parsing():
        stamp, values = decode_record(raw)
        return FlightState(
            stamp,
            values["state"],
            values["scenario"],
            int(values["seed"]),
            values["model_sha256"],
            int(values["states"]),
            json.loads(values["notes"]),
        )


def encode_decision(decision: Decision) -> bytes:
    """A message for /NAME/decision."""
    used = {key: value for key, value in decision._asdict().items() if value is not None}
    used["goal"] = decision.goal
    stamp, reason = used.pop("stamp"), used.pop("reason")
    heard = json.dumps(used.pop("heard"), separators=(",", ":"))
    values = {
        "reason": reason,
        "used": json.dumps(used, default=_plain),
        "heard": heard,
    }
    return encode_record("decision", stamp, reason, values)


def decode_decision(raw: bytes, heard: bool = True) -> Decision:
    """Read a message from /NAME/decision; without `heard`, all but its list of neighbors."""
    with parsing():
        stamp, values = decode_record(raw)
        used, neighbors = json.loads(values["used"]), json.loads(values["heard"] if heard else "{}")
        return Decision(stamp, values["reason"], **used, heard=neighbors)


def _plain(value: Enum | set) -> Any:
    return value.value if isinstance(value, Enum) else sorted(value)


def encode_gate(gate: Gate) -> bytes:
    """A message for /NAME/gate."""
    return encode_record("gate", gate.stamp, "", {"messages": gate.messages})


def decode_gate(raw: bytes) -> Gate:
    """Read a message from /NAME/gate."""
    with parsing():
        stamp, values = decode_record(raw)
        return Gate(stamp, int(values["messages"]))


def encode_record(name: str, stamp: int, message: str, values: dict[str, Any]) -> bytes:
    """One status that carries the version of its format."""
    return encode_statuses(stamp, [Status(name, 0, message, {"format": FORMAT, **values})])


def decode_record(raw: bytes) -> tuple[int, dict[str, Any]]:
    """The stamp and values of what `encode_record` wrote."""
    stamp, statuses = decode_statuses(raw)
    values = dict(statuses[0].values) if statuses else {}
    if (found := values.get("format")) != FORMAT:
        raise MessageError(f"its format is {found!r:.40}; this version reads {FORMAT!r}")
    return stamp, values
