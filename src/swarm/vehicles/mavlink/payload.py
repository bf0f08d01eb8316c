"""Sends a mission's camera, gimbal, servo and gripper commands, and checks their answers.

Neither firmware tells a repeated command from a new one. So a command that sets a state is sent
again until it is answered, and one that takes a picture or pulses an output is sent only once.
"""

import math
from collections import OrderedDict
from dataclasses import dataclass

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from swarm.messages.protocol import PayloadCommand, PayloadOutcome
from swarm.vehicles.mavlink.connection import COMPONENT, MavlinkConnection
from swarm.world.missions.commands import FOR_THE_CAMERA, PAYLOAD_COMMANDS, MavCmd
from swarm.world.missions.plan import Autopilot
from swarm.world.missions.translate import SELF

RESEND = 0.5  # s without an answer
TIMEOUT = 3.0  # s, after which a command has failed
IN_PROGRESS = 5.0  # s for which a command that has begun may take to finish
REMEMBERED = 64  # outcomes, for a pilot that restarts and asks again

_UNREPEATABLE = {
    MavCmd.DO_DIGICAM_CONTROL,
    MavCmd.IMAGE_START_CAPTURE,
    MavCmd.DO_REPEAT_SERVO,
    MavCmd.DO_REPEAT_RELAY,
}
_PICTURES = ("CAMERA_FEEDBACK", "CAMERA_TRIGGER")  # ArduCopter's and PX4's word of each picture


@dataclass
class _Attempt:
    id: str
    began: float
    copies: int
    may_have_run: bool
    due: float
    deadline: float


class PayloadSender:
    """Works on one command at a time."""

    def __init__(self, link: MavlinkConnection, autopilot: Autopilot) -> None:
        self._link, self._autopilot = link, autopilot
        self._attempt: _Attempt | None = None
        self._outcomes: OrderedDict[str, PayloadOutcome] = OrderedDict()

    def run(
        self, asked: PayloadCommand, may_have_run: bool, sea_level: float, now: float
    ) -> PayloadOutcome | None:
        """See `Vehicle.run_payload`. `sea_level` is the z of the sea in the shared frame."""
        if asked.id in self._outcomes:
            return self._outcomes[asked.id]
        if not self._attempt or self._attempt.id != asked.id:
            self._link.acks.pop(asked.command, None)
            self._attempt = _Attempt(asked.id, now, 0, may_have_run, now, now + TIMEOUT)
        if (failure := self._conclusion(asked, self._attempt, now)) is None:
            self._send(asked, self._attempt, sea_level, now)
            return None
        self._outcomes[asked.id] = PayloadOutcome(id=asked.id, failure=failure)
        if len(self._outcomes) > REMEMBERED:
            self._outcomes.popitem(last=False)
        return self._outcomes[asked.id]

    def _conclusion(self, asked: PayloadCommand, attempt: _Attempt, now: float) -> str | None:
        """Why it failed; empty if it succeeded, and None if that is not yet known."""
        if asked.command not in PAYLOAD_COMMANDS[self._autopilot]:
            return "it is no command for a payload"
        result = self._link.acks.pop(asked.command, None)
        if result == mavlink.MAV_RESULT_ACCEPTED:
            return ""
        if result == mavlink.MAV_RESULT_IN_PROGRESS:
            attempt.due, attempt.deadline = now + IN_PROGRESS, now + IN_PROGRESS + TIMEOUT
        elif result == mavlink.MAV_RESULT_TEMPORARILY_REJECTED:
            attempt.may_have_run &= attempt.copies > 1 and asked.command not in _UNREPEATABLE
        elif result is not None:
            entry = mavlink.enums["MAV_RESULT"].get(result)
            return f"it was refused: {entry.name.removeprefix('MAV_RESULT_') if entry else result}"
        shoots = asked.command in (MavCmd.DO_DIGICAM_CONTROL, MavCmd.IMAGE_START_CAPTURE)
        if shoots and attempt.copies and attempt.may_have_run and now >= attempt.due:
            shot = any(self._link.newest(kind, attempt.began + 1e-6) for kind in _PICTURES)
            if shot:  # only the acknowledgement was lost
                return ""
        if now <= attempt.deadline:
            return None
        return (
            "it got no answer, and may not have run" if attempt.may_have_run else "it stayed busy"
        )

    def _send(self, asked: PayloadCommand, attempt: _Attempt, sea_level: float, now: float) -> None:
        command = asked.command
        if now < attempt.due or (attempt.may_have_run and command in _UNREPEATABLE):
            return
        params = [math.nan if value is None else value for value in asked.params]
        if command == MavCmd.DO_SET_CAM_TRIGG_DIST and attempt.may_have_run:
            params[2] = 0.0  # the picture that it takes at once
        if command == MavCmd.DO_GIMBAL_MANAGER_CONFIGURE and params[:2] == [SELF, SELF]:
            params[:2] = self._link.system, COMPONENT  # PX4 would take them for its own ids
        if command == MavCmd.DO_SET_ROI_LOCATION:
            self._link.send_location(command, params[4], params[5], params[6] - sea_level)
        else:
            camera = command in FOR_THE_CAMERA[self._autopilot]
            component = mavlink.MAV_COMP_ID_CAMERA if camera else 1
            self._link.send_command(command, params, component, min(attempt.copies, 255))
        attempt.copies, attempt.may_have_run, attempt.due = attempt.copies + 1, True, now + RESEND
