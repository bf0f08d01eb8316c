"""The recipe file: all that decides a training run."""

import math
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, model_validator

from swarm.common import documents, plugins, shipped
from swarm.common.documents import Document, PlacedError
from swarm.common.errors import InputError
from swarm.common.plugins import Plugin
from swarm.common.yaml_reader import Place
from swarm.pilot.layout import PLANAR, SPATIAL, Layout
from swarm.pilot.model import Model
from swarm.sim.actions import Action
from swarm.world.reward import PluginName, Reward
from swarm.world.scenario import Scenario
from swarm.world.schema import Extent, Length, Region, VehicleLimits

Count = Annotated[int, Field(ge=1, le=10**6)]
Steps = Annotated[int, Field(ge=0, le=10**12)]
Rate = Annotated[float, Field(gt=0, le=1)]

MAX_DRONES = 200_000  # slots times capacity
MAX_ROLLOUT = 4_000_000  # decisions between PPO's updates, which take about 3 kB each

_INSTANT = VehicleLimits(max_accel=math.inf)


class NetworkShape(Document):
    """The shape of the actor, and of each critic."""

    neighbor: int = Field(48, ge=0, le=1024)
    """The width of the encoder that all neighbors share; 0 feeds the observation in whole."""
    hidden: int = Field(128, ge=1, le=4096)
    """The width of the two hidden layers."""
    action: Action = "course"
    """`course`: speed and angle from the waypoint. `unicycle`: speed and yaw rate; `hold` 1."""
    height: bool = False
    """Whether it sees heights and steers up and down too. It needs the action `course`."""

    @property
    def layout(self) -> Layout:
        """The format of its observation and its output."""
        return SPATIAL if self.height else PLANAR

    def holds(self, other: "NetworkShape") -> bool:
        """Whether this network can be made to compute all that `other` does."""
        alike = self.action == other.action and bool(self.neighbor) == bool(other.neighbor)
        wider = self.neighbor >= other.neighbor and self.hidden >= other.hidden
        return alike and wider and self.height >= other.height

    @model_validator(mode="after")
    def _course_in_3d(self) -> "NetworkShape":
        if self.height and self.action != "course":
            raise PlacedError(["height"], "needs the action `course`")
        return self


class Sac(Document):
    """Soft actor-critic."""

    batch: int = Field(512, ge=1, le=65_536)
    """Transitions in an update."""
    buffer: int = Field(300_000, ge=1, le=20_000_000)
    """Transitions in the replay buffer."""
    warmup: Steps = 10_000
    """Transitions gathered before the first update."""
    replay: float = Field(4.0, gt=0, le=10_000)
    """How many times a transition is sampled, on average."""
    returns: int = Field(3, ge=1, le=20)
    """The n of the n-step returns."""
    tau: Rate = 0.02
    """How fast the target critics follow."""
    target_entropy: float = -3.0
    """The entropy that the temperature is tuned to hold."""
    temperature: float = Field(0.02, gt=0)
    """The initial temperature."""
    loss: Literal["huber", "square"] = "huber"
    """The critics' loss function."""


class Ppo(Document):
    """Proximal policy optimization."""

    batch: Count = 1024
    """Decisions in an update."""
    horizon: int = Field(24, ge=1, le=4096)
    """Decisions that each drone flies between updates; more, if those make less than a batch."""
    epochs: int = Field(2, ge=1, le=100)
    """Passes over each horizon's decisions."""
    clip: Rate = 0.2
    """How far an action's probability may change, as a ratio, before it earns no more."""
    gae_lambda: float = Field(0.9, ge=0, le=1)
    """λ of the generalized advantage estimate."""
    entropy: float = Field(0.0, ge=0)
    """The weight of the entropy bonus."""
    balance: float = Field(0.0, ge=0, le=1)
    """How far advantages are normalized for each slot, so that crowds do not dominate."""
    bfloat16: bool = False
    """Whether to compute in bfloat16 on a processor that has it, which is twice as fast."""


