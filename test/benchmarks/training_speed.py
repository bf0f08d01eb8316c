"""Time to learn `converge`: swarm's PPO and SAC beside Stable-Baselines3's, on one core.

    python test/benchmarks/training_speed.py [GOAL...] [--seeds N] [--only LEARNER...] [--tune]

All learn from the same worlds, observation, action and reward, with the safety filter off, since
with it any policy succeeds. The clock is processor time, and runs from the first decision. It
is evaluated at the first update after each further seventh of the time so far. A goal is met
when 60 flights meet it, and then 600 do.

--tune first finds each learner's settings, on other seeds than the timed ones, and keeps them in
training_speed.json. Both libraries try the same draws from SPACE, by the same rules. The settings
kept there for `orderly` are not tuned: both libraries have the same ones.
"""

import argparse
import json
import math
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from swarm.learning.evaluation import Evaluation
from swarm.learning.networks import Encoder
from swarm.learning.recipe import Recipe
from swarm.learning.sb3 import Sb3Env
from swarm.learning.trainer import Trainer
from swarm.sim.actions import FIRST_STD, velocity
from swarm.sim.vector import SwarmVectorEnv


class Goal(NamedTuple):
    """`met` holds for an evaluation's figures. A run gives up after `limit` seconds.

    Each of the `rounds` of tuning is the settings that are left, and the further seeds for each.
    """

    met: Callable[[dict], bool]
    limit: float
    rounds: tuple[tuple[int, int], ...]
    seeds: int


def orderly(figures):
    """Turning right at all times passes lawfully too, so this also asks for little delay."""
    safe = min(figures["success"], figures["compliant_episodes"]) >= 0.95
    return safe and figures["acr_conflicts"] <= 1 and figures["relative_delay"] <= 0.05


GOALS = {
    "success": Goal(lambda figures: figures["success"] >= 0.95, 1, ((12, 1), (6, 2), (3, 3)), 30),
    "orderly": Goal(orderly, 3, ((12, 1), (3, 2)), 10),
}
DISCOUNT = 0.96
SHARED = {
    "drones": [48, 96, 192],
    "neighbor": [0, 16],
    "hidden": [32, 64],
    "rate": [0.001, 0.003, 0.006, 0.01],
    "batch": [128, 256, 512],
}
SPACE = {
    "ppo": SHARED | {"horizon": [4, 8, 16], "epochs": [1, 2, 4]},
    "sac": SHARED | {"replay": [1, 2, 4], "warmup": [500, 2000], "returns": [3, 6]},
}
TUNED = Path(__file__).with_suffix(".json")


EVALUATIONS = [
    Evaluation(["converge"], count, lambda drawn: drawn.with_filter(False)) for count in (60, 600)
]


class Stopwatch:
    """Processor time spent on training alone."""

    def __init__(self, goal, limit):
        self.goal, self.limit, self.spent, self.reached = goal, limit, 0.0, False
        self.since = time.process_time()

    def goes_on(self, model):
        """Call it after each update."""
        if (lap := time.process_time() - self.since) >= self.spent / 7:
            self.spent += lap
            self.reached = all(self.goal.met(evaluation.run(model)) for evaluation in EVALUATIONS)
            self.since = time.process_time()
        return not self.reached and self.spent < self.limit


def ours(algorithm, settings, goal, seed, limit):
    stage = {"scenarios": {"converge": 1}, "learning_rate": settings["rate"]}
    recipe = Recipe(
        algorithm=algorithm,
        seed=seed,
        stages=[stage | {"steps": 10**9}],
        network={key: settings[key] for key in ("neighbor", "hidden")},
        safety_filter=False,
        discount=DISCOUNT,
        slots=1,
        capacity=settings["drones"],
        exam_flights=1,
        **{algorithm: {k: v for k, v in settings.items() if k == "batch" or k not in SHARED}},
    )
    trainer = Trainer(recipe)
    updates = trainer.updates()
    next(updates)  # makes the worlds, and runs the first evaluation
    watch = Stopwatch(goal, limit)
    for figures in updates:
        if "critic_loss" in figures and not watch.goes_on(trainer.act):
            break
    return watch


class Features(BaseFeaturesExtractor):
    """swarm's encoder of the neighbors."""

    def __init__(self, space, width):
        encoder = Encoder(width)
        super().__init__(space, encoder.width)
        self.encoder = encoder

    def forward(self, observations):
        return self.encoder(observations)


class Examiner(BaseCallback):
    def __init__(self, goal, limit):
        super().__init__()
        self.goal, self.limit, self.updates, self.going = goal, limit, 0, True

    def act(self, observations):
        actions = self.model.policy.predict(observations, deterministic=True)[0]
        return velocity("course", observations, actions)

    def _on_training_start(self):
        self.watch = Stopwatch(self.goal, self.limit)

    def _on_rollout_start(self):
        if self.model._n_updates > self.updates:
            self.updates, self.going = self.model._n_updates, self.watch.goes_on(self.act)

    def _on_step(self):
        return self.going


def theirs(algorithm, settings, goal, seed, limit):
    """It also gets swarm's fused optimizer, encoder and calm first policy, which all help it."""
    worlds = Sb3Env(SwarmVectorEnv(safety_filter=False, slots=1, capacity=settings["drones"]))
    policy = {"net_arch": [settings["hidden"]] * 2, "activation_fn": torch.nn.ReLU}
    policy["optimizer_kwargs"] = {"fused": True}
    if width := settings["neighbor"]:
        policy["features_extractor_class"] = Features
        policy["features_extractor_kwargs"] = {"width": width}
    keys = {"learning_rate": settings["rate"], "batch_size": settings["batch"], "gamma": DISCOUNT}
    make = {"ppo": their_ppo, "sac": their_sac}[algorithm]
    model = make(worlds, settings, policy, keys | {"seed": seed})
    model.learn(10**9, examiner := Examiner(goal, limit), log_interval=None)
    return examiner.watch


