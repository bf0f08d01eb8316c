"""The correction of a policy's velocity, and the smoothness of what is flown."""

from pathlib import Path

import numpy as np
import pytest
from flights import HEAD_ON, jerks, rms, scenario, start

from swarm.pilot.layout import SPATIAL, column
from swarm.pilot.policy import Policy
from swarm.pilot.reciprocal import HALF_SPACE, WALLS, avoiding
from swarm.sim.evaluation import evaluate
from swarm.sim.pilots import PilotChoice
from swarm.sim.simulation import Simulation
from swarm.sim.suite import Family

ROOM = {"x": (-99, 99), "y": (-99, 99), "z": (-99, 99)}


def blind(obs):
    """A model that flies its route, whatever it sees."""
    return obs[:, [column("pace")]] * [1, 0, 0]


def test_two_drones_that_both_correct_miss_each_other_for_the_whole_horizon():
    rng, corrected = np.random.default_rng(0), 0
    simulation = start(scenario(((0, 0), (50, 0)), ((9, 0), (-50, 0)), bounds=ROOM))
    simulation.pilot.route(simulation.listen())
    context, scratch = simulation.pilot.context, np.empty(1 + WALLS, HALF_SPACE)
    times = np.linspace(0, 1, 200)[:, None]
    for _ in range(300):
        places, wanted = rng.uniform(-9, 9, (2, 3)), rng.uniform(-3, 3, (2, 3))
        wanted -= 0.5 * (places - places.mean(0))
        if np.linalg.norm((places[0] - places[1]) * [1, 1, 0.5]) < 5:
            continue
        for records in (context.own, context.traffic.reports):
            for field, values in zip(
                ["x", "y", "z", "vx", "vy", "vz"], [*places.T, *wanted.T], strict=True
            ):
                records[field][:2] = values
        flown = np.array([avoiding(context, k, tuple(wanted[k]), scratch) for k in range(2)])
        apart = places[0] - places[1] + times * (flown[0] - flown[1])
        assert np.linalg.norm(apart * [1, 1, 0.5], axis=1).min() > 3
        corrected += not np.allclose(flown, wanted)
    assert 30 < corrected < 250


def test_the_correction_alone_spares_the_filter_most_of_its_work():
    scenarios, seeds = [Family("box-20").scenario(seed) for seed in range(4)], range(4)
    corrected = Simulation(scenarios, seeds, Policy(blind, SPATIAL)).run().summary()
    plain = PilotChoice("straight+filter").simulation(scenarios, seeds).run().summary()
    assert corrected["interventions"]["traffic"] < plain["interventions"]["traffic"] / 2


def test_a_cruise_on_noisy_positions_is_smooth():
    (squares,) = jerks(start(scenario(((0, 0), (400, 0)), faults={"position_noise": 0.14})))
    assert rms([squares[60:-60]]) < 2


def test_traffic_on_a_slow_link_adds_little_jerk():
    data = Family("slopes").scenario(3)
    flown = data.model_copy(update={"link": data.link.model_copy(update={"delay": 0.2})})
    trips = [flown.model_copy(update={"drones": (drone,)}) for drone in flown.drones]
    alone = [jerks(start(trip))[0] for trip in trips]
    assert rms(jerks(start(flown))) < 1.5 * rms(alone)


@pytest.mark.parametrize("bounds", [None, ROOM])
def test_a_level_pair_keeps_right_with_or_without_room_above(bounds):
    summary = start(scenario(*HEAD_ON, bounds=bounds)).run().summary()
    assert [met["compliant"] for met in summary["encounters"]] == [True]


def test_height_makes_a_box_quicker_than_the_planar_model_flies_it():
    planar = PilotChoice(model=Path("planar"))
    new, old = (
        evaluate(["box-20"], [each], range(8), workers=1)[0] for each in (PilotChoice(), planar)
    )
    assert (new["success"], new["downwash_breaches"]) == (1, 0)
    assert new["relative_delay"] < 0.7 * old["relative_delay"]


def test_orca_in_three_dimensions_avoids_what_a_straight_pilot_hits():
    pytest.importorskip("rvo23d")
    pilots = [PilotChoice("orca-3d"), PilotChoice("straight")]
    orca, straight = evaluate(["crowd-3d"], pilots, range(2), workers=1)
    assert orca["collisions"] < straight["collisions"] / 5
