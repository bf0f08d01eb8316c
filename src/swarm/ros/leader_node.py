"""The leader node: the followers' broadcasts in, a slot for each of them out."""

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import MultiDOFJointState
from std_msgs.msg import String

from swarm.common.errors import InputError
from swarm.formation import wire
from swarm.messages.cdr import MessageError, Reader
from swarm.messages.motion import encode_goal
from swarm.messages.status import Level, Status
from swarm.onboard.listener import Listener
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.pilot import Pilot
from swarm.ros import host
from swarm.ros.follower_node import rehearse
from swarm.ros.node import reliable
from swarm.ros.parameters import world_of
from swarm.ros.station import StationNode
from swarm.sim.formations import leader_of, with_leader
from swarm.world.formation import LEADER
from swarm.world.records import TICK


class LeaderNode(StationNode):
    """Plans when it starts. Then it ticks at 10 Hz or, in lockstep, when the simulator says to."""

    def __init__(self) -> None:
        super().__init__("leader", LEADER)
        world = world_of(self)
        if not (world and world.scenario.formation):
            raise InputError("parameter scenario: the leader needs one with a formation")
        roster = with_leader(world.scenario)
        brief = PilotConfig(world.scenario, roster, len(roster.names) - 1).delayed(self.latency)
        rehearse()
        self._followers = world.scenario.formation.followers
        self._leader = leader_of(world.scenario, brief.airspace)
        self._listener = Listener(brief, Pilot(brief.airspace, roster.only(-1), lambda *_: None))
        self._stamp, self._refusal = -1, ""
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

    def take_turn(self, stamp: int) -> bool:
        """Send each follower its slot."""
        self.catch_up()
        if stamp < self._stamp:
            self._listener.shift(stamp - self._stamp, stamp)
        self._stamp = stamp
        self._send(wire.lead(self._leader, self._followers, self._listener, stamp))
        return True

    def _connect(self) -> None:
        self.join(self._listener)
        self.listen(String, "shape", self._on_shape, reliable())
        self._goals = [self.writer(PoseStamped, f"/{name}/goal") for name in self._followers]
        if not self.lockstep:
            self.every(TICK, self._on_timer)
        self._send = self.writer(MultiDOFJointState, "/reference", self.offered())

    def _on_timer(self) -> None:
        self.take_turn(self.now())

    def _on_shape(self, raw: bytes, _: int) -> None:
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
