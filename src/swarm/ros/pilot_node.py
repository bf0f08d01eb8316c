"""The pilot node: one drone's odometry, map, goal and traffic in, its velocity command out."""

import argparse
import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.utilities import remove_ros_args
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from swarm.errors import InputError
from swarm.messages.cdr import SECOND, MessageError, Reader
from swarm.messages.fleet import encode_description
from swarm.messages.flight import Gate, decode_gate, encode_decision
from swarm.messages.motion import decode_odometry, encode_command
from swarm.messages.status import Status
from swarm.pilot.brief import Brief, encode_brief
from swarm.pilot.cockpit import ODOMETRY_TIMEOUT, Cockpit, Survey, survey
from swarm.pilot.health import Health
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.pilot.warmup import warm_up
from swarm.ros import host
from swarm.ros.node import ANY_PUBLISHER, BACKLOG, SwarmNode, best_effort, latched, reliable
from swarm.ros.parameters import error_bounds, open_airspace, seconds, world_of
from swarm.world.records import TICK
from swarm.world.roster import Roster

GRACE = 0.03  # s for which a tick waits for odometry that is due
LATENCY = 0.1  # s

_SURVEYOR = ThreadPoolExecutor(1)  # measures maps, so that a large one delays no command


class PilotNode(SwarmNode):
    """Ticks at 10 Hz on its clock or, in lockstep, once for each odometry message."""

    def __init__(self, namespace: str | None = None, name: str = "pilot") -> None:
        super().__init__(name, namespace)
        self.lockstep = self.parameter("lockstep", False, "Tick when the simulator says to.")
        self.model = _model(
            self.parameter("model", "", "An ONNX policy; empty is the shipped one.")
        )
        usual = 0.0 if self.lockstep else LATENCY
        latency = seconds(self, "latency", usual, "what ROS adds to the link's delay, at most.")
        brief = self.make_brief().delayed(latency)
        warm_up()
        self.cockpit = cockpit = self.make_cockpit(brief)
        cockpit.extras["model"] = self.model.sha256
        cockpit.needs_map = self.parameter("wait_for_map", False, "Brake until a map has come.")
        awaited = self.parameter("wait_for", "", "Brake until it hears these, between commas.")
        cockpit.awaited = set(awaited.replace(",", " ").split()) - {brief.name}
        cockpit.odometry_timeout = seconds(
            self, "odometry_timeout", ODOMETRY_TIMEOUT, "brake when odometry is older than this."
        )
        self._health = Health(cockpit, self.model.warnings([brief.name], cockpit.pilot.drones))
        self._described = (-1, 0, 0.0)  # the revision, stamp and steady time of the last on /fleet
        self._trouble: Any = None
        self._map_message = b""
        self._surveys: list[Future[Survey]] = []
        self._gate, self._heard, self._sensed = Gate(-1, 0), 0, False
        self._owed = False  # a tick passed before the first odometry
        self._connect()
        self.writer(DiagnosticArray, "brief", latched())(encode_brief(brief, self.model.sha256))
        self.every(2 * TICK, self._idle, steady=True)
        if not self.lockstep:
            self.every(TICK, self._on_timer)
            self._grace = self.every(GRACE, self._tick_now, steady=True)
            self._grace.cancel()

    def make_brief(self) -> Brief:
        """Who this drone is, from the scenario or, without one, from the parameters."""
        usual = self.get_namespace().strip("/")
        name = self.parameter("drone", usual, "Its name on /traffic; the namespace by default.")
        if not name:
            raise InputError("a pilot needs a name: give one after the command, or a namespace")
        if not (world := world_of(self)):
            airspace = open_airspace(self, error_bounds(self))
            return Brief(airspace, Roster.of([name], [airspace.vehicle]), 0)
        if name not in world.roster.names:
            raise InputError(f"parameter scenario: it has no drone named '{name}'")
        return Brief(world.scenario, world.roster, world.roster.names.index(name))

    def make_cockpit(self, brief: Brief) -> Cockpit:
        """What flies this drone."""
        return Cockpit(brief, Policy(self.model))

    def health(self) -> list[Status]:
        """See `SwarmNode`."""
        return self._health.statuses(self.now())

    def tick(self) -> None:
        """Broadcast, then command. Nothing is sent before the first odometry."""
        self._owed = not self.cockpit.odometry
        if self.cockpit.odometry and self.now() != self.cockpit.now:
            self._sense(self.now())
            self._decide()

    def _on_timer(self) -> None:
        """Tick, unless this tick's odometry may be just behind the clock in the queue."""
        odometry = self.cockpit.odometry
        if odometry and self.now() - odometry.stamp >= TICK * SECOND:
            self._grace.reset()
        else:
            self._tick_now()

    def _tick_now(self) -> None:
        self._grace.cancel()
        self.tick()

    def _connect(self) -> None:
        inbox = self.parameter("inbox", "/", "What comes before `traffic` and `fleet`, to hear on.")
        outbox = self.parameter("broadcast_topic", "/traffic", "Where its own state is sent.")
        # In lockstep no message may be missed, even one sent before discovery had ended.
        sent, heard = (latched, latched) if self.lockstep else (reliable, best_effort)
        depth = BACKLOG if self.lockstep else 10  # lockstep can outrun a recorder
        self._report = self.writer(DiagnosticArray, "decision", latched(max(depth, 100)))
        self._broadcast = self.writer(Odometry, outbox, sent(depth))
        self._describe = self.writer(DiagnosticArray, "/fleet", latched(10))
        self._command = self.writer(TwistStamped, "cmd_vel", sent(depth))
        self.reader(Odometry, "odom", self._on_odometry, heard(10))
        self.shared_reader(Odometry, f"{inbox}traffic", self._on_traffic, heard(BACKLOG))
        self.shared_reader(DiagnosticArray, f"{inbox}fleet", self._on_fleet, heard(BACKLOG))
        self.reader(PoseStamped, "goal", self.cockpit.take_goal, *ANY_PUBLISHER)
        self.reader(OccupancyGrid, "map", self._on_map, *ANY_PUBLISHER)
        self.reader(String, "/clear", self._on_clear, reliable(), best_effort())
        self.create_service(Trigger, "clear_silent", self._on_clear_silent)
        self.create_service(SetBool, "hold", self._on_hold)
        if self.lockstep:
            self.reader(DiagnosticArray, "gate", self._on_gate, latched())

    def _sense(self, now: int) -> None:
        self._adopt_map()
        if broadcast := self.cockpit.sense(now):
            self._broadcast(broadcast)

    def _decide(self) -> None:
        cockpit = self.cockpit
        self._command(encode_command(cockpit.command()))
        decision = cockpit.conclude()
        revision, stamp, _ = self._described
        if decision.revision != revision or not 0 <= cockpit.now - stamp < SECOND:
            self._announce(cockpit.now)
        self._report(encode_decision(decision))
        self._health.reasons[decision.reason] += 1
        alarm = decision.reason if decision.reason in ("no_odometry", "bad_command") else ""
        if (trouble := (alarm, *cockpit.refused)) != self._trouble:
            self._trouble = trouble
            self.alert()

    def _announce(self, now: int) -> None:
        description = self.cockpit.describe()
        self._described = (description.revision, now, time.monotonic())
        self._describe(encode_description(now, description))

    def _idle(self) -> None:
        """Keep /fleet going, and take a new map, while no tick runs."""
        if not self._sensed:
            self._adopt_map()
        revision, _, when = self._described
        if self.cockpit.describe().revision != revision or time.monotonic() - when > 1 + TICK:
            self._announce(self.now())

    def _on_odometry(self, raw: bytes) -> None:
        if not self.lockstep:
            self.cockpit.take_odometry(raw, self.now())
            if self._owed or not self._grace.is_canceled():
                self._tick_now()
            return
        try:
            now = decode_odometry(raw).stamp
        except MessageError:
            now = self.cockpit.now
        self.cockpit.take_odometry(raw, now)
        self._sense(now)
        self._sensed = True
        self._try_gate()

    def _on_traffic(self, raw: bytes) -> None:
        self.cockpit.listener.hear_traffic(raw, self._hearing_time())
        self._count()

    def _on_fleet(self, raw: bytes) -> None:
        self.cockpit.listener.hear_fleet(raw, self._hearing_time())
        self._count()

    def _hearing_time(self) -> int:
        return self.cockpit.now if self.lockstep else self.now()

    def _count(self) -> None:
        self._heard += 1
        if self._sensed:
            self._try_gate()

    def _on_gate(self, raw: bytes) -> None:
        try:
            self._gate = decode_gate(raw)
        except MessageError:
            return
        self._try_gate()

    def _try_gate(self) -> None:
        gate = self._gate
        if self._sensed and gate.stamp == self.cockpit.now and self._heard >= gate.messages:
            self._sensed = False
            self._decide()

    def _on_map(self, raw: bytes) -> None:
        if raw == self._map_message:
            return
        self._adopt_map()
        if self._surveys and self._surveys[-1].cancel():  # it had not been begun, and is outdated
            self._surveys.pop()
        self._map_message = raw
        self._surveys.append(_SURVEYOR.submit(survey, raw))

    def _adopt_map(self) -> None:
        while self._surveys and self._surveys[0].done():
            try:
                self.cockpit.set_map(self._surveys.pop(0).result())
            except (MessageError, InputError) as error:
                self.cockpit.refused["map"] = str(error)

    def _on_clear(self, raw: bytes) -> None:
        if (name := Reader(raw).text()) in self.cockpit.listener.table.silent():
            self.cockpit.listener.forget(name)

    def _on_clear_silent(self, _: Any, response: Any) -> Any:
        names = self.cockpit.listener.table.silent()
        for name in names:
            self.cockpit.listener.forget(name)
        response.success = bool(names)
        response.message = f"cleared {', '.join(names)}" if names else "no neighbor is silent"
        return response

    def _on_hold(self, request: Any, response: Any) -> Any:
        self.cockpit.held = request.data
        response.success, response.message = True, "holding" if request.data else "under way"
        return response


@cache
def _model(path: str) -> Model:
    return Model(Path(path) if path else None)


def run_each(kind: type[PilotNode], command: str, about: str | None, plural: str) -> None:
    """Run a node for each name on the command line, or one in the node's own namespace."""
    parser = argparse.ArgumentParser(command, description=about)
    parser.add_argument("drones", nargs="*", help=f"names of {plural} that share this process")
    names = parser.parse_args(remove_ros_args()[1:]).drones
    host.run(lambda: [kind(name) for name in names or [None]])


def main() -> None:
    """Run the pilots."""
    run_each(PilotNode, "pilot", __doc__, "drones")


if __name__ == "__main__":
    main()
