"""Keeps a drone that your own code commands from colliding, without ROS.

guard = Guard(vehicle={"radius": 0.4, "max_speed": 5, "max_accel": 3})
command = guard.step(time, position, velocity, wanted, neighbors)
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swarm.common import documents
from swarm.common.compiled import jitable, kernel
from swarm.common.errors import InputError
from swarm.messages.motion import MAX_SPEED
from swarm.pilot.context import Reason
from swarm.pilot.model import Model
from swarm.pilot.pilot import Pilot
from swarm.pilot.policy import Policy
from swarm.pilot.traffic import Traffic
from swarm.world.kinematics import LOOK_TIME, norm
from swarm.world.records import REPORT, REST_SPEED, STATE, TICK, Array, Phase, Record
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import AIRCRAFT, MAX_COORDINATE, Safety

__all__ = ["Guard", "InputError"]

_EARLY = 0.2 * TICK  # by which a call may come before its tick, as from a timer that jitters


class Guard:
    """One drone's guard. Its keywords are a scenario's: `vehicle`, `bounds`, `obstacles`, `safety`.

    Limits and safety bounds that are left out suit a real multicopter. `model` is an ONNX policy.
    """

    def __init__(self, model: Path | str | None = None, **airspace: Any) -> None:
        given = documents.validate(airspace, Airspace, "Guard")
        vehicle = AIRCRAFT.overridden(given.vehicle)
        safety = Safety.suiting(vehicle).model_copy(update=given.safety.given())
        self._airspace = given.model_copy(update={"vehicle": vehicle, "safety": safety})
        self._policy = Policy(Model(Path(model) if model else None))
        self._state = np.zeros(1, STATE)
        self._patience = max(safety.reaction, 2 * TICK)  # s by which a call may be late
        self._reach = 2 * (TICK * vehicle.max_speed + (safety.position_error or 0.0))
        """m; further than the drone can seem to move within a tick."""
        self._due, self._command, self._late_calls = -math.inf, np.zeros(3), -1
        self._place = [0.0, 0.0, 0.0]
        self.reason = "none"
        """Why the last command was not the wanted one, as in a pilot's diagnostics."""
        self.cause: int | None = None
        """The row of the neighbor that the reason is about."""
        self._start()
        ahead = [[4 * vehicle.radius, 0, 0, -vehicle.max_speed, 0, 0]]
        self.step(0.0, (0, 0, 0), (0, 0, 0), (vehicle.max_speed, 0, 0), ahead)  # compiles it
        self._start()

    def step(
        self,
        time: float,
        position: ArrayLike,
        velocity: ArrayLike,
        wanted: ArrayLike,
        neighbors: ArrayLike = (),
        *,
        radii: ArrayLike | None = None,
        ages: ArrayLike = 0.0,
        unyielding: ArrayLike = False,
    ) -> Array:
        """The (vx, vy, vz) to command. Call it at 10 Hz or more; it decides ten times a second.

        `time` is in s. `neighbors` has rows of (x, y, z, vx, vy, vz), which are `ages` s old. Each
        is taken to have this drone's limits and a guard of its own, unless it is `unyielding`.
        A number that is not finite, or is absurd, ends in braking. So does a `time` that stands
        still while the drone moves, or that keeps stepping by more than `safety.reaction` allows.
        """
        own = _own_rows(position, velocity, wanted)
        if _EARLY < self._due - time <= TICK + _EARLY:
            if math.dist(own[0], self._place) > self._reach:
                self._brake("bad_time")
            return self._command.copy()
        radii = self._airspace.vehicle.radius if radii is None else radii
        try:
            rule = "neighbors takes rows of (x, y, z, vx, vy, vz)"
            others = np.asarray(neighbors, float)
            rows = np.empty((len(others), 9))
            rows[:, :6] = others.reshape(len(others), 6)
            rule = "radii, ages and unyielding each take one value, or one for each neighbor"
            rows[:, 6], rows[:, 7], rows[:, 8] = radii, ages, unyielding
        except (TypeError, ValueError):
            raise InputError(f"Guard.step: {rule}") from None
        self._late_calls = self._late_calls + 1 if time - self._due > self._patience else 0
        self._due = (self._due if abs(time - self._due) < TICK else time) + TICK
        self._place = own[0].tolist()
        if self._late_calls > 1:  # one pause is no habit
            self._brake("bad_time")
        else:
            self._command = self._decide(float(time), own, rows)
        return self._command.copy()

    def _start(self) -> None:
        roster = Roster.of(["own"], [self._airspace.vehicle])
        self._pilot = Pilot(self._airspace, roster, self._policy)
        self._due, self._command, self._late_calls = -math.inf, np.zeros(3), -1
        self.reason, self.cause = "none", None

    def _brake(self, reason: str) -> Array:
        self.reason, self.cause, self._command = reason, None, np.zeros(3)
        self._pilot.tracker.reset()
        return self._command

    def _decide(self, now: float, own: Array, rows: Array) -> Array:
        pilot = self._pilot
        if not (math.isfinite(now) and _take_state(own, self._state)):
            return self._brake("no_odometry")
        if now < pilot.now:
            pilot.link_failsafe.restart()
        reports, unfit = _reports(pilot.sense(self._state, now), rows, now)
        pilot.hold(unfit >= 0)
        count = len(reports)
        traffic = Traffic(reports, np.array((0, count)), np.arange(count), np.array((now,)))
        command = np.array(pilot.guard(traffic, own[2:]).item(0)[:3])
        cause = unfit if unfit >= 0 else pilot.causes.item(0)
        self.reason = "bad_neighbor" if unfit >= 0 else Reason(pilot.reasons.item(0)).name.lower()
        self.cause = None if cause < 0 else cause
        return command


