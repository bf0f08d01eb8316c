"""Connects a formation's leader and followers to their messages. It needs no ROS."""

from contextlib import suppress

import numpy as np

from swarm.formation.follower import SLOT, Followers
from swarm.formation.leader import Leader
from swarm.formation.neighbors import silent_disc
from swarm.formation.space import Space, rooms
from swarm.mapping.distance_field import EMPTY_FIELD
from swarm.messages.cdr import SECOND, MessageError
from swarm.messages.neighbors import CLOCK_SLACK, NeighborCache
from swarm.messages.reference import Reference, decode_reference, encode_reference
from swarm.pilot.pilot import Pilot
from swarm.pilot.traffic_table import TrafficTable
from swarm.world.formation import LEADER, Formation
from swarm.world.records import REPORT, Array
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import Obstacle
from swarm.world.settings import settings_of


def lead(
    leader: Leader, followers: list[str], cache: NeighborCache, table: TrafficTable, now: int
) -> bytes:
    """Step the leader on what it has heard, and return the message for /reference.

    `table` must have been made with `leader.own`.
    """
    leader.own["x"], leader.own["y"], leader.own["z"] = position = leader.position
    traffic = table.view(cache.neighbors(), now / SECOND, now)
    for name in table.gone:
        cache.forget(name)
    rows = {name: row for row, name in enumerate(table.names)}
    for index, name in enumerate(followers):
        if name in rows:
            leader.reports[index] = traffic.reports[rows.pop(name)]
    slots: Array = leader.step(now / SECOND, traffic.reports[[rows[name] for name in sorted(rows)]])
    named = {name: slot[1:-1] for name, slot in zip(followers, slots.tolist(), strict=True)}
    named[LEADER] = (*position, *np.mean(list(named.values()), axis=0)[3:])
    return encode_reference(Reference(now, named, bool(slots["final"][0])))


def follow(follower: Followers, name: str, raw: bytes, now: int) -> None:
    """Give a lone follower its slot from a message on /reference, if that is sound and has one."""
    if follower.slots["stamp"][0] > (now + CLOCK_SLACK) / SECOND:  # the clock has stepped back
        follower.slots["stamp"] = -np.inf
    with suppress(MessageError):
        stamp, slots, final = decode_reference(raw)
        if name in slots and stamp <= now + CLOCK_SLACK:
            follower.hear(0, np.void((stamp / SECOND, *slots[name], final), SLOT))


def warm_up() -> None:
    """Plan round a tower and fly a tick, which compiles every kernel that a formation can call."""
    formation = Formation(start=(0, 0, 0), goal=(30, 0, 0), count=2)
    airspace = Airspace(obstacles=(Obstacle(center=(15, 0), radius=3),))
    Leader(airspace, formation.model_copy(update={"planner": "router"}))
    rooms(Space.of(EMPTY_FIELD, airspace.fence(), 1.0, 1.0, 1.0), np.zeros((1, 2)))
    silent_disc(np.zeros(1, REPORT)[0], 0.0, settings_of(airspace))
    follower = Followers.of(formation, airspace.vehicle.radius, np.array([0]))
    follower.hear(0, Leader(airspace, formation).step(0.0, np.zeros(0, REPORT))[0])
    roster = Roster.of(["own"], [airspace.vehicle])
    pilot = Pilot(airspace, roster, follower)
    pilot.set_goal(0, (0.0, 0.0, 0.0))
    pilot.command(TrafficTable(roster, 0, pilot.own[0], pilot.settings).view({}, 0.0, 0))
