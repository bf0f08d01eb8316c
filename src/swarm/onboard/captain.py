"""The pilot of a real aircraft: a helm with a mission, a lookout and failsafes."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable

import numpy as np

from swarm.common.errors import InputError
from swarm.mapping.distance_field import clearance
from swarm.messages.cdr import SECOND, MessageError
from swarm.messages.faults import BLIND, Fault, Faults, TimedFaults
from swarm.messages.freshness import Repeats
from swarm.messages.motion import decode_goal
from swarm.messages.protocol import Order, OrderType, Request, Stage, VehicleStatus
from swarm.onboard.formation_member import FormationMember
from swarm.onboard.helm import Helm
from swarm.onboard.mission import BEFORE_FLIGHT, Mission, Place, Situation, misplaced
from swarm.onboard.peer_monitor import Lookout
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.context import Guidance
from swarm.world.fleet import Fleet
from swarm.world.obstacles import rasterize
from swarm.world.records import Phase

BRIDGE_TIMEOUT = 0.45  # s; five ticks without a report
SENSOR_TIMEOUT = 2.5  # s without word from the map node, which reports once a second
JUMP = 0.2  # s; a larger change between the ROS clock and the steady one is a jump
OVERTAKEN = 10.0  # s; an order given up to this long before the last one is late, not new


def brief_of(fleet: Fleet, name: str) -> PilotConfig:
    """What one drone's pilot is told before a flight."""
    fleet.aircraft(name)
    return PilotConfig(fleet.airspace(), fleet.roster(), fleet.names.index(name))


