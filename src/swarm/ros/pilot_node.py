"""The pilot node: one drone's odometry, map, goal and traffic in, its velocity command out."""

import argparse
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from nav_msgs.msg import Path as PathMessage
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from swarm.common.errors import InputError
from swarm.common.storage import FolderStorage
from swarm.messages.cdr import MessageError, nanoseconds
from swarm.messages.maps import MAX_CELLS
from swarm.messages.motion import GOAL_TOPICS, decode_odometry
from swarm.messages.status import Level, Status
from swarm.messages.streams import MAX_POSES
from swarm.onboard.adapter import AgentAdapter
from swarm.onboard.agent import Agent
from swarm.onboard.input_buffer import ODOMETRY_TIMEOUT, InputOptions
from swarm.onboard.pilot_config import PilotConfig, encode_config
from swarm.onboard.user_inputs import STREAM_TIMEOUT
from swarm.onboard.warmup import tick_times, warm_up
from swarm.pilot.context import Guidance
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.ros import host
from swarm.ros.fleet_link import FleetLink
from swarm.ros.inbox import MAX_BYTES
from swarm.ros.node import ANY_PUBLISHER, SwarmNode, best_effort, latched, reliable
from swarm.ros.parameters import names_in, on_real_vehicle, open_airspace, seconds, world_of
from swarm.world.records import TICK
from swarm.world.roster import Roster
from swarm.world.schema import VehicleLimits

GRACE = 0.03  # s for which a tick waits for odometry that is due
RETRY = 0.01  # s between two looks for it
STALL = 1.0  # s without a tick, after which it says again what it last said

_STEP = nanoseconds(TICK)


class PilotSetup(NamedTuple):
    """Who a pilot node is, and how it is guided. Without a `guidance`, the model guides it."""

    config: PilotConfig
    model: Path | None = None
    guidance: Guidance | None = None
    identity: str = ""
    """What flies in place of the model, to be recorded in place of the model's digest."""


def from_parameters(node: SwarmNode) -> PilotSetup:
    """The drone and the pilot that the node's parameters name."""
    twist = node.parameter("odometry_twist", "body", "The frame of its twist: body or world.")
    if twist not in ("body", "world"):
        raise InputError(f"parameter odometry_twist: give body or world, not '{twist}'")
    config = replace(_config_of(node), world_twist=twist == "world")
    name = node.parameter("pilot", "policy", "As for swarm sim; your own is FILE.py:NAME.")
    if name == "policy":
        return PilotSetup(config)
    from swarm.sim.pilots import PilotChoice  # an aircraft loads none of the simulator

    choice = PilotChoice(name)
    choice.check_on_nodes()
    config = replace(config, airspace=choice.flown(config.airspace))
    if choice.kind == "policy":
        return PilotSetup(config)
    guidance = choice.guidance(config.airspace, in_flight=True)
    if not choice.is_plugin:
        tick_times(guidance, ticks=4, formation=False)  # so that it is not compiled in flight
    identity = "@".join([choice.kind, *(plugin.sha256 for plugin in choice.plugins())])
    return PilotSetup(config, guidance=guidance, identity=identity)


def _config_of(node: SwarmNode) -> PilotConfig:
    """A drone of the node's scenario or, without one, a drone that its parameters describe."""
    usual = node.get_namespace().strip("/")
    name = node.parameter("drone", usual, "Its name on /traffic; the namespace by default.")
    if not name:
        raise InputError("a pilot needs a name: give one after the command, or a namespace")
    if not (world := world_of(node)):
        airspace = open_airspace(node)
        airspace = on_real_vehicle(node, airspace, airspace.vehicle)
        return PilotConfig(airspace, Roster.of([name], [airspace.vehicle]), 0)
    scenario, _, roster = world
    if name not in roster.names:
        raise InputError(f"parameter scenario: it has no drone named '{name}'")
    index, lockstep = roster.names.index(name), node.get_parameter("lockstep").value
    if not node.parameter("simulated", lockstep, "Its vehicle is just as the scenario says."):
        limits = {key: roster.drones[key].item(index) for key in VehicleLimits.model_fields}
        scenario = on_real_vehicle(node, scenario, VehicleLimits(**limits))
    return PilotConfig(scenario, roster, index)


