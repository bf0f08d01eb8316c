"""Turns standard services and topics into orders, which are what crosses the radio."""

import time
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import NavSatFix
from std_msgs.msg import Empty, String
from std_srvs.srv import Trigger

from swarm.autopilot import orders, wire
from swarm.autopilot.faults import Fault
from swarm.autopilot.fleet import load_fleet
from swarm.autopilot.records import Order, Verb
from swarm.errors import InputError
from swarm.messages.cdr import MessageError, Reader
from swarm.messages.motion import decode_goal
from swarm.messages.status import Status
from swarm.ros import host
from swarm.ros.console import Console
from swarm.ros.node import SwarmNode, best_effort
from swarm.world.records import TICK

PATIENCE = 1.5  # s for which an order is repeated
PULSE = 0.6  # s without a beat, after which the monitor is lost
SERVICES = (Verb.TAKEOFF, Verb.HOLD, Verb.RETURN, Verb.LAND, Verb.RESUME)


class DispatcherNode(SwarmNode):
    """Serves /fleet/order/VERB for all, and /NAME/order/VERB for one."""

    def __init__(self) -> None:
        super().__init__("dispatcher")
        self._fleet = fleet = load_fleet(self.parameter("fleet", "", "The fleet file."))
        self._console = Console()
        self._board = wire.FaultBoard("ground", "dispatcher")
        self._beat = time.monotonic()
        for scope, drones in {"fleet": fleet.names, **{n: [n] for n in fleet.names}}.items():
            for verb in SERVICES:
                serve = partial(self._serve, verb, tuple(drones))
                self.create_service(Trigger, f"/{scope}/order/{verb.value}", serve)
            if fleet.origin:
                on_fix = partial(self._on_fix, drones)
                self.create_subscription(NavSatFix, f"/{scope}/goal_fix", on_fix, best_effort(1))
        self.reader(PoseStamped, "/fleet/goal", self._on_goal, best_effort(1))
        self.reader(String, "/fleet/excuse", self._on_excuse)
        self.reader(Empty, "/monitor/pulse", self._on_pulse, best_effort(1))
        self.every(TICK, self._watch, steady=True)

    def health(self) -> list[Status]:
        """Whether the monitor is there."""
        return self._board.statuses()

    def close(self) -> None:
        """See `SwarmNode`."""
        self._console.destroy_node()

    def _give(self, order: Order) -> str:
        answers = self._console.give(order, PATIENCE)
        self._beat = time.monotonic()  # no beat could be heard meanwhile
        refusals = "; ".join(f"{name}: {why}" for name, why in answers.items() if why)
        if refusals:
            self.get_logger().warning(f"{order.verb.value}: {refusals}")
        return refusals

    def _serve(self, verb: Verb, drones: tuple[str, ...], _: Any, response: Any) -> Any:
        refusals = self._give(Order(verb=verb, drones=drones))
        response.success, response.message = not refusals, refusals or "accepted"
        return response

    def _send_to(self, drones: list[str], goal: tuple[float, float]) -> None:
        try:
            if len(drones) == 1:
                self._give(orders.goto(drones, goal))
            else:
                self._console.wait(3 * TICK)
                self._give(orders.formation(self._fleet, drones, goal, self._console.poses()))
        except InputError as error:
            self.get_logger().warning(str(error))

    def _on_goal(self, raw: bytes) -> None:
        try:
            self._send_to(self._fleet.names, decode_goal(raw))
        except MessageError as error:
            self.get_logger().warning(f"a goal was refused: {error}")

    def _on_fix(self, drones: list[str], fix: Any) -> None:
        try:
            self._send_to(drones, orders.on_map(self._fleet, fix.latitude, fix.longitude))
        except InputError as error:
            self.get_logger().warning(str(error))

    def _on_excuse(self, raw: bytes) -> None:
        try:
            absent = Reader(raw).text()
            self._give(orders.excuse(self._fleet.names, [absent], absent))
        except (InputError, MessageError) as error:
            self.get_logger().warning(str(error))

    def _on_pulse(self, _: bytes) -> None:
        self._beat = time.monotonic()

    def _watch(self) -> None:
        now = time.monotonic()
        faults = {Fault.LOST_MONITOR: "it is silent"} if now - self._beat > PULSE else {}
        if self._board.update(faults, now):
            self.alert()


def main() -> None:
    """Run the dispatcher."""
    host.run(lambda: [DispatcherNode()])


if __name__ == "__main__":
    main()
