"""The routes that the page draws: those of the fleet file, and of each upload that is heard."""

from contextlib import suppress
from typing import TypeVar

from swarm.common.errors import InputError
from swarm.messages import protocol
from swarm.messages.mission import join_parts
from swarm.messages.protocol import MissionPart, Order
from swarm.radio.channels import ORDERS
from swarm.report.airspace import Route, route_of
from swarm.world.fleet import Fleet
from swarm.world.missions.files import unpack_mission
from swarm.world.missions.plan import MissionPlan

MAX_ROUTES, MAX_UPLOADS = 1000, 16  # the newest are kept

V = TypeVar("V")


class Routes:
    """Missions go by their drone and their checksum."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._routes: dict[tuple[str, int], Route] = {}
        self._uploads: dict[tuple[str, int], dict[int, str]] = {}
        for drone in fleet.drones:
            if plan := drone.plan:
                self._keep(drone.name, plan)

    def of(self, drone: str, checksum: int) -> Route:
        """The places of a mission; none if it is not known."""
        return self._routes.get((drone, checksum), ())

    def hear(self, topic: str, raw: bytes) -> None:
        """Listen to a `FleetView`, for the parts of a mission from any program."""
        if topic == ORDERS.topic and (order := protocol.decode(raw, Order)).part:
            for drone in set(order.drones).intersection(self._fleet.names):
                self._take(drone, order.part)

    def _take(self, drone: str, part: MissionPart) -> None:
        if (key := (drone, part.checksum)) in self._routes:
            return
        parts = self._uploads.setdefault(key, {})
        parts[part.index] = part.data
        if len(parts) >= part.count:
            del self._uploads[key]
            with suppress(InputError):
                self._keep(drone, unpack_mission(join_parts(parts[k] for k in sorted(parts))))
        _forget_oldest(self._uploads, MAX_UPLOADS)

    def _keep(self, drone: str, plan: MissionPlan) -> None:
        self._routes[drone, plan.checksum] = route_of(plan, self._fleet.aircraft(drone).pad)
        _forget_oldest(self._routes, MAX_ROUTES)


def _forget_oldest(kept: dict[tuple[str, int], V], most: int) -> None:
    if len(kept) > most:
        del kept[next(iter(kept))]
