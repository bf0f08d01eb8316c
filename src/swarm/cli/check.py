"""`swarm check` and `swarm schema`."""

import json
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from swarm.cli.options import Json, out, print_json
from swarm.common.errors import InputError
from swarm.common.words import counted


class FileKind(NamedTuple):
    """A kind of YAML file."""

    name: str
    document: str
    """Its model, as `module:Class` under `swarm`."""
    folder: str
    """Where the shipped ones are, under `config`."""
    keys: str
    """The `top_keys` that mark it; the first kind that has any of a file's keys is taken."""
    describe: Callable[[Path], str]
    """Validates a file, and says in a few words what it holds."""


def _warning_lines(warnings: list[str]) -> str:
    return "".join(f"\nwarning: {warning}" for warning in warnings)


def _scenario(path: Path) -> str:
    from swarm.world.scenario import load_scenario
    from swarm.world.scenario_warnings import scenario_warnings

    scenario = load_scenario(path)
    holds = counted(len(scenario.names), "drone")
    if scenario.formation:
        from swarm.sim.formations import leader_of

        try:
            planner = leader_of(scenario).plan.planner
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        holds += f", {scenario.formation.size} in formation (path: {planner})"
    return holds + _warning_lines(scenario_warnings(scenario))


def _leader_recipe(path: Path) -> str:
    from swarm.common.documents import load
    from swarm.learning.ddqn.recipe import LeaderRecipe

    return f"{load(path, LeaderRecipe).ddqn.steps:,} moves"


def _recipe(path: Path) -> str:
    from swarm.learning.check import check_recipe
    from swarm.learning.recipe import load_recipe

    recipe = load_recipe(path)
    return counted(len(recipe.stages), "stage") + _warning_lines(check_recipe(recipe, path))


def _study(path: Path) -> str:
    from swarm.learning.study import load_study

    return counted(len(load_study(path).recipes), "arm")


def _fleet(path: Path) -> str:
    from swarm.common import shipped
    from swarm.onboard.preflight import mission_warnings, require_flyable, require_room
    from swarm.pilot.model import Model
    from swarm.world.fleet import load_fleet
    from swarm.world.schema import FENCE

    fleet = load_fleet(path)
    Model(fleet.model)
    require_room(fleet, path)
    if path.resolve().parent != shipped.share() / "config" / "fleets":  # those are to rehearse
        try:
            require_flyable(fleet, path)
        except InputError as error:
            raise InputError(f"{error}. It can be rehearsed as it is") from None
    labels = dict.fromkeys(zone.label(index) for index, zone in enumerate(fleet.obstacles))
    zones = {label.partition("; ")[0] for label in labels} - {FENCE}  # a remark follows the name
    holds = f"{counted(len(fleet.names), 'drone')}, {counted(len(zones), 'no-fly zone')}"
    plans = sum(bool(drone.plan) for drone in fleet.drones)
    holds += f", {counted(plans, 'mission')}" if plans else ""
    remarks = [label for label in labels if "; " in label][:10]
    return holds + _warning_lines([*remarks, *mission_warnings(fleet)])


def _game(path: Path) -> str:
    from swarm.migration.gamefile import load_game

    return f"{load_game(path).agents:,} agents"


def _mapping(path: Path) -> str:
    from swarm.analysis.mapping import Mapping
    from swarm.common.documents import load

    return counted(len(load(path, Mapping).drones), "drone")


def _script(path: Path) -> str:
    from swarm.sim.rehearsal.script import load_script

    return counted(len(load_script(path).events), "event")


ZONE_KEYS = {"features", "geometry", "coordinates", "UASZoneList"}  # of GeoJSON, ED-318 and ED-269
SCENARIO = FileKind("scenario", "world.scenario:Scenario", "scenarios", "", _scenario)
KINDS = (
    FileKind("script", "sim.rehearsal.script:Script", "scripts", "events", _script),
    FileKind("study", "learning.study:StudyFile", "studies", "arms", _study),
    FileKind(
        "leader recipe", "learning.ddqn.recipe:LeaderRecipe", "recipes", "ddqn", _leader_recipe
    ),
    FileKind(
        "recipe", "learning.recipe:Recipe", "recipes", "stages algorithm network sac ppo", _recipe
    ),
    FileKind(
        "fleet", "world.fleet:Fleet", "fleets", "origin.* radio no_fly drones.autopilot", _fleet
    ),
    FileKind(
        "mapping",
        "analysis.mapping:Mapping",
        "mappings",
        "origin ignore shared_frame ground drones.* "
        "drones.*.source drones.*.offset drones.*.time_offset drones.*.radius",
        _mapping,
    ),
    FileKind(
        "game",
        "migration.gamefile:GameFile",
        "games",
        "model agents temptation inertia box sweep steps seeds",
        _game,
    ),
    SCENARIO,  # any file that no other kind claims
)


def check(
    file: Annotated[str, typer.Argument(help="A path, or a shipped name.")], as_json: Json = False
) -> None:
    """Validate a scenario, fleet, script, recipe, study, mapping, game or model."""
    path = _locate(file)
    if path.suffix.lower() in (".plan", ".waypoints"):
        raise InputError(f"{file}: give it to a drone as its mission, and check that fleet file")
    if path.suffix.lower() == ".onnx":
        from swarm.formation.network import Network, is_leader
        from swarm.pilot.model import Model

        name, model = ("leader model", Network(path)) if is_leader(path) else ("model", Model(path))
        holds = f"SHA-256 {model.sha256}"
    else:
        from swarm.common.documents import top_keys

        keys = top_keys(path)
        if keys & ZONE_KEYS:
            raise InputError(f"{file}: list it under no_fly in a fleet file, and check that file")
        kind = next((kind for kind in KINDS if keys & set(kind.keys.split())), SCENARIO)
        name, holds = kind.name, kind.describe(path)
    if as_json:
        print_json({"file": file, "kind": name, "holds": holds})
    else:
        out.print(f"{file}: a valid {name}: {holds}")


_BY_WORD = {kind.name.split()[0]: kind for kind in reversed(KINDS)}


def schema(kind: Annotated[str, typer.Argument(help=f"One of {', '.join(_BY_WORD)}.")]) -> None:
    """Print the JSON Schema of a kind of YAML file, for an editor to complete and check it by."""
    if kind.lower() not in _BY_WORD:
        raise InputError(f"no kind of file is named {kind[:40]!r}; use {', '.join(_BY_WORD)}")
    document = pkgutil.resolve_name(f"swarm.{_BY_WORD[kind.lower()].document}")
    print(json.dumps(document.model_json_schema(), indent=2, allow_nan=False))


def _locate(file: str) -> Path:
    from swarm.common import shipped

    folders = [kind.folder for kind in reversed(KINDS) if file in shipped.names(kind.folder)]
    return shipped.locate(folders[0] if folders else SCENARIO.folder, file)
