"""Tells the user what became of the velocities on NAME/cmd_vel_in."""

from collections import deque
from collections.abc import Mapping

from swarm.messages.protocol import Stage
from swarm.messages.status import Level
from swarm.onboard.agent import Agent
from swarm.onboard.order_rules import LOCKED
from swarm.onboard.signals import Outputs

RECENT = 10  # ticks for which a changed command is reported


class StreamDiagnostics:
    """`refused` has the cause under `cmd_vel_in` while its newest message was refused."""

    def __init__(self, agent: Agent, refused: Mapping[str, str]) -> None:
        self._agent, self._refused = agent, refused
        self._changes: deque[str] = deque(maxlen=RECENT)
        self._ticks = self._changed = 0
        self._finding: tuple[Level, str] | None = None

    def update(self, outputs: Outputs) -> Level | None:
        """Count a tick, and return the level of the status, if there is one."""
        agent, why = self._agent, ""
        if agent.streaming and outputs.reason != "none":
            why = outputs.reason.replace("_", " ") + (f" ({agent.cause})" if agent.cause else "")
        self._changes.append(why)
        self._ticks, self._changed = self._ticks + agent.streaming, self._changed + bool(why)
        fresh = agent.situation and agent.situation.inputs.signals.velocity
        if cause := self._refused.get("cmd_vel_in"):
            self._finding = Level.ERROR, f"refused: {cause}"
        elif agent.streaming:
            latest = next(filter(None, reversed(self._changes)), "")
            self._finding = (Level.WARN, f"changed: {latest}") if latest else (Level.OK, "passed")
        elif fresh:
            self._finding = Level.WARN, f"not followed: {self._outranked(outputs)}"
        elif self._finding:
            self._finding = Level.OK, "the stream has stopped"
        return self._finding[0] if self._finding else None

    def status(self) -> tuple[tuple[Level, str], dict[str, int]] | None:
        """The finding and its values; None until a velocity has come."""
        values = {"ticks": self._ticks, "changed": self._changed}
        return (self._finding, values) if self._finding else None

    def _outranked(self, outputs: Outputs) -> str:
        stage = outputs.stage
        if stage and stage not in (Stage.HOLD, Stage.GOTO, Stage.STREAM):
            return f"the drone is {stage.value}"
        if stage is Stage.STREAM or (outputs.held and not stage):
            return "the drone is held"
        if stage and self._agent.mission.state.stages.locked:
            return LOCKED
        return "a later goal or order outranks it, until it pauses for a second"
