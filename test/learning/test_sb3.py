# ruff: noqa: E402
import numpy as np
import pytest

sb3 = pytest.importorskip("stable_baselines3")

from swarm.learning.sb3 import Sb3Env
from swarm.pilot.model import Model
from swarm.sim.actions import velocity
from swarm.sim.vector import SwarmVectorEnv


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("PPO", {"n_steps": 8, "batch_size": 48}),
        ("SAC", {"buffer_size": 999}),
        ("TD3", {"buffer_size": 999}),
    ],
)
def test_the_exported_model_flies_as_the_algorithm_predicts(name, keys, tmp_path):
    worlds = Sb3Env(SwarmVectorEnv("converge", slots=1, capacity=6))
    algorithm = getattr(sb3, name)("MlpPolicy", worlds, policy_kwargs={"net_arch": [8]}, **keys)
    worlds.export(algorithm.learn(120), tmp_path / "model.onnx")
    seen = worlds.reset()
    expected = velocity("course", seen, algorithm.predict(seen, deterministic=True)[0])
    assert Model(tmp_path / "model.onnx")(seen) == pytest.approx(expected, abs=1e-4)


def test_its_seed_chooses_the_worlds():
    worlds, seen = Sb3Env(SwarmVectorEnv(slots=1, capacity=6)), []
    for seed in 1, 1, 2:
        worlds.seed(seed)
        seen.append(worlds.reset())
    assert [np.array_equal(seen[0], each) for each in seen] == [True, True, False]
