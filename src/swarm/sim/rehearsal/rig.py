"""One rehearsed aircraft: an emulated autopilot, and its computer's pilot, bridge and relay."""

import random
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from swarm.messages import protocol
from swarm.messages.cdr import nanoseconds
from swarm.messages.faults import Faults
from swarm.messages.mission import MissionProgress
from swarm.messages.protocol import Stage
from swarm.messages.vehicle import encode_pose
from swarm.onboard.adapter import AgentAdapter
from swarm.onboard.agent import Agent
from swarm.onboard.input_buffer import InputOptions
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.context import Guidance
from swarm.radio.channels import outgoing
from swarm.radio.relay import Relay
from swarm.radio.station import Instant
from swarm.sim.rehearsal.radio import Medium
from swarm.vehicles.backends import connect
from swarm.vehicles.bridge import Bridge
from swarm.vehicles.emulator.autopilot import Emulator
from swarm.vehicles.emulator.terrain import Terrain
from swarm.vehicles.mavlink.port import MemoryPort
from swarm.world.fleet import Fleet

EPOCH = 1000.0  # s on the ROS clocks at the start
KEY = bytes(32)


class Site(NamedTuple):
    """What the stations of a rehearsal share."""

    fleet: Fleet
    guidance: Guidance
    medium: Medium
    time: Callable[[], float]
    map: bytes
    """What each drone's map node publishes."""
    terrain: Terrain


class Rig:
    """It passes messages between its parts as ROS would. Set a part to None to kill it."""

    def __init__(self, site: Site, name: str, seed: int) -> None:
        self.name, self.cable = name, MemoryPort()
        self.emulator = Emulator(site.fleet, name, self.cable.far, site.time(), seed, site.terrain)
        self.tracked = not site.fleet.origin
        """Whether motion capture sees it."""
        self.clock = 0.0
        """s that its ROS clock has jumped by."""
        self.tap: Callable[[str, bytes, int], None] | None = None
        """Is given every message on this computer, as a recorder is: topic, bytes and stamp."""
        self.pilot: AgentAdapter | None = None
        self.bridge: Bridge | None = None
        self.relay: Relay | None = None
        self._site, self._random = site, random.Random(seed)
        self._pose_topic = site.fleet.aircraft(name).pose
        self._outgoing = {channel.topic: channel for channel in outgoing(name, site.fleet.names)}
        self._outbox = site.fleet.broadcast_topic(name)
        self._inputs: dict[str, Callable[[bytes, int], None]] = {}
        self._ticks = 0
        self.storage: dict[str, bytes] = {}
        """Its computer's disk."""
        self.start_computer()

    @property
    def stage(self) -> Stage:
        """That of its mission."""
        outputs = self.pilot and self.pilot.outputs
        return (outputs and outputs.stage) or (Stage.GROUND if self.pilot else Stage.ADRIFT)

    @property
    def faults(self) -> Faults:
        """Those that its pilot or its bridge reports."""
        if self.pilot and self.pilot.outputs:
            return self.pilot.outputs.faults
        return self.bridge.faults if self.bridge else {}

    @property
    def progress(self) -> MissionProgress:
        """That which its pilot reports."""
        outputs = self.pilot and self.pilot.outputs
        return outputs.progress if outputs else MissionProgress()

    def stamp(self) -> int:
        """Its ROS time, in ns."""
        return nanoseconds(EPOCH + self.clock + self._site.time())

    def start_computer(self, fleet: Fleet | None = None) -> None:
        """Start all of its parts anew; given a `fleet`, with that file from now on."""
        self._site = self._site._replace(fleet=fleet or self._site.fleet)
        site, name = self._site, self.name
        self.relay = Relay(
            name,
            site.fleet.names,
            KEY,
            site.fleet.safety,
            self._instant(),
            lambda datagrams: site.medium.send(name, datagrams, site.time()),
            lambda channel, raw: self.hear(channel.topic, raw),
        )
        self.start_bridge()
        self.start_pilot()

    def start_bridge(self) -> None:
        """Start its bridge anew."""
        site = self._site
        self.cable.read()  # a serial port keeps nothing for a reader that is not there
        vehicle = connect(site.fleet, self.name, self.cable)
        self.bridge = Bridge(
            site.fleet, self.name, vehicle, self.publish, site.time, self.stamp, self.storage
        )

    def start_pilot(self, fleet: Fleet | None = None) -> None:
        """Start its pilot anew; by default, with the rehearsal's own fleet file."""
        site, own = self._site, f"/{self.name}/"
        topics = {"broadcast": self._outbox, "fleet": "/fleet", "answers": "/answers"}
        agent = Agent.of(PilotConfig.aboard(fleet or site.fleet, self.name), site.guidance)
        self.pilot = AgentAdapter(
            agent,
            lambda topic, raw: self.publish(topics.get(topic) or own + topic, raw),
            InputOptions(storage=self.storage),
            steady=site.time,
        )
        inputs = self.pilot.inputs
        self._inputs = {
            "/traffic": inputs.on_traffic,
            "/fleet": inputs.on_fleet,
            "/aircraft": inputs.on_aircraft,
            "/orders": inputs.on_order,
            "/lost_peers": inputs.on_lost_peers,
            own + "odom": inputs.on_odometry,
            own + "goal": inputs.on_goal,
            own + "goal_3d": partial(inputs.on_goal, axes=3),
            own + "cmd_vel_in": inputs.user.on_velocity,
            own + "path": inputs.user.on_path,
            own + "autopilot": inputs.on_vehicle,
            own + "faults": inputs.on_faults,
        }
        inputs.on_map(site.map, self.stamp())
        inputs.maps.collect(block=True)

    def publish(self, topic: str, raw: bytes) -> None:
        """Publish a message on this computer."""
        self.hear(topic, raw)
        if self.relay and topic == self._outbox:
            self.relay.broadcast(raw, self._instant())
        elif self.relay and topic in self._outgoing:
            self.relay.forward(self._outgoing[topic], raw, self._instant())

    def receive(self, datagram: bytes) -> None:
        """Take a datagram from the radio."""
        if self.relay:
            self.relay.receive(datagram, self._instant())

    def poll(self) -> None:
        """Fly on to now, and let the bridge read the autopilot."""
        self.emulator.step(self._site.time())
        if self.tracked and self._pose_topic:
            pose = self.emulator.airframe.mocap_pose(self._random)
            self.publish(self._pose_topic, encode_pose(self.stamp(), *pose))
        if self.bridge:
            self.bridge.poll()

    def tick(self) -> None:
        """Run the 10 Hz timers of its parts."""
        self._ticks += 1
        if self.bridge:
            self.bridge.tick()
        if self.pilot:
            self.pilot.records = bool(self.tap)
            self.pilot.tick(self.stamp())
        if self.relay:
            self.relay.tick(now := self._instant())
            if self._ticks % 5 == 0:
                report = self.relay.health.report(now.steady)
                self.publish(f"/{self.name}/faults", protocol.encode(self.stamp(), report))

    def hear(self, topic: str, raw: bytes) -> None:
        """Give a message to its pilot or its bridge."""
        if self.tap:
            self.tap(topic, raw, self.stamp())
        if self.pilot and topic in self._inputs:
            self._inputs[topic](raw, self.stamp())
        elif self.bridge and topic in self.bridge.subscriptions:
            self.bridge.subscriptions[topic](raw)

    def _instant(self) -> Instant:
        now = self._site.time()
        return Instant(now, EPOCH + self.clock + now)
