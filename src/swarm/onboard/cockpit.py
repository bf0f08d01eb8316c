"""One drone's pilot behind its messages: all of the pilot node that needs no ROS.

Each tick: `sense` and broadcast, `command` and send that, then `conclude`. Times are stamps, in ns.
"""

import math
import secrets
import zlib
from collections import deque
from typing import NamedTuple

import numpy as np

from swarm.mapping.distance_field import DistanceField, distance_field_of, seen_field_of
from swarm.messages.cdr import SECOND, MessageError, nanoseconds
from swarm.messages.fleet import Description
from swarm.messages.flight import Decision
from swarm.messages.maps import decode_map
from swarm.messages.motion import (
    Command,
    Motion,
    Pose,
    decode_goal,
    decode_odometry,
    encode_odometry,
)
from swarm.onboard.dead_reckoning import reckon
from swarm.onboard.listener import Listener, stamped
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.context import Guidance, Reason
from swarm.pilot.pilot import Pilot
from swarm.pilot.traffic import CLOCK_SLACK
from swarm.world.records import STATE, TICK, Phase

ODOMETRY_TIMEOUT = 0.3  # s
LATE = 1.5 * TICK  # s between two ticks, from which the second counts as late
NO_ODOMETRY = "no_odometry"  # the reason of a tick on which the drone braked blind

_POSE = ["x", "y", "z", "yaw", "vx", "vy", "vz"]
_DESCRIBED = ["radius", "margin", "max_speed", "max_accel", "aim_x", "aim_y", "phase", "formation"]


class Survey(NamedTuple):
    """A map, ready to fly by, and the checksum of its message."""

    checksum: int
    chart: DistanceField
    seen: DistanceField | None


def survey(raw: bytes) -> Survey:
    """Read and measure a map message. It is slow for a large map, and safe on another thread."""
    grid = decode_map(raw)
    return Survey(zlib.crc32(raw), distance_field_of(grid), seen_field_of(grid))


