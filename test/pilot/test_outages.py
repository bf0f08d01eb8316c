"""Silence proves nothing for a time in which a drone was not listening."""

import numpy as np
import pytest
from flights import least_gap, scenario, start, tracks
from rehearsals import aloft, place, play, unharmed

from swarm.messages.cdr import SECOND
from swarm.messages.fleet import LostPeer
from swarm.messages.motion import Motion, Pose
from swarm.pilot.safety.outages import note_echoes, outage_logs, unheard_time
from swarm.pilot.traffic_table import TrafficTable
from swarm.radio.ground_witness import GroundWitness
from swarm.sim.pilots import PilotChoice
from swarm.sim.suite import Family
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.settings import settings_of

HEAD_ON = ((-80, 0), (80, 0)), ((80, 0), (-80, 0))


def blackouts(**spans):
    listed = [{"drone": name, "start": at, "duration": long} for name, (at, long) in spans.items()]
    return {"blackouts": listed}


def safe_and_arrived(flown):
    track = tracks(simulation := start(flown))
    radii = np.full(track.shape[1], flown.vehicle.radius)
    return least_gap(track, radii) > 0 and not simulation.summary()["not_arrived"]


@pytest.mark.parametrize("seed", range(12))
def test_outages_that_overlap_are_safe_and_end_in_arrival(seed):
    """a is deaf while b flies on, and b falls silent just before a hears again."""
    rng = np.random.default_rng(seed)
    first, length = rng.uniform(0.5, 3), rng.uniform(3, 6)
    link = blackouts(a=(first, length), b=(first + length - rng.uniform(0, 1), 12))
    assert safe_and_arrived(scenario(*HEAD_ON, link=link))


def test_a_listed_drone_that_was_never_heard_is_not_flown_into():
    flown = scenario(HEAD_ON[0], ((0, 0), (0, 60)), link=blackouts(b=(0, 15)))
    assert safe_and_arrived(flown)


def test_a_witness_spares_a_drone_the_wait():
    routes = ((-80, 0), (80, 0)), ((0, 40), (0, 60))
    link = blackouts(a=(1, 8), b=(8, 600))

    def arrives(*more):
        tracks(simulation := start(scenario(*routes, *more, link=link, time_limit=40)))
        return "a" not in simulation.summary()["not_arrived"]

    assert arrives(((0, -90), (0, -100)))
    assert not arrives()


@pytest.mark.parametrize("case", ["pairs", "quartets", "crowd"])
def test_random_outages_of_every_drone(case):
    family, seeds = Family(f"{case}+outages"), list(range(900, 908))
    simulation = PilotChoice().simulation([family.scenario(seeds[0])] * len(seeds), seeds)
    simulation.run()
    assert not simulation.monitor.worlds["collisions"].any()
    assert np.isfinite(simulation.monitor.watched["arrival"]).all()


@pytest.mark.parametrize("seed", range(20))
def test_the_log_never_counts_less_than_the_time_without_echoes(seed):
    rng, settings = np.random.default_rng(seed), settings_of(Airspace())
    deaf = np.repeat(rng.random(20) < 0.4, 10)
    logs, echo = outage_logs(1), np.zeros(1)
    for tick, down in enumerate(deaf):
        echo[0] = echo[0] if down else tick / 10
        note_echoes(logs, echo, tick / 10, settings)
    for since in range(0, 190, 10):
        assert unheard_time(logs[0], since / 10, 19.9, settings) >= deaf[since:].sum() / 10 - 0.11


def test_overlapping_outages_on_the_onboard_stack():
    flight = aloft("px4", ((0, 0), (60, 0), (30, 50), (30, -50)))
    radios = [("a", 1, False), ("b", 7, False), ("a", 7.5, True), ("b", 25, True)]
    play(
        flight,
        {"at": 0, "order": "goto a --to 60 0"},
        {"at": 0, "order": "goto b --to 0 0"},
        *({"at": at, "drones": [name], "radio": up} for name, at, up in radios),
        seconds=45,
    )
    assert unharmed(flight)
    assert [place(flight, 0)[0], place(flight, 1)[0]] == pytest.approx([60, 0], abs=2)


@pytest.mark.parametrize("witness", [True, False])
def test_the_ground_station_is_the_witness_of_a_fleet_of_two(witness, monkeypatch):
    if not witness:
        monkeypatch.setattr(GroundWitness, "message", lambda *_: None)
    flight = aloft("px4", ((0, 0), (30, 0)))
    radios = [("a", 1, False), ("b", 9, False), ("a", 10, True)]
    events = [{"at": at, "drones": [name], "radio": up} for name, at, up in radios]
    play(flight, *events, {"at": 12, "order": "goto a --to 0 30"}, seconds=28)
    assert (place(flight)[1] > 28) == witness


def test_a_witness_that_missed_what_another_heard_is_not_believed():
    airspace = Airspace()
    roster = Roster.of(["me", "lost"], [airspace.vehicle] * 2)
    table = TrafficTable(roster, 0, start(scenario(HEAD_ON[0])).pilot.own[0], settings_of(airspace))
    far, near = (
        LostPeer(Motion(at * SECOND, "lost", Pose(x, 0, 0, 0, 0, 0, 0)), unheard, 20 * SECOND)
        for at, x, unheard in ((2, 90, 0.0), (8, 30, 0.5))
    )
    assert table.view({}, 20.0, 20 * SECOND, [far, near]).reports["x"].tolist() == [30]
