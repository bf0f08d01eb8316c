"""The part of an aircraft's pilot that steers. It needs only a brief, so it can be replayed.

The pilot within flies in the plane of the layer. Height is the mission's business alone.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from swarm.messages.flight import Decision
from swarm.messages.motion import Command, Motion, Pose, encode_odometry
from swarm.onboard.cockpit import Cockpit
from swarm.onboard.listener import Listener
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.context import Guidance
from swarm.pilot.pilot import Pilot
from swarm.world.records import TICK

POSITION_GAIN = 0.8  # 1/s, on the distance from the reference
YAW_GAIN = 2.0  # 1/s
OVERHEAD = 2.0  # layer heights; an aircraft from outside the fleet keeps its z above this

_POSE = ["x", "y", "z", "yaw", "vx", "vy", "vz"]
_OWN = [*_POSE, "phase", "formation"]
_NAV = ["error_x", "error_y", "course_x", "course_y"]


class LayerListener(Listener):
    """A listener that puts its neighbors on the layer."""

    def __init__(self, brief: PilotConfig, pilot: Pilot) -> None:
        super().__init__(brief, pilot)
        self._layer = brief.airspace.altitude

    def hear(self, motion: Motion, now: int) -> None:
        """See `Listener`."""
        stamp, name, (x, y, z, yaw, vx, vy, _) = motion
        if name in self._listed or z < OVERHEAD * self._layer:
            motion = Motion(stamp, name, Pose(x, y, self._layer, yaw, vx, vy, 0.0))
        super().hear(motion, now)


class Helm(Cockpit):
    """Set `climb` and `steers` between `sense` and `command`."""

    def __init__(self, brief: PilotConfig, guidance: Guidance) -> None:
        super().__init__(brief, guidance)
        self.listener = LayerListener(brief, self.pilot)
        self.measured = Pose(*[0.0] * 7)
        """The last odometry, at its real height."""
        self.climb = 0.0
        """m/s"""
        self.steers = False
        """False commands no turn, and no horizontal motion."""
        self._own, self._nav = self.pilot.own[_OWN], self.pilot.tracker.state[_NAV]
        self._margin = 0.0
        self._before: dict[str, Any] = {}

    def take_odometry(self, raw: bytes, now: int) -> None:
        """See `Cockpit`."""
        before = self.odometry
        super().take_odometry(raw, now)
        if self.odometry and self.odometry is not before:
            self.measured = self.odometry.pose
            level = self.measured._replace(z=self.brief.airspace.altitude, vz=0.0)
            self.odometry = self.odometry._replace(pose=level)

    def sense(self, now: int) -> bytes | None:
        """See `Cockpit`. With a narrower margin there may be a better way, so it plans anew."""
        wider, self._margin = self._margin, float(self.pilot.own["margin"][0])
        if self._margin < wider and self.goal:
            self.set_goal(*self.goal)
        return super().sense(now)

    def broadcast(self) -> bytes | None:
        """Its reference, at its real height; None without fresh odometry."""
        if self.blind:
            return None
        pose = Pose(*self._own.item(0)[: len(_POSE)])
        pose = pose._replace(z=self.measured.z, vz=self.measured.vz)
        return encode_odometry(self.now, self.brief.name, pose)

    def command(self) -> Command:
        """See `Cockpit`.

        An autopilot closes its own loop on velocity, and a second one over a serial line would
        ring. So the command feeds the reference's motion forward, and feeds back only position.
        """
        values = (*self._own.item(0), *self._nav.item(0))
        self._before = dict(zip(_OWN + _NAV, values, strict=True))
        self._before |= {"climb": self.climb, "steers": self.steers}
        own, nav = self.pilot.own[0], self.pilot.tracker.state[0]
        before = np.array([own["vx"], own["vy"]])
        super().command()
        if self.blind or not self.steers:
            return Command(self.now, 0.0, 0.0, 0.0 if self.blind else self.climb, 0.0)
        after, error = np.array([own["vx"], own["vy"]]), np.array([nav["error_x"], nav["error_y"]])
        lead = self.pilot.settings.lag * (after - before) / TICK
        vx, vy = after + lead + POSITION_GAIN * error
        turn = math.remainder(math.atan2(nav["course_y"], nav["course_x"]) - own["yaw"], math.tau)
        yaw_rate = min(
            max(YAW_GAIN * turn, -self.pilot.drones["max_yaw_rate"][0]),
            self.pilot.drones["max_yaw_rate"][0],
        )
        return Command(self.now, float(vx), float(vy), self.climb, float(yaw_rate))

    def conclude(self) -> Decision:
        """See `Cockpit`."""
        return super().conclude()._replace(helm=self._before)

    def restore(self, helm: Mapping[str, Any]) -> None:
        """Put the reference and the mission's wishes back as a decision has them."""
        self._own[0] = tuple(helm[field] for field in _OWN)
        self._nav[0] = tuple(helm[field] for field in _NAV)
        self.climb, self.steers = float(helm["climb"]), bool(helm["steers"])
