"""Time to learn `pairs` and `crowd`: swarm's PPO and SAC beside Stable-Baselines3's, on one core.

    python test/benchmarks/training_speed.py [CASE...] [--seeds N] [--only LEARNER...] [--tune]

All learn from the same worlds, observation, action and reward, with the safety filter off, since
with it any policy succeeds. The clock is processor time spent on training. A goal is met when a
small evaluation meets it, and then a large one does. The controls are the straight pilot and blind
ones, which hold one turn and one throttle whatever the traffic; none may meet a goal.

--tune first finds each learner's settings, on other seeds than the timed ones, and keeps them in
training_speed.json. Both libraries try the same draws from SPACE, by the same rules. A learner that
has no settings there is tuned in any case.
"""

import argparse
import gc
import json
import math
import random
import sys
import time
import warnings
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from swarm.learning.evaluation import Evaluation
from swarm.learning.intervals import shift
from swarm.learning.networks import Encoder, Inputs
from swarm.learning.recipe import Recipe
from swarm.learning.sb3 import Sb3Env
from swarm.learning.trainer import Trainer
from swarm.sim.actions import FIRST_STD, velocity
from swarm.sim.vector import SwarmVectorEnv


class Goal(NamedTuple):
    """The least success, and the most conflicts and delay, in evaluations of so many `flights`."""

    case: str
    success: float
    conflicts: float
    delay: float
    flights: tuple[int, int]

    def met(self, figures):
        return (
            figures["success"] >= self.success
            and figures["acr_conflicts"] <= self.conflicts
            and figures["relative_delay"] <= self.delay
        )


GOALS = {
    "pairs": Goal("pairs", 0.97, 0.5, 0.04, (100, 600)),
    "crowd": Goal("crowd", 0.6, math.inf, 0.3, (200, 600)),
}
LIMIT = 30.0  # s, after which a run is given up
DISCOUNT = 0.96
DRAWS = 6
TUNING_SEEDS = (1000, 1001, 1002)  # one alone would pick its luckiest draw
SHARED = {
    "drones": [100, 200, 400],
    "neighbor": [16, 32],
    "hidden": [32, 64],
    "rate": [0.002, 0.004, 0.008],
    "batch": [256, 512],
}
SPACE = {
    "ppo": SHARED | {"horizon": [8, 16], "epochs": [2, 3, 4], "entropy": [0, 0.01]},
    "sac": SHARED | {"replay": [2, 4], "warmup": [500, 2000], "returns": [3, 6]},
}
TUNED = Path(__file__).with_suffix(".json")


@cache
def evaluations(goal):
    return [Evaluation([goal.case], n, lambda one: one.with_filter(False)) for n in goal.flights]


class Stopwatch:
    """Processor time spent on training alone. It evaluates after each further fifth of it."""

    def __init__(self, goal, limit):
        self.goal, self.limit, self.spent, self.reached = goal, limit, 0.0, False
        self.since = time.process_time()

    def goes_on(self, model):
        """Call it after each update."""
        if (lap := time.process_time() - self.since) >= max(self.spent / 5, 0.25):
            self.spent += lap
            self.reached = all(self.goal.met(each.run(model)) for each in evaluations(self.goal))
            self.since = time.process_time()
        return not self.reached and self.spent < self.limit


def controls(goal):
    """Print how near the pilots that see no traffic come, and return whether all of them fail."""
    flown = {}
    for action in product((0, -0.4), (0, -0.1, -0.2, -0.25, -0.3, -0.35, -0.4, -0.5)):
        flown[action] = evaluations(goal)[-1].run(
            lambda seen, action=action: velocity("course", seen, np.tile(action, (len(seen), 1)))
        )
    for (throttle, turn), figures in flown.items():
        print(
            f"{goal.case} {'blind' if throttle or turn else 'straight'}, throttle {throttle}, turn "
            f"{turn}: success {figures['success']:.1%}, conflicts {figures['acr_conflicts']:.2f}, "
            f"delay {figures['relative_delay']:.1%}: {'MET' if goal.met(figures) else 'fails'}"
        )
    return not any(map(goal.met, flown.values()))


