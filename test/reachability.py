"""Judges by plane geometry, with none of the router's code, who can get past a silent drone."""

import math
from typing import NamedTuple

import numpy as np
import shapely

from swarm.pilot.safety.envelope import ENVELOPE, widen
from swarm.sim.pilots import PilotChoice
from swarm.world.records import REST_SPEED, Phase

SPARE = 1.2  # times its size: the room that a drone must have for a way to count


class Outcome(NamedTuple):
    seed: int
    name: str
    reachable: bool
    arrived: bool
    waits: bool
    """Whether it ends at rest, and names a drone in its way."""


def outcomes(family, seeds):
    """Fly seeds of one layout, each with one radio dead. Returns an `Outcome` for every other."""
    scenarios = [family.scenario(seed) for seed in seeds]
    simulation = PilotChoice().simulation(scenarios, list(seeds))
    pilot, outages = simulation.pilot, simulation.radio.blackouts
    dead, last, places = outages["drone"], pilot.own[outages["drone"]], pilot.own.copy()
    worlds = pilot.drones["world"]
    simulation.monitor.watched["excused"][dead] = True
    while not simulation.finished:
        traffic, tick = simulation.listen(), simulation.vehicles.tick
        heard = tick < outages["start"] - 1e-6
        last[heard] = pilot.own[dead[heard]]
        early = (tick < outages["start"] + 50)[worlds]  # by then it has stopped
        places[early] = pilot.own[early]
        simulation.advance(pilot.command(traffic))
    assert not simulation.monitor.worlds["collisions"].any()
    found = []
    for row in np.setdiff1d(np.arange(len(worlds)), dead).tolist():
        world, me, name = worlds[row], pilot.own[row], simulation.roster.names[row]
        arrived = math.isfinite(simulation.monitor.watched["arrival"][row])
        way = (scenarios[world], name, places[row], last[world], pilot.settings)
        waits = pilot.blockers[row] >= 0 and math.hypot(me["vx"], me["vy"]) < REST_SPEED
        found.append(Outcome(seeds[world], name, arrived or can_arrive(*way), arrived, bool(waits)))
    return found


def can_arrive(scenario, name, me, silent, settings):
    """Whether free space joins a drone's REPORT to all of its stops, given the silent one's."""
    drone = next(drone for drone in scenario.drones if drone.name == name)
    size = SPARE * (me["radius"] + me["margin"])
    (x0, x1), (y0, y1), _ = np.clip(scenario.fence(), -1e4, 1e4)
    free = shapely.box(x0, y0, x1, y1).buffer(me["radius"] - me["margin"] - size)
    here = shapely.Point(me["x"], me["y"])
    for each in scenario.obstacles:
        core = shapely.Polygon(each.polygon) if each.polygon else shapely.Point(each.center)
        free -= core.buffer((each.radius or 0) + size)
    if silent["phase"] != Phase.LANDED:
        zone = zone_of(silent, settings)
        way_out = shapely.shortest_line(here, zone.buffer(size / SPARE).exterior)
        if zone.distance(here) < size / SPARE and not free.buffer(size - size / SPARE).covers(
            way_out
        ):
            return False  # the zone has grown over it, and pins it against a wall
        free -= zone.buffer(size)
    region = min(shapely.get_parts(free), key=here.distance)
    stops = shapely.points([stop[:2] for stop in (*drone.waypoints, drone.goal)])
    return bool((shapely.distance(region, stops) < scenario.goal_tolerance / SPARE).all())


def zone_of(report, settings):
    """All that a drone may cover, seen from above, long after this was its last REPORT."""
    zone = np.zeros(1, ENVELOPE)[0]
    widen(report, math.inf, settings, zone)
    times = np.array([[zone["early"]], [zone["late"]]])
    axis = [zone["x"], zone["y"]] + times * [zone["vx"], zone["vy"]]
    return shapely.LineString(axis).buffer(zone["width"] + zone["radius"] + zone["margin"])
