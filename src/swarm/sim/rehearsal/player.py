"""Plays a script's events into a rehearsal."""

from collections import deque
from typing import NamedTuple

from swarm.common.errors import InputError
from swarm.messages.mission import MissionPhase
from swarm.messages.protocol import Order, Stage
from swarm.onboard import orders
from swarm.sim.rehearsal.flybys import Flybys
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.rig import Rig
from swarm.sim.rehearsal.script import Event, Script, parse_order
from swarm.world.records import Array


class Given(NamedTuple):
    """An order of the script, and when it was given."""

    time: float
    words: str
    order: Order | None
    """None if it could not be sent."""
    problem: str = ""


class ScriptPlayer:
    """`given` lists the orders so far."""

    def __init__(self, flight: Rehearsal, script: Script) -> None:
        self.given: list[Given] = []
        self._flight, self._limit = flight, script.time_limit
        self._events = deque(sorted(script.events, key=lambda event: event.at))
        self._flybys = Flybys(flight)

    def play(self) -> None:
        """Fly until the time limit, or until the events are over and every drone is down."""
        flight = self._flight
        self._step(flight.time, flight.states())
        flight.watchers.append(self._step)
        flight.run(self._limit - flight.time, self._is_over)

    def refusals(self, given: Given) -> dict[str, str]:
        """Why each drone that did not accept an order did not."""
        answers = (
            self._flight.ground.answers(given.order) if given.order else {"all": given.problem}
        )
        return {name: why for name, why in answers.items() if why}

    def _is_over(self) -> bool:
        flight = self._flight
        busy = self._events or flight.ground.pending or any(map(_will_fly, flight.rigs.values()))
        return not busy and len(flight.landed()) == len(flight.rigs)

    def _step(self, now: float, states: Array) -> None:
        while self._events and self._events[0].at <= now + 1e-6:
            event = self._events.popleft()
            for name in orders.named(self._flight.fleet, event.drones) if event.drones else ():
                self._change(self._flight.rigs[name], event)
            if event.order:
                self._give(event.order, now)
            if event.aircraft:
                heard_by = orders.named(self._flight.fleet, event.aircraft.heard_by)
                self._flybys.add(event.aircraft, tuple(heard_by))
        self._flybys.step()

    def _give(self, words: str, now: float) -> None:
        ground = self._flight.ground
        try:
            composed = orders.from_words(
                self._flight.fleet, parse_order(words), lambda _: ground.poses()
            )
        except InputError as error:  # such as a formation of drones that are not heard
            self.given.append(Given(now, words, None, str(error)))
            return
        for first, *later in [composed] if composed[0].part else zip(composed):
            ground.give(first, *later)
            self.given.append(Given(now, words, first))

    def _change(self, rig: Rig, event: Event) -> None:
        conditions, down = rig.emulator.conditions, self._flight.medium.down
        if event.radio is not None:
            (down.discard if event.radio else down.add)(rig.name)
        if event.fix is not None:
            conditions.has_fix = event.fix
            rig.tracked = event.fix and not self._flight.fleet.origin
        if event.accuracy is not None:
            conditions.accuracy = event.accuracy
        if event.height_error is not None:
            conditions.height_error = event.height_error
        if event.battery is not None:
            conditions.battery = event.battery
        if event.computer is False:
            rig.pilot = rig.bridge = rig.relay = None
        elif not rig.relay and (event.computer or event.bridge or event.pilot):
            rig.start_computer()
        if event.bridge is False:
            rig.bridge = None
        elif event.bridge and not rig.bridge:
            rig.start_bridge()
        if event.pilot is False:
            rig.pilot = None
        elif event.pilot and not rig.pilot:
            rig.start_pilot()


def _will_fly(rig: Rig) -> bool:
    """Whether it is about to take off, or stands where its mission has more to do."""
    mission = rig.progress
    unfinished = mission.phase is MissionPhase.RUNNING and mission.item < mission.last
    return unfinished or rig.stage in (Stage.CLAIM, Stage.ARM)