class Cockpit:
    """Checks what comes in, flies a `Pilot` of one drone, and says what it did."""

    def __init__(self, brief: PilotConfig, guidance: Guidance) -> None:
        self.brief = brief
        self.pilot = self.make_pilot(brief, guidance)
        self.listener = Listener(brief, self.pilot)
        self.odometry: Motion | None = None
        self.odometry_timeout = ODOMETRY_TIMEOUT
        self.held = False
        """True brakes the drone."""
        self.needs_map = False
        """True brakes the drone until it has a map."""
        self.surveying = False
        """A map is being measured. The drone brakes if that is its first."""
        self.awaited: set[str] = set()
        """The drone brakes until it has heard each of these on /fleet."""
        self.map = 0
        """The checksum of the map in use."""
        self.refused: dict[str, str] = {}
        """Why the latest `odometry`, `goal` or `map` was refused, if it was."""
        self.extras = {"traffic_side": brief.airspace.traffic_side, "origin": ""}
        """Further keys for /fleet."""
        self.now = 0
        self.late_ticks = 0
        self.blind = True
        """Whether this tick has no fresh odometry."""
        drone = self.pilot.drones[0]
        goal = (float(drone["goal_x"]), float(drone["goal_y"]), float(drone["goal_z"]))
        self.goal = None if math.isnan(goal[0]) else goal
        """Where it is going. A z of NaN stands for the height at which it next finds itself."""
        self._description = Description(brief.name, boot_id=secrets.token_hex(8))
        self._states = np.zeros(1, STATE)
        self._commands: deque[Command] = deque(maxlen=16)
        self._pose, self._traits = self.pilot.own[_POSE], self.pilot.own[_DESCRIBED]

    def make_pilot(self, brief: PilotConfig, guidance: Guidance) -> Pilot:
        """The pilot of this drone alone."""
        return Pilot(brief.airspace, brief.roster.only(brief.index), guidance)

    @property
    def unheard(self) -> set[str]:
        """The awaited drones that have yet to describe themselves."""
        return self.awaited - self.listener.descriptions.keys()

    @property
    def ready(self) -> bool:
        """Whether it has the map that it needs, and has heard those whom it waits for."""
        return (bool(self.map) or not (self.needs_map or self.surveying)) and not self.unheard

    @property
    def reason(self) -> str:
        """Why the last command was not the policy's own; `none` if it was."""
        return NO_ODOMETRY if self.blind else Reason(self.pilot.reasons[0]).name.lower()

    def take_odometry(self, raw: bytes, now: int) -> None:
        """Take a message from NAME/odom."""
        try:
            motion = stamped(decode_odometry(raw), now)
        except MessageError as error:
            self.refused["odometry"] = str(error)
            return
        self.refused.pop("odometry", None)
        if not self._fresh(self.odometry, now) or (
            self.odometry and self.odometry.stamp <= motion.stamp and self._fresh(motion, now)
        ):
            self.odometry = motion

    def take_goal(self, raw: bytes) -> None:
        """Take a message from NAME/goal. A repeat of the present goal changes nothing."""
        try:
            x, y = decode_goal(raw)
        except MessageError as error:
            self.refused["goal"] = str(error)
            return
        self.refused.pop("goal", None)
        if self.goal is None or (x, y) != self.goal[:2]:
            self.set_goal(x, y, self.goal[2] if self.goal else math.nan)

    def set_goal(self, x: float, y: float, z: float) -> None:
        """Make for a new goal."""
        self.goal = (x, y, z)
        self.pilot.set_goal(0, (x, y, z))

    def set_map(self, surveyed: Survey) -> None:
        """Fly by a new map."""
        self.refused.pop("map", None)
        self.map = surveyed.checksum
        self.pilot.set_fields(surveyed.chart, surveyed.seen)

    def sense(self, now: int) -> bytes | None:
        """Begin a tick. Returns the broadcast, or None without fresh odometry.

        A blind drone brakes in silence, which is just what its neighbors assume of a silent one.
        """
        if now < self.now:
            self.listener.shift(now - self.now, now)
            self.pilot.link_failsafe.restart()
            self._commands.clear()
        self.late_ticks += bool(self._commands) and now - self.now > LATE * SECOND
        self.now, self.blind = now, not self._fresh(self.odometry, now)
        if self.blind or not self.odometry:
            return None
        x, y, z, *rest = self._present(self.odometry)
        self._states[0] = (x, y, z, *rest, Phase.CRUISE.value)
        if self.goal is None:
            self.pilot.set_goal(0, (x, y, z))
        elif math.isnan(self.goal[2]):
            self.set_goal(*self.goal[:2], z)
        self.pilot.sense(self._states, now / SECOND)
        self.listener.sent.append(now)
        return encode_odometry(now, self.brief.name, self._pose.item(0))

    def command(self) -> Command:
        """Decide the tick. The command is always finite."""
        self._commands.append(self._decide())
        return self._commands[-1]

    def _decide(self) -> Command:
        if not self.blind:
            self.pilot.hold(self.held or self.goal is None or not self.ready)
            traffic = self.listener.view(self.pilot.own[0], self.now)
            values = self.pilot.command(traffic).item(0)
            if math.isfinite(sum(values)):
                return Command(self.now, *values)
            self.pilot.reasons[0] = Reason.BAD_COMMAND.value
            self.pilot.tracker.reset()
        return Command(self.now, 0.0, 0.0, 0.0, 0.0)

    def conclude(self) -> Decision:
        """End the tick: work on the route, and say what was used."""
        if not self.blind:
            self.pilot.plan()
        description = self.describe()
        return Decision(
            stamp=self.now,
            reason=self.reason,
            phase=description.phase.name.lower(),
            revision=description.revision,
            odometry=self.odometry.stamp if self.odometry else 0,
            echo=self.listener.table.echo,
            goal=self.goal,
            map=self.map,
            held=self.held or self.goal is None or not self.ready,
            margin=float(self.pilot.own["margin"][0]),
            heard=self.listener.used(),
        )

    def describe(self) -> Description:
        """What to say on /fleet. Its revision rises whenever it has changed."""
        *limits, phase, formation = self._traits.item(0)
        last = self._description
        accuracy = str(self.pilot.settings.position_error)
        extras = {"accuracy": accuracy, **self.extras, "ready": str(self.ready).lower()}
        fields = (last.name, *limits, Phase(phase), formation, last.boot_id, last.revision, extras)
        if fields != last:
            self._description = Description._make(fields)._replace(revision=last.revision + 1)
        return self._description

    def _present(self, odometry: Motion) -> Pose:
        """Its pose now. Planning from an old velocity would halve the braking that it commands.

        With a tracking error it plans from its reference, and the vehicle is not taken to obey.
        """
        if odometry.stamp >= self.now:
            return odometry.pose
        obeyed = () if self.pilot.settings.tracking_error else self._commands
        return reckon(odometry, obeyed, float(self.pilot.drones["max_accel"][0]), self.now)

    def _fresh(self, motion: Motion | None, now: int) -> bool:
        earliest = now - nanoseconds(self.odometry_timeout)
        return motion is not None and earliest <= motion.stamp <= now + nanoseconds(CLOCK_SLACK)