class TrainingStage(Document):
    """One part of the training."""

    scenarios: dict[str, Annotated[float, Field(gt=0)]] = Field(min_length=1, max_length=1000)
    """Each scenario, named as for `swarm eval` but not by its group, with its weight."""
    steps: Steps = Field(ge=1)
    """Decisions, summed over all drones; with `promote_at`, the most that it may take."""
    drones: Count | None = None
    """Keeps this many of each scenario's drones, evenly spaced through its list."""
    goal_tolerance: Length | None = None
    """m; the arrival radius, in place of each scenario's."""
    terminal_zone: Extent | None = None
    """m; in place of each scenario's. It must be 0, or more than the arrival radius."""
    promote_at: Rate | None = None
    """The success in an evaluation that ends the stage. A run stops if it never reaches it."""
    paced: bool = False
    """Whether a held decision follows the router's pace, as a fresh one on each tick would."""
    exams: int = Field(10, ge=1, le=1000)
    """Evaluations on its eight heaviest scenarios, evenly spaced after one at the start."""
    learning_rate: Rate = 1e-3
    """At the start of the stage."""
    final_learning_rate: Rate | None = None
    """The rate falls in a straight line to this; without it, the rate stays."""
    reward: Reward = Reward()
    """Terms that differ from the recipe's."""


class Recipe(Document):
    """A training run of the right-of-way policy."""

    version: int = Field(1, ge=1, le=1)
    """The format of this file."""
    algorithm: Literal["sac", "ppo"] = "sac"
    """Soft actor-critic, or proximal policy optimization."""
    seed: int = Field(0, ge=0, le=2**62)
    """Fixes the weights, on one machine and thread count."""
    stages: tuple[TrainingStage, ...] = Field(min_length=1, max_length=100)
    """The parts of the training, in order."""
    network: NetworkShape = NetworkShape()
    """With `start_from`, the default is that model's; a wider one begins by computing the same."""
    start_from: str | None = None
    """A model to fine-tune: an ONNX file that `swarm train` wrote, or a shipped model's name."""
    critic_warmup: Steps = 100_000
    """The first steps of fine-tuning, in which only the critics learn: a model has none."""
    reward: Reward = Reward()
    """The weight of each term."""
    region: Region = Region()
    """The conflict region, in place of each scenario's."""
    safety_filter: bool = True
    """Whether the filter is in the loop. With it, even an untrained policy succeeds."""
    instant: bool = False
    """Whether the vehicles change velocity at once, whatever the scenarios say."""
    vehicle_model: PluginName | None = None
    """Your own model of the vehicles, as `FILE.py:NAME` or `MODULE:NAME`, to train and score on."""
    single_agent: bool = False
    """Whether one drone of each world learns, among others that fly their routes regardless."""
    discount: float = Field(0.96, gt=0, lt=1)
    """The discount of future rewards, for each decision."""
    reward_scale: float = Field(0.1, gt=0)
    """The learner sees rewards times this."""
    hold: int = Field(3, ge=1, le=20)
    """Ticks that a decision lasts in training; in flight, the policy decides on every tick."""
    slots: int = Field(8, ge=1, le=256)
    """Batches of worlds that fly side by side."""
    capacity: int = Field(128, ge=1, le=10_000)
    """Drones in each batch."""
    sac: Sac = Sac()
    """Used if `algorithm` is `sac`."""
    ppo: Ppo = Ppo()
    """Used if `algorithm` is `ppo`."""
    exam_flights: Count = 240
    """About how many flights an evaluation has."""
    score: tuple[str, ...] = Field(("paper",), max_length=1000)
    """The scenarios or groups on which the exported model is scored, as by `swarm eval`."""
    score_episodes: Count = 200
    """Seeds of each scenario of `score`."""

    @model_validator(mode="after")
    def _turns_as_in_flight(self) -> "Recipe":
        if self.network.action == "unicycle" and self.hold != 1:
            raise PlacedError(["hold"], "must be 1 for the unicycle action, which is a tick's turn")
        return self

    @model_validator(mode="after")
    def _fits_in_memory(self) -> "Recipe":
        places = self.slots * self.capacity
        if places > MAX_DRONES:
            raise PlacedError(["capacity"], f"times slots must be at most {MAX_DRONES:,}")
        if self.algorithm == "ppo" and places * self.ppo.horizon > MAX_ROLLOUT:
            cause = f"times slots and capacity must be at most {MAX_ROLLOUT:,}"
            raise PlacedError(["ppo", "horizon"], cause)
        return self

    def reward_of(self, stage: TrainingStage) -> Reward:
        """The reward in force during a stage."""
        return self.reward.model_copy(update=stage.reward.model_dump(exclude_unset=True))

    def resolved(self) -> "Recipe":
        """The same recipe, with each stage's whole reward spelled out."""
        stages = [
            stage.model_copy(update={"reward": self.reward_of(stage)}) for stage in self.stages
        ]
        return self.model_copy(update={"stages": tuple(stages)})

    def adapt(self, scenario: Scenario, stage: TrainingStage | None = None) -> Scenario:
        """A scenario as this recipe trains on it, in a stage."""
        changes: dict[str, object] = {"region": self.region}
        if stage:
            changes |= stage.model_dump(
                include={"goal_tolerance", "terminal_zone"}, exclude_none=True
            )
            scenario = _with_fewer_drones(scenario, stage.drones) if stage.drones else scenario
        if self.instant:
            changes["vehicle"] = scenario.vehicle.overridden(_INSTANT)
            changes["drones"] = tuple(
                drone.model_copy(update={"vehicle": drone.vehicle.overridden(_INSTANT)})
                if drone.vehicle
                else drone
                for drone in scenario.drones
            )
        scenario = scenario.with_filter(self.safety_filter).model_copy(update=changes)
        return scenario.with_vehicle_model(self.vehicle_model)

    def plugins(self) -> tuple[Plugin, ...]:
        """Those that it names, as they are now. None is run."""
        names: dict[Place, str] = {("reward", "terms", name): name for name in self.reward.terms}
        for index, stage in enumerate(self.stages):
            names |= {("stages", index, "reward", "terms", n): n for n in stage.reward.terms}
        names |= {("vehicle_model",): self.vehicle_model} if self.vehicle_model else {}
        found = []
        for place, name in names.items():
            try:
                found.append(plugins.find(name))
            except InputError as error:
                raise PlacedError(place[:-1] or place, str(error)) from None
        return tuple(dict.fromkeys(found))

    def beside(self, folder: Path) -> "Recipe":
        """The same recipe, with the names of files that lie in `folder` made whole paths."""

        def whole(name: str) -> str:
            found = (folder / name).is_file() or (folder / name.partition("+")[0]).is_file()
            return str(folder.resolve() / name) if found else name

        def located(part: "Recipe | TrainingStage") -> dict[str, Reward]:
            terms = {plugins.beside(name, folder): v for name, v in part.reward.terms.items()}
            return {"reward": part.reward.model_copy(update={"terms": terms})} if terms else {}

        stages = tuple(
            stage.model_copy(
                update={"scenarios": {whole(k): v for k, v in stage.scenarios.items()}}
                | located(stage)
            )
            for stage in self.stages
        )
        start, score = self.start_from and whole(self.start_from), tuple(map(whole, self.score))
        model = self.vehicle_model and plugins.beside(self.vehicle_model, folder)
        changes = {"stages": stages, "score": score, "start_from": start, "vehicle_model": model}
        return self.model_copy(update=changes | located(self))

    def starting_from(self, name: str) -> "Recipe":
        """The same recipe for fine-tuning a model, whose network it takes on or enlarges.

        For a network that is stated to be planar, the shipped model is the planar one.
        """
        if name == "shipped" and "network" in self.model_fields_set and not self.network.height:
            name = "planar"
        model = initial_model(name)
        network = network_of(model)
        if "network" in self.model_fields_set:
            if not self.network.holds(network):
                cause = f"has another network ({network}); leave `network` out"
                raise InputError(f"{model.path}: {cause}")
            network = self.network
        changes = {"start_from": name, "network": network}
        return documents.validate(dict(self) | changes, Recipe, str(model.path))


