"""One aircraft's part in a formation.

Every member runs its own copy of the virtual leader, planned from the order and the fleet file
alone. So a formation needs no further message, and survives the loss of any member.
"""

import math
import zlib

import numpy as np

from swarm.formation.follower import Followers
from swarm.formation.leader import Leader
from swarm.formation.space import between
from swarm.messages.protocol import Order
from swarm.pilot.context import Context
from swarm.world.fleet import Fleet
from swarm.world.formation import Formation
from swarm.world.kinematics import Vector
from swarm.world.records import TICK, Array
from swarm.world.roster import rank
from swarm.world.schema import VehicleLimits

CATCH_UP = 1.0  # 1/s; how fast a copy of the leader closes on members that are ahead of it


def formation_of(fleet: Fleet, order: Order) -> Formation:
    """The formation that an order describes, at the pace of its slowest member."""
    members = [fleet.limits(name) for name in order.drones]
    vehicle = VehicleLimits(
        radius=max(member.radius for member in members),
        max_speed=min(member.max_speed for member in members),
        max_accel=min(member.max_accel for member in members),
        max_climb=min(member.climb for member in members),
    )
    return Formation(
        start=order.start,
        goal=order.goal,
        count=len(members),
        shape=order.shape,
        spacing=order.spacing,
        vehicle=vehicle,
        planner="router",  # a network's arithmetic, and so its path, may differ between boards
    )


class _LeaderCopy(Leader):
    """It makes no detour for a dropout, since each copy would choose another."""

    def catch_up(self) -> None:
        """Keep the copies in step: one that lags finds the members ahead of their slots."""
        counted, table = self.waited_for & np.isfinite(self.reports["stamp"]), self._table
        way = between(table.slots, self._station + 1) - between(table.slots, self._station)
        way, ahead = way[counted], (self._pacing.places - self.places)[counted]
        lead = np.sum(ahead * way) / max(np.sum(way**2), 1e-9)  # stations
        top = math.sqrt(between(table.squared_rates, self._station))
        gain = min(CATCH_UP * max(float(lead), 0.0), max(top - self._rate, self._rate))
        self._station = min(self._station + gain * TICK, len(table.slots) - 1)

    def _skirt_dropouts(self, now: float) -> None:
        pass


class FormationMember:
    """A `Guidance` for the pilot of one member. Raises `NoRoute` if the zones leave no way."""

    def __init__(self, fleet: Fleet, name: str, order: Order) -> None:
        formation = formation_of(fleet, order)
        radius = fleet.vehicle.overridden(formation.vehicle).radius
        self.leader = _LeaderCopy(fleet.airspace(), formation)
        self.number = zlib.crc32(order.id.encode()) + 1
        """What its members broadcast as their formation."""
        self.spots = formation.spots(radius, fleet.altitude)
        self.index = order.drones.index(name)
        self.goal: Vector = tuple(self.spots.goals[self.index].tolist())
        """This member's final slot."""
        self._follower = Followers.of(formation, radius, np.array([0]))
        self._rows = {rank(member): row for row, member in enumerate(order.drones)}

    def __call__(self, context: Context, velocities: Array) -> None:
        """See `Guidance`."""
        leader, heard = self.leader, context.traffic.reports[context.traffic.heard]
        mates = (heard["formation"] == self.number) & np.isin(heard["rank"], list(self._rows))
        leader.reports["stamp"] = -np.inf
        leader.reports[self.index] = context.own[0]
        leader.reports[[self._rows[mate] for mate in heard["rank"][mates].tolist()]] = heard[mates]
        slots = leader.step(context.now, heard[~mates])
        leader.catch_up()
        self._follower.slots[0] = slots[self.index]
        self._follower(context, velocities)
