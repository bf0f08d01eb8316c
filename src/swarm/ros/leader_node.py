"""The leader node: the followers' broadcasts in, a slot for each of them out."""

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import MultiDOFJointState
from std_msgs.msg import String

from swarm.common.errors import InputError
from swarm.formation import adapter
from swarm.messages.cdr import MessageError
from swarm.messages.motion import encode_goal
from swarm.messages.neighbors import NeighborCache
from swarm.messages.status import Level, Status
from swarm.messages.typestore import decode_string
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.traffic_table import TrafficTable
from swarm.ros import host
from swarm.ros.fleet_link import FleetLink
from swarm.ros.follower_node import warm_up
from swarm.ros.node import SwarmNode, reliable
from swarm.ros.parameters import world_of
from swarm.sim.formations import leader_of, with_leader
from swarm.world.formation import LEADER
from swarm.world.records import TICK


class LeaderNode(SwarmNode):
    """Plans when it starts. Then it ticks at 10 Hz or, in lockstep, when the simulator says to."""

    def __init__(self) -> None:
        super().__init__("leader", LEADER)
        link, world = FleetLink(self, self._tick), world_of(self)
        if not (world and world.scenario.formation):
            raise InputError("parameter scenario: the leader needs one with a formation")
        roster = with_leader(world.scenario)
        config = PilotConfig(world.scenario, roster, len(roster.names) - 1).delayed(link.latency)
        warm_up()
        self._followers = world.scenario.formation.followers
        self._leader = leader = leader_of(world.scenario, config.airspace)
        self._cache = NeighborCache(LEADER, roster.names)
        self._table = TrafficTable(roster, config.index, leader.own, leader.settings)
        self._stamp, self._refusal = -1, ""
        link.join(self._cache.on_traffic, self._cache.on_fleet)
        self.listen(String, "shape", self._on_shape, reliable())
        self._goals = [self.writer(PoseStamped, f"/{name}/goal") for name in self._followers]
        if not link.lockstep:
            self.every(TICK, self._on_timer)
        self._send = self.writer(MultiDOFJointState, "/reference", link.offered())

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

    def _tick(self, stamp: int) -> bool:
        self.catch_up()
        if stamp < self._stamp:
            self._cache.shift(stamp - self._stamp, stamp)
        self._stamp = stamp
        self._send(adapter.lead(self._leader, self._followers, self._cache, self._table, stamp))
        return True

    def _on_timer(self) -> None:
        self._tick(self.now())

    def _on_shape(self, raw: bytes, _: int) -> None:
        try:
            goals, self._refusal = self._leader.reshape(decode_string(raw)), ""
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
