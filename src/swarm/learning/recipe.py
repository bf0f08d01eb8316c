"""The recipe file: all that decides a training run."""

import math
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from swarm import documents, shipped
from swarm.documents import Document
from swarm.world.reward import Reward
from swarm.world.scenario import Scenario
from swarm.world.schema import Region

Count = Annotated[int, Field(ge=1, le=10**6)]
Rate = Annotated[float, Field(gt=0, le=1)]


class Network(Document):
    """The shape of the actor, and of each critic."""

    neighbor: int = Field(48, ge=0, le=1024)
    """The width of the encoder that all neighbors share; 0 feeds the observation in whole."""
    hidden: int = Field(128, ge=1, le=4096)
    """The width of the two hidden layers."""
    action: Literal["course", "unicycle"] = "course"
    """`course`: speed and angle from the waypoint. `unicycle`: speed and yaw rate."""


class Sac(Document):
    """Soft actor-critic."""

    batch: Count = 512
    buffer: int = Field(300_000, ge=1, le=20_000_000)
    """Transitions in the replay buffer."""
    warmup: int = Field(10_000, ge=0)
    """Transitions gathered before the first update."""
    replay: float = Field(4.0, gt=0, le=10_000)
    """How many times a transition is sampled, on average."""
    returns: int = Field(3, ge=1, le=20)
    """Decisions whose rewards a target sums before it trusts the critics."""
    tau: Rate = 0.02
    """How fast the target critics follow."""
    target_entropy: float = -3.0
    temperature: float = Field(0.02, gt=0)
    """Its first value."""


class Ppo(Document):
    """Proximal policy optimization."""

    batch: Count = 1024
    horizon: int = Field(24, ge=1, le=4096)
    """Decisions flown between updates."""
    epochs: int = Field(2, ge=1, le=100)
    clip: Rate = 0.2
    gae_lambda: float = Field(0.9, ge=0, le=1)
    entropy: float = Field(0.0, ge=0)
    """The weight of the entropy bonus."""


class Stage(Document):
    """One part of the training."""

    scenarios: dict[str, Annotated[float, Field(gt=0)]] = Field(min_length=1)
    """Each scenario, named as for `swarm eval`, with its weight."""
    steps: int = Field(ge=1)
    """Decisions, summed over all drones."""
    learning_rate: Rate = 1e-3
    final_learning_rate: Rate | None = None
    """The rate falls in a straight line to this; without it, the rate stays."""
    reward: Reward = Reward()
    """Terms that differ from the recipe's."""


class Recipe(Document):
    """A training run of the right-of-way policy."""

    version: int = Field(1, ge=1, le=1)
    algorithm: Literal["sac", "ppo"] = "sac"
    seed: int = Field(0, ge=0, le=2**62)
    stages: tuple[Stage, ...] = Field(min_length=1, max_length=100)
    network: Network = Network()
    reward: Reward = Reward()
    region: Region = Region()
    safety_filter: bool = True
    """Whether the filter is in the loop."""
    instant: bool = False
    """Whether the vehicles change velocity at once, whatever the scenarios say."""
    discount: float = Field(0.96, gt=0, lt=1)
    """For each decision."""
    reward_scale: float = Field(0.1, gt=0)
    """The learner sees rewards times this."""
    hold: int = Field(3, ge=1, le=20)
    """Ticks that a decision lasts in training; in flight, the policy decides on every tick."""
    slots: int = Field(8, ge=1, le=256)
    """Batches of worlds that fly side by side."""
    capacity: int = Field(128, ge=1, le=10_000)
    """Drones in each batch."""
    sac: Sac = Sac()
    ppo: Ppo = Ppo()
    score: tuple[str, ...] = ("paper",)
    """The scenarios on which the exported model is scored."""
    score_episodes: Count = 200

    def reward_of(self, stage: Stage) -> Reward:
        """The reward in force during a stage."""
        return self.reward.model_copy(update=stage.reward.model_dump(exclude_unset=True))

    def resolved(self) -> "Recipe":
        """The same recipe, with each stage's whole reward spelled out."""
        stages = [
            stage.model_copy(update={"reward": self.reward_of(stage)}) for stage in self.stages
        ]
        return self.model_copy(update={"stages": tuple(stages)})

    def adapt(self, scenario: Scenario) -> Scenario:
        """A scenario as this recipe trains on it."""
        safety = scenario.safety.model_copy(update={"filter": self.safety_filter})
        changes: dict[str, object] = {"region": self.region, "safety": safety}
        if self.instant:
            changes["vehicle"] = scenario.vehicle.model_copy(update={"max_accel": math.inf})
        return scenario.model_copy(update=changes)


def load_recipe(name: str | Path) -> Recipe:
    """Read the recipe at a path, or the shipped one of that name."""
    return documents.load(shipped.locate("recipes", name), Recipe)
