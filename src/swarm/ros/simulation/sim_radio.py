"""The simulator's end of the fleet's link: a simulated radio, and scripted drones' broadcasts."""

import math
from collections import Counter
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from sensor_msgs.msg import MultiDOFJointState

from swarm.messages.cdr import SECOND
from swarm.messages.fleet import Description, encode_description
from swarm.messages.flight import Gate, encode_gate
from swarm.messages.motion import broadcaster
from swarm.ros.node import BACKLOG, Send, SwarmNode, best_effort, latched, reliable
from swarm.ros.parameters import World
from swarm.ros.plan import RADIO
from swarm.ros.simulation.flight import through_radio
from swarm.sim.exchange import Exchange
from swarm.sim.formations import with_leader
from swarm.sim.radio import Radio
from swarm.world.records import Array, Phase

_BOOT_ID = "simulator"


class SimRadio:
    """Reads /traffic, /fleet and /reference, and relays them if the flight has a simulated link.

    `states` are the vehicles' STATE records. `on_message` is called after each message.
    """

    def __init__(
        self,
        node: SwarmNode,
        world: World,
        states: Array,
        lockstep: bool,
        on_message: Callable[[], None],
    ) -> None:
        scenario, seed, self._roster = world
        stations = with_leader(scenario)
        self.names = stations.names
        self.relayed = through_radio(scenario, lockstep)
        self._node, self._on_message = node, on_message
        self._incoming = (latched if lockstep else best_effort)(BACKLOG)
        self._publishers: list[dict[str, Send]] = [{} for _ in self.names]
        self._unechoed: Counter[str] = (
            Counter()
        )  # broadcasts sent for each drone, less those received
        self._proxies: dict[str, Send] = {}
        if self.relayed:
            self._connect_relay(bool(scenario.formation), lockstep)
        radio, reach = Radio([scenario], stations, [seed]), scenario.link.range or math.inf
        deliver = self._deliver if self.relayed else None
        self.exchange = Exchange(radio, self.names, states, reach, deliver)
        node.reader(DiagnosticArray, "/fleet", self._on_fleet, latched(BACKLOG))
        if scenario.formation:
            lossless = latched(BACKLOG) if lockstep else reliable(BACKLOG)
            node.reader(MultiDOFJointState, "/reference", self._on_reference, lossless)

    def open_gate(self, row: int, gate: Gate) -> None:
        """In lockstep, let a pilot or the leader answer."""
        self._publishers[row]["gate"](encode_gate(gate))

    def expect_scripts(self) -> None:
        """Prepare to broadcast for drones that have no pilot."""
        if not self.relayed:
            self._node.reader(Odometry, "/traffic", self._on_traffic, self._incoming)
            self._proxies = {
                "traffic": self._node.writer(Odometry, "/traffic", reliable(BACKLOG)),
                "fleet": self._node.writer(DiagnosticArray, "/fleet", latched(BACKLOG)),
            }

    def broadcast_for(self, row: int, stamp: int, odometry: bytes) -> None:
        """Broadcast for a drone, as one that avoids nobody, until its own node broadcasts."""
        name, known = self.names[row], self.exchange.descriptions.get(row)
        if self._unechoed[name] < 0:
            return
        if not known or (known[0].boot_id == _BOOT_ID and stamp % SECOND == 0):
            size, speed, accel = self._roster.drones[["radius", "max_speed", "max_accel"]].item(row)
            description = Description(name, size, None, speed, accel, phase=Phase.UNYIELDING)
            raw = encode_description(stamp, description._replace(boot_id=_BOOT_ID))
            self._proxies.get("fleet", self.exchange.hear_fleet)(raw)
        self._unechoed[name] += not self.relayed  # its own subscription will receive it
        self._proxies.get("traffic", self.exchange.hear_traffic)(odometry)

    def _connect_relay(self, formation: bool, lockstep: bool) -> None:
        kinds = {"traffic": Odometry, "fleet": DiagnosticArray}
        kinds |= {"reference": MultiDOFJointState} if formation else {}
        sent = (latched if lockstep else reliable)(8 * len(self.names))
        for name, publishers in zip(self.names, self._publishers, strict=True):
            for topic, kind in kinds.items():
                publishers[topic] = self._node.writer(kind, f"/{name}/{RADIO}{topic}", sent)
            if lockstep:
                publishers["gate"] = self._node.writer(DiagnosticArray, f"/{name}/gate", latched())
        self._node.reader(Odometry, "/traffic", self._on_traffic, self._incoming)

    def _deliver(self, row: int, topic: str, raw: bytes) -> None:
        self._publishers[row][topic](raw)

    def _on_traffic(self, raw: bytes) -> None:
        if (name := broadcaster(raw)) in self._unechoed:
            self._unechoed[name] -= 1
        self.exchange.hear_traffic(raw)
        self._on_message()

    def _on_fleet(self, raw: bytes) -> None:
        self.exchange.hear_fleet(raw)
        self._on_message()

    def _on_reference(self, raw: bytes) -> None:
        self.exchange.hear_reference(raw)
        self._on_message()
