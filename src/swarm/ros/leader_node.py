"""The leader node: the followers' broadcasts in, a slot for each of them out."""

from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import MultiDOFJointState
from std_msgs.msg import String

from swarm.errors import InputError
from swarm.formation import wire
from swarm.messages.cdr import MessageError, Reader
from swarm.messages.flight import Gate, decode_gate
from swarm.messages.motion import encode_goal
from swarm.messages.status import Level, Status
from swarm.pilot.brief import Brief
from swarm.pilot.listener import Listener
from swarm.pilot.pilot import Pilot
from swarm.ros import host
from swarm.ros.follower_node import rehearse
from swarm.ros.node import BACKLOG, SwarmNode, best_effort, latched, reliable
from swarm.ros.parameters import seconds, world_of
from swarm.ros.pilot_node import LATENCY
from swarm.sim.formations import leader_of, with_leader
from swarm.world.formation import LEADER
from swarm.world.records import TICK


class LeaderNode(SwarmNode):
    """Plans when it starts. Then it ticks at 10 Hz or, in lockstep, when the simulator says to."""

    def __init__(self) -> None:
        super().__init__("leader", LEADER)
        world = world_of(self)
        if not (world and world.scenario.formation):
            raise InputError("parameter scenario: the leader needs one with a formation")
        self._lockstep = self.parameter("lockstep", False, "Tick when the simulator says to.")
        usual = 0.0 if self._lockstep else LATENCY
        latency = seconds(self, "latency", usual, "what ROS adds to the link's delay, at most.")
        roster = with_leader(world.scenario)
        brief = Brief(world.scenario, roster, len(roster.names) - 1).delayed(latency)
        rehearse()
        self._followers = world.scenario.formation.followers
        self._leader = leader_of(world.scenario, brief.airspace)
        self._listener = Listener(brief, Pilot(brief.airspace, roster.only(-1), lambda *_: None))
        self._gate, self._heard, self._stamp = Gate(-1, 0), 0, -1
        self._refusal = ""
        self._connect()

    def health(self) -> list[Status]:
        """See `SwarmNode`."""
        leader = self._leader
        lost = [
            name for name, kept in zip(self._followers, leader.waited_for, strict=True) if not kept
        ]
        level, message = Level.OK, "arrived" if leader.arrived else "leading"
        if lost and not leader.arrived:
            level, message = Level.WARN, f"no progress heard from {', '.join(lost[:8])}"
        if self._refusal:
            level, message = Level.WARN, f"shape refused: {self._refusal}"
        return [Status("leader", level, message, {"planner": leader.plan.planner}, LEADER)]

    def _connect(self) -> None:
        inbox = self.parameter("inbox", "/", "What comes before `traffic` and `fleet`, to hear on.")
        sent, heard = (latched, latched) if self._lockstep else (reliable, best_effort)
        self.reader(Odometry, f"{inbox}traffic", self._on_traffic, heard(BACKLOG))
        self.reader(DiagnosticArray, f"{inbox}fleet", self._on_fleet, heard(BACKLOG))
        self.reader(String, "shape", self._on_shape, reliable())
        self._goals = [self.writer(PoseStamped, f"/{name}/goal") for name in self._followers]
        if self._lockstep:
            self.reader(DiagnosticArray, "gate", self._on_gate, latched())
        else:
            self.every(TICK, lambda: self._tick(self.now()))
        self._send = self.writer(MultiDOFJointState, "/reference", sent(10))

    def _tick(self, now: int) -> None:
        if now < self._stamp:
            self._listener.shift(now - self._stamp, now)
        self._stamp = now
        self._send(wire.lead(self._leader, self._followers, self._listener, now))

    def _hearing_time(self) -> int:
        return max(self._stamp, 0) if self._lockstep else self.now()

    def _on_traffic(self, raw: bytes) -> None:
        self._listener.hear_traffic(raw, self._hearing_time())
        self._try_gate(1)

    def _on_fleet(self, raw: bytes) -> None:
        self._listener.hear_fleet(raw, self._hearing_time())
        self._try_gate(1)

    def _on_gate(self, raw: bytes) -> None:
        with suppress(MessageError):
            self._gate = decode_gate(raw)
        self._try_gate(0)

    def _try_gate(self, heard: int) -> None:
        self._heard += heard
        if self._gate.stamp > self._stamp and self._heard >= self._gate.messages:
            self._tick(self._gate.stamp)

    def _on_shape(self, raw: bytes) -> None:
        try:
            goals, self._refusal = self._leader.reshape(Reader(raw).text()), ""
        except (InputError, MessageError) as error:
            self._refusal = str(error)
        else:
            for send, goal in zip(self._goals, goals.tolist(), strict=True):
                send(encode_goal(self.now(), *goal))  # the monitor judges arrival by these
        self.alert()


def main() -> None:
    """Run the leader."""
    host.run(lambda: [LeaderNode()])


if __name__ == "__main__":
    main()
