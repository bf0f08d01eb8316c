"""Checks a recipe before any time is spent on it. It needs no torch, and runs no plug-in."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from swarm.common import documents, shipped
from swarm.common.documents import PlacedError
from swarm.common.errors import InputError
from swarm.learning.evaluation import EVALUATION_SEED
from swarm.learning.recipe import Recipe, TrainingStage
from swarm.rules.solo import Solo
from swarm.sim.actions import FIRST_STD, velocity
from swarm.sim.environment import MOST_DECISIONS, Episode, decision_ticks
from swarm.sim.evaluation import expand
from swarm.sim.rewards import STALL_TIME
from swarm.sim.suite import Family
from swarm.world.records import TICK, Array
from swarm.world.reward import Reward
from swarm.world.roster import Roster
from swarm.world.scenario import Scenario

EXPLORERS = 200  # flights
EXPLORED_SCENARIOS = 4  # the first stage's first ones
CONFLICT_TIME = 1.0  # s; about how long a close pass lasts
CONFLICT_DEPTH = 2.0  # the root of a wrong-side pass's overlap, in radii


def check_recipe(recipe: Recipe, name: str | Path) -> list[str]:
    """Refuse the recipe read from `name` if it cannot work, and return warnings about it."""
    try:
        recipe.plugins()
        samples = [list(sample_scenarios(recipe, index)) for index in range(len(recipe.stages))]
        for index, scenarios in enumerate(samples):
            _refuse_dead_zone(recipe.stages[index], index, scenarios)
        for index, scored in enumerate(recipe.score):
            for member in expand([scored]):
                _family(member, ["score", index])
    except PlacedError as error:
        raise documents.blame(shipped.locate("recipes", name), error) from None
    warnings = [
        f"stages[{index}]: {warning}"
        for index, (stage, scenarios) in enumerate(zip(recipe.stages, samples, strict=True))
        for warning in _reward_flaws(recipe, recipe.reward_of(stage), scenarios)
    ]
    explored = samples[0][:EXPLORED_SCENARIOS]
    if not recipe.start_from and not any(_goal_found(recipe, each) for each in explored):
        warnings.append(
            f"stages[0]: random exploration found no goal in {EXPLORERS} flights; "
            "begin with a stage that has a wider goal_tolerance or fewer drones"
        )
    return warnings


def sample_scenarios(recipe: Recipe, index: int) -> Iterator[Scenario]:
    """One draw of each scenario of a stage, as it is trained on."""
    stage = recipe.stages[index]
    for name in stage.scenarios:
        place: list[str | int] = ["stages", index, "scenarios", name]
        sample = _family(name, place).scenario(EVALUATION_SEED)
        if not sample.drones:
            raise PlacedError(place, "has no drone to train: the policy does not steer a formation")
        scenario = recipe.adapt(sample, stage)
        if stage.drones and stage.drones > len(scenario.drones):
            cause = f"{name} has only {len(scenario.drones)}"
            raise PlacedError(["stages", index, "drones"], cause)
        if not len(_flights(scenario)[0]):
            raise PlacedError(place, "has no drone to train: each is an intruder, or at its goal")
        yield scenario


def _family(name: str, place: list[str | int]) -> Family:
    try:
        return Family(name)
    except InputError as error:
        raise PlacedError(place, str(error)) from None


def _refuse_dead_zone(stage: TrainingStage, index: int, scenarios: list[Scenario]) -> None:
    for name, scenario in zip(stage.scenarios, scenarios, strict=True):
        zone, radius = scenario.terminal_zone, scenario.goal_tolerance
        if 0 < zone <= radius:
            raise PlacedError(
                ["stages", index, "terminal_zone" if stage.terminal_zone else "goal_tolerance"],
                f"a dead zone: in {name} the terminal zone ({zone:g} m) must exceed the arrival "
                f"radius ({radius:g} m), or drones arrive before the waiver begins",
            )


def _flights(scenario: Scenario) -> tuple[Array, Array]:
    """The DRONE records of the drones that have a goal to fly to, and their solo times in s."""
    roster = Roster.draw(scenario, EVALUATION_SEED)
    times = Solo(scenario, roster).times
    flying = (times > 0) & (roster.drones["scripted"] == 0)
    return roster.drones[flying], times[flying]


def returns(recipe: Recipe, reward: Reward, scenario: Scenario) -> dict[str, Array]:
    """Each drone's discounted return from its start, with no traffic, for three ways to behave.

    `arriving` flies straight at its mean solo speed, `hovering` stays, `crashing` ends at once.
    """
    drones, times = _flights(scenario)
    decision, discount = decision_ticks(scenario, recipe.hold) * TICK, recipe.discount

    def discounted(each: Array | float, seconds: Array | float, last: float) -> Array:
        left = discount ** (np.asarray(seconds) / decision)
        return np.broadcast_to(each * (1 - left) / (1 - discount) + left * last, times.shape)

    lengths = np.linalg.norm(
        [drones[f"goal_{axis}"] - drones[f"start_{axis}"] for axis in "xyz"], axis=0
    )
    stride = np.maximum(lengths - scenario.goal_tolerance, 0) / times * TICK
    stride /= 1.0 if reward.progress_unit == "metre" else drones["max_speed"] * TICK
    waiting, ending = math.inf, 0.0
    for seconds, value in ((scenario.time_limit, reward.timeout), (STALL_TIME, reward.stall)):
        if value is not None and seconds < waiting:
            waiting, ending = seconds, value
    return {
        "arriving": discounted(reward.time + reward.progress * stride, times, reward.goal),
        "hovering": discounted(reward.time, waiting, ending),
        "crashing": discounted(0.0, 0.0, max(reward.collision, reward.obstacle)),
    }


def _reward_flaws(recipe: Recipe, reward: Reward, scenarios: list[Scenario]) -> Iterator[str]:
    found = [returns(recipe, reward, scenario) for scenario in scenarios]
    arriving = np.concatenate([each["arriving"] for each in found])
    for behavior, advice in (
        ("crashing", "make collision and obstacle cost more, or time less"),
        ("hovering", "raise progress or goal, or make time cost more"),
    ):
        alternative = np.concatenate([each[behavior] for each in found])
        worst = int(np.argmax(alternative - arriving))
        if alternative[worst] >= arriving[worst]:
            yield (
                f"{behavior} beats arriving: it returns {alternative[worst]:.1f} "
                f"against {arriving[worst]:.1f}; {advice}"
            )
    each = reward.conflict + CONFLICT_DEPTH * reward.overlap + reward.separation + reward.closeness
    cost = each * CONFLICT_TIME / (recipe.hold * TICK)
    if reward.collision > cost and cost < 0:
        yield (
            f"crashing beats a close pass: collision is {reward.collision:g}, and "
            f"{CONFLICT_TIME:g} s of conflict {cost:.0f}; make collision cost more"
        )


def _goal_found(recipe: Recipe, scenario: Scenario) -> bool:
    """Whether any flight arrives on an untrained policy's actions, in the built-in vehicle."""
    seeds = range(EVALUATION_SEED, EVALUATION_SEED + math.ceil(EXPLORERS / len(scenario.drones)))
    reward = recipe.reward_of(recipe.stages[0]).model_copy(update={"terms": {}})
    hold, layout = decision_ticks(scenario, recipe.hold), recipe.network.layout
    worlds = [scenario.with_vehicle_model(None)] * len(seeds)
    episode = Episode(worlds, seeds, reward, hold, recipe.single_agent, layout=layout)
    watched, rng = episode.simulation.monitor.watched, np.random.default_rng(0)
    for _ in range(MOST_DECISIONS):
        if not episode.live.any() or episode.simulation.finished:
            break
        actions = np.tanh(rng.normal(0, FIRST_STD, (len(watched), layout.outputs)))
        _, ended = episode.step(velocity(recipe.network.action, episode.observations, actions))
        if (ended & np.isfinite(watched["arrival"]) & (watched["collided"] == 0)).any():
            return True
    return False
