"""Replays the bags that aircraft record, as well as those of the simulator."""

from swarm.analysis.replay import Replay
from swarm.messages.flight import Decision
from swarm.messages.status import parsing
from swarm.onboard.cockpit import Cockpit
from swarm.onboard.helm import Helm
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.context import Guidance


class AircraftReplay(Replay):
    """An aircraft's mission and failsafes are not rerun: each decision says what they asked for."""

    def make_cockpit(self, brief: PilotConfig, steering: Guidance, decision: Decision) -> Cockpit:
        """See `Replay`."""
        return Helm(brief, steering) if decision.helm else Cockpit(brief, steering)

    def sense(self, cockpit: Cockpit, decision: Decision) -> bool:
        """See `Replay`. A mission sets its goal after the pilot has sensed."""
        if not (isinstance(cockpit, Helm) and decision.helm):
            return super().sense(cockpit, decision)
        cockpit.sense(decision.stamp)
        self.restore_goal(cockpit, decision)
        if not decision.goal:
            cockpit.goal = None
        with parsing():
            cockpit.restore(decision.helm)
        if decision.helm["formation"]:
            self.notes.add(f"{cockpit.brief.name} ran no model while it flew in formation")
        # Until the map node has spoken it flies by the fleet file, which the bag does not hold.
        return bool(decision.map) and not decision.helm["formation"]
