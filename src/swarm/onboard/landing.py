"""Finds a drone room to land, in a bounded time, and brings it down to the Land mode."""

import math

from swarm.messages.faults import BRAKING, Fault
from swarm.messages.protocol import Stage
from swarm.onboard.stage_state import CONFIRM, EASING, LANDING, SEARCH, Conditions, StageState
from swarm.world.fleet import Fleet
from swarm.world.kinematics import Vector

LANDING_PATIENCE = 20.0  # s for which a landing seeks a clear place; less on a low battery
LAST_RESORT = 8.0  # s more, in which it leaves a drone that stands below, whatever its faults
PASSAGE = 0.5  # of the landing's patience, for which it waits for a drone that is passing below
FLARE = 3.0  # m above the ground, at which the autopilot's Land mode takes over
FLARE_SPEED = 1.0  # m/s; the fastest that it sinks there


class Landing:
    """The stages SETTLE and DESCEND, on the stage machine's `state`."""

    def __init__(self, fleet: Fleet, name: str, state: StageState) -> None:
        self.state, self._fleet, self._limits = state, fleet, fleet.limits(name)
        self._pad_height = fleet.aircraft(name).pad_height
        self._rise = fleet.altitude - self._pad_height
        self._speed = min(fleet.climb_speed, self._limits.climb)

    def begin(self, conditions: Conditions) -> None:
        """Stop, and look for room."""
        self._settle_anew(conditions, 0.0)
        self.state.detour = 0.0

    def sink_rate(self, conditions: Conditions) -> float:
        """In m/s; it eases off toward the ground that it expects."""
        above = max(conditions.position[2] - self._flare_height(conditions), 0.0)
        eased = math.sqrt(FLARE_SPEED**2 + 2 * EASING * self._limits.max_accel * above)
        return min(self._speed, eased)

    def clear_height(self, ground: Vector) -> float:
        """The layer or, if that is higher, as far over some ground as the layer is over the pad."""
        return max(
            ground[2] + self._rise if self.state.is_away(ground) else -math.inf,
            self._fleet.altitude,
        )

    def is_pressed(self, conditions: Conditions) -> bool:
        """Whether a landing makes do with the room that the fleet's best accuracy calls for."""
        stuck = not BRAKING.isdisjoint(conditions.faults)
        return self.state.stage in LANDING and (stuck or self._delay(conditions) > self._patience())

    def is_forced(self, conditions: Conditions) -> bool:
        """Whether a landing has run out of time, and goes down whatever is below."""
        allowed = self._patience() + LAST_RESORT + self.state.detour
        late = self.state.stage in LANDING and self._delay(conditions) > allowed
        return late or self.state.stage is Stage.TOUCHDOWN

    def in_last_resort(self, conditions: Conditions) -> bool:
        """Whether it leaves what is below despite its faults, since it has to come down now."""
        moving = self.state.stage is Stage.SETTLE and self.state.goal is not None
        only_inaccurate = BRAKING & conditions.faults.keys() == {Fault.POOR_ACCURACY}
        return moving and (only_inaccurate or self._delay(conditions) > self._patience())

    def vacancy(self, conditions: Conditions) -> Vector | None:
        """The goal from which it could land, at a height to which it may fly sideways."""
        state, z = self.state, conditions.position[2]
        place = conditions.ground.vacancy()
        height = max(z, state.height) if state.in_column else z
        return (place[0], place[1], height) if place else None

    def settle(self, conditions: Conditions, arrived: bool) -> None:
        """Come down where the column is clear; or, in a bounded time, where the risk is least."""
        state, ground = self.state, conditions.ground
        pressed, forced = self.is_pressed(conditions), self.is_forced(conditions)
        good_enough = Fault.COLUMN_BLOCKED not in conditions.faults or (
            pressed and not ground.overlaps()
        )
        if arrived or forced or (pressed and good_enough):
            state.goal = None
        if state.goal is None and not (conditions.still and self._delay(conditions) > 0.5):
            return
        early = not (pressed or self._delay(conditions) > PASSAGE * self._patience())
        if state.goal is None and (good_enough or forced):
            self._begin_descent(conditions)
        elif good_enough or (early and state.goal is None and ground.may_clear()):
            return
        elif conditions.now - state.searched > (SEARCH if state.goal else 1.0):
            state.searched, state.goal = conditions.now, self.vacancy(conditions)
            if state.goal and not state.detour:
                state.detour = math.dist(state.goal, conditions.position) / self._limits.max_speed

    def descend(self, conditions: Conditions) -> None:
        """Over higher ground than it expects it stops sinking, and that too ends the descent."""
        state, now, z = self.state, conditions.now, conditions.position[2]
        blocked = Fault.COLUMN_BLOCKED in conditions.faults and not self.is_forced(conditions)
        state.unblocked = state.unblocked if blocked else now
        if blocked or z < state.lowest - self._speed / 4:
            state.lowest, state.sank = z, now
        down = now - state.sank > CONFIRM or not conditions.vehicle.airborne
        if now - state.unblocked > SEARCH:
            self._settle_anew(conditions, state.delayed + SEARCH)
        elif down or (z <= self._flare_height(conditions) and not blocked):
            self.state.enter(Stage.TOUCHDOWN, conditions.now)

    def _expected_ground(self, place: Vector) -> Vector:
        """Below a place, going by the nearer of its home and its last site."""
        known = [each for each in (self.state.site, self.state.home) if each]
        nearest = min(known, key=lambda each: math.dist(each[:2], place[:2]), default=None)
        return *place[:2], nearest[2] if nearest else self._pad_height

    def _flare_height(self, conditions: Conditions) -> float:
        return self._expected_ground(conditions.position)[2] + min(FLARE, self._rise / 2)

    def _patience(self) -> float:
        return LANDING_PATIENCE * min(self.state.charge / self._fleet.battery.land_at, 1.0) ** 2

    def _delay(self, conditions: Conditions) -> float:
        """The s for which this landing has been held up."""
        settling = self.state.stage is Stage.SETTLE
        return conditions.now - self.state.since if settling else self.state.delayed

    def _settle_anew(self, conditions: Conditions, delayed: float) -> None:
        self.state.enter(Stage.SETTLE, conditions.now)
        self.state.since, self.state.searched = conditions.now - delayed, -math.inf

    def _begin_descent(self, conditions: Conditions) -> None:
        state, z = self.state, conditions.position[2]
        if not state.in_column:
            state.height = min(z, self.clear_height(self._expected_ground(conditions.position)))
        state.delayed, state.in_column = self._delay(conditions), True
        state.lowest, state.sank, state.unblocked = z, conditions.now, conditions.now
        self.state.enter(Stage.DESCEND, conditions.now)