class Captain(Helm):
    """Used as a `Cockpit` is. `steady` is a clock in s that never jumps."""

    def __init__(
        self,
        fleet: Fleet,
        name: str,
        guidance: Guidance,
        steady: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__(brief_of(fleet, name), guidance)
        self.fleet, self.mission = fleet, Mission(fleet, name)
        self.listener = self.lookout = Lookout(
            self.brief, self.pilot, fleet, self.describe().boot_id
        )
        self.pilot.set_map(rasterize(fleet.obstacles, fleet.limits(name).radius, -math.inf))
        self.needs_map = fleet.aircraft(name).sensor is not None
        self.extras |= {**fleet.conventions(), "order": "", "refusal": ""}
        self._steady = steady
        self._craft, self._reported = VehicleStatus(), -math.inf
        self._alarms = TimedFaults()
        self._sensed = -math.inf
        self._skew = math.nan
        self._allowance = 0.0
        self._answers: OrderedDict[str, str] = OrderedDict()
        self._last_given = -math.inf
        self._policy, self._slot = guidance, (0.0, 0.0)
        self._wing: FormationMember | None = None
        self._repeats = Repeats(steady)
        self.situation = Situation(
            steady(), VehicleStatus(), {Fault.LOST_BRIDGE: "not yet heard"}, (0, 0, 0), True, False
        )
        """As of the last tick."""

    @property
    def request(self) -> Request:
        """What to ask of the bridge on this tick."""
        return self.mission.request(self.situation.now)

    def take_craft(self, craft: VehicleStatus) -> None:
        """Take the bridge's report."""
        self._craft, self._reported = craft, self._steady()

    def take_sensor_health(self, sound: bool) -> None:
        """Take the map node's word on the range sensor."""
        self._sensed = self._steady() if sound else -math.inf

    def take_alarm(self, fault: Fault, detail: str) -> None:
        """Take a fault that another node repeats once a second."""
        self._alarms.note(fault, detail, self._steady() + SENSOR_TIMEOUT)

    def take_goal(self, raw: bytes) -> None:
        """Take a message from NAME/goal as an order, unless it only repeats the last."""
        try:
            goal = decode_goal(raw)
            refusal = "" if goal in self._repeats else self._obey(OrderType.GOTO, goal)
        except MessageError as error:
            refusal = str(error)
        if refusal:
            self.refused["goal"] = refusal
        else:
            self.refused.pop("goal", None)
            self._repeats.note(goal)

    def take_order(self, order: Order) -> None:
        """Obey an order once, however often it comes, and answer it on /fleet."""
        if self.brief.name not in order.drones:
            return
        if order.id not in self._answers:
            self._answers[order.id] = self._answer(order)
            if len(self._answers) > 256:
                self._answers.popitem(last=False)
        self.extras |= {"order": order.id, "refusal": self._answers[order.id]}

    def sense(self, now: int) -> bytes | None:
        """See `Cockpit`."""
        steady = self._steady()
        jump, self._skew = now / SECOND - steady - self._skew, now / SECOND - steady
        if abs(jump) > JUMP:
            self._alarms.note(Fault.CLOCK_JUMP, f"by {jump:+.1f} s", steady + 3)
        self._allow_for(self._craft.accuracy)
        unsteered = self.mission.stage in (*BEFORE_FLIGHT, Stage.MANUAL)
        if unsteered or Fault.POSITION_JUMP in self._craft.faults.keys() - self.situation.faults:
            self.pilot.tracker.reset()
        super().sense(now)
        self.situation = self._survey(steady)
        self.mission.advance(self.situation)
        self._follow_mission()
        return self.broadcast()

    def _answer(self, order: Order) -> str:
        if order.absent:
            return self.lookout.excuse(order.absent, self.now)
        if 0 < self._last_given - order.given < OVERTAKEN:
            return "a later order came first"
        self._last_given = order.given
        if order.verb is OrderType.FORMATION:
            return self._join(order)
        return self._obey(order.verb, order.goal)

    def _join(self, order: Order) -> str:
        try:
            wing = FormationMember(self.fleet, self.brief.name, order)
        except (InputError, ValueError) as error:
            return str(error)
        for end, places in (("start", wing.spots.starts), ("goal", wing.spots.goals)):
            for x, y, _ in places.tolist():
                if problem := self._unfit(x, y):
                    return f"a slot at the {end}, ({x:.1f}, {y:.1f}), is {problem}"
        x, y, _ = wing.spots.goals[wing.index].tolist()
        if refusal := self._obey(OrderType.FORMATION, (x, y)):
            return refusal
        self._wing, self._slot = wing, (x, y)
        return ""

    def _obey(self, verb: OrderType, goal: Place | None) -> str:
        if goal and (problem := self._unfit(*goal)):
            return f"the goal ({goal[0]:g}, {goal[1]:g}) is {problem}"
        return self.mission.obey(verb, goal, self.situation)

    def _unfit(self, x: float, y: float) -> str:
        """Why a drone cannot stay at a place; empty if it can."""
        own, (across, along, _) = self.pilot.own[0], self.fleet.bounds.spans()
        inset = max(2 * own["margin"] - 0.9 * self.fleet.goal_tolerance, 0.0)
        if not all(
            low + inset <= at <= high - inset for at, (low, high) in ((x, across), (y, along))
        ):
            return f"not inside the fence by {inset:.1f} m"
        if clearance(self.pilot.router.field, x, y) < own["radius"]:
            return "in a no-fly zone or an obstacle"
        return ""

    def _allow_for(self, accuracy: float) -> None:
        """Set the margin in steps, so that a wavering accuracy is not news on every tick."""
        step = self.fleet.safety.position_error / 4
        if not self._allowance - 2 * step < accuracy <= self._allowance:
            self._allowance = round(math.ceil(accuracy / step) * step, 4)
            self.pilot.set_accuracy(self._allowance)
            self.extras["accuracy"] = str(self._allowance)

    def _survey(self, now: float) -> Situation:
        own, nav, measured = self.pilot.own[0], self.pilot.router.routes[0], self.measured
        faults = self._own_faults(now)
        if not BLIND & faults.keys():
            faults |= self._flight_faults()
        flying = self.mission.stage not in BEFORE_FLIGHT
        faults |= self.lookout.faults(self.now, flying) | self._alarms.at(now)
        still = math.hypot(own["vx"], own["vy"]) < 0.02 * own["max_speed"]
        near = own["phase"] == Phase.HOVER and nav["remaining"] < self.fleet.goal_tolerance / 5
        arrived = bool(near and self.goal and self.goal[:2] == self.mission.goal)
        position = float(own["x"]), float(own["y"]), measured.z
        return Situation(now, self._craft, faults, position, still, arrived, self._vacancy)

    def _own_faults(self, now: float) -> Faults:
        if now - self._reported > BRIDGE_TIMEOUT:
            return {Fault.LOST_BRIDGE: "it is silent"}
        faults = dict(self._craft.faults)
        if self.blind and not BLIND & faults.keys():
            faults[Fault.STALE_STATE] = self.refused.get("odometry", "no odometry is arriving")
        if self.needs_map and (now - self._sensed > SENSOR_TIMEOUT or not self.map):
            faults[Fault.STALE_SENSOR] = "the map is not being renewed"
        charge = min(
            self.mission.charge, 100 if self._craft.battery is None else self._craft.battery
        )
        if charge <= self.fleet.battery.return_at:
            faults[Fault.LOW_BATTERY] = f"{charge:g}%"
        if self.mission.stage is Stage.MANUAL:
            faults[Fault.MANUAL] = "the autopilot is not following the fleet"
        return faults

    def _flight_faults(self) -> Faults:
        own, stage, faults = self.pilot.own[0], self.mission.stage, {}
        x, y, height = float(own["x"]), float(own["y"]), self.measured.z
        if self.lookout.unacknowledged():
            faults[Fault.LOST_LINK] = "too few of the fleet acknowledge its broadcasts"
        if stage in (*BEFORE_FLIGHT, Stage.SETTLE) and (
            name := self.lookout.crowding(x, y, self.now)
        ):
            faults[Fault.COLUMN_BLOCKED] = f"by {name}"
        if stage in (Stage.GROUND, Stage.CLAIM) and not self._craft.airborne:
            if problem := self._unfit(x, y):
                faults[Fault.OUT_OF_BOUNDS] = f"({x:.1f}, {y:.1f}) is {problem}"
            if problem := misplaced(self.fleet, self.brief.name, height):
                faults[Fault.GROUND_ALTITUDE] = problem
        elif own["phase"] == Phase.STRANDED and self.mission.goal:
            faults[Fault.NO_ROUTE] = "the goal cannot be reached"
        elif self.pilot.tracker.state["strayed"][0]:
            self._alarms.note(Fault.STRAYING, "it does not follow its commands", self._steady() + 2)
        return faults

    def _vacancy(self) -> Place | None:
        own = self.pilot.own[0]
        for ring in range(1, 9):
            reach = ring * (own["radius"] + own["margin"])
            for turn in np.linspace(0, math.tau, 12, endpoint=False):
                x, y = (
                    float(own["x"] + reach * math.cos(turn)),
                    float(own["y"] + reach * math.sin(turn)),
                )
                if not self._unfit(x, y) and not self.lookout.crowding(x, y, self.now):
                    return x, y
        return None

    def _follow_mission(self) -> None:
        mission, phase = self.mission, self.pilot.own["phase"]
        # A claim on a column that is not yet clear would only pin down the drone that is in it.
        waiting = mission.stage is Stage.CLAIM and Fault.COLUMN_BLOCKED in self.situation.faults
        if mission.stage is Stage.GROUND or waiting:
            phase[0] = Phase.LANDED
        elif mission.stage is Stage.MANUAL:
            phase[0] = Phase.UNYIELDING
        elif phase[0] >= Phase.UNYIELDING:
            phase[0] = Phase.CRUISE
        if mission.goal is None:
            self.goal = None
        elif not self.goal or self.goal[:2] != mission.goal:
            self.set_goal(*mission.goal, self.fleet.altitude)
        if mission.goal != self._slot:  # until then, its mates count it in even once it has arrived
            self._wing = None
        self.pilot.own["formation"] = self._wing.number if self._wing else 0
        self.pilot.guidance = self._wing or self._policy
        self.held = mission.held(self.situation)
        idle = mission.stage in (Stage.GROUND, Stage.CLAIM, Stage.MANUAL)
        self.climb, self.steers = mission.climb(self.situation), self._craft.airborne and not idle
        # This changes on every tick at first, which repeats a new stage through any loss.
        age = min(self.situation.now - mission.since, self.fleet.safety.silence)
        self.extras |= {"stage": mission.stage.value, "stage_age": f"{age:.1f}"}
        self.extras["unheard"] = " ".join(self.lookout.unheard)
