"""Agent-steps a second of the training world beside VMAS `navigation`, on one core.

    python test/benchmarks/world_speed.py

A step is one tick of one drone: motion, collisions, observation and reward. Both have six agents
a world, take random actions and pay for their own resets. Each is timed at several batch sizes.
"""

import time

import numpy as np
import torch
import vmas

from swarm.sim.actions import velocity
from swarm.sim.environment import Environment
from swarm.world.reward import Reward

AGENTS = 6
SECONDS = 2.0
VMAS_EPISODE = 200  # steps


def rate(step):
    step()
    began, count = time.process_time(), 0
    while (spent := time.process_time() - began) < SECONDS:
        count += step()
    return count / spent


def ours(worlds, safety_filter):
    """Whole episodes are timed, so that their beginnings are paid for in full."""
    environment = Environment(
        {"converge": 1},
        Reward(),
        slots=1,
        capacity=AGENTS * worlds,
        hold=1,
        seed=0,
        adapt=lambda scenario: scenario.with_filter(safety_filter),
    )
    actions = np.random.default_rng(0).uniform(-1, 1, (64, AGENTS * worlds, 2)).astype(np.float32)

    def episode():
        count = 0
        while not environment.finished:
            count += int(environment.live.sum())
            chosen = actions[count % 61]
            environment.step(velocity("course", environment.observations, chosen))
        environment.finished.clear()
        return count

    return rate(episode)


def theirs(worlds):
    environment = vmas.make_env("navigation", worlds, device="cpu", n_agents=AGENTS, seed=0)
    actions = [environment.get_random_actions() for _ in range(8)]
    steps = iter(range(1, 10**9))

    def step():
        number = next(steps)
        environment.step(actions[number % len(actions)])
        if number % VMAS_EPISODE == 0:
            environment.reset()
        return AGENTS * worlds

    return rate(step)


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(f"{'worlds':>7}{'VMAS':>12}{'swarm':>12}{'ratio':>7}{'with filter':>13}{'ratio':>7}")
    for worlds in (1, 32, 256, 1024, 4096):
        peer, bare, safe = theirs(worlds), ours(worlds, False), ours(worlds, True)
        print(
            f"{worlds:7}{peer:12,.0f}{bare:12,.0f}{bare / peer:7.1f}{safe:13,.0f}{safe / peer:7.1f}"
        )