def ours(algorithm, settings, goal, seed, limit):
    stage = {"scenarios": {goal.case: 1}, "learning_rate": settings["rate"]}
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
        encoder = Encoder(width, height=False)
        super().__init__(space, sum(encoder.parts))
        self.encoder = encoder

    def forward(self, observations):
        return self.encoder(Inputs.of(observations))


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
    worlds = Sb3Env(
        SwarmVectorEnv(goal.case, safety_filter=False, slots=1, capacity=settings["drones"])
    )
    policy = {"net_arch": [settings["hidden"]] * 2, "activation_fn": torch.nn.ReLU}
    policy["optimizer_kwargs"] = {"fused": True}
    policy["features_extractor_class"] = Features
    policy["features_extractor_kwargs"] = {"width": settings["neighbor"]}
    keys = {"learning_rate": settings["rate"], "batch_size": settings["batch"], "gamma": DISCOUNT}
    make = {"ppo": their_ppo, "sac": their_sac}[algorithm]
    model = make(worlds, settings, policy, keys | {"seed": seed})
    model.learn(10**9, examiner := Examiner(goal, limit), log_interval=None)
    return examiner.watch


def their_ppo(worlds, settings, policy, keys):
    rollout = settings["horizon"] * worlds.num_envs
    keys["batch_size"] = math.ceil(rollout / max(rollout // settings["batch"], 1))  # even parts
    keys |= {"n_steps": settings["horizon"], "n_epochs": settings["epochs"], "gae_lambda": 0.9}
    keys["ent_coef"] = settings["entropy"]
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
    gc.collect()  # the last run's replay buffer
    watch = LIBRARIES[library](algorithm, settings, goal, seed, limit)
    return watch.spent if watch.reached else math.inf


def tune(library, algorithm, goal):
    """The draw with the least total time. Each is given up once it passes the best so far."""
    rng, space = random.Random(0), SPACE[algorithm]
    # Each value of each key is tried equally often.
    columns = [rng.sample(values * (DRAWS // len(values)), DRAWS) for values in space.values()]
    draws = [dict(zip(space, row, strict=True)) for row in zip(*columns, strict=True)]
    totals = []
    for settings in draws:
        total, best = 0.0, min(totals, default=math.inf)
        for seed in TUNING_SEEDS:
            if total < best:
                limit = min(LIMIT, best - total)
                total += min(seconds(library, algorithm, settings, goal, seed, limit), LIMIT)
        totals.append(total)
        shown = f"{total:.2f}" if total < best else "slower"
        print(goal.case, library, algorithm, settings, shown, flush=True)
    return draws[np.argmin(totals)]


def tuned():
    return json.loads(TUNED.read_text())


def compare(goal, algorithm, settings, seeds):
    """Print each library's times, and their ratio. A run that is given up counts as the limit."""
    name, times = f"{goal.case} {algorithm}", {library: [] for library in LIBRARIES}
    for seed in seeds:  # in turns, so that a busy spell falls on both
        for library, found in times.items():
            found.append(seconds(library, algorithm, settings[library], goal, seed, LIMIT))
    for library, found in times.items():
        each = " ".join(f"{value:.2f}" for value in sorted(found))
        print(f"{name} {library:5} median {np.median(found):.2f} s: {each}")
    ratio, low, high = np.exp(shift(*np.log(np.minimum(list(times.values()), LIMIT))))
    print(f"{name} ratio {ratio:.2f} ({low:.2f} to {high:.2f})", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goals", nargs="*", default=list(GOALS), help=" or ".join(GOALS))
    parser.add_argument("--only", nargs="+", default=list(SPACE), choices=list(SPACE))
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--tune", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "You have specified a mini-batch size")  # a few rows short
    goals = [GOALS[name] for name in arguments.goals]
    if not all(map(controls, goals)):
        return "a pilot that sees no traffic meets a goal"
    for algorithm in arguments.only:
        for train in LIBRARIES.values():  # loads the kernels and torch's lazy parts
            train(
                algorithm, {k: values[0] for k, values in SPACE[algorithm].items()}, goals[0], 0, 0
            )
        for goal in goals:
            key = f"{goal.case} {algorithm}"
            if arguments.tune or key not in tuned():
                best = {each: tune(each, algorithm, goal) for each in LIBRARIES}
                TUNED.write_text(json.dumps(tuned() | {key: best}, indent=2) + "\n")
            compare(goal, algorithm, tuned()[key], range(arguments.seeds))
    return None


if __name__ == "__main__":
    sys.exit(main())