def initial_model(name: str) -> Model:
    """The model that `start_from` names."""
    return Model(None if name == "shipped" else Path(name))


def network_of(model: Model) -> NetworkShape:
    """The network that a model was trained with."""
    if "swarm.recipe" not in model.metadata:
        raise InputError(f"{model.path}: not written by swarm train, so it cannot be tuned")
    return documents.parse(model.metadata["swarm.recipe"], Recipe, str(model.path)).network


def _with_fewer_drones(scenario: Scenario, count: int) -> Scenario:
    total = len(scenario.drones)
    count = min(count, total)
    kept = tuple(scenario.drones[k * total // count] for k in range(count))
    names = {drone.name for drone in kept}
    blackouts = tuple(out for out in scenario.link.blackouts if out.drone in names)
    link = scenario.link.model_copy(update={"blackouts": blackouts})
    return scenario.model_copy(update={"drones": kept, "link": link})


def load_recipe(name: str | Path, start_from: str | None = None) -> Recipe:
    """Read the recipe at a path, or the shipped one of that name; `start_from` overrides it."""
    path = shipped.locate("recipes", name)
    recipe = documents.load(path, Recipe).beside(path.parent)
    start_from = start_from or recipe.start_from
    return recipe.starting_from(start_from) if start_from else recipe
