"""A ground station's page for a rehearsal that flies in a thread of this process."""

import threading
import time
from contextlib import contextmanager
from functools import cache

from rehearsals import policy

from swarm.dispatch.fleet_client import FleetClient
from swarm.ground.server import serving
from swarm.ground.station import Station
from swarm.onboard.warmup import warm_up
from swarm.sim.rehearsal.rehearsal import START_UP, Rehearsal
from swarm.sim.rehearsal.transport import RehearsalTransport
from swarm.world.records import TICK

SPEED = 5  # times real time, at most

_compile = cache(warm_up)  # or a browser would time out while a kernel is compiled in flight


class LiveRehearsal(RehearsalTransport):
    """It flies by itself. Take `lock` to touch its `flight`."""

    def __init__(self, fleet):
        _compile()
        super().__init__(Rehearsal(fleet, policy()))
        self.lock, self.ended = threading.Lock(), threading.Event()
        self.flight.run(2 * START_UP)

    def fly(self):
        while not self.ended.wait(TICK / SPEED):
            with self.lock:
                self.flight.run(TICK)

    def send(self, order):
        with self.lock:
            super().send(order)

    def sleep(self, seconds):
        if self.ended.wait(seconds):  # lets an order that is still being repeated come to its end
            with self.lock:
                self.flight.run(TICK)

    def page(self, port=0, title="field.yaml"):
        """Start a ground station, as a new process would."""
        client = FleetClient(self.flight.fleet, self)
        return serving(Station.of_fleet(title, "rehearsal", client), port)

    def wait(self, seconds):
        """Let so much of the flight's time pass."""
        until = self.flight.time + seconds
        while self.flight.time < until:
            time.sleep(0.02)


@contextmanager
def rehearsing(fleet):
    live = LiveRehearsal(fleet)
    (thread := threading.Thread(target=live.fly)).start()
    try:
        yield live
    finally:
        live.ended.set()
        thread.join()
