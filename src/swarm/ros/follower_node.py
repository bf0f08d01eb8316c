"""The follower node: a pilot node that steers to the slot that the leader's reference gives it."""

from functools import cache

import numpy as np
from sensor_msgs.msg import MultiDOFJointState

from swarm.common.errors import InputError
from swarm.common.kernel_cache import compile_lock
from swarm.formation import wire
from swarm.formation.follower import Followers
from swarm.messages.status import Level, Status
from swarm.onboard.cockpit import Cockpit
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.warmup import warm_up
from swarm.ros.pilot_node import PilotNode, run_each
from swarm.world.scenario import Scenario


class FollowerNode(PilotNode):
    """Holds its position while it has no fresh reference."""

    def __init__(self, namespace: str | None = None) -> None:
        super().__init__(namespace, "follower")
        self.tune(MultiDOFJointState, "reference", self._on_reference)

    def make_cockpit(self, brief: PilotConfig) -> Cockpit:
        """See `PilotNode`."""
        scenario = brief.airspace
        formation = scenario.formation if isinstance(scenario, Scenario) else None
        if not formation or brief.name not in formation.followers:
            raise InputError(f"parameter scenario: it has no follower named '{brief.name}'")
        rehearse()
        radius = float(brief.roster.drones["radius"][brief.index])
        self._follower = Followers.of(formation, radius, np.array([0]))
        return Cockpit(brief, self._follower)

    def health(self) -> list[Status]:
        """See `SwarmNode`."""
        name, held = (
            self.cockpit.brief.name,
            self._follower.holding(self.cockpit.pilot.now, self.cockpit.pilot.settings)[0],
        )
        said = (Level.WARN, "holding: the leader is silent") if held else (Level.OK, "following")
        return [*super().health(), Status(f"{name}: formation", *said, {}, name)]

    def _on_reference(self, raw: bytes, when: int) -> None:
        wire.follow(self._follower, self.cockpit.brief.name, raw, when)


@cache
def rehearse() -> None:
    """Compile every kernel that a leader or a follower can call, so that none is in flight."""
    warm_up()
    with compile_lock():
        wire.rehearse()


def main() -> None:
    """Run the followers."""
    run_each(FollowerNode, "follower", __doc__, "followers")


if __name__ == "__main__":
    main()
