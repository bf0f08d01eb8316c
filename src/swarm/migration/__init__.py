"""Cooperation under migration: a prisoner's dilemma among agents that choose how fast to move."""

from swarm.migration.dilemma import Agents, Round
from swarm.migration.game import Game
from swarm.migration.gamefile import GameFile, load_game
from swarm.migration.models import MODELS, Response
from swarm.migration.run import Run, Sample, play
from swarm.migration.sweep import Point, run_sweep

__all__ = [
    "MODELS",
    "Agents",
    "Game",
    "GameFile",
    "Point",
    "Response",
    "Round",
    "Run",
    "Sample",
    "load_game",
    "play",
    "run_sweep",
]
