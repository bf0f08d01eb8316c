"""Turns standard services and topics into orders, which are what crosses the radio."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import NavSatFix
from std_msgs.msg import Empty, String
from std_srvs.srv import Trigger

from swarm.common.errors import InputError
from swarm.dispatch.fleet_client import FleetClient
from swarm.messages import protocol
from swarm.messages.cdr import MessageError
from swarm.messages.faults import Fault, FaultDiagnostics
from swarm.messages.freshness import SIMULATED, Playback, Repeats
from swarm.messages.motion import GOAL_TOPICS, decode_goal
from swarm.messages.protocol import Order, OrderType
from swarm.messages.status import Status
from swarm.messages.typestore import decode_string
from swarm.onboard import orders
from swarm.onboard.orders import NO_ANSWER
from swarm.ros import host
from swarm.ros.console import Console
from swarm.ros.node import SwarmNode, best_effort
from swarm.world.fleet import load_fleet
from swarm.world.records import TICK

PATIENCE = 1.5  # s for which an order is repeated
PULSE = 0.6  # s without a beat, after which the monitor is lost
SERVICES = (
    OrderType.TAKEOFF,
    OrderType.HOLD,
    OrderType.RETURN,
    OrderType.LAND,
    OrderType.RESUME,
    OrderType.START,
)

Decode = Callable[[bytes], orders.Place]


class DispatcherNode(SwarmNode):
    """Serves /fleet/order/VERB for all, and /NAME/order/VERB for one."""

    def __init__(self) -> None:
        super().__init__("dispatcher")
        self._fleet = fleet = load_fleet(self.parameter("fleet", "", "The fleet file."))
        self._console = Console()
        self._client = FleetClient(fleet, self._console)
        self._board = FaultDiagnostics("ground", "dispatcher")
        self._beat = time.monotonic()
        self._playback = Playback()
        self._deaf = 0.0  # s spent waiting for answers, in which no repeat could be heard
        self._repeats: dict[str, Repeats] = defaultdict(
            lambda: Repeats(lambda: time.monotonic() - self._deaf)
        )
        for scope, drones in {"fleet": fleet.names, **{n: [n] for n in fleet.names}}.items():
            for verb in SERVICES:
                serve = partial(self._serve, verb, tuple(drones))
                self.create_service(Trigger, f"/{scope}/order/{verb.value}", serve)
            if fleet.origin:
                self._take_goals(NavSatFix, f"/{scope}/goal_fix", drones, self._decode_fix)
        for topic, axes in GOAL_TOPICS.items():
            decode = partial(decode_goal, axes=axes)
            self._take_goals(PoseStamped, f"/fleet/{topic}", fleet.names, decode)
        self.reader(DiagnosticArray, "/fleet", self._on_fleet)
        self.reader(DiagnosticArray, "/orders", self._on_order)
        self.reader(String, "/fleet/excuse", self._on_excuse)
        self.reader(Empty, "/monitor/pulse", self._on_pulse, best_effort(1))
        self.every(TICK, self._watch, steady=True)

    def health(self) -> list[Status]:
        """Whether the monitor is there."""
        return self._board.statuses()

    def close(self) -> None:
        """See `SwarmNode`."""
        self._console.destroy_node()

    def _take_goals(self, kind: type, topic: str, drones: list[str], decode: Decode) -> None:
        self.reader(kind, topic, partial(self._on_goal, topic, drones, decode), best_effort(1))

    def _give(self, order: Order) -> dict[str, str]:
        began = time.monotonic()
        answers = self._client.send(order, PATIENCE)
        self._beat = time.monotonic()  # no beat could be heard meanwhile
        self._deaf += self._beat - began
        if refusals := _refusals(answers):
            self.get_logger().warning(f"{order.verb.value}: {refusals}")
        return answers

    def _serve(self, verb: OrderType, drones: tuple[str, ...], _: Any, response: Any) -> Any:
        refusals = _refusals(self._give(Order(verb=verb, drones=drones)))
        response.success, response.message = not refusals, refusals or "accepted"
        return response

    def _send_to(self, drones: list[str], goal: orders.Place) -> bool:
        """Returns whether any drone may have taken the goal."""
        if len(drones) == 1:
            order = orders.goto(drones, goal)
        else:
            order = orders.formation(self._fleet, drones, goal, self._client.view.poses())
        answers = self._give(order.model_copy(update={"streamed": True}))
        return any(why in ("", NO_ANSWER) for why in answers.values())

    def _decode_fix(self, raw: bytes) -> orders.Place:
        fix = deserialize_message(raw, NavSatFix)
        return orders.on_map(self._fleet, fix.latitude, fix.longitude)

    def _on_goal(self, topic: str, drones: list[str], decode: Decode, raw: bytes) -> None:
        try:
            if self.count_publishers("/flight"):
                raise MessageError(SIMULATED)
            if cause := self._playback.refusal(raw, self.now()):
                raise MessageError(cause)
            if (goal := decode(raw)) in self._repeats[topic] or self._send_to(drones, goal):
                self._repeats[topic].note(goal)
        except (InputError, MessageError) as error:
            self.get_logger().warning(f"a goal on {topic} was refused: {error}")

    def _on_excuse(self, raw: bytes) -> None:
        try:
            if cause := self._playback.doubt():
                raise MessageError(cause)
            absent = decode_string(raw)
            self._give(orders.excuse(self._fleet.names, [absent], absent))
        except (InputError, MessageError) as error:
            self.get_logger().warning(f"an excuse was refused: {error}")

    def _on_fleet(self, raw: bytes) -> None:
        self._playback.witness(raw, self.now())

    def _on_order(self, raw: bytes) -> None:
        """After `resume`, the goal of a publisher that was left running counts again."""
        with suppress(MessageError):
            if protocol.decode(raw, Order).verb is OrderType.RESUME:
                self._repeats.clear()

    def _on_pulse(self, _: bytes) -> None:
        self._beat = time.monotonic()

    def _watch(self) -> None:
        now = time.monotonic()
        faults = {Fault.LOST_MONITOR: "it is silent"} if now - self._beat > PULSE else {}
        if self._board.update(faults, now):
            self.alert()


def _refusals(answers: dict[str, str]) -> str:
    return "; ".join(f"{name}: {why}" for name, why in answers.items() if why)


def main() -> None:
    """Run the dispatcher."""
    host.run(lambda: [DispatcherNode()])


if __name__ == "__main__":
    main()