def _own_rows(position: ArrayLike, velocity: ArrayLike, wanted: ArrayLike) -> Array:
    try:
        return np.array([position, velocity, wanted], float).reshape(3, 3)
    except (TypeError, ValueError):
        raise InputError("Guard.step: position, velocity and wanted each take (x, y, z)") from None


@jitable
def _is_sane(x: float, y: float, z: float, vx: float, vy: float, vz: float) -> bool:
    return norm(x, y, z) <= 2 * MAX_COORDINATE and norm(vx, vy, vz) <= MAX_SPEED


@kernel
def _take_state(own: Array, states: Array) -> bool:
    """Copy rows of position and velocity into a STATE. Returns whether that is usable."""
    state: Record = states[0]
    state.x, state.y, state.z = own[0]
    state.vx, state.vy, state.vz = own[1]
    return _is_sane(state.x, state.y, state.z, state.vx, state.vy, state.vz)


@kernel
def _reports(own: Array, rows: Array, now: float) -> tuple[Array, int]:
    """A REPORT for each row of state, radius, age and unyielding; and any row that is unusable."""
    reports = np.empty(len(rows), REPORT)
    for k in range(len(rows)):
        x, y, z, vx, vy, vz, radius, age, unyielding = rows[k]
        if not (_is_sane(x, y, z, vx, vy, vz) and 0 < radius < math.inf and abs(age) < math.inf):
            return reports[:0], k
        reports[k] = own[0]
        other, speed = reports[k], norm(vx, vy, vz)
        other.x, other.y, other.z, other.vx, other.vy, other.vz = x, y, z, vx, vy, vz
        other.stamp, other.radius, other.rank = now - age, radius, k
        other.yaw, other.max_speed = math.atan2(vy, vx), max(other.max_speed, speed)
        ahead = 10 * LOOK_TIME
        other.aim_x, other.aim_y, other.aim_z = x + vx * ahead, y + vy * ahead, z + vz * ahead
        phase = Phase.CRUISE.value if speed >= REST_SPEED else Phase.HOVER.value
        other.phase = Phase.UNYIELDING.value if unyielding else phase
    return reports, -1
