"""Decides when the simulator's clock may move on. It needs no ROS."""

from collections.abc import Callable, Sequence

import numpy as np

from swarm.messages.flight import Decision, Gate
from swarm.messages.motion import Command
from swarm.sim.exchange import STEP, Exchange
from swarm.world.records import COMMAND, Array

COMMAND_TIMEOUT = 5  # ticks without a command, after which a vehicle stops, as an autopilot does


class Pace:
    """In real time the clock waits for the command of each pilot, and for no script.

    Rows count the drones, and then a formation's leader. The clock also waits for the broadcast of
    each of the `speakers`.
    """

    def __init__(self, drones: int, exchange: Exchange, speakers: Sequence[int] = ()) -> None:
        self.piloted: set[int] = set()
        """The others are flown by a script, through cmd_vel alone."""
        self.given_up: set[int] = set()
        """Pilots that have left the graph."""
        self.decisions: dict[int, Decision] = {}
        self.late = 0
        """How many ticks, of all drones, were flown on an old command."""
        self._drones, self._exchange, self._speakers = drones, exchange, speakers
        self._commands: dict[int, tuple[int, Command]] = {}  # with the tick that each answers

    def take(self, row: int, command: Command, tick: int) -> None:
        """Take a command that came during `tick`."""
        answered = min(command.stamp // STEP, tick) if self._stamps(row, command) else tick
        if answered == tick:
            self.given_up.discard(row)
        if answered >= self._answered(row):  # a repeat of an old answer is no new one
            self._commands[row] = answered, command

    def awaited(self, tick: int) -> list[int]:
        """The rows for which the clock is waiting."""
        if not tick:  # a pilot's timer first fires one tick after the clock's start
            return []
        silent = {row for row in self._speakers if self._exchange.last_ticks[row] < tick}
        late = {row for row in self.piloted - self.given_up if self._answered(row) < tick}
        return sorted(silent | late)

    def commands(self, tick: int) -> Array:
        """The COMMAND records to fly from `tick` on."""
        commands = np.zeros(self._drones, COMMAND)
        for row, (answered, command) in self._commands.items():
            self.late += answered < tick
            if tick - answered < COMMAND_TIMEOUT:
                commands[row] = command[1:]
        return commands

    def _stamps(self, row: int, command: Command) -> bool:
        """Whether a command's stamp says which tick it answers."""
        return row in self.piloted

    def _answered(self, row: int) -> int:
        return self._commands[row][0] if row in self._commands else -1


class Lockstep(Pace):
    """A tick has three stages: all broadcast, a formation's leader answers, and all drones do.

    `open_gate` is given a row, and what it must have heard before it answers.
    """

    def __init__(
        self, drones: int, exchange: Exchange, open_gate: Callable[[int, Gate], None]
    ) -> None:
        super().__init__(drones, exchange)
        self._open_gate = open_gate
        self._leaders = range(drones, len(exchange.last_ticks))
        self._gated = self._led = -1  # the last ticks on which the drones' gates, and its, opened

    def awaited(self, tick: int) -> list[int]:
        """See `Pace`. It opens each gate whose time has come."""
        heard = self._exchange.last_ticks
        if self._gated < tick:
            if silent := [row for row in self.piloted if heard[row] < tick]:
                return silent
            if self._led < tick:
                self._led = tick
                self._open(self._leaders, tick)
            if silent := [row for row in self._leaders if heard[row] < tick]:
                return silent
            self._gated = tick
            self._open(range(self._drones), tick)
        return [row for row in range(self._drones) if not self._done(row, tick)]

    def _open(self, rows: range, tick: int) -> None:
        for row in rows:
            self._open_gate(row, Gate(tick * STEP, self._exchange.delivered[row]))

    def _done(self, row: int, tick: int) -> bool:
        if self._answered(row) < tick or row not in self.piloted:
            return self._answered(row) >= tick
        decision, said = self.decisions.get(row), self._exchange.descriptions[row][0]
        return bool(
            decision and decision.stamp == tick * STEP and decision.revision <= said.revision
        )

    def _stamps(self, row: int, command: Command) -> bool:
        return row in self.piloted or bool(command.stamp)
