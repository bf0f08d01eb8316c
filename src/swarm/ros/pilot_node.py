"""The pilot node: one drone's odometry, map, goal and traffic in, its velocity command out."""

import argparse
import time
from functools import cache
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.utilities import remove_ros_args
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from swarm.common.errors import InputError
from swarm.messages.cdr import SECOND, MessageError, Reader, nanoseconds
from swarm.messages.fleet import encode_description
from swarm.messages.flight import encode_decision
from swarm.messages.maps import MAX_CELLS
from swarm.messages.motion import decode_odometry, encode_command
from swarm.messages.status import Level, Status
from swarm.onboard.cockpit import ODOMETRY_TIMEOUT, Cockpit
from swarm.onboard.diagnostics import Health
from swarm.onboard.pilot_config import PilotConfig, encode_config
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.pilot.warmup import warm_up
from swarm.ros import host
from swarm.ros.inbox import MAX_BYTES
from swarm.ros.map_worker import MapWorker
from swarm.ros.node import ANY_PUBLISHER, best_effort, latched, reliable
from swarm.ros.parameters import error_bounds, names_in, open_airspace, seconds, world_of
from swarm.ros.station import StationNode
from swarm.world.records import TICK
from swarm.world.roster import Roster
from swarm.world.scenario import Scenario

GRACE = 0.03  # s for which a tick waits for odometry that is due
LOOK = 0.01  # s between two looks for it
STALL = 1.0  # s without a tick, after which it says again what it last said

_STEP = nanoseconds(TICK)


