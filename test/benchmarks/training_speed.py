"""Time to 95% success on `converge`: swarm's SAC and PPO beside Stable-Baselines3's, on one core.

    python test/benchmarks/training_speed.py [--seeds N] [--limit SECONDS] [NAME...]

All learn from the same worlds, observation, action and reward, with the safety filter off, since
with it any policy succeeds. The same exam is sat after every 0.05 s of training, and
its time is not counted. Names: see SETTINGS; the default is the quickest found for each.
"""

import argparse
import statistics
import time
from functools import partial

import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv

from swarm.learning.exam import Exam
from swarm.learning.networks import Encoder
from swarm.learning.recipe import Recipe
from swarm.learning.trainer import Trainer
from swarm.sim.actions import FIRST_STD, velocity
from swarm.sim.vector import SwarmVectorEnv

TARGET = 0.95
EXAM_EVERY = 0.05  # s
SLOTS, CAPACITY, HIDDEN, NEIGHBOR = 2, 96, 64, 24
DISCOUNT, REWARD_SCALE = 0.96, 0.1
EXAM = Exam(["converge"], 120, lambda scenario: scenario.with_filter(False))


class Stopwatch:
    """Processor time spent on training alone."""

    def __init__(self, limit):
        self.limit, self.spent, self.reached = limit, 0.0, False
        self.since = time.process_time()

    def goes_on(self, model):
        if (lap := time.process_time() - self.since) >= EXAM_EVERY:
            self.spent += lap
            self.reached = EXAM.sit(model)["success"] >= TARGET
            self.since = time.process_time()
        return not self.reached and self.spent < self.limit


def ours(algorithm, encoder, rate, **settings):
    def train(seed, limit):
        stage = {"scenarios": {"converge": 1}, "steps": 10**9, "learning_rate": rate}
        recipe = Recipe(
            algorithm=algorithm,
            seed=seed,
            stages=[stage],
            network={"neighbor": NEIGHBOR if encoder else 0, "hidden": HIDDEN},
            safety_filter=False,
            slots=SLOTS,
            capacity=CAPACITY,
            exam_flights=1,
            **{algorithm: settings},
        )
        trainer = Trainer(recipe)
        updates = trainer.updates()
        next(updates)
        watch = Stopwatch(limit)
        while watch.goes_on(trainer.act):
            next(updates)
        return watch

    return train


class Adapter(VecEnv):
    """The Gymnasium vector view, in Stable-Baselines3's own vector interface."""

    def __init__(self, seed):
        self.view = SwarmVectorEnv(safety_filter=False, slots=SLOTS, capacity=CAPACITY)
        self.first_seed = seed
        spaces = self.view.single_observation_space, self.view.single_action_space
        super().__init__(self.view.num_envs, *spaces)

    def reset(self):
        return self.view.reset(seed=self.first_seed)[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        observations, rewards, terminated, truncated, info = self.view.step(self.actions)
        infos = [{} for _ in range(self.num_envs)]
        for row in np.flatnonzero(terminated | truncated):
            infos[row]["terminal_observation"] = info["final_obs"][row]
            infos[row]["TimeLimit.truncated"] = truncated[row]
        return observations, REWARD_SCALE * rewards, terminated | truncated, infos

    def get_attr(self, name, indices=None):
        return [getattr(self.view, name)] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = None  # training calls none of these


class Features(BaseFeaturesExtractor):
    """swarm's encoder of the neighbors."""

    def __init__(self, space):
        encoder = Encoder(NEIGHBOR)
        super().__init__(space, encoder.width)
        self.encoder = encoder

    def forward(self, observations):
        return self.encoder(observations)


class Examiner(BaseCallback):
    def __init__(self, watch):
        super().__init__()
        self.watch = watch

    def act(self, observations):
        actions = self.model.policy.predict(observations, deterministic=True)[0]
        return velocity("course", observations, actions)

    def _on_step(self):
        return self.watch.goes_on(self.act)


def theirs(algorithm, encoder, **settings):
    def train(seed, limit):
        policy = {"net_arch": [HIDDEN, HIDDEN], "activation_fn": torch.nn.ReLU}
        policy |= {"features_extractor_class": Features} if encoder else {}
        policy |= {"log_std_init": np.log(FIRST_STD)} if algorithm is PPO else {}
        model = algorithm(
            "MlpPolicy", Adapter(seed), gamma=DISCOUNT, policy_kwargs=policy, seed=seed, **settings
        )
        watch = Stopwatch(limit)
        model.learn(10**9, Examiner(watch))
        return watch

    return train


def their_ppo(encoder, rate, horizon=16, epochs=2):
    steps = {"n_steps": horizon, "batch_size": 512, "n_epochs": epochs, "gae_lambda": 0.9}
    return theirs(PPO, encoder, learning_rate=rate, max_grad_norm=1.0, **steps)


def their_sac(encoder, rate, updates=2):
    memory = {"buffer_size": 300_000, "learning_starts": 2000, "batch_size": 256, "n_steps": 3}
    entropy = {"ent_coef": "auto_0.02", "target_entropy": -3.0}
    return theirs(
        SAC, encoder, learning_rate=rate, tau=0.02, gradient_steps=updates, **memory, **entropy
    )


MAKERS = {
    "ppo": partial(ours, "ppo", horizon=16, batch=512),
    "sac": partial(ours, "sac", batch=256, warmup=2000, replay=2.7),
    "sb3-ppo": their_ppo,
    "sb3-sac": their_sac,
}
SETTINGS = {
    f"{name}-{'encoder' if encoder else 'mlp'}-{rate}": make(encoder, rate)
    for name, make in MAKERS.items()
    for encoder in (False, True)
    for rate in (0.001, 0.003)
}
QUICKEST = [f"{name}-mlp-0.003" for name in MAKERS]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=QUICKEST)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--limit", type=float, default=30)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    SETTINGS[QUICKEST[0]](0, 0.2)  # loads the kernels
    for name in arguments.names:
        seeds = range(arguments.first, arguments.first + arguments.seeds)
        watches = [SETTINGS[name](seed, arguments.limit) for seed in seeds]
        times = [watch.spent if watch.reached else np.inf for watch in watches]
        each = " ".join(f"{seconds:.2f}" for seconds in times)
        print(f"{name:26} median {statistics.median(times):5.2f} s   {each}", flush=True)
