"""The follower node: a pilot node that steers to the slot that the leader's reference gives it."""

from functools import cache, partial

import numpy as np
from sensor_msgs.msg import MultiDOFJointState

from swarm.common.errors import InputError
from swarm.common.kernel_cache import compile_lock
from swarm.formation import adapter
from swarm.formation.follower import Followers
from swarm.messages.status import Level, Status
from swarm.ros.node import SwarmNode
from swarm.ros.pilot_node import PilotNode, PilotSetup, from_parameters, run_each
from swarm.world.scenario import Scenario


def follower_node(namespace: str | None = None) -> PilotNode:
    """A follower, which holds its position while it has no fresh reference."""
    node = PilotNode(namespace, _as_follower, "follower")
    pilot, name = node.adapter.agent.pilot, node.adapter.agent.config.name
    follower = pilot.guidance
    assert isinstance(follower, Followers)

    def status() -> Status:
        held = follower.holding(pilot.now, pilot.settings)[0]
        said = (Level.WARN, "holding: the leader is silent") if held else (Level.OK, "following")
        return Status(f"{name}: formation", *said, {}, name)

    node.link.subscribe(MultiDOFJointState, "reference", partial(adapter.follow, follower, name))
    node.more_health.append(status)
    return node


def _as_follower(node: SwarmNode) -> PilotSetup:
    config = from_parameters(node).config
    formation = config.airspace.formation if isinstance(config.airspace, Scenario) else None
    if not formation or config.name not in formation.followers:
        raise InputError(f"parameter scenario: it has no follower named '{config.name}'")
    warm_up()
    radius = float(config.roster.drones["radius"][config.index])
    return PilotSetup(config, guidance=Followers.of(formation, radius, np.array([0])))


@cache
def warm_up() -> None:
    """Compile every kernel that a leader or a follower can call, so that none is in flight."""
    with compile_lock():
        adapter.warm_up()


def main() -> None:
    """Run the followers."""
    run_each(follower_node, "follower", __doc__)


if __name__ == "__main__":
    main()
