"""Hears where the drones on missions mean to fly, and takes a drone that holds out of their way."""

import math
import zlib
from dataclasses import dataclass, field

import numpy as np

from swarm.messages.protocol import Stage
from swarm.onboard.line_space import around, is_open
from swarm.onboard.mission import Situation, Task
from swarm.pilot.guidance import give_way
from swarm.pilot.guidance.give_way import STEP, TIGHT, TIMES, Rival
from swarm.pilot.safety.separation import separation
from swarm.world.kinematics import Vector
from swarm.world.records import TICK, Phase

INTENT = "intent"  # its key on /fleet
INTENT_LIFE = 4.0  # s
MAX_RIVALS = 16  # the nearest neighbors, whose intents count
NOTICE = 10.0  # s before another would come by, at which a drone that holds leaves its place
REFUGES = (0.5, 0.85, 1.15, 1.5, 2.0, 3.0)  # times the room that two need: where it may wait


@dataclass
class Intents:
    """An intent holds no time, since clocks differ. It counts from when it is first heard."""

    heard: dict[str, tuple[int, float]] = field(default_factory=dict)
    """The checksum of each neighbor's intent, and when it came."""
    refuge: Vector | None = None
    due: float = 0.0
    """Where this drone holds in place of its goal, and when it next thinks about that."""

    def listen(self, situation: Situation) -> None:
        """Call it on every tick."""
        heard, self.heard = self.heard, {}
        for name, (_, said) in situation.inputs.neighbors.items():
            if text := said and said.extras.get(INTENT):
                checksum, last = zlib.crc32(text.encode()), heard.get(name)
                fresh = last is None or last[0] != checksum
                self.heard[name] = (checksum, situation.now) if fresh else heard[name]

    def rivals(self, situation: Situation) -> list[Rival]:
        """The nearest drones in the air. One that states no intent is taken to stay where it is."""
        own, here, rivals = situation.own, situation.position, []
        flying = [
            (math.dist(here, place := (report["x"], report["y"], report["z"])), name, place, report)
            for name, report in zip(situation.names, situation.traffic.reports, strict=True)
            if report["phase"] != Phase.LANDED
        ]
        for _, name, place, report in sorted(flying, key=lambda each: each[0])[:MAX_RIVALS]:
            places = None
            if name in self.heard and (said := situation.inputs.neighbors[name][1]):
                age = situation.now - self.heard[name][1]
                if age < INTENT_LIFE:
                    places = give_way.decode_intent(said.extras[INTENT], age + TICK)
            rivals.append(
                Rival(
                    name,
                    np.tile(place, (len(TIMES), 1)) if places is None else places,
                    separation(own, report),
                    float(max(own["max_speed"], report["max_speed"])),
                    senior=places is not None and bool(report["rank"] < own["rank"]),
                    stated=places is not None,
                )
            )
        return rivals

    def make_way(self, task: Task, situation: Situation) -> Task:
        """The task of a drone that holds, with its goal off the lines that others are to fly."""
        if not (self.heard and task.stage is Stage.HOLD and task.goal):
            self.refuge = None
        elif not 0 < self.due - situation.now < 2:
            self.due, self.refuge = situation.now + 1.0, self._refuge(task.goal, situation)
        return task._replace(goal=self.refuge) if self.refuge else task

    def _refuge(self, goal: Vector, situation: Situation) -> Vector | None:
        rivals = [rival._replace(senior=True) for rival in self.rivals(situation)]
        soon = [
            rival
            for rival in rivals
            if rival.stated
            and rival.gaps(np.array([goal]), rival.places[: round(NOTICE / STEP)]).min()
            < (rival.room if self.refuge else TIGHT * rival.shape.size)
        ]
        if not soon:
            return None
        here, radii = situation.position, [share * soon[0].room for share in REFUGES]
        for place in (self.refuge or goal, *around(here[:2] + goal[2:], radii)):
            if give_way.is_clear(np.array(place), rivals) and is_open(situation, here, place):
                return place
        return self.refuge
