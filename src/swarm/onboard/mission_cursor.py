"""A place among a mission's items, and the lines that lie ahead of it."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from swarm.onboard.line_space import inside_fence
from swarm.onboard.mission import Situation
from swarm.onboard.mission_payload import must_stop_for
from swarm.pilot.guidance.line import Vertex, direction
from swarm.world.kinematics import Vector
from swarm.world.missions.plan import (
    Delay,
    Face,
    Item,
    Jump,
    Land,
    MissionPlan,
    Payload,
    ReturnHome,
    SetSpeed,
    Takeoff,
    Waypoint,
)
from swarm.world.records import Record

MAX_STEPS = 200  # items that are gone through in one tick, however a mission loops
HALF_TURN = 5.0  # s; a shorter leg to a waypoint with a heading may end before its turn does

MOVES = Takeoff | Waypoint | Land | ReturnHome


@dataclass
class Cursor:
    """Which item is next, and what the items before it have set."""

    index: int = 0
    jumps: dict[int, int] = field(default_factory=dict)
    """How often the jump at each index has been taken. As on both firmwares, none is reset."""
    speeds: dict[str, float | None] = field(default_factory=dict)
    """The caps in m/s, by `SetSpeed.axis`."""

    def item(self, plan: MissionPlan) -> Item | None:
        """The next item; None at the end."""
        return plan.items[self.index] if self.index < len(plan.items) else None

    def advance(self, item: Item) -> None:
        """Go past the next item."""
        taken = self.jumps.get(self.index, 0)
        if isinstance(item, Jump) and (item.repeats < 0 or taken < item.repeats):
            self.jumps[self.index], self.index = taken + 1, item.target
            return
        if isinstance(item, SetSpeed):
            self.speeds[item.axis] = item.speed
        self.index += 1

    def speed(self, start: Vector, end: Vector, own: Record) -> float:
        """The speed along a line, in m/s, within the caps and the limits of the REPORT `own`."""
        (x, y, z), _ = direction(start, end)
        top = float(own["max_speed"])
        climb = min(self.speeds.get("up" if z > 0 else "down") or top, float(own["max_climb"]))
        level = self.speeds.get("level") or top
        return min(top, level / max(math.hypot(x, y), 1e-9), climb / max(abs(z), 1e-9))

    def has_commands(self, plan: MissionPlan) -> bool:
        """Whether a payload command comes before the drone next moves."""
        items = (item for _, item in self._ahead(plan))
        here = itertools.takewhile(lambda item: not isinstance(item, MOVES), items)
        return any(isinstance(item, Payload) for item in here)

    def vertices(self, plan: MissionPlan, start: Vector, situation: Situation) -> Iterator[Vertex]:
        """The ends of the legs from here on, up to the first item that the drone stays at."""
        last, commands = None, list[Payload]()
        for ahead, item in self._ahead(plan):
            if isinstance(item, Takeoff | Waypoint | Land):
                if last:
                    yield last
                end, commands = end_of(item, start, situation), []
                speed = ahead.speed(start, end, situation.own)
                last, start = Vertex(end, speed, _dwell(item, math.dist(start, end) / speed)), end
            if isinstance(item, Payload):
                commands.append(item)
            if last and isinstance(item, Delay):
                last = last._replace(dwell=(last.dwell or 0.0) + item.seconds)
            elif last and must_stop_for(commands):
                last = last._replace(dwell=last.dwell or 0.0)
            if not isinstance(item, _PASSED):
                break
        if last:
            yield last._replace(dwell=math.inf)

    def _ahead(self, plan: MissionPlan) -> Iterator[tuple["Cursor", Item]]:
        """The items to come, each with a copy of the cursor as it will then be."""
        ahead = Cursor(self.index, dict(self.jumps), dict(self.speeds))
        for _ in range(MAX_STEPS):
            if not (item := ahead.item(plan)):
                return
            yield ahead, item
            ahead.advance(item)


_PASSED = Takeoff | Waypoint | Delay | Payload | SetSpeed | Jump | Face


def end_of(item: Takeoff | Waypoint | Land, start: Vector, situation: Situation) -> Vector:
    """Where an item's leg ends. A take-off never sinks, and a landing's approach is level."""
    x, y, z = start
    if isinstance(item, Takeoff):
        z = max(z, item.z)
    else:
        x, y = item.xy or (x, y)
        z = z if isinstance(item, Land) or item.z is None else item.z
    return inside_fence((x, y, z), situation)


def _dwell(item: Takeoff | Waypoint | Land, seconds: float) -> float | None:
    if not isinstance(item, Waypoint):
        return None
    turning = item.yaw is not None and seconds < HALF_TURN
    return item.hold if item.hold or turning else None
