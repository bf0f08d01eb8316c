"""Agent-steps a CPU-second of the game, beside NumPy + SciPy, and as the swarm grows.

Run it on one core: `python test/benchmarks/migration_speed.py`.
"""

import math
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice

import numpy as np
from scipy.spatial import cKDTree

from swarm.migration import MODELS, Agents, Game, play
from swarm.migration.dilemma import Round
from swarm.migration.run import respond, rounds

SEEDS = range(3)
PEER_EVERY = 20  # the peer is timed on every 20th state of the same games


def peer_step(agents, game):
    """The same step, vectorized over a k-d tree's list of pairs."""
    n, heading, cooperates = game.agents, agents.heading, agents.cooperates
    tree = cKDTree(agents.position.view(float).reshape(n, 2), boxsize=game.box, balanced_tree=False)
    pairs = tree.query_pairs(game.radius, output_type="ndarray")
    i, j = np.concatenate([pairs.T, pairs.T[::-1]], axis=1)
    degree = np.bincount(i, minlength=n)
    count = np.maximum(degree, 1)
    cooperators = np.bincount(i, cooperates[j], n)
    payoff = cooperators * np.where(cooperates, 1, game.temptation) / count
    local = (np.bincount(i, heading.real[j], n) + 1j * np.bincount(i, heading.imag[j], n)) / count
    played = Round(
        agents, None, degree, cooperators, payoff, local, abs(local), abs(heading.mean())
    )
    speed = np.clip(MODELS[game.model](game, played).speed, 0, game.max_speed)
    signed = np.where(cooperates, payoff, -payoff)
    best_cooperator, best_defector, visible = signed.copy(), signed.copy(), signed[j]
    np.maximum.at(best_cooperator, i, visible)
    np.minimum.at(best_defector, i, visible)
    lead = np.maximum(best_cooperator, 0) + np.minimum(best_defector, 0)
    arc = np.where(degree > 0, np.angle(local * heading.conj()), 0)
    heading = heading * np.exp(1j * (1 - game.inertia) * arc)
    position = ((agents.position + speed * heading).view(float) % game.box).view(complex)
    cooperates = np.where(abs(lead) > 1e-9, lead > 0, cooperates)
    return Agents(agents.identity, position, heading, speed, cooperates)


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def step_through(game):
    for _ in rounds(game, MODELS[game.model]):
        pass


def peer_seconds(game):
    """The peer's time for the whole game; each of its steps must agree with ours."""
    spent = []
    for played, response in islice(rounds(game, MODELS[game.model]), 0, None, PEER_EVERY):
        spent.append(seconds(peer_step, played.agents, game))
        theirs, ours = peer_step(played.agents, game), respond(game, played, response)
        assert (theirs.cooperates == ours.cooperates).all()
        np.testing.assert_allclose(theirs.heading, ours.heading, atol=1e-6)
    return np.mean(spent) * game.steps


def side_by_side():
    print("1,000 agents, 2,000 steps, 3 seeds; millions of agent-steps a second")
    print(f"{'model':16} {'end degree':>10} {'steps':>7} {'sampled':>8} {'SciPy':>7} {'ratio':>6}")
    for model in MODELS:
        games = [Game(model=model, seed=seed) for seed in SEEDS]
        work = sum(game.agents * game.steps for game in games) / 1e6
        ours = work / sum(seconds(step_through, game) for game in games)
        start = time.process_time()
        degree = np.mean([play(game).final.degree for game in games])
        sampled = work / (time.process_time() - start)
        peer = work / sum(map(peer_seconds, games))
        print(
            f"{model:16} {degree:10.0f} {ours:7.1f} {sampled:8.1f} {peer:7.2f} {ours / peer:6.1f}"
        )


def cost(agents):
    """Nanoseconds an agent-step over the first ten steps, and the peak's growth in MB."""
    play(Game(steps=1))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    game = Game(model="payoff_learning", agents=agents, box=math.sqrt(agents / 10), steps=10)
    repeats = max(200_000 // agents, 1)
    spent = sum(seconds(step_through, game) for _ in range(repeats))
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return 1e9 * spent / (repeats * agents * game.steps), grown / 1000


def scaling():
    print(f"\n{'agents':>10} {'ns an agent-step':>17} {'MB':>6}")
    for agents in (1_000, 10_000, 100_000, 1_000_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            nanoseconds, megabytes = fresh.submit(cost, agents).result()
        print(f"{agents:10,} {nanoseconds:17.0f} {megabytes:6.0f}")


if __name__ == "__main__":
    play(Game(steps=1))  # compiles
    scaling()  # first, as a process inherits the peak of the one that starts it
    side_by_side()
