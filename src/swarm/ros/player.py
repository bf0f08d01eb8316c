"""The simulator node's other job: playing a recorded flight's tracks onto live topics."""

import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from nav_msgs.msg import Odometry

from swarm.analysis.flight import open_flight
from swarm.errors import InputError
from swarm.messages.flight import FlightState
from swarm.messages.status import Level, Status
from swarm.ros.node import SwarmNode, reliable
from swarm.ros.stage import Stage
from swarm.sim.exchange import STEP
from swarm.world.records import TICK, Array


class PlayerNode(SwarmNode):
    """Plays whatever `swarm analyze` reads, on a clock that starts at 0. It commands nothing."""

    def __init__(self) -> None:
        super().__init__("simulator")
        bag = Path(self.parameter("bag", "", "A bag, log or CSV file to play."))
        audience = self.parameter("audience", 0, "Nodes that must hear /truth at the start.")
        self._speed = self.parameter("speed", 1.0, "How many times faster than real time.")
        if not 0.01 <= self._speed <= 100:
            raise InputError(f"parameter speed: must be from 0.01 to 100, not {self._speed}")
        self._files = ExitStack()
        self._flight = self._files.enter_context(open_flight([bag]))
        names = self._flight.roster.names
        self._stage = Stage(self, names, self.writer(Odometry, "/traffic", reliable(len(names))))
        self._audience, self._stamp = audience, 0
        self._first: tuple[float, float] | None = None  # the first tick's time, and when it was due
        self._state: Any = "waiting"
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._play, daemon=True)
        self._thread.start()

    def health(self) -> list[Status]:
        """See `SwarmNode`."""
        return [
            Status("simulator", Level.OK, self._state, {"time": self._stamp / 1e9}, "simulator")
        ]

    def close(self) -> None:
        """Stop playing."""
        self._stopping.set()
        self._thread.join()
        self._files.close()

    def _play(self) -> None:
        with suppress(InterruptedError):
            while self._stage.audience() < self._audience:
                self._sleep(TICK)
            self._announce("flying", {})
            summary = self._flight.judge(self._show)
            self._announce("finished", {"unobserved": summary["unobserved"]})

    def _show(self, when: float, states: Array) -> None:
        self._first = first, began = self._first or (when, time.monotonic() + 5 * TICK)
        self._sleep(began + (when - first) / self._speed - time.monotonic())
        self._stamp = round((when - first) / TICK) * STEP
        self._stage.show(self._stamp, states)

    def _sleep(self, seconds: float) -> None:
        if self._stopping.wait(max(seconds, 0.0)):
            raise InterruptedError

    def _announce(self, state: Any, notes: dict[str, Any]) -> None:
        self._state = state
        self._stage.announce(FlightState(self._stamp, state, "", 0, "", self._stage.states, notes))