class PilotNode(SwarmNode):
    """Attaches an `AgentAdapter` to ROS, and decides when it ticks."""

    def __init__(
        self,
        namespace: str | None = None,
        set_up: Callable[[SwarmNode], PilotSetup] = from_parameters,
        name: str = "pilot",
    ) -> None:
        super().__init__(name, namespace)
        self.link = FleetLink(self, self._on_turn)
        self.more_health: list[Callable[[], Status]] = []
        path = self.parameter("model", "", "An ONNX policy; empty is the shipped one.")
        setup = set_up(self)
        config, model = setup.config.delayed(self.link.latency), _model(setup.model or path)
        warm_up(formations=bool(config.fleet))
        self._patient = self.parameter(
            "patient", False, "Put off a tick until its inputs have come; the simulator waits."
        )
        agent = Agent.of(config, setup.guidance or Policy(model))
        identity = setup.identity or model.sha256
        self.adapter = AgentAdapter(agent, self._publish, self._options(config), identity)
        if not setup.identity:
            self.adapter.diagnostics.warnings = model.warnings([config.name], agent.pilot.drones)
        self._name, self._aircraft, self._inputs = config.name, config.fleet, self.adapter.inputs
        self._sent: dict[str, tuple[bytes, float]] = {}  # each topic's last, and its steady time
        self._due = self._ticked = 0.0  # the steady times at which a tick was last due, and made
        self._stamp, self._sensed, self._unread = 0, False, 0
        self._connect()
        self.writer(DiagnosticArray, "brief", latched())(encode_config(config, identity))
        self.every(2 * TICK, self._idle, steady=True)
        if not self.link.lockstep:
            self.every(TICK, self._on_timer, steady=bool(config.fleet))
            self._retry = self.every(RETRY, self._try_tick, steady=True)
            self._retry.cancel()

    def health(self) -> list[Status]:
        """See `SwarmNode`."""
        name, unread = self._name, self.unread()
        fresh, self._unread = unread.total() - self._unread, unread.total()
        said = (Level.WARN, f"dropped {fresh} messages unread") if fresh else (Level.OK, "read")
        inputs = [Status(f"{name}: inputs", *said, unread, name)] if self._unread else []
        more = [status() for status in self.more_health]
        if isinstance(storage := self._inputs.options.storage, FolderStorage) and storage.failure:
            cause = f"a restart would lose its mission's place: {storage.failure}"
            more.append(Status(f"{name}: mission", Level.WARN, cause, {}, name))
        return self.adapter.diagnostics.statuses(self.now()) + inputs + more

    def _options(self, config: PilotConfig) -> InputOptions:
        fleet = config.fleet
        usual = bool(fleet.aircraft(config.name).sensor if fleet else config.airspace.obstacles)
        timeout = "brake when odometry is older than this."
        return InputOptions(
            self.parameter("wait_for_map", usual, "Brake until a map has come."),
            frozenset(names_in(self, "wait_for", "Brake until it hears these")) - {config.name},
            seconds(self, "odometry_timeout", ODOMETRY_TIMEOUT, timeout),
            lambda: self.count_publishers("/flight") > 0,
            FolderStorage(fleet.recording.state_folder(config.name)) if fleet else {},
            seconds(self, "cmd_vel_timeout", STREAM_TIMEOUT, "hold when cmd_vel_in is older."),
            self._start(config),
        )

    def _start(self, config: PilotConfig) -> tuple[float, float, float] | None:
        about = "Send nothing until its odometry shows it at its scenario's start."
        if not self.parameter("check_start", False, about):
            return None
        x, y, radius = config.roster.drones[["start_x", "start_y", "radius"]].item(config.index)
        return x, y, radius + config.airspace.safety.position_error

    def _connect(self) -> None:
        link, inputs = self.link, self._inputs
        outbox = self.parameter("broadcast_topic", "/traffic", "Where its own state is sent.")
        kept = latched(max(link.offered().depth, 100))
        self._writers = {
            "decision": self.writer(DiagnosticArray, "decision", kept),
            "broadcast": self.writer(Odometry, outbox, link.offered()),
            "fleet": self.writer(DiagnosticArray, "/fleet", latched(10)),
            "cmd_vel": self.writer(TwistStamped, "cmd_vel", link.offered()),
        }
        if link.lockstep:
            self.reader(Odometry, "odom", self._on_lockstep_odometry, latched(10))
        else:
            self.listen(Odometry, "odom", inputs.on_odometry)
        link.join(inputs.on_traffic, inputs.on_fleet)
        for topic, axes in GOAL_TOPICS.items():
            self.listen(PoseStamped, topic, partial(inputs.on_goal, axes=axes), *ANY_PUBLISHER)
        self._listen_to_user()
        newest, largest = (latched(), reliable(1), best_effort(1)), MAX_CELLS + MAX_BYTES
        self.listen(OccupancyGrid, "map", inputs.on_map, *newest, max_bytes=largest)
        if self._aircraft and self._aircraft.aircraft(self._name).sensor:
            self.listen(PointCloud2, "map_3d", inputs.on_map_3d, *newest, max_bytes=largest)
        self.listen(DiagnosticArray, "/aircraft", inputs.on_aircraft, best_effort(64))
        self.listen(String, "/clear", inputs.on_clear, reliable(), best_effort())
        self.create_service(Trigger, "clear_silent", self._on_clear_silent)
        self.create_service(SetBool, "hold", self._on_hold)
        if self._aircraft:
            self._writers["request"] = self.writer(DiagnosticArray, "request")
            self._writers["mission"] = self.writer(DiagnosticArray, "mission", latched())
            self._writers["answers"] = self.writer(DiagnosticArray, "/answers")
            deep = best_effort(64)  # so that recorded messages push out no live one
            self.listen(DiagnosticArray, "autopilot", inputs.on_vehicle, deep)
            self.listen(DiagnosticArray, "faults", inputs.on_faults, deep)
            self.listen(DiagnosticArray, "/orders", inputs.on_order, deep)
            self.listen(DiagnosticArray, "/lost_peers", inputs.on_lost_peers, deep)

    def _listen_to_user(self) -> None:
        user, fleet = self._inputs.user, self._aircraft
        usual = fleet.aircraft(self._name).stamped_cmd_vel if fleet else True
        about = "False takes a Twist on cmd_vel_in, in the body frame."
        stamped = self.parameter("enable_stamped_cmd_vel", usual, about)
        hear = partial(user.on_velocity, stamped=stamped)
        self.listen(TwistStamped if stamped else Twist, "cmd_vel_in", hear, best_effort(1))
        newest = latched(), reliable(1), best_effort(1)
        self.listen(PathMessage, "path", user.on_path, *newest, max_bytes=400 * MAX_POSES)

    def _publish(self, topic: str, raw: bytes) -> None:
        self._writers[topic](raw)
        self._sent[topic] = raw, time.monotonic()

    def _tick(self, now: int) -> None:
        before, self._stamp, self._ticked = self.adapter.outputs, now, time.monotonic()
        self.adapter.tick(now, self.alert)
        self.adapter.diagnostics.tick_times.append(time.monotonic() - self._ticked)
        stage = self.adapter.outputs and self.adapter.outputs.stage
        if stage and before and stage is not before.stage:
            self.get_logger().info(f"{self._name}: {stage.value}")

    def _on_timer(self) -> None:
        self._due = time.monotonic()
        self._try_tick()

    def _try_tick(self) -> None:
        """An aircraft ticks from its start. Another pilot sends nothing before its odometry."""
        self.catch_up()
        if not self._expects_more():
            self._retry.cancel()
            if (self._aircraft or self._inputs.odometry) and (now := self.now()) != self._stamp:
                self._tick(now)
        elif self._retry.is_canceled():
            self._retry.reset()

    def _expects_more(self) -> bool:
        """Whether to put this tick off a moment, for messages that may be just behind the clock."""
        inputs, now = self._inputs, self.now()
        late = not inputs.odometry or now - inputs.odometry.stamp >= _STEP
        if not self._patient or "odometry" in inputs.refused:
            return late and bool(inputs.odometry) and time.monotonic() - self._due < GRACE
        heard = inputs.neighbors.motions
        stamps = (heard[name].stamp if name in heard else 0 for name in inputs.options.awaited)
        return late or min(stamps, default=now) < now - 2 * _STEP

    def _on_lockstep_odometry(self, raw: bytes) -> None:
        with suppress(MessageError):
            self._stamp = decode_odometry(raw).stamp
        self.catch_up()
        self._inputs.on_odometry(raw, self._stamp)
        self.adapter.sense(self._stamp)
        self._sensed, self._ticked = True, time.monotonic()
        self.link.try_turn()

    def _on_turn(self, stamp: int) -> bool:
        if not (self._sensed and stamp == self._stamp):
            return False
        self._sensed = False
        self._tick(stamp)
        return True

    def _idle(self) -> None:
        """Keep reading, and keep /fleet going, while no tick runs."""
        steady = time.monotonic()
        if steady - self._ticked > 2 * TICK and not self._sensed:
            self.catch_up()
            self._inputs.maps.collect()
            if self._due and not self._stamp:  # a simulator waits, and sent odometry again
                self._try_tick()
        spoke = max(self._sent.get(topic, (b"", 0.0))[1] for topic in ("fleet", "cmd_vel"))
        if steady - self._ticked > 2 * TICK:
            self.adapter.announce(self.now(), always=steady - spoke > STALL)
        broadcast, when = self._sent.get("broadcast", (b"", 0.0))
        if self._patient and broadcast and steady - when > STALL:  # someone may have missed it
            self._publish("broadcast", broadcast)

    def _on_clear_silent(self, _: Any, response: Any) -> Any:
        self._inputs.clear(names := sorted(self._inputs.silent))
        response.success = bool(names)
        response.message = f"cleared {', '.join(names)}" if names else "no neighbor is silent"
        return response

    def _on_hold(self, request: Any, response: Any) -> Any:
        self.catch_up()
        refusal = self.adapter.hold(request.data)
        response.success = not refusal
        response.message = refusal or ("holding" if request.data else "released")
        return response


@cache
def _model(path: str | Path) -> Model:
    return Model(Path(path) if path else None)


def run_each(make: Callable[[str | None], PilotNode], command: str, about: str | None) -> None:
    """Run a node for each name on the command line, or one in the node's own namespace."""
    parser = argparse.ArgumentParser(command, description=about)
    parser.add_argument("drones", nargs="*", help="names of the drones that share this process")
    names = parser.parse_args(remove_ros_args()[1:]).drones
    host.run(lambda: [make(name) for name in names or [None]])


def main() -> None:
    """Run the pilots."""
    run_each(PilotNode, "pilot", __doc__)


if __name__ == "__main__":
    main()
