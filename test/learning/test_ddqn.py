"""The leader's trainer."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from swarm.cli.main import app
from swarm.formation.lattice import FORMAT, MOVES, OBSERVATIONS, SOLID, free_moves
from swarm.formation.network import Network
from swarm.learning.ddqn.environment import LeaderEnvironment
from swarm.learning.ddqn.recipe import Ddqn, LeaderRewards
from swarm.learning.ddqn.replay import MoveBatch, PrioritizedReplayBuffer, SumTree


def moves(count):
    obs, free = np.zeros((count, 1), np.float32), np.tile(np.arange(26) != 2, (count, 1))
    return MoveBatch(
        obs, np.arange(count), np.ones(count, np.float32), obs, free, np.arange(count) == 1
    )


@pytest.mark.parametrize("size", [1, 2, 7, 64, 1000])
def test_the_sum_tree_agrees_with_a_running_total(size):
    rng, tree = np.random.default_rng(size), SumTree(size)
    for _ in range(2):
        tree.set(np.arange(size), priorities := rng.random(size))
    sums = rng.random(200) * priorities.sum()
    assert tree.total == pytest.approx(priorities.sum())
    assert tree.find(sums).tolist() == np.searchsorted(priorities.cumsum(), sums).tolist()
    assert tree.find(np.array([tree.total])) == [size - 1]


def test_moves_are_drawn_by_their_error_and_weighted_against_it():
    replay = PrioritizedReplayBuffer(8, 1, 0.5, np.random.default_rng(0))
    replay.add(moves(3))
    replay.update_priorities(np.arange(3), np.array([1.0, -4.0, 25.0]))
    rows, drawn, weights = replay.sample(8000, beta=1.0)
    assert np.bincount(drawn.actions) == pytest.approx([1000, 2000, 5000], rel=0.01)
    assert np.bincount(rows, weights) == pytest.approx([1000] * 3, rel=0.01)


@pytest.mark.parametrize(("double", "future"), [(True, 10), (False, 100)])
def test_the_online_network_picks_a_free_move_and_the_target_values_it(double, future):
    torch = pytest.importorskip("torch")
    from swarm.learning.ddqn.run import td_targets

    online, target = torch.zeros(2, 2, 26)
    online[:, :3], target[:, :3] = torch.tensor([[0, 1, 9], [100, 10, 999]])
    ddqn = Ddqn(discount=0.5, double=double)
    targets = td_targets(lambda _: online, lambda _: target, moves(2), ddqn)
    assert targets.tolist() == [1 + 0.5 * future, 1]


def test_the_rewards_for_the_goal_a_crash_and_a_step():
    rewards, rng = LeaderRewards(kappa=2, delta=1, scale=1), np.random.default_rng(0)
    environment = LeaderEnvironment(4, rewards, OBSERVATIONS[FORMAT], rng)
    walks = environment.walks
    walks.fields[:], walks.goals[:] = 0, (30, 30, 0)
    walks.cells[:] = (29, 30, 0), (20, 30, 0), (20, 30, 0), (20, 20, 0)
    walks.fields[1, 21, 30] = SOLID
    environment.free = free_moves(walks)
    east, diagonal = (MOVES.tolist().index(move) for move in ([1, 0, 0], [1, 1, 0]))
    batch = environment.step(np.array([east, east, east, diagonal]))
    assert batch.rewards == pytest.approx([200 + 2 - 1, -50 + 2 - 1, 2 - 1, (2 - 1) * 2**0.5])
    assert batch.terminated.tolist() == [True, True, False, False]
    assert len(np.unique(MOVES, axis=0)) == 26


def test_swarm_train_exports_a_leader_that_flies_and_resumes(tmp_path):
    pytest.importorskip("torch")
    recipe, hashes = tmp_path / "leader.yaml", []
    for steps, more in ((640, []), (1280, ["--resume"])):
        recipe.write_text(f"ddqn: {{steps: {steps}, replay: 2000}}\nscore_episodes: 1")
        arguments = ["train", str(recipe), "--out", str(tmp_path / "run"), "--json", *more]
        result = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
        assert result["results"][0]["arrived"] == 1
        assert [row["planner"] for row in result["walks"]][::3] == ["network", "router"]
        hashes.append(Network(tmp_path / "run" / "policy.onnx").sha256)
    assert hashes[0] != hashes[1]
    checked = CliRunner().invoke(app, ["check", result["model"]])
    assert "a valid leader model" in checked.stdout
