import numpy as np
import pytest
from flights import HEAD_ON, box, ring, scenario, start, tracks, vectors

from swarm.pilot.context import straight
from swarm.sim.link_model import LOST
from swarm.sim.simulation import Simulation
from swarm.world.scenario import Scenario, load_scenario

ROUGH = {
    "link": {"delay": 0.1, "jitter": 0.2, "loss": 0.2},
    "faults": {"position_noise": 0.05, "wind": (0.2, 0), "gust": 0.3, "lag": 0.1},
}


@pytest.mark.parametrize("settings", [{}, ROUGH], ids=["ideal", "rough"])
def test_no_command_exceeds_the_vehicles_limits(settings):
    rng = np.random.default_rng(0)
    limits = {"max_speed": 4, "max_accel": 3, "max_yaw_rate": 0.5}
    simulation = start(scenario(*ring(8, 60), vehicle=limits, **settings), "straight")
    commands, kept = simulation.pilot.command(simulation.listen()), []
    for tick in range(200):
        for field in commands.dtype.names if tick % 40 == 0 else ():
            commands[field] = rng.normal(0, 50, 8)
        simulation.vehicles.advance(commands)
        kept.append(simulation.states.copy())
    track = np.stack(kept)
    velocities = vectors(track, "vx vy vz")
    assert 3.99 < np.linalg.norm(velocities, axis=-1).max() <= 4 + 1e-9
    assert np.linalg.norm(np.diff(velocities, axis=0), axis=-1).max() == pytest.approx(0.3)
    assert abs(np.diff(np.unwrap(track["yaw"], axis=0), axis=0)).max() == pytest.approx(0.05)
    assert np.diff(vectors(track), axis=0) == pytest.approx(velocities[1:] / 10)


def test_yaw_follows_the_direction_of_travel_without_holding_it_back():
    def north(context, velocities):
        velocities[:] = 0, 15, 0

    track = tracks(Simulation([scenario(HEAD_ON[0], time_limit=3)], [0], north))[:, 0]
    assert track["vy"][10] == pytest.approx(5)
    assert track["yaw"][[10, 30]] == pytest.approx([1, np.pi / 2])


@pytest.mark.parametrize("settings", [{}, ROUGH, {"obstacles": [box(-5, -5, 5, 5)]}], ids=str)
def test_a_seed_flies_the_same_again_and_in_any_batch(settings):
    flown = scenario(*ring(5, 40), randomize={"start": 5}, time_limit=15, **settings)
    together = np.split(tracks(start(flown, seeds=[4, 5, 6])), 3, axis=1)
    for seed, batched in zip([4, 5, 6], together, strict=True):
        alone = tracks(start(flown, seeds=[seed]))
        assert np.array_equal(vectors(alone), vectors(batched[: len(alone)]))
    assert not np.array_equal(together[0], together[1])


def test_the_order_of_the_drones_in_the_file_changes_nothing():
    flown = scenario(*ring(5, 40), time_limit=15, **ROUGH)
    backward = flown.model_copy(update={"drones": flown.drones[::-1]})
    assert vectors(tracks(start(backward))[:, ::-1]) == pytest.approx(vectors(tracks(start(flown))))


@pytest.mark.parametrize("pilot", ["policy", "straight+filter"])
def test_keeping_left_is_the_mirror_image(pilot):
    routes = np.array(ring(5, 50)) + np.random.default_rng(0).uniform(-4, 4, (5, 2, 2))
    right = start(scenario(*routes.tolist()), pilot)
    left = start(scenario(*(routes * (1, -1)).tolist(), traffic_side="left"), pilot)
    assert vectors(tracks(left)) * (1, -1, 1) == pytest.approx(vectors(tracks(right)), abs=0.01)
    sides = [[met["compliant"] for met in run.summary()["encounters"]] for run in (left, right)]
    assert sides[0] == sides[1] and True in sides[0]
    assert left.summary()["acr_conflicts"] == right.summary()["acr_conflicts"]


@pytest.mark.parametrize("name", ["headon", "overtake", "converge"])
def test_each_shipped_scenario_is_a_real_conflict(name):
    worlds = start(load_scenario(name), "straight", range(200)).run().monitor.worlds
    assert (worlds["collisions"] > 0).mean() >= 0.9


@pytest.mark.parametrize("name", ["headon", "overtake", "converge", "obstacles"])
def test_the_shipped_policy_flies_each_shipped_scenario(name):
    summary = start(load_scenario(name), seeds=range(12)).run().summary()
    assert (summary["arrived"], summary["collisions"]) == (72, 0)


def test_the_link_loses_and_delays_as_the_file_says():
    radio = start(scenario(*ring(3, 40), link={"delay": 0.3, "jitter": 0.2, "loss": 0.3})).radio
    arrivals = np.array([[radio.arrival(t, 0, to) for to in (1, 2)] for t in range(3000)])
    lost = arrivals == LOST
    assert lost.mean() == pytest.approx(0.3, abs=0.02)
    assert lost.all(axis=1).mean() == pytest.approx(0.09, abs=0.02)  # each receiver by itself
    assert set((arrivals - np.arange(3000)[:, None])[~lost]) == {4, 5}


@pytest.mark.parametrize(("reach", "heard"), [(19, 0), (21, 2)])
def test_the_radio_has_a_range(reach, heard):
    assert start(scenario(*ring(2, 10), link={"range": reach})).listen().starts[-1] == heard


def test_position_errors_keep_within_their_bounds():
    faults = {"position_noise": 0.1, "position_bias": 0.5}
    vehicles, errors = start(scenario(*ring(20, 60), faults=faults)).vehicles, []
    for vehicles.tick in range(600):
        errors.append(vectors(vehicles.measure()) - vectors(vehicles.states))
    assert 0.45 < np.linalg.norm(errors, axis=-1).max() <= 0.6
    assert 0.15 < np.linalg.norm(np.diff(errors, axis=0), axis=-1).max() < 0.21


def test_wind_and_lag():
    simulation = start(scenario(HEAD_ON[0], faults={"wind": (0, 0.5), "lag": 0.3}), "straight")
    commands = np.zeros_like(simulation.pilot.command(simulation.listen()))
    for _ in range(3):
        simulation.vehicles.advance(commands)
    assert simulation.states["vy"][0] == pytest.approx(0.5 * (1 - 1 / np.e))


def test_a_frozen_drone_stops_dead_and_an_intruder_yields_to_nobody():
    flown = scenario(
        (*HEAD_ON[0], {"freeze_at": 2}), (*HEAD_ON[1], {"intruder": True}), time_limit=20
    )
    simulation = start(flown)
    track = tracks(simulation)
    assert track["x"][19, 0] < track["x"][20, 0] == track["x"][-1, 0]
    assert not track["y"][:, 1].any() and track["x"][-1, 1] == pytest.approx(-60, abs=3)


def test_a_random_yaw_lies_within_its_spread_and_follows_from_the_seed():
    north = Scenario(drones=[{"name": "a", "start": [0, 0], "goal": [0, 50]}], randomize={"yaw": 1})
    turns = Simulation([north] * 99, range(99), straight).states["yaw"] - np.pi / 2
    assert -1 <= turns.min() < -0.9 and 0.9 < turns.max() <= 1
    assert Simulation([north], [7], straight).states["yaw"] - np.pi / 2 == turns[7]
