"""All that one ground station's pages show and do, without HTTP."""

import threading
import time
from typing import Any

import numpy as np

from swarm.common.errors import InputError
from swarm.dispatch.fleet_client import FleetClient
from swarm.ground.alerts import AlertLog
from swarm.ground.fleet_feed import FleetFeed
from swarm.ground.frame import Feed
from swarm.ground.order_log import OrderLog
from swarm.ground.routes import Routes
from swarm.onboard.orders import OrderWords
from swarm.report.airspace import Route, airspace_data, drones_data, fence_corners
from swarm.world.records import Array
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace


class Station:
    """With a `client`, it gives orders. `mode` is real, rehearsal or simulation."""

    def __init__(
        self,
        title: str,
        mode: str,
        airspace: Airspace,
        roster: Roster,
        feed: Feed,
        client: FleetClient | None = None,
    ) -> None:
        self._feed, self._client, self._alerts = feed, client, AlertLog()
        self._orders = OrderLog(client) if client else None
        self._lock = threading.Lock()
        aircraft = client.fleet.drones if client else ()
        pads = [drone.pad for drone in aircraft if drone.pad]
        self.setup = {
            "title": title,
            "mode": mode,
            "airspace": airspace_data(airspace, _extent(airspace, roster), pads),
            "drones": drones_data(roster),
            "layer": airspace.altitude,
            "takes_orders": bool(client),
        }
        """What never changes."""
        self.verdict = ""
        """That of a simulated flight, once it has ended."""
        self._routes = Routes(client.fleet) if client else None
        if client and self._routes:
            client.view.listeners.append(self._routes.hear)

    @classmethod
    def of_fleet(cls, title: str, mode: str, client: FleetClient) -> "Station":
        """The station of a real or a rehearsed fleet."""
        fleet = client.fleet
        return cls(title, mode, fleet.airspace(), fleet.roster(), FleetFeed(client), client)

    def state(self) -> dict[str, Any]:
        """The present. Any thread may call it; one must do so often, or alerts are missed."""
        verdict = self.verdict  # before the frame, so that a state that has one is the last
        with self._lock:
            drones, marks, problems = self._feed.frame()
            alerts = self._alerts.update(problems, time.time())
        orders = self._orders.entries() if self._orders else []
        state = {"drones": drones, "marks": marks, "alerts": alerts, "orders": orders}
        return state | {"verdict": verdict}

    def give(self, words: OrderWords) -> str:
        """Begin to send an order, and return its id. Raises `InputError` if it makes no sense."""
        if not (self._client and self._orders):
            raise InputError("a simulated flight takes no orders")
        return self._orders.give(words)

    def route(self, drone: str, checksum: int) -> Route:
        """The places of a mission of the fleet file, or of one whose upload was heard here."""
        return self._routes.of(drone, checksum) if self._routes else ()

    def close(self) -> None:
        """Call it before the client's transport ends."""
        if self._orders:
            self._orders.close()


def _extent(airspace: Airspace, roster: Roster) -> Array:
    """A box round the fence or, without one, round the starts and goals."""
    if airspace.bounds:
        points = fence_corners(airspace.bounds)
    else:
        ends = (roster.drones[[f"{end}_x", f"{end}_y"]].tolist() for end in ("start", "goal"))
        points = np.vstack(list(ends))
    room = 4 * roster.drones["radius"].max()
    return np.array([np.nanmin(points, axis=0) - room, np.nanmax(points, axis=0) + room])
