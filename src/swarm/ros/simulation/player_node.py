"""The player node: puts a recorded flight's tracks onto live topics."""

import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from nav_msgs.msg import Odometry

from swarm.analysis.flight import open_flight
from swarm.common.errors import InputError
from swarm.messages.flight import FlightState
from swarm.messages.status import Level, Status
from swarm.ros import host
from swarm.ros.node import SwarmNode, reliable
from swarm.ros.simulation.truth_publisher import TruthPublisher
from swarm.sim.exchange import STEP
from swarm.world.records import TICK, Array

DISCOVERY = 0.5  # s in which it discovers the other nodes of its domain


class PlayerNode(SwarmNode):
    """Plays whatever `swarm analyze` reads, on a clock that starts at 0. It commands nothing."""

    def __init__(self) -> None:
        super().__init__("simulator")
        bag = Path(self.parameter("bag", "", "A bag, log or CSV file to play."))
        self._speed = self.parameter("speed", 1.0, "How many times faster than real time.")
        if not 0.01 <= self._speed <= 100:
            raise InputError(f"parameter speed: must be from 0.01 to 100, not {self._speed}")
        self._files = ExitStack()
        self._flight = self._files.enter_context(open_flight([bag]))
        names = self._flight.roster.names
        self._truth = TruthPublisher(
            self, names, self.writer(Odometry, "/traffic", reliable(len(names)))
        )
        self._stamp = 0
        self._error: InputError | None = None
        self._first: tuple[float, float] | None = None  # the first tick's time, and when it was due
        self._state: Any = "waiting"
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._play, daemon=True)
        self._thread.start()

    def health(self) -> list[Status]:
        """The state of the playback."""
        return [
            Status("simulator", Level.OK, self._state, {"time": self._stamp / 1e9}, "simulator")
        ]

    def close(self) -> None:
        """Stop playing."""
        self._stopping.set()
        self._thread.join()
        self._files.close()
        if self._error:
            raise self._error

    def _play(self) -> None:
        try:
            self._sleep(DISCOVERY)
            self._await_audience()
            self._publish_state("flying", {})
            summary = self._flight.judge(self._publish)
            self._publish_state("finished", {"unobserved": summary["unobserved"]})
        except InterruptedError:
            pass
        except InputError as error:
            self._error, self.done = error, True

    def _await_audience(self) -> None:
        """Wait for the monitor. Refuse a domain with a pilot, which would avoid these tracks."""
        while self._truth.lagging():
            self._sleep(TICK / 10)
        self._truth.require_own_domain()
        if self.count_publishers("/fleet"):
            raise InputError("ROS_DOMAIN_ID: this domain has a pilot; choose another")

    def _publish(self, when: float, states: Array) -> None:
        self._first = first, began = self._first or (when, time.monotonic())
        self._sleep(began + (when - first) / self._speed - time.monotonic())
        self._await_audience()
        self._stamp = round((when - first) / TICK) * STEP
        self._truth.publish(self._stamp, states)

    def _sleep(self, seconds: float) -> None:
        if self._stopping.wait(max(seconds, 0.0)):
            raise InterruptedError

    def _publish_state(self, state: Any, notes: dict[str, Any]) -> None:
        self._state = state
        self._truth.publish_state(
            FlightState(self._stamp, state, "", 0, "", self._truth.count, notes)
        )


def main() -> None:
    """Run the player."""
    host.run(lambda: [PlayerNode()])


if __name__ == "__main__":
    main()
