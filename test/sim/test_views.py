# ruff: noqa: E402
import numpy as np
import pytest

from swarm.sim.environment import FIRST_SEED, Episode
from swarm.world.reward import Reward
from swarm.world.scenario import load_scenario

pettingzoo_test = pytest.importorskip("pettingzoo.test")

from swarm.sim.parallel import SwarmParallelEnv
from swarm.sim.vector import SwarmVectorEnv


def straight(world):
    """Each agent's last termination, truncation and info."""
    world.reset(seed=0)
    ends = {}
    while world.agents:
        _, _, terminated, truncated, infos = world.step({a: np.zeros(2) for a in world.agents})
        ends |= {name: (terminated[name], truncated[name], infos[name]) for name in infos}
    return ends


@pytest.mark.parametrize("scenario", ["converge", "merge", "circle-small", "hovering"])
@pytest.mark.filterwarnings("ignore:No agents present")  # drones that hover are never agents
def test_pettingzoos_own_tests_pass(scenario):
    pettingzoo_test.parallel_api_test(SwarmParallelEnv(scenario), num_cycles=100)
    pettingzoo_test.parallel_seed_test(lambda: SwarmParallelEnv(scenario), num_cycles=20)


def test_agents_end_by_collision_arrival_or_the_time_limit(tmp_path):
    crashed = (True, False, {"arrived": False, "collided": True})
    assert crashed in straight(SwarmParallelEnv(safety_filter=False)).values()
    path, solo = tmp_path / "solo.yaml", "drones: [{name: a, start: [0, 0], goal: [50, 0]}]\n"
    for limit, arrived in ((60, True), (1, False)):
        path.write_text(f"{solo}time_limit: {limit}")
        info = {"arrived": arrived, "collided": False}
        assert straight(SwarmParallelEnv(str(path))) == {"a": (arrived, not arrived, info)}


def test_each_place_of_the_vector_view_has_flights_and_idle_episodes_in_turn():
    reward = Reward(goal=1000, collision=-1000)
    view = SwarmVectorEnv("overtake", reward=reward, safety_filter=False, slots=2, capacity=13)
    observations, info = view.reset(seed=1)
    assert info["flying"].sum() == 24
    flights = 0
    for _ in range(150):
        flew = info["flying"]
        observations, rewards, terminated, truncated, info = view.step(np.zeros((26, 2)))
        assert view.observation_space.contains(observations)
        assert ((terminated | truncated) == (flew != info["flying"])).all()
        assert ((abs(rewards) > 500) == (terminated & flew)).all()
        assert not rewards[~flew].any()
        assert (observations.any(axis=1) == info["flying"]).all()
        for row in np.flatnonzero(terminated | truncated):
            assert info["final_obs"][row].any() == flew[row]
        flights += (terminated & flew).sum()
    assert flights > 24


def test_the_vector_view_repeats_by_seed():
    view = SwarmVectorEnv(slots=1, capacity=6)
    first, again, other = (view.reset(seed=seed)[0] for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_a_single_agent_decides_for_one_drone_of_each_world():
    seeds = range(FIRST_SEED, FIRST_SEED + 4)
    episode = Episode([load_scenario("converge")] * 4, seeds, Reward(), 3, alone=True)
    assert episode.live.reshape(4, 6).sum(axis=1).tolist() == [1] * 4
    episode.step(np.zeros((24, 2)))
    states = episode.simulation.states
    assert ((np.hypot(states["vx"], states["vy"]) == 0) == episode.live).all()
