"""Carries out the items of a running mission, each as the drone comes to it."""

from swarm.messages.mission import AWAITS_RESUME, MissionPhase
from swarm.messages.protocol import OrderType, Stage
from swarm.onboard.line_space import inside_fence, resting_place
from swarm.onboard.mission import Situation
from swarm.onboard.mission_control import MissionControl
from swarm.onboard.mission_cursor import MAX_STEPS, MOVES, end_of
from swarm.onboard.mission_payload import must_stop_for
from swarm.onboard.stage_state import RISING, Conditions
from swarm.world.kinematics import Vector
from swarm.world.missions.plan import (
    Delay,
    Face,
    Item,
    Jump,
    Land,
    MissionPlan,
    Pause,
    Payload,
    SetSpeed,
    Takeoff,
    Turn,
    Waypoint,
)
from swarm.world.records import TICK

PATIENCE = 10.0  # s for which a take-off waits out a fault, before the mission pauses
LIFT = 1.0  # m; the least by which a take-off climbs


class ItemExecutor:
    """Call `advance` on each tick on which the mission is in charge of the drone."""

    def __init__(self, control: MissionControl, max_yaw_rate: float) -> None:
        self._control, self._stages, self._keeper = control, control.stages, control.keeper
        self._max_yaw_rate = max_yaw_rate

    def advance(self, plan: MissionPlan, situation: Situation, conditions: Conditions) -> None:
        """Work through the items that are due."""
        state = self._control.state
        self._take_over(plan, situation, conditions)
        state.wait = max(state.wait - TICK * (self._keeper.on_line or not state.flying), 0.0)
        for _ in range(MAX_STEPS):
            if not self._carry_out(plan, situation, conditions):
                break

    def _take_over(self, plan: MissionPlan, situation: Situation, conditions: Conditions) -> None:
        """Climb to the height of the first leg, and then fly the drone."""
        state, stages = self._control.state, self._stages.state
        if stages.stage in RISING or stages.in_column:
            stages.height = self._first_height(plan, situation, conditions)
        if stages.stage in (Stage.GROUND, *RISING):
            return
        if not state.flying:
            climbed = stages.goal if stages.stage is Stage.HOLD else None
            self._keeper.begin(climbed or self._control.above(resting_place(situation)))
            self._keeper.interrupt()
            state.flying = True
        if stages.stage is not Stage.MISSION:
            self._control.engage(conditions)

    def _first_height(
        self, plan: MissionPlan, situation: Situation, conditions: Conditions
    ) -> float:
        state, stages = self._control.state, self._stages.state
        item = state.cursor.item(plan)
        drawn = item.z if isinstance(item, Takeoff | Waypoint) else None
        height = (
            state.line.left_at[2] if state.flying else stages.height if drawn is None else drawn
        )
        if (site := stages.site) and height < site[2] + LIFT:  # it was drawn for lower ground
            away = stages.is_away(site)
            height = self._stages.landing.clear_height(site) if away else site[2] + LIFT
        x, y, z = situation.position
        height = inside_fence((x, y, height), situation)[2]
        # From under a bridge or a zone's floor, the rest of the climb is a part of the first leg.
        return stages.height if conditions.ground.unfit((x, y, height), z) else height

    def _is_waiting(self, situation: Situation) -> bool:
        """Whether it must stay where its last leg ended."""
        state = self._control.state
        state.turning &= state.flying and state.heading.is_turning(situation.own["yaw"])
        return bool(state.wait or state.turning)

    def _carry_out(self, plan: MissionPlan, situation: Situation, conditions: Conditions) -> bool:
        """Work on the next item. Returns whether that is done."""
        state, item = self._control.state, self._control.state.cursor.item(plan)
        if self._is_waiting(situation) or self._stages.state.stage in RISING:
            return False
        moves = isinstance(item, MOVES)
        if self._waits_for_payload(item):
            return False
        if item is None:
            self._rest(MissionPhase.FINISHED, "", conditions)
            return False
        state.number = item.number
        if moves and not state.flying:
            self._take_off(conditions)
            return False
        if moves and not self._fly(item, situation, conditions):
            return False
        state.cursor.advance(item)
        self._begin(item, situation, conditions)
        return state.phase is MissionPhase.RUNNING

    def _waits_for_payload(self, item: Item | None) -> bool:
        """Only a leg may begin with commands that have not ended."""
        state = self._control.state
        if state.flying and isinstance(item, Takeoff | Waypoint | Land):
            return not state.on_leg and must_stop_for(state.payload.items)
        return bool(state.payload.items) and not isinstance(item, Payload | Face | SetSpeed | Jump)

    def _take_off(self, conditions: Conditions) -> None:
        state, refusal = self._control.state, self._control.refusal(OrderType.TAKEOFF, conditions)
        state.refused = state.refused + TICK if refusal and state.refused < PATIENCE else 0.0
        if not refusal:
            self._stages.obey(OrderType.TAKEOFF, None, conditions)
        elif not state.refused:
            self._control.pause(f"it cannot take off: {refusal}")

    def _fly(self, item: Item, situation: Situation, conditions: Conditions) -> bool:
        """Returns whether the drone has come to the end of a leg that it flies on from."""
        state = self._control.state
        if not isinstance(item, Takeoff | Waypoint | Land):
            return self._descend(OrderType.RETURN, None, conditions)
        end, state.on_leg = end_of(item, state.line.start, situation), True
        if not isinstance(item, Takeoff):
            state.heading.fly_to(item.yaw if isinstance(item, Waypoint) else None)
        if not self._keeper.reached(situation, end):
            return False
        if isinstance(item, Land):
            site = (*end[:2], item.ground)
            return not state.payload.items and self._descend(OrderType.LAND, site, conditions)
        state.on_leg = False
        self._keeper.begin(end if self._keeper.on_line else situation.position)
        return True

    def _descend(self, verb: OrderType, site: Vector | None, conditions: Conditions) -> bool:
        if refusal := self._control.refusal(verb, conditions):
            self._control.stop(refusal, conditions)
        else:
            state = self._control.state
            state.landing, state.site = True, site or self._stages.state.home
            self._stages.obey(verb, site, conditions)
        return False

    def _begin(self, item: Item, situation: Situation, conditions: Conditions) -> None:
        """Set off what an item does once the drone has come to it."""
        state = self._control.state
        if isinstance(item, Waypoint):
            state.wait, state.turning, state.heading.kept = item.hold, item.yaw is not None, False
        elif isinstance(item, Delay):
            state.wait = item.seconds
        elif isinstance(item, Turn):
            state.heading.begin(item, float(situation.own["yaw"]), self._max_yaw_rate)
            state.turning = True
        elif isinstance(item, Face):
            state.heading.point, state.heading.yaw = item.xy, None
        elif isinstance(item, Payload):
            state.payload.add(item)
        elif isinstance(item, Pause):
            self._rest(MissionPhase.PAUSED, AWAITS_RESUME, conditions)

    def _rest(self, phase: MissionPhase, note: str, conditions: Conditions) -> None:
        """Leave the drone where its last leg ended."""
        self._control.pause(note)
        self._control.state.phase = phase
        if self._control.state.flying:
            self._stages.obey(OrderType.GOTO, self._control.state.line.start, conditions)
