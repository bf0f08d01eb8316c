"""Connects an agent to its topics. It needs no ROS, so nodes and rehearsals run the same wiring."""

import secrets
import time
from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter

from swarm.messages import protocol
from swarm.messages.cdr import SECOND
from swarm.messages.fleet import Description, encode_description
from swarm.messages.flight import UNDESCRIBED, Decision, encode_decision
from swarm.messages.mission import encode_plan
from swarm.messages.motion import Motion, encode_command, encode_odometry
from swarm.messages.protocol import (
    Answer,
    Order,
    OrderType,
    Request,
    VehicleRequest,
)
from swarm.onboard.agent import Agent
from swarm.onboard.diagnostics import PilotDiagnostics
from swarm.onboard.fleet_mission import FleetMission
from swarm.onboard.input_buffer import InputBuffer, InputOptions
from swarm.onboard.signals import Inputs, Outputs, Signals
from swarm.onboard.topic_commands import GOAL, PATH
from swarm.world.missions.plan import MissionPlan

SIGNALS = TypeAdapter(Signals)


class AgentAdapter:
    """Give `inputs` each message, and call `tick` ten times a second.

    `publish` is given `broadcast`, `fleet`, `cmd_vel`, `request`, `answers`, `mission` or
    `decision`, and the message. Without `records`, it makes neither of the last two.
    `steady` is a clock in s that never jumps.
    """

    def __init__(
        self,
        agent: Agent,
        publish: Callable[[str, bytes], None],
        options: InputOptions | None = None,
        model_sha256: str = "",
        steady: Callable[[], float] = time.monotonic,
    ) -> None:
        self.agent, self.records = agent, True
        self.description = Description(agent.config.name, boot_id=secrets.token_hex(8))
        self.inputs = InputBuffer(
            agent.config, options or InputOptions(), self.description.boot_id, steady
        )
        self.outputs: Outputs | None = None
        """Of the last tick."""
        self.diagnostics = PilotDiagnostics(agent, self.inputs, model_sha256, steady)
        self._publish, self._model = publish, model_sha256
        self._announced = self._saved = self._stage_changed = -SECOND  # stamps
        self._sensed: int | None = None
        self._plan: MissionPlan | None = None
        self._snapshot: dict[str, Any] | None = None

    def sense(self, now: int) -> None:
        """In lockstep, broadcast ahead of the `tick` at the same stamp."""
        self._prepare(now)
        self._broadcast(self.agent.sense(self.inputs.peek(now)))
        self._sensed = now

    def tick(self, now: int, alert: Callable[[], None] = lambda: None) -> None:
        """Fly one tick at the stamp `now`. It calls `alert` if the diagnostics have news."""
        sensed, self._sensed = self._sensed == now, None
        if not sensed:
            self._prepare(now)
        inputs, before = self.inputs.take(now), self.outputs
        self.outputs = outputs = self.agent.step(inputs)
        if outputs.place and self.inputs.missions:
            self.inputs.missions.keep(outputs.place)
        if outputs.request is not Request.NONE or outputs.payload:
            request = VehicleRequest(request=outputs.request, payload=outputs.payload)
            self._publish("request", protocol.encode(now, request))
        self._publish("cmd_vel", encode_command(outputs.command))
        self.inputs.silent = self.agent.table.state.silent
        self._answer(inputs, outputs)
        if outputs.stage is not (before and before.stage):
            self._stage_changed = now
        # A new stage is repeated, so that every neighbor hears of it through any run of losses.
        recent = 0 <= now - self._stage_changed < self.agent.pilot.settings.silence * SECOND
        due = not 0 <= now - self._announced < SECOND
        self.announce(now, always=due or (recent and bool(outputs.stage)))
        if self.diagnostics.update(outputs):
            alert()
        if not sensed:  # last, so that the relay sends all of the above in the same packet
            self._broadcast(outputs.broadcast)
        self.agent.plan()
        if self.records and inputs.plan and inputs.plan is not self._plan:
            self._plan = inputs.plan
            self._publish("mission", encode_plan(inputs.plan))
        if self.records:
            self._publish("decision", encode_decision(self._decision(inputs, outputs)))
        for name in outputs.forget:
            self.inputs.neighbors.forget(name)

    def announce(self, now: int, always: bool = False) -> None:
        """Publish the description on /fleet if it has changed, with a higher revision."""
        last, said = self.description, self.agent.describe()
        extras = {**said.extras, "model": self._model, "ready": str(self.inputs.ready).lower()}
        said = said._replace(boot_id=last.boot_id, revision=last.revision, extras=extras)
        same = [each.motion.name for each in said.lost] == [each.motion.name for each in last.lost]
        if not always and same and said._replace(lost=last.lost) == last:
            return  # what it says of lost drones is renewed once a second
        if said != last:
            self.description = said._replace(revision=last.revision + 1)
        self._announced = now
        self._publish("fleet", encode_description(now, self.description))

    def hold(self, held: bool) -> str:
        """Serve NAME/hold. On an aircraft, that is an order. Returns why not, if it is refused."""
        if not isinstance(mission := self.agent.mission, FleetMission):
            self.inputs.held = held
            return ""
        verb = OrderType.HOLD if held else OrderType.RESUME
        self.inputs.give(Order(verb=verb, drones=(self.description.name,)))
        return mission.refusal(verb)

    def _prepare(self, now: int) -> None:
        self.inputs.maps.collect()
        due = self.records and not 0 <= now - self._saved < SECOND
        self._snapshot = self.agent.snapshot() if due else None
        self._saved = now if self._snapshot else self._saved

    def _broadcast(self, motion: Motion | None) -> None:
        if motion:
            self.inputs.neighbors.note_sent(motion)
            self._publish("broadcast", encode_odometry(*motion))

    def _answer(self, inputs: Inputs, outputs: Outputs) -> None:
        buffer, refusals = self.inputs, {each.order: each.refusal for each in outputs.answers}
        for topic, came in ((GOAL, inputs.signals.goal), (PATH, inputs.signals.path)):
            if cause := refusals.pop(topic, ""):
                buffer.refused[topic] = cause
            elif came is not None:
                buffer.refused.pop(topic, None)
        buffer.answers.update(refusals)
        for order in dict.fromkeys([*refusals, *buffer.repeated]):
            if (refusal := buffer.answers.get(order)) is not None:
                answer = Answer(order=order, drone=self.description.name, refusal=refusal)
                self._publish("answers", protocol.encode(inputs.stamp, answer))
        buffer.repeated.clear()

    def _decision(self, inputs: Inputs, outputs: Outputs) -> Decision:
        return Decision(
            stamp=inputs.stamp,
            reason=outputs.reason,
            phase=self.description.phase.name.lower(),
            revision=self.description.revision,
            odometry=inputs.odometry.stamp if inputs.odometry else 0,
            echo=inputs.echo,
            goal=self.agent.goal,
            map=inputs.map.checksum if inputs.map else 0,
            held=outputs.held,
            margin=self.description.margin or 0.0,
            heard={
                name: (motion.stamp, said.revision if said else UNDESCRIBED)
                for name, (motion, said) in inputs.neighbors.items()
            },
            signals=SIGNALS.dump_python(inputs.signals, mode="json", exclude_none=True),
            state=self._snapshot,
            cause=self.agent.cause or None,
        )
