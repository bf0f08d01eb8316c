"""A mission's hold on its drone: how it takes the drone, and how it lets it go."""

from swarm.messages.mission import MissionPhase
from swarm.messages.protocol import OrderType, Stage
from swarm.onboard import order_rules
from swarm.onboard.line_keeper import LineKeeper
from swarm.onboard.mission_place import RunnerState
from swarm.onboard.stage_state import RISING, Conditions
from swarm.onboard.stages import StageMachine
from swarm.world.fleet import Fleet
from swarm.world.kinematics import Vector


class MissionControl:
    """Keeps a mission's `state`, its line `keeper` and the `stages` in step."""

    def __init__(self, fleet: Fleet, name: str, stages: StageMachine) -> None:
        self.state, self.stages, self._battery = RunnerState(), stages, fleet.battery
        self.keeper = LineKeeper(fleet, name, self.state.line)

    def adopt(self, state: RunnerState) -> None:
        """Go on from another state."""
        self.state, self.keeper.state, self.keeper.intents = state, state.line, state.intents

    def refusal(self, verb: OrderType, conditions: Conditions) -> str:
        """Why the stage machine would refuse an order; empty if it would not."""
        return order_rules.refusal(verb, self.stages.state, conditions, self._battery)

    def engage(self, conditions: Conditions) -> None:
        """Have the stage machine leave the goal to the mission."""
        self.stages.obey(OrderType.START, self.above(conditions.position), conditions)

    def above(self, place: Vector) -> Vector:
        """A drone that is low in its column first climbs out of it."""
        stages = self.stages.state
        return (*place[:2], stages.height) if stages.in_column else place

    def pause(self, cause: str) -> None:
        """Let go of a drone that something else has taken."""
        state = self.state
        if state.phase is MissionPhase.RUNNING:
            state.phase, state.note, state.landing = MissionPhase.PAUSED, cause, False
            self.keeper.interrupt()

    def stop(self, cause: str, conditions: Conditions) -> None:
        """Pause, and have the drone hold."""
        if self.state.phase is MissionPhase.RUNNING:
            self.pause(cause)
            if self.stages.state.stage in (*RISING, Stage.MISSION):
                self.stages.obey(OrderType.HOLD, None, conditions)
