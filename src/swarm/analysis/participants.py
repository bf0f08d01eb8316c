"""Lists the drones of a flight: the scenario's, then any others that the input holds."""

import numpy as np

from swarm.analysis.bags import natural
from swarm.analysis.coverage import GROUND_BAND
from swarm.analysis.dataset import Dataset, Trait
from swarm.analysis.naming import TRAFFIC
from swarm.analysis.options import Options
from swarm.analysis.tracks import Track
from swarm.common.errors import InputError
from swarm.common.words import listed
from swarm.messages.aircraft import kind_of
from swarm.messages.fleet import Description
from swarm.world.other_aircraft import Kind
from swarm.world.records import Array
from swarm.world.roster import INSTANT, Roster
from swarm.world.scenario import Airspace, Scenario


def roster_of(
    found: dict[str, Track], options: Options, fleet: dict[str, Description], notes: list[str]
) -> Roster:
    """The roster for the monitor. A drone of the scenario is in it even if it has no track."""
    airspace, known = options.airspace or Airspace(), Roster.of([], [])
    if isinstance(airspace, Scenario):
        known = Roster.draw(airspace, airspace.seed if options.seed is None else options.seed)
        if not found.keys() & set(known.names):
            raise InputError(
                f"its drones ({listed(sorted(found))}) are not the scenario's "
                f"({listed(known.names)}); name them with --map NAME=SOURCE"
            )
        if airspace.randomize.goal and not _same_starts(known, found):
            notes.append("the starts are not those of this seed, so nor are the goals (--seed)")
    others = sorted(found.keys() - set(known.names), key=natural)
    if others and known.names:
        notes.append(f"{listed(others)}: not in the scenario, so with no goal")
    names = known.names + others
    vehicles = [options.vehicles.get(name, airspace.vehicle) for name in others]
    drones = np.concatenate([known.drones, Roster.of(others, vehicles).drones])
    for drone, name in zip(drones[len(known.names) :], others, strict=True):
        if said := fleet.get(name):
            drone["radius"], drone["formation"] = said.radius or drone["radius"], said.formation
            drone["downwash"] = said.downwash or drone["downwash"]
            drone["max_accel"] = min(said.max_accel or drone["max_accel"], INSTANT)
    radii = [(name in found and found[name].mapped.radius) or options.radius for name in names]
    drones["radius"] = [radius or own for radius, own in zip(radii, drones["radius"], strict=True)]
    if not options.airspace:
        sized = (
            radius or (name in fleet and fleet[name].radius)
            for radius, name in zip(radii, names, strict=True)
        )
        size = "" if all(sized) else f"a radius of {airspace.vehicle.radius:g} m (--radius), "
        notes.append(f"assumed {size}keep-right traffic and no obstacles (--scenario)")
    return Roster(names, drones, known.waypoints)


def outsiders(tracks: list[Track], dataset: Dataset, options: Options) -> dict[str, Kind]:
    """The tracks of aircraft that are none of the flight's drones, by name."""
    airspace, fleet = options.airspace, dataset.history.fleet
    listed_names = {*options.vehicles, *(airspace.names if isinstance(airspace, Scenario) else ())}
    piloted = listed_names or any(said.boot_id for said in fleet.values())
    kinds: dict[str, Kind] = {}
    for track in tracks:
        stream, kind = track.stream, track.mapped.kind
        heard = (stream.label == TRAFFIC and piloted) or Trait.TRANSPONDER in stream.traits
        if not kind and heard and track.name not in listed_names:
            speed = max(dataset.stats_of(each)["top_speed"] for each in track.streams)
            # Another drone on /traffic is judged with the fleet's, as the live monitor does.
            kind = "crewed" if kind_of(speed, fleet.get(track.name)) == "crewed" else None
        if kind and kind != "own":
            kinds[track.name] = kind
    return kinds if len(kinds) < len(tracks) else {}


def visitors(tracks: list[Track], dataset: Dataset, options: Options) -> list[str]:
    """The other operators' drones on a fleet's /traffic, which its fence does not bind."""
    return [
        track.name
        for track in tracks
        if options.vehicles and track.name not in options.vehicles and not track.mapped.kind
        if track.stream.label == TRAFFIC and kind_of(0.0, dataset.history.fleet.get(track.name))
    ]


def check_scale(
    tracks: list[Track], stats: Array, options: Options, fleet: dict[str, Description]
) -> None:
    """Refuse to assume the default radius for drones that fly lower than its diameter."""
    unsized = [t for t in tracks if not (t.mapped.radius or t.name in fleet)]
    if options.airspace or options.radius or len(unsized) < 2:
        return
    top, radius = stats["z1"].max() - options.mapping.ground, Airspace().vehicle.radius
    if GROUND_BAND < top < 2 * radius and not any(track.stream.geodetic for track in tracks):
        raise InputError(
            f"no drone rises above {top:.1f} m, so they must be smaller than the {radius:g} m "
            "that is assumed: give their --radius"
        )


def _same_starts(known: Roster, found: dict[str, Track]) -> bool:
    return all(
        np.hypot(first["x"] - drone["start_x"], first["y"] - drone["start_y"]) < 0.01
        for name, drone in zip(known.names, known.drones, strict=True)
        if name in found and (first := found[name].stats)["time"] == 0
    )