class PilotNode(StationNode):
    """On each tick it reads what has come, broadcasts, and commands."""

    def __init__(self, namespace: str | None = None, name: str = "pilot") -> None:
        super().__init__(name, namespace)
        self.model = _model(
            self.parameter("model", "", "An ONNX policy; empty is the shipped one.")
        )
        brief = self.make_brief().delayed(self.latency)
        warm_up()
        self.cockpit = cockpit = self.make_cockpit(brief)
        cockpit.extras["model"] = self.model.sha256
        cluttered = isinstance(brief.airspace, Scenario) and bool(brief.airspace.obstacles)
        usual = cockpit.needs_map or cluttered
        cockpit.needs_map = self.parameter("wait_for_map", usual, "Brake until a map has come.")
        awaited = names_in(self, "wait_for", "Brake until it hears these")
        cockpit.awaited = set(awaited) - {brief.name}
        cockpit.odometry_timeout = seconds(
            self, "odometry_timeout", ODOMETRY_TIMEOUT, "brake when odometry is older than this."
        )
        self._patient = self.parameter(
            "patient", False, "Put off a tick until its inputs have come; the simulator waits."
        )
        self._surveyor = MapWorker(cockpit)
        self._health = Health(cockpit, self.model.warnings([brief.name], cockpit.pilot.drones))
        self._described = (-1, 0)  # the revision and stamp of the last on /fleet
        self._spoke = 0.0  # the steady time of that, or of a later command
        self._sent = (b"", 0.0)  # the last broadcast, and its steady time
        self._trouble: Any = None
        self._due = self._ticked = 0.0  # the steady times at which a tick was last due, and made
        self._sensed, self._unread = False, 0
        self._connect()
        self.writer(DiagnosticArray, "brief", latched())(encode_config(brief, self.model.sha256))
        self.every(2 * TICK, self._idle, steady=True)
        if not self.lockstep:
            self.every(TICK, self._on_timer)
            self._retry = self.every(LOOK, self._try_tick, steady=True)
            self._retry.cancel()

    def make_brief(self) -> PilotConfig:
        """Who this drone is, from the scenario or, without one, from the parameters."""
        usual = self.get_namespace().strip("/")
        name = self.parameter("drone", usual, "Its name on /traffic; the namespace by default.")
        if not name:
            raise InputError("a pilot needs a name: give one after the command, or a namespace")
        if not (world := world_of(self)):
            airspace = open_airspace(self, error_bounds(self))
            return PilotConfig(airspace, Roster.of([name], [airspace.vehicle]), 0)
        if name not in world.roster.names:
            raise InputError(f"parameter scenario: it has no drone named '{name}'")
        return PilotConfig(world.scenario, world.roster, world.roster.names.index(name))

    def make_cockpit(self, brief: PilotConfig) -> Cockpit:
        """What flies this drone."""
        return Cockpit(brief, Policy(self.model))

    def health(self) -> list[Status]:
        """See `SwarmNode`."""
        name, unread = self.cockpit.brief.name, self.unread()
        fresh, self._unread = unread.total() - self._unread, unread.total()
        said = (Level.WARN, f"dropped {fresh} messages unread") if fresh else (Level.OK, "read")
        inputs = [Status(f"{name}: inputs", *said, unread, name)] if self._unread else []
        return self._health.statuses(self.now()) + inputs

    def tick(self) -> None:
        """Broadcast, then command. Nothing is sent before the first odometry."""
        if self.cockpit.odometry and (now := self.now()) != self.cockpit.now:
            self._sense(now)
            self._decide()

    def take_turn(self, stamp: int) -> bool:
        """See `StationNode`."""
        if not (self._sensed and stamp == self.cockpit.now):
            return False
        self._sensed = False
        self._decide()
        return True

    def _connect(self) -> None:
        outbox = self.parameter("broadcast_topic", "/traffic", "Where its own state is sent.")
        kept = latched(max(self.offered().depth, 100))
        self._report = self.writer(DiagnosticArray, "decision", kept)
        self._broadcast = self.writer(Odometry, outbox, self.offered())
        self._describe = self.writer(DiagnosticArray, "/fleet", latched(10))
        self._command = self.writer(TwistStamped, "cmd_vel", self.offered())
        if self.lockstep:
            self.reader(Odometry, "odom", self._on_lockstep_odometry, latched(10))
        else:
            self.listen(Odometry, "odom", self.cockpit.take_odometry)
        self.join(self.cockpit.listener)
        self.listen(PoseStamped, "goal", lambda raw, _: self.cockpit.take_goal(raw), *ANY_PUBLISHER)
        newest, largest = (latched(), reliable(1), best_effort(1)), MAX_CELLS + MAX_BYTES
        self.listen(OccupancyGrid, "map", self._surveyor.take, *newest, max_bytes=largest)
        self.listen(String, "/clear", self._on_clear, reliable(), best_effort())
        self.create_service(Trigger, "clear_silent", self._on_clear_silent)
        self.create_service(SetBool, "hold", self._on_hold)

    def _on_timer(self) -> None:
        self._due = time.monotonic()
        self._try_tick()

    def _try_tick(self) -> None:
        self.catch_up()
        if not self._expects_more():
            self._retry.cancel()
            self._ticked = time.monotonic()
            self.tick()
        elif self._retry.is_canceled():
            self._retry.reset()

    def _expects_more(self) -> bool:
        """Whether to put this tick off a moment, for messages that may be just behind the clock."""
        cockpit, now = self.cockpit, self.now()
        late = not cockpit.odometry or now - cockpit.odometry.stamp >= _STEP
        if not self._patient or "odometry" in cockpit.refused:
            return late and bool(cockpit.odometry) and time.monotonic() - self._due < GRACE
        heard = cockpit.listener.motions
        stamps = (heard[name].stamp if name in heard else 0 for name in cockpit.awaited)
        return late or min(stamps, default=now) < now - 2 * _STEP

    def _on_lockstep_odometry(self, raw: bytes) -> None:
        try:
            now = decode_odometry(raw).stamp
        except MessageError:
            now = self.cockpit.now
        self.catch_up()
        self.cockpit.take_odometry(raw, now)
        self._sense(now)
        self._sensed, self._ticked = True, time.monotonic()
        self.try_gate()

    def _sense(self, now: int) -> None:
        self._surveyor.hand_over()
        if broadcast := self.cockpit.sense(now):
            self._broadcast(broadcast)
            self._sent = broadcast, time.monotonic()

    def _decide(self) -> None:
        cockpit = self.cockpit
        self._command(encode_command(cockpit.command()))
        decision = cockpit.conclude()
        revision, stamp = self._described
        if decision.revision != revision or not 0 <= cockpit.now - stamp < SECOND:
            self._announce(cockpit.now)
        self._report(encode_decision(decision))
        self._spoke = time.monotonic()
        self._health.reasons[decision.reason] += 1
        alarm = decision.reason if decision.reason in ("no_odometry", "bad_command") else ""
        if (trouble := (alarm, *cockpit.refused)) != self._trouble:
            self._trouble = trouble
            self.alert()

    def _announce(self, now: int) -> None:
        description = self.cockpit.describe()
        self._described, self._spoke = (description.revision, now), time.monotonic()
        self._describe(encode_description(now, description))

    def _idle(self) -> None:
        """Keep reading, and keep /fleet going, while no tick runs."""
        steady = time.monotonic()
        if steady - self._ticked > 2 * TICK and not self._sensed:
            self.catch_up()
            if self._due and not self.cockpit.now:  # a simulator waits, and sent odometry again
                self._try_tick()
        if not self._sensed:
            self._surveyor.hand_over()
        if self.cockpit.describe().revision != self._described[0] or steady - self._spoke > STALL:
            self._announce(self.now())
        broadcast, when = self._sent
        if self._patient and broadcast and steady - when > STALL:  # someone may have missed it
            self._broadcast(broadcast)
            self._sent = broadcast, steady

    def _on_clear(self, raw: bytes, _: int) -> None:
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
