"""The recipe file of a leader."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, model_validator

from swarm.common import documents
from swarm.common.documents import Document, PlacedError

Share = Annotated[float, Field(ge=0, le=1)]


class LeaderRewards(Document):
    """What a move earns."""

    goal: float = 200.0
    """For reaching the goal."""
    crash: float = -50.0
    """For a blocked cell, which ends the episode. So this is such a move's value, unlearned."""
    kappa: float = 5.0
    """For each cell of distance gained."""
    delta: float = 3.0
    """Taken for each cell of a move's length."""
    scale: float = Field(0.02, gt=0)
    """Multiplies them all, to keep the values near 1."""


class Ddqn(Document):
    """Double DQN with prioritized replay."""

    steps: int = Field(2_000_000, ge=1, le=10**10)
    """Moves in all."""
    fields: int = Field(64, ge=1, le=4096)
    """Fields flown side by side; each update follows one move in each."""
    hidden: tuple[Annotated[int, Field(ge=1, le=4096)], ...] = Field(
        (192, 128), min_length=1, max_length=8
    )
    """The widths of the network's layers."""
    learning_rate: float = Field(1e-3, gt=0, le=1)
    """At the start; it falls linearly to a twentieth."""
    discount: Share = 0.99
    """For each move."""
    batch: int = Field(256, ge=1, le=65_536)
    """Moves in an update."""
    replay: int = Field(100_000, ge=1, le=2_000_000)
    """Moves remembered."""
    target_every: int = Field(100, ge=1, le=10**6)
    """Updates between copies to the target network."""
    double: bool = True
    """False lets the target network both pick and value the next move, as in plain DQN."""
    alpha: Share = 0.6
    """How strongly a large error raises a move's chance of being replayed; 0 is uniform replay."""
    beta: Share = 0.4
    """The exponent of the importance weights at the start; it rises to 1."""
    epsilon: Share = 0.05
    """The share of random moves, to which it falls from 1 over the first tenth of the run."""
    rewards: LeaderRewards = LeaderRewards()

    @model_validator(mode="after")
    def _room(self) -> "Ddqn":
        if self.replay < self.fields:
            raise PlacedError(["replay"], f"must hold a move of each of the {self.fields} fields")
        return self


class LeaderRecipe(Document):
    """A recipe whose `ddqn` key sets it apart from a policy's."""

    version: Annotated[int, Field(ge=1, le=1)] = 1
    """The format of this file."""
    algorithm: Literal["ddqn"] = "ddqn"
    """The only one for a leader."""
    seed: int = Field(0, ge=0, le=2**62)
    """Fixes the fields and the weights."""
    ddqn: Ddqn
    score_episodes: int = Field(200, ge=1, le=100_000)
    """Unseen fields on which the exported model is scored."""


def is_leader_recipe(path: Path) -> bool:
    """Whether a YAML file is a leader's recipe."""
    return "ddqn" in documents.top_keys(path)
