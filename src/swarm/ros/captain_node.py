"""The pilot node of a real aircraft: it takes orders, and flies a mission through the bridge."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray

from swarm.messages import protocol
from swarm.messages.cdr import MessageError
from swarm.messages.faults import Fault, FaultDiagnostics
from swarm.messages.freshness import SIMULATED, Playback, Succession, live, outdated
from swarm.messages.protocol import Order, OrderType, Request, Stage
from swarm.messages.status import Level, Status, decode_statuses
from swarm.onboard.captain import Captain, brief_of
from swarm.onboard.pilot_config import PilotConfig
from swarm.onboard.warmup import warm_up
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.ros import host
from swarm.ros.inbox import Hear, Sender
from swarm.ros.node import best_effort
from swarm.ros.pilot_node import PilotNode
from swarm.world.fleet import load_fleet

MEETING = 5.0  # s after starting, within which what is not yet heard is no error
REPORT_AGE = 1.0  # s; an older report is not from the bridge that is running


class CaptainNode(PilotNode):
    """Ticks on a steady clock, from its start, whether or not the autopilot is there."""

    def __init__(self) -> None:
        self._playback, self._maps = Playback(), Succession()
        super().__init__()
        self._name = name = self._captain.brief.name
        self._board = FaultDiagnostics(name, "pilot")
        self._tick_times: deque[float] = deque([0.0], maxlen=50)
        self._stage, self._started = self._captain.mission.stage, time.monotonic()
        self._alarms = {
            f"{name}/relay: names": Fault.DUPLICATE_NAME,
            f"{name}/relay: roster": Fault.MISMATCH,
        }
        self._request = self.writer(DiagnosticArray, f"/{name}/request")
        # Deep enough that recorded reports push out no live one.
        self.listen(DiagnosticArray, f"/{name}/autopilot", self._on_craft, best_effort(64))
        self.listen(DiagnosticArray, "/diagnostics", self._on_diagnostics, best_effort(64))
        # After the goal, so that an order to hold or land wins within a tick.
        self.listen(DiagnosticArray, "/orders", self._on_order, best_effort(64))
        self.every(1.0, self._watch_for_simulator)

    def make_brief(self) -> PilotConfig:
        """See `PilotNode`."""
        self._fleet = load_fleet(self.parameter("fleet", "", "The fleet file."))
        if self._fleet.model:
            self.model = Model(self._fleet.model)
        return brief_of(self._fleet, self.parameter("drone", "", "Its name in the fleet file."))

    def make_cockpit(self, brief: PilotConfig) -> Captain:
        """See `PilotNode`."""
        warm_up()
        self._captain = Captain(self._fleet, brief.name, Policy(self.model))
        return self._captain

    def every(self, period: float, callback: Callable[[], None], steady: bool = True) -> Any:
        """See `SwarmNode`."""
        return super().every(period, callback, steady)

    def listen(self, kind: type, topic: str, hear: Hear, *qos: Any, **options: Any) -> None:
        """See `SwarmNode`. What every pilot listens to is screened first."""
        if topic in ("goal", "map"):
            hear = partial(self._screen, topic, hear)
        elif topic == "odom":
            hear = partial(self._unless_recorded, hear)
        super().listen(kind, topic, hear, *qos, **options)

    def tune(self, kind: type, topic: str, hear: Hear, sender: Sender | None = None) -> None:
        """See `StationNode`. A recording could put a flying neighbor on the ground."""
        super().tune(kind, topic, partial(self._unless_recorded, hear), sender)

    def health(self) -> list[Status]:
        """The stage, each fault by its name, and whatever else is amiss."""
        seen, name = self._captain.situation, self._name
        values = {
            "battery": seen.craft.battery,
            "accuracy": f"{seen.craft.accuracy:.2f}",
            "safeguard": self._captain.reason,
            "longest_tick": f"{max(self._tick_times):.3f}",
        }
        summary = Status(f"{name}/pilot", Level.OK, self._stage.value, values, name)
        inputs = [f"{name}: {part}" for part in ("goal", "map", "model", "inputs")]
        others = [status for status in super().health() if status.level and status.name in inputs]
        faults = self._board.statuses()
        if self._stage is Stage.GROUND and time.monotonic() < self._started + MEETING:
            faults = [fault._replace(level=min(fault.level, Level.WARN)) for fault in faults]
        return [summary, *faults, *others]

    def tick(self) -> None:
        """See `PilotNode`."""
        captain, began = self._captain, time.monotonic()
        self._surveyor.hand_over()
        broadcast = captain.sense(self.now())
        stage, self._stage = self._stage, captain.mission.stage
        # Before the broadcast, so that the relay sends both in one packet.
        if self._board.update(captain.situation.faults, began) or stage is not self._stage:
            self.alert()
        if broadcast:
            self._broadcast(broadcast)
        self._decide()
        if captain.request is not Request.NONE:
            self._request(
                protocol.encode(self.now(), protocol.VehicleRequest(request=captain.request))
            )
        self._tick_times.append(time.monotonic() - began)
        if stage is not self._stage:
            self.get_logger().info(f"{self._name}: {self._stage.value}")

    def _screen(self, topic: str, hear: Hear, raw: bytes, when: int) -> None:
        """A simulator's drones may have the names of real ones, and a bag holds old goals."""
        judge = self._playback if topic == "goal" else self._maps
        if cause := SIMULATED if self.count_publishers("/flight") else judge.refusal(raw, when):
            self._captain.refused[topic] = cause
        else:
            hear(raw, when)

    def _unless_recorded(self, hear: Hear, raw: bytes, when: int) -> None:
        if not self._playback.witness(raw, when):
            hear(raw, when)

    def _watch_for_simulator(self) -> None:
        if self.count_publishers("/flight"):
            self._captain.take_alarm(Fault.MISMATCH, SIMULATED)

    def _on_clear(self, raw: bytes, when: int) -> None:
        if not self._playback.doubt():
            super()._on_clear(raw, when)

    def _on_craft(self, raw: bytes, when: int) -> None:
        if live(raw, when, REPORT_AGE):
            self._captain.take_craft(protocol.decode(raw, protocol.VehicleStatus))

    def _on_order(self, raw: bytes, when: int) -> None:
        try:
            if cause := self._playback.refusal(raw, when):
                raise MessageError(cause)
            self._captain.take_order(protocol.decode(raw, protocol.Order))
        except MessageError as error:
            self.get_logger().warning(f"an order was refused: {error}", throttle_duration_sec=5)

    def _on_diagnostics(self, raw: bytes, when: int) -> None:
        if outdated(raw, when):
            return
        for status in decode_statuses(raw)[1]:
            if status.name == f"{self._name}/map: sensor":
                self._captain.take_sensor_health(status.level == Level.OK)
            elif status.level == Level.ERROR and status.name in self._alarms:
                self._captain.take_alarm(self._alarms[status.name], status.message)

    def _on_hold(self, request: Any, response: Any) -> Any:
        refusal = "give it a new order to fly on"
        if request.data:
            self.catch_up()
            self._captain.take_order(Order(verb=OrderType.HOLD, drones=(self._name,)))
            refusal = self._captain.extras["refusal"]
        response.success, response.message = not refusal, refusal or "holding"
        return response


def main() -> None:
    """Run the pilot of one aircraft."""
    host.run(lambda: [CaptainNode()])


if __name__ == "__main__":
    main()
