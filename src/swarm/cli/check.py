"""`swarm check`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from swarm.cli.options import Json, out, print_json
from swarm.errors import InputError


class Kind(NamedTuple):
    """A kind of YAML file."""

    name: str
    folder: str
    """Where the shipped ones are, under `config`."""
    keys: str
    """Top-level keys that mark it; the first kind that has any of a file's keys is taken."""
    describe: Callable[[Path], str]
    """Validates a file, and says in a few words what it holds."""


def _scenario(path: Path) -> str:
    from swarm.rules.verdict import counted
    from swarm.world.scenario import load_scenario

    scenario = load_scenario(path)
    holds = counted(len(scenario.names), "drone")
    if scenario.formation:
        from swarm.sim.formations import leader_of

        try:
            planner = leader_of(scenario).plan.planner
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        holds += f", {scenario.formation.size} in formation (path: {planner})"
    return holds


def _leader_recipe(path: Path) -> str:
    from swarm.documents import load
    from swarm.learning.ddqn.recipe import LeaderRecipe

    return f"{load(path, LeaderRecipe).ddqn.steps:,} moves"


def _recipe(path: Path) -> str:
    from swarm.learning.check import check_recipe
    from swarm.learning.recipe import load_recipe
    from swarm.rules.verdict import counted

    recipe = load_recipe(path)
    flags = [f"\nwarning: {flag}" for flag in check_recipe(recipe, path)]
    return counted(len(recipe.stages), "stage") + "".join(flags)


def _study(path: Path) -> str:
    from swarm.learning.study import load_study
    from swarm.rules.verdict import counted

    return counted(len(load_study(path).recipes), "arm")


def _fleet(path: Path) -> str:
    from swarm.autopilot.fleet import load_fleet
    from swarm.pilot.model import Model
    from swarm.rules.verdict import counted

    fleet = load_fleet(path)
    Model(fleet.model)
    return f"{counted(len(fleet.names), 'drone')}, {counted(len(fleet.obstacles), 'no-fly zone')}"


def _game(path: Path) -> str:
    from swarm.migration.gamefile import load_game

    return f"{load_game(path).agents:,} agents"


SCENARIO = Kind("scenario", "scenarios", "", _scenario)  # any file that no other kind claims
KINDS = (
    Kind("study", "studies", "arms", _study),
    Kind("leader recipe", "recipes", "ddqn", _leader_recipe),
    Kind("recipe", "recipes", "stages algorithm network sac ppo", _recipe),
    Kind("fleet", "fleets", "origin radio no_fly drones.autopilot", _fleet),
    Kind("game", "games", "model agents temptation inertia box sweep steps", _game),
    SCENARIO,
)


def check(
    file: Annotated[str, typer.Argument(help="A path, or a shipped name.")], as_json: Json = False
) -> None:
    """Validate a scenario, fleet, training, game or model file."""
    path = _locate(file)
    if path.suffix.lower() == ".onnx":
        from swarm.formation.network import Network, is_leader
        from swarm.pilot.model import Model

        name, model = ("leader model", Network(path)) if is_leader(path) else ("model", Model(path))
        holds = f"SHA-256 {model.sha256}"
    else:
        from swarm.documents import top_keys

        keys = top_keys(path)
        kind = next((kind for kind in KINDS if keys & set(kind.keys.split())), SCENARIO)
        name, holds = kind.name, kind.describe(path)
    if as_json:
        print_json({"file": file, "kind": name, "holds": holds})
    else:
        out.print(f"{file}: a valid {name}: {holds}")


def _locate(file: str) -> Path:
    from swarm import shipped

    folders = [kind.folder for kind in reversed(KINDS) if file in shipped.names(kind.folder)]
    return shipped.locate(folders[0] if folders else SCENARIO.folder, file)
