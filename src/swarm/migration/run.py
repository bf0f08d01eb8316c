"""Plays one game and measures it over time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swarm.migration.dilemma import Agents, Round, advance, play_round
from swarm.migration.game import Game
from swarm.migration.models import MODELS, Response, Rule
from swarm.migration.network import clustering

SAMPLES = 100  # unless the game says how often


class Sample(NamedTuple):
    """Means over the agents after `step` steps. None: no such agent, or no satisfaction."""

    step: int
    cooperators: float
    cooperator_speed: float | None
    defector_speed: float | None
    local_order: float
    global_order: float
    satisfaction: float | None
    mean_payoff: float
    degree: float
    clustering: float


MEASURES = Sample._fields[1:]


@dataclass(frozen=True)
class Run:
    """A finished game: samples from step 0 to the last, and the agents as they ended."""

    game: Game
    samples: list[Sample]
    agents: Agents

    @property
    def final(self) -> Sample:
        """The sample after the last step."""
        return self.samples[-1]


def play(game: Game, *watchers: Callable[[int, Agents], object]) -> Run:
    """Play `game` to its end, and show each watcher every step's number and agents."""
    every = game.sample_every or max(math.ceil(game.steps / SAMPLES), 1)
    samples = []
    for step, (played, response) in enumerate(rounds(game, MODELS[game.model])):
        for watch in watchers:
            watch(step, played.agents)
        if step % every == 0 or step == game.steps:
            samples.append(measure(step, played, response))
    return Run(game, samples, played.agents)


def rounds(game: Game, rule: Rule) -> Iterator[tuple[Round, Response]]:
    """The round at the start and after each step, with the rule's response to it."""
    agents = initial_agents(game)
    for _ in range(game.steps + 1):
        played = play_round(agents, game.box, game.radius, game.temptation, game.payoff == "mean")
        response = rule(game, played)
        yield played, response
        agents = respond(game, played, response)


def respond(game: Game, played: Round, response: Response) -> Agents:
    """The agents one step after `played`."""
    speed, inertia = np.empty(len(played.degree)), np.empty(len(played.degree))
    np.minimum(np.maximum(response.speed, 0.0), game.max_speed, out=speed)
    inertia[:] = game.inertia if response.inertia is None else response.inertia
    return advance(played, speed, inertia)


def initial_agents(game: Game) -> Agents:
    """The start: uniform positions and headings, top speed, and the stated share of cooperators."""
    x, y, turns = np.random.default_rng(game.seed).random((3, game.agents))
    identity = np.arange(game.agents)
    return Agents(
        identity=identity,
        position=game.box * (x + 1j * y),
        heading=np.exp(2j * np.pi * turns),
        speed=np.full(game.agents, game.max_speed),
        cooperates=identity < round(game.start_cooperators * game.agents),
    )


def measure(step: int, played: Round, response: Response) -> Sample:
    """The means over the agents in one round."""
    speed, cooperates = played.agents.speed, played.agents.cooperates
    return Sample(
        step=step,
        cooperators=float(cooperates.mean()),
        cooperator_speed=_mean(speed[cooperates]),
        defector_speed=_mean(speed[~cooperates]),
        local_order=float(played.local_order.mean()),
        global_order=played.global_order,
        satisfaction=_mean(response.satisfaction),
        mean_payoff=float(played.payoff.mean()),
        degree=float(played.degree.mean()),
        clustering=clustering(played.grid, played.agents.position, played.degree),
    )


def _mean(values: np.ndarray | None) -> float | None:
    return None if values is None or not np.size(values) else float(np.mean(values))
