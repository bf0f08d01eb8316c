"""An aircraft's own records as ROS messages, and back."""

from collections.abc import Mapping

from swarm.autopilot import frames
from swarm.autopilot.faults import BRAKING, Fault, Faults
from swarm.autopilot.frames import Quaternion, Vector
from swarm.autopilot.records import Craft, Estimate, Order, Request
from swarm.messages.cdr import Reader, Writer
from swarm.messages.status import Level, Status, decode_statuses, encode_statuses, parsing

CLEARED = 3.0  # s for which a fault that has gone is still reported, as OK

_LISTS = {"drones", "goal", "start"}


def encode_estimate(stamp: int, name: str, estimate: Estimate, accuracy: float) -> bytes:
    """An Odometry with the full attitude, and the accuracy as the variance of x and y."""
    w, x, y, z = estimate.orientation
    covariance = [0.0] * 36
    covariance[0] = covariance[7] = accuracy**2
    message = Writer().header(stamp).text(name).numbers("d", *estimate.position, x, y, z, w)
    message.numbers("d", *covariance, *frames.to_body(estimate.orientation, estimate.velocity))
    return message.numbers("d", *estimate.spin, *[0.0] * 36).done()


def decode_pose(raw: bytes) -> tuple[Vector, Quaternion]:
    """A PoseStamped from motion capture, whose frame is the shared one by any name."""
    message = Reader(raw)
    message.header()
    east, north, up, x, y, z, w = message.numbers("d", 7)
    return (east, north, up), (w, x, y, z)


def encode_craft(stamp: int, craft: Craft) -> bytes:
    """A message for NAME/autopilot. Each fault is a status after the first."""
    values = craft.model_dump(mode="json", exclude={"faults"}, exclude_none=True)
    faults = [Status(fault.value, Level.ERROR, detail) for fault, detail in craft.faults.items()]
    return encode_statuses(stamp, [Status("autopilot", values=values), *faults])


def decode_craft(raw: bytes) -> Craft:
    """Read a message from NAME/autopilot."""
    with parsing():
        first, *rest = decode_statuses(raw)[1]
        faults = {status.name: status.message for status in rest}
        return Craft.model_validate({**first.values, "faults": faults})


def encode_request(stamp: int, request: Request) -> bytes:
    """A message for NAME/request: one status, named after the request."""
    return encode_statuses(stamp, [Status(request.value)])


def decode_request(raw: bytes) -> Request:
    """Read a message from NAME/request."""
    with parsing():
        (status,) = decode_statuses(raw)[1]
        return Request(status.name)


def encode_order(stamp: int, order: Order) -> bytes:
    """A message for /orders: one status, named after the verb. Lists are joined by spaces."""
    fields = order.model_dump(exclude={"verb"}, exclude_none=True)
    values = {
        key: " ".join(map(str, value)) if isinstance(value, tuple) else value
        for key, value in fields.items()
    }
    return encode_statuses(stamp, [Status(order.verb.value, values=values)])


def decode_order(raw: bytes) -> Order:
    """Read a message from /orders."""
    with parsing():
        (status,) = decode_statuses(raw)[1]
        lists = {key: status.values[key].split() for key in _LISTS & status.values.keys()}
        return Order.model_validate({**status.values, **lists, "verb": status.name})


class FaultBoard:
    """Shows each fault of a node as a status of its own, such as `a/pilot: low battery`."""

    def __init__(self, drone: str, node: str) -> None:
        self.faults: Faults = {}
        self._drone, self._prefix = drone, f"{drone}/{node}: "
        self._gone: dict[Fault, float] = {}

    def update(self, faults: Faults, now: float) -> bool:
        """Take the present faults. Returns whether one has come or gone."""
        changed = faults.keys() != self.faults.keys()
        gone = self._gone | dict.fromkeys(self.faults, now)
        self._gone = {f: at for f, at in gone.items() if f not in faults and now - at < CLEARED}
        self.faults = faults
        return changed

    def statuses(self) -> list[Status]:
        """For /diagnostics."""
        errors = BRAKING | {Fault.STALE_PILOT}
        shown: Mapping[Fault, tuple[Level, str]] = dict.fromkeys(self._gone, (Level.OK, "")) | {
            fault: (Level.ERROR if fault in errors else Level.WARN, detail)
            for fault, detail in self.faults.items()
        }
        return [
            Status(self._prefix + fault.value, level, detail or "cleared", {}, self._drone)
            for fault, (level, detail) in shown.items()
        ]
