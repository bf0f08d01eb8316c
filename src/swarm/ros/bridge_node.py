"""The bridge node: an autopilot's MAVLink on one side, NAME/odom and NAME/cmd_vel on the other."""

import time
from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Odometry

from swarm.messages import protocol
from swarm.messages.cdr import MessageError, nanoseconds
from swarm.messages.faults import BLIND, Fault, FaultDiagnostics
from swarm.messages.fleet import encode_description
from swarm.messages.freshness import Succession, live
from swarm.messages.motion import decode_command
from swarm.messages.protocol import STALE, VehicleStatus
from swarm.messages.status import Level, Status
from swarm.ros import host
from swarm.ros.node import SwarmNode, best_effort, latched
from swarm.vehicles import wire
from swarm.vehicles.bridge import Bridge
from swarm.vehicles.interface import Setpoint
from swarm.vehicles.mavlink.port import open_port
from swarm.world.fleet import load_fleet
from swarm.world.records import TICK

POLL = 0.025  # s
DISCOVERY = 2.0  # s after starting, for which a pilot that is unheard may yet be there


class BridgeNode(SwarmNode):
    """Runs apart from the pilot, so that it can stop the aircraft and speak for it."""

    def __init__(self) -> None:
        super().__init__("bridge")
        fleet = load_fleet(self.parameter("fleet", "", "The fleet file."))
        self._name = name = self.parameter("drone", "", "This drone's name in the fleet file.")
        aircraft = fleet.aircraft(name)
        self._bridge = Bridge(fleet, name, open_port(aircraft.connection, aircraft.baud))
        self._board = FaultDiagnostics(name, "bridge")
        self._started, self._odometry = time.monotonic(), b""
        self._poses = Succession()
        self._met = False  # whether a command has ever come
        self._locate = self.writer(Odometry, f"/{name}/odom")
        self._report = self.writer(DiagnosticArray, f"/{name}/autopilot")
        self._describe = self.writer(DiagnosticArray, "/fleet", latched())
        self._broadcast = self.writer(Odometry, fleet.broadcast_topic(name))
        self.reader(TwistStamped, f"/{name}/cmd_vel", self._on_command)
        self.reader(DiagnosticArray, f"/{name}/request", self._on_request)
        if aircraft.pose:
            self.reader(PoseStamped, aircraft.pose, self._on_pose, best_effort(1))
        self.every(POLL, self._poll, steady=True)
        self.every(TICK, self._tick, steady=True)

    def health(self) -> list[Status]:
        """The faults that the pilot is not there to report."""
        values = {"prearm": self._bridge.prearm(time.monotonic())}
        alive = Status(f"{self._name}/bridge", Level.OK, "running", values, self._name)
        if not self._met:
            alive = alive._replace(level=Level.WARN, message="waiting for the pilot")
        return [alive, *self._board.statuses()]

    def _poll(self) -> None:
        now, estimator = time.monotonic(), self._bridge.estimator
        if self._bridge.poll(now) and (estimate := estimator.estimate):
            stamp = self.now() - nanoseconds(time.monotonic() - estimate.time)
            accuracy = estimator.accuracy(now)
            self._odometry = wire.encode_estimate(stamp, self._name, estimate, accuracy)
            self._locate(self._odometry)

    def _tick(self) -> None:
        now = time.monotonic()
        craft, faults = self._bridge.craft(now), {}
        self._report(protocol.encode(self.now(), craft))
        if not craft.armed and Fault.STALE_STATE in craft.faults:
            self._poses = Succession()  # the motion capture's own clock may have started again
        if self._bridge.unpiloted(now) and now - self._started > DISCOVERY:
            if self._met or craft.armed:  # on the ground, a pilot may take its time to start
                cause = "no command is arriving; the bridge holds"
                faults = craft.faults | {Fault.STALE_PILOT: cause}
            self._stand_in(craft)
        if self._board.update(faults, now):
            self.alert()

    def _stand_in(self, craft: VehicleStatus) -> None:
        self._describe(encode_description(self.now(), self._bridge.stand_in(craft)))
        if self._odometry and not BLIND & craft.faults.keys():
            self._broadcast(self._odometry)

    def _on_command(self, raw: bytes) -> None:
        with suppress(MessageError):  # no command is as good as an unsound one: the bridge holds
            _, vx, vy, vz, yaw_rate = decode_command(raw)
            if live(raw, self.now(), STALE):
                self._bridge.fly(Setpoint((vx, vy, vz), yaw_rate), time.monotonic())
                if not self._met:
                    self._met = True
                    self.get_logger().info(f"{self._name}: the pilot's commands are arriving")

    def _on_request(self, raw: bytes) -> None:
        with suppress(MessageError):
            if live(raw, self.now(), STALE):
                self._bridge.request(
                    protocol.decode(raw, protocol.VehicleRequest).request, time.monotonic()
                )

    def _on_pose(self, raw: bytes) -> None:
        with suppress(MessageError):
            if not self._poses.refusal(raw, self.now()):
                self._bridge.see(*wire.decode_pose(raw), time.monotonic())


def main() -> None:
    """Run the bridge."""
    host.run(lambda: [BridgeNode()])


if __name__ == "__main__":
    main()
