"""Decides when the simulator's clock may advance, and on which commands. It needs no ROS.

A row is a drone's index. A formation's leader has the row after the last drone's.
"""

from collections.abc import Callable, Sequence

import numpy as np

from swarm.messages.flight import Decision, Gate
from swarm.messages.motion import Command
from swarm.sim.exchange import STEP, Exchange
from swarm.world.records import COMMAND, Array

COMMAND_TIMEOUT = 5  # ticks without a command, after which a vehicle stops, as an autopilot does


class CommandBuffer:
    """Each drone's newest command and decision, and the tick that the command answers."""

    def __init__(self, drones: int, lockstep: bool) -> None:
        self.piloted: set[int] = set()
        """The rows with a pilot node. A script flies the others, through cmd_vel alone."""
        self.departed: set[int] = set()
        """The rows whose pilots have left the graph."""
        self.decisions: dict[int, Decision] = {}
        self.late = 0
        """How many ticks, of all drones, were flown on an old command."""
        self.drones, self._lockstep = drones, lockstep
        self._commands: dict[int, tuple[int, Command]] = {}

    def add(self, row: int, command: Command, tick: int) -> None:
        """Store a command that came during `tick`. A script's stamp counts only in lockstep."""
        stamped = row in self.piloted or (self._lockstep and command.stamp)
        answered = min(command.stamp // STEP, tick) if stamped else tick
        if answered == tick:
            self.departed.discard(row)
        if answered >= self.answered(row):
            self._commands[row] = answered, command

    def answered(self, row: int) -> int:
        """The last tick for which a drone has sent a command, or -1."""
        return self._commands[row][0] if row in self._commands else -1

    def commands(self, tick: int) -> Array:
        """The COMMAND records to fly from `tick` on."""
        commands = np.zeros(self.drones, COMMAND)
        for row, (answered, command) in self._commands.items():
            self.late += answered < tick
            if tick - answered < COMMAND_TIMEOUT:
                commands[row] = command[1:]
        return commands


class RealTime:
    """The clock waits for pilots' commands and `broadcasters`' states, but for no script."""

    def __init__(
        self, buffer: CommandBuffer, exchange: Exchange, broadcasters: Sequence[int]
    ) -> None:
        self._buffer, self._exchange, self._broadcasters = buffer, exchange, broadcasters

    def awaited(self, tick: int) -> list[int]:
        """The rows for which the clock is waiting."""
        if not tick:  # a pilot's timer first fires one tick after the clock's start
            return []
        buffer = self._buffer
        silent = {row for row in self._broadcasters if self._exchange.last_ticks[row] < tick}
        late = {row for row in buffer.piloted - buffer.departed if buffer.answered(row) < tick}
        return sorted(silent | late)


class Lockstep:
    """In each tick all pilots broadcast, then a formation's leader answers, then all drones do.

    `open_gate` tells a row to answer once it has received a given number of messages.
    """

    def __init__(
        self, buffer: CommandBuffer, exchange: Exchange, open_gate: Callable[[int, Gate], None]
    ) -> None:
        self._buffer, self._exchange, self._open_gate = buffer, exchange, open_gate
        self._drones = range(buffer.drones)
        self._leaders = range(buffer.drones, len(exchange.last_ticks))
        self._drones_opened = self._leaders_opened = -1  # the last tick on which their gates opened

    def awaited(self, tick: int) -> list[int]:
        """The rows for which the clock is waiting. It opens each gate that is due."""
        heard = self._exchange.last_ticks
        if self._drones_opened < tick:
            if silent := [row for row in self._buffer.piloted if heard[row] < tick]:
                return silent
            if self._leaders_opened < tick:
                self._leaders_opened = tick
                self._open(self._leaders, tick)
            if silent := [row for row in self._leaders if heard[row] < tick]:
                return silent
            self._drones_opened = tick
            self._open(self._drones, tick)
        return [row for row in self._drones if not self._has_answered(row, tick)]

    def _open(self, rows: range, tick: int) -> None:
        for row in rows:
            self._open_gate(row, Gate(tick * STEP, self._exchange.delivered[row]))

    def _has_answered(self, row: int, tick: int) -> bool:
        """A pilot's answer is its command, its decision, and the description that this names."""
        buffer = self._buffer
        if buffer.answered(row) < tick or row not in buffer.piloted:
            return buffer.answered(row) >= tick
        decision, description = buffer.decisions.get(row), self._exchange.descriptions[row][0]
        return bool(
            decision and decision.stamp == tick * STEP and decision.revision <= description.revision
        )
