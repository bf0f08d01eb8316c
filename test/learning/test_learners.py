# ruff: noqa: E402
"""The learners' arithmetic, against plain definitions; and their use of a second device."""

from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from swarm.learning.learner import Experience
from swarm.learning.networks import Gaussian
from swarm.learning.ppo import advantages
from swarm.learning.recipe import Recipe
from swarm.learning.sac import ReplayBuffer
from swarm.learning.trainer import Trainer
from swarm.pilot.layout import SIZE


def test_the_gaussian_is_torchs_own():
    torch.manual_seed(0)
    gaussian = Gaussian(*torch.randn(2, 50, 2))
    normal = torch.distributions.Normal(gaussian.mean, gaussian.log_std.exp())
    actions, log_prob = gaussian.rsample()
    for found in log_prob, gaussian.log_prob(actions):
        assert torch.allclose(found, normal.log_prob(actions).sum(1), atol=1e-4)
    assert torch.allclose(gaussian.entropy(), normal.entropy().sum(1).mean())


def test_advantages_sum_each_flights_own_td_errors():
    rng = np.random.default_rng(0)
    rewards, values, acted = rng.random((9, 20)), rng.random((10, 20)), rng.random((9, 20)) < 0.7
    expected = np.zeros((9, 20))
    for start, place in np.argwhere(acted):
        for step in range(start, 9):
            if not acted[step, place]:
                break
            td_error = rewards[step, place] + 0.9 * values[step + 1, place] - values[step, place]
            expected[start, place] += (0.9 * 0.8) ** (step - start) * td_error
    assert advantages(rewards, values, acted, 0.9, 0.8) == pytest.approx(expected)


def test_ppo_never_updates_on_less_than_a_batch():
    recipe = Recipe(
        algorithm="ppo",
        stages=[{"scenarios": {"converge": 1}, "steps": 400, "exams": 1}],
        slots=1,
        capacity=6,
        exam_flights=1,
        ppo={"horizon": 4, "batch": 100},
    )
    trainer = Trainer(recipe)
    totals = [0] + [trainer.state.total for figures in trainer.updates() if figures]
    assert len(totals) == 5
    assert all(100 <= steps < 106 for steps in np.diff(totals))


@pytest.mark.parametrize("capacity", [3, 11, 1000])
def test_a_transition_follows_one_flight_as_far_as_it_is_known(capacity):
    rng, replay = np.random.default_rng(capacity), ReplayBuffer(capacity, returns=3, discount=0.5)
    flying = rng.random((31, 8)) < 0.7
    rewards, terminated = rng.random((30, 8)), ~flying[1:] & (rng.random((30, 8)) < 0.5)
    labels = np.arange(31 * 8, dtype=np.float32).reshape(31, 8, 1).repeat(SIZE, 2)
    for step in range(30):
        rows = np.flatnonzero(flying[step])
        obs, actions = torch.from_numpy(labels[step, rows]), torch.zeros(len(rows), 2)
        experience = Experience(
            rows, obs, actions, None, rewards[step, rows], terminated[step, rows]
        )
        replay.add(
            experience, SimpleNamespace(observations=labels[step + 1], live=flying[step + 1])
        )
    for obs, _, reward, discount, next_obs in zip(*replay.sample(200, "cpu"), strict=True):
        step, place = divmod(int(obs[0]), 8)
        total, left, stop = 0, 1, min(step + 3, 30)
        while step < stop and flying[step, place]:
            total += left * rewards[step, place]
            left, step = left * 0.5 * (not terminated[step, place]), step + 1
        assert [reward, discount, next_obs[0]] == pytest.approx([total, left, step * 8 + place])


class Remote(torch.Tensor):
    """Real numbers that claim to be on the meta device."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        remote = cls._make_wrapper_subclass(
            cls, values.shape, values.stride(), dtype=values.dtype, device="meta"
        )
        remote.numbers = values
        return remote

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return NotImplemented


class SecondDevice(TorchDispatchMode):
    """Like a GPU, it refuses to mix its tensors with the processor's, except to copy them."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        given = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        remote = any(isinstance(each, Remote) for each in given)
        local = any(each.dim() and not isinstance(each, Remote) for each in given)
        if remote and local and function is not torch.ops.aten.copy_.default:
            raise RuntimeError(f"{function} mixes devices")
        inner, keys = tree_map_only(Remote, lambda each: each.numbers, (args, dict(kwargs or {})))
        if keys.get("device"):
            remote, keys["device"] = keys["device"].type == "meta", torch.device("cpu")
        result = function(*inner, **keys)
        if function._schema.is_mutable and result is not None:
            return args[0]
        return tree_map_only(torch.Tensor, Remote, result) if remote else result


@pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")
@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_a_second_device_learns_what_the_processor_does(algorithm, monkeypatch):
    monkeypatch.setattr(
        import_module("torch.optim.adam"), "_device_dtype_check_for_fused", lambda *_: None
    )
    recipe = Recipe(
        algorithm=algorithm,
        stages=[{"scenarios": {"converge": 1}, "steps": 40, "exams": 1}],
        critic_warmup=25,
        safety_filter=False,
        slots=1,
        capacity=6,
        exam_flights=1,
        ppo={"horizon": 4},
        sac={"batch": 16, "warmup": 10, "replay": 2},
    ).starting_from("planar")
    obs = np.random.default_rng(0).random((4, SIZE), np.float32)
    here = Trainer(recipe)
    list(here.updates())
    with SecondDevice():
        with pytest.raises(RuntimeError, match="mixes devices"):
            torch.ones(2).to("meta") + torch.ones(2)
        there = Trainer(recipe, "meta")
        list(there.updates())
        assert {weight.device.type for weight in there.learner.parameters()} == {"meta"}
        assert there.act(obs) == pytest.approx(here.act(obs), abs=1e-3)
        there.learner.load_state_dict(here.learner.state_dict())  # as resuming does
        there.learner.optimizer.load_state_dict(here.learner.optimizer.state_dict())
        there.state.stage, there.state.steps = 0, 20
        assert any("critic_loss" in metrics for metrics in there.updates())
    assert there.state.total > here.state.total
