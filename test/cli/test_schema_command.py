"""`swarm schema`, judged by an independent validator, and the kinds that `swarm check` tells."""

import json

import jsonschema
import pytest
import yaml
from typer.testing import CliRunner

from swarm.cli.main import app
from swarm.common import shipped
from swarm.common.errors import InputError

CONFIG = shipped.share() / "config"
FOLDERS = {"scenarios": "scenario", "fleets": "fleet", "studies": "study", "games": "game"}
MAPPINGS = [
    "drones: {alpha: /uav1/odom}",
    "drones: {alpha: /uav1/odom, bravo: {offset: [1, 2, 0]}, charlie: null}",
    "origin: [47.4, 8.5, 488]",
    "{origin: [47.4, 8.5, 488], drones: {a: {radius: 0.6}}}",
    "ignore: [wand]",
]


def swarm(*arguments):
    run = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return json.loads(run.stdout)


def faults(kind, text):
    schema = swarm("schema", kind)
    jsonschema.Draft202012Validator.check_schema(schema)
    return list(jsonschema.Draft202012Validator(schema).iter_errors(yaml.safe_load(text)))


@pytest.mark.parametrize("folder", [*FOLDERS, "recipes"])
def test_every_shipped_file_fits_its_schema(folder):
    paths = list((CONFIG / folder).glob("*.yaml"))
    assert paths
    for path in paths:
        kind = FOLDERS.get(folder, "leader" if path.stem == "leader" else "recipe")
        assert not faults(kind, path.read_text("utf-8")), path


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("scenario", "drones: [{name: a, start: [0, 0], goal: [9, 0], vehicle: {max_sped: 8}}]"),
        ("scenario", "link: {loss: 30}"),
        ("fleet", "drones: [{name: a, autopilot: px4}]"),
        ("leader", "ddqn: {steps: 0}"),
        ("game", "sweep: {temptation: {start: 1, stop: 2}}"),
        ("mapping", "drones: {a: {offset: [1, 2]}}"),
    ],
)
def test_a_schema_finds_a_mistake(kind, text):
    assert faults(kind, text)


def test_an_unknown_kind_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"use scenario, .*fleet"):
        swarm("schema", "flet")


@pytest.mark.parametrize("text", MAPPINGS)
def test_a_mapping_file_is_checked_as_one(tmp_path, text):
    (tmp_path / "names.yaml").write_text(text)
    assert swarm("check", tmp_path / "names.yaml", "--json")["kind"] == "mapping"
    assert not faults("mapping", text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("drones: {a: {start: [0, 0], goal: [9, 0]}}", "drones: should be a list"),
        ("drones: {name: a, start: [0, 0], goal: [9, 0]}", "drones: should be a list"),
        ("origin: {latitude: 47, longitude: 8}", "bounds"),
    ],
)
def test_a_faulty_scenario_or_fleet_is_not_taken_for_a_mapping(tmp_path, text, cause):
    (tmp_path / "file.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        swarm("check", tmp_path / "file.yaml")


@pytest.mark.parametrize("kind", [*FOLDERS.values(), "recipe", "leader", "mapping"])
def test_an_editor_has_a_description_for_every_key(kind):
    schema = swarm("schema", kind)
    bare = [
        f"{part['title']}.{key}"
        for part in (schema, *schema["$defs"].values())
        for key, field in part.get("properties", {}).items()
        if not field.keys() & {"description", "$ref"}
    ]
    assert not bare, "give each of these fields a docstring"