def their_ppo(worlds, settings, policy, keys):
    rollout = settings["horizon"] * worlds.num_envs
    keys["batch_size"] = math.ceil(rollout / max(rollout // settings["batch"], 1))  # even parts
    keys |= {"n_steps": settings["horizon"], "n_epochs": settings["epochs"], "gae_lambda": 0.9}
    policy["log_std_init"] = math.log(FIRST_STD)
    return PPO("MlpPolicy", worlds, policy_kwargs=policy, max_grad_norm=1.0, **keys)


def their_sac(worlds, settings, policy, keys):
    updates = settings["replay"] * worlds.num_envs / settings["batch"]  # for each step
    keys |= {"gradient_steps": max(round(updates), 1), "train_freq": max(round(1 / updates), 1)}
    keys |= {"learning_starts": settings["warmup"], "n_steps": settings["returns"], "tau": 0.02}
    keys |= {"buffer_size": 300_000, "ent_coef": "auto_0.02", "target_entropy": -3.0}
    model = SAC("MlpPolicy", worlds, policy_kwargs=policy, **keys)
    for head, start in (model.actor.mu, 0), (model.actor.log_std, math.log(FIRST_STD)):
        head.weight.data *= 0.05
        head.bias.data.fill_(start)
    return model


LIBRARIES = {"swarm": ours, "sb3": theirs}


def seconds(library, algorithm, settings, goal, seed, limit):
    """The time to the goal; infinite if it is not met within `limit`."""
    watch = LIBRARIES[library](algorithm, settings, goal, seed, limit)
    return watch.spent if watch.reached else math.inf


def tune(library, algorithm, goal):
    """Successive halving. A run is given up at half the goal's limit, and counts as all of it."""
    rng, seed, limit = random.Random(0), 1000, goal.limit / 2
    space, count = SPACE[algorithm], goal.rounds[0][0]
    # Each value of each key is tried equally often.
    columns = [rng.sample(values * (count // len(values)), count) for values in space.values()]
    tried = [(dict(zip(space, row, strict=True)), []) for row in zip(*columns, strict=True)]
    for kept, more in goal.rounds:
        tried, seeds, seed = tried[:kept], range(seed, seed + more), seed + more
        for settings, times in tried:
            times += [seconds(library, algorithm, settings, goal, each, limit) for each in seeds]
            print(library, algorithm, settings, np.round(times, 2), flush=True)
        tried.sort(key=lambda entry: typical(entry[1], goal))
    return hasten(library, algorithm, goal, tried[0][0])


def hasten(library, algorithm, goal, settings):
    """Where the highest learning rate won, the best may be higher: triple it while that helps."""
    seeds = range(2000, 2000 + sum(more for _, more in goal.rounds))

    def cost(tried):
        times = [seconds(library, algorithm, tried, goal, seed, goal.limit / 2) for seed in seeds]
        print(library, algorithm, tried, np.round(times, 3), flush=True)
        return typical(times, goal)

    if settings["rate"] < max(SHARED["rate"]):
        return settings
    least = cost(settings)
    while settings["rate"] < 0.1:
        higher = settings | {"rate": round(3 * settings["rate"], 3)}
        if (found := cost(higher)) >= least:
            break
        settings, least = higher, found
    return settings


def typical(times, goal):
    return np.exp(np.log(np.minimum(times, goal.limit)).mean())


def tuned():
    return json.loads(TUNED.read_text())


def compare(name, algorithm, settings, seeds):
    """Print each library's median, and their ratio with a 95% bootstrap interval."""
    goal, times = GOALS[name], {library: [] for library in LIBRARIES}
    for seed in seeds:  # in turns, so that a busy spell falls on both
        for library, found in times.items():
            found.append(seconds(library, algorithm, settings[library], goal, seed, goal.limit))
    for library, found in times.items():
        each = " ".join(f"{value:.2f}" for value in sorted(found))
        print(f"{name} {algorithm} {library:5} median {np.median(found):.3f} s: {each}")
    rng = np.random.default_rng(0)
    mine, other = (np.median(rng.choice(t, (10_000, len(t))), axis=1) for t in times.values())
    low, high = np.nanquantile(mine / other, [0.025, 0.975], method="nearest")
    ratio = np.median(times["swarm"]) / np.median(times["sb3"])
    print(f"{name} {algorithm} ratio {ratio:.2f} ({low:.2f} to {high:.2f})", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goals", nargs="*", default=list(GOALS), help=" or ".join(GOALS))
    parser.add_argument("--only", nargs="+", default=list(SPACE), choices=list(SPACE))
    parser.add_argument("--seeds", type=int, help="in place of the goal's own number")
    parser.add_argument("--tune", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for algorithm in arguments.only:
        for train in LIBRARIES.values():  # loads the kernels and torch's lazy parts
            first = {key: values[0] for key, values in SPACE[algorithm].items()}
            train(algorithm, first, GOALS["success"], 0, 0)
        for name in arguments.goals:
            key = f"{name} {algorithm}"
            if arguments.tune:
                best = {each: tune(each, algorithm, GOALS[name]) for each in LIBRARIES}
                TUNED.write_text(json.dumps(tuned() | {key: best}, indent=2) + "\n")
            compare(name, algorithm, tuned()[key], range(arguments.seeds or GOALS[name].seeds))


if __name__ == "__main__":
    main()
