"""docs/limits.md says what the code does, and input past a limit is refused."""

import inspect
import pkgutil
import re
import typing
from pathlib import Path

import pytest
from pydantic import BaseModel

from swarm.cli.main import app
from swarm.common import documents
from swarm.common.errors import InputError
from swarm.migration import GameFile
from swarm.world.scenario import Scenario

PAGE = (Path(__file__).parents[1] / "docs" / "limits.md").read_text("utf-8")
ROWS = [line.strip("| ").split(" | ") for line in PAGE.splitlines() if line.startswith("| ")]


def numbers(cell):
    found = re.findall(r"(\d[\d,.]*)( MB| million)?", cell)
    return [float(text.replace(",", "")) * (1e6 if times else 1) for text, times in found]


def value_of(name):
    owner, _, key = f"swarm.{name}".rpartition(".")
    holder = pkgutil.resolve_name(owner)
    if not (isinstance(holder, type) and issubclass(holder, BaseModel)):
        return getattr(holder, key)
    bounds = holder.model_fields[key].metadata
    return next(
        getattr(b, word) for b in bounds for word in ("le", "max_length") if hasattr(b, word)
    )


@pytest.mark.parametrize(
    ("limit", "name"), [(row[1], row[2].strip("`")) for row in ROWS if re.match(r"`\w+\.", row[-1])]
)
def test_the_page_gives_the_limit_that_the_code_has(limit, name):
    if name.startswith("ros."):
        pytest.importorskip("rclpy")
    assert numbers(limit) == [value_of(name)]


def test_the_page_gives_the_range_of_every_numeric_option():
    stated = {row[0].strip("`"): numbers(row[1]) for row in ROWS if re.match("`.*--", row[0])}
    found = {}
    for command in app.registered_commands:
        word = command.name or command.callback.__name__
        for name, hint in inspect.get_annotations(command.callback).items():
            kind, option = typing.get_args(hint) or (None, None)
            if kind in (int, float, int | None, float | None) and word != "order":
                flag = f"--{name.replace('_', '-')}"
                flag = flag if flag in stated else f"{word} {flag}"
                found[flag] = [option.min, option.max]
                assert found[flag] == stated.get(flag), flag
    assert found.keys() == stated.keys()


def fleet(count, start, goal="[0, 0]"):
    rows = (f"- {{name: d{k}, start: {start(k)}, goal: {goal}}}\n" for k in range(count))
    return "drones:\n" + "".join(rows)


ONE = fleet(1, lambda k: [-90, 0], "[-50, 0]")
PAST = {
    "an alias of itself": ("drones: &a [*a]", "no &a is defined"),
    "depth through aliases": (
        "a0: &a0 [1]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}]\n" for k in range(30)),
        ":20: nested more than 20 deep",
    ),
    "a long text, often": (f"a: &a {'x' * 10**6}\nb: [{'*a,' * 300}]", "more than 2,000,000"),
    "one column": (fleet(3200, lambda k: [0, 0, 9 * k]), "5,118,400 pairs start within"),
    "one goal": (fleet(500, lambda k: [40 * k, 9]) + "randomize: {goal: 1}", "share a goal"),
    "piled obstacles": (
        ONE + f"obstacles: [&o {{center: [0, 0], radius: 9}}{', *o' * 1000}]",
        "over one another",
    ),
}


@pytest.mark.parametrize("case", PAST)
def test_a_scenario_past_a_limit(case):
    with pytest.raises(InputError, match=PAST[case][1]):
        documents.parse(PAST[case][0], Scenario, "s.yaml")


@pytest.mark.parametrize("ends", ["1e-999999, stop: 1e999999", "0, stop: 1e18"])
def test_a_sweep_past_a_limit(ends):
    with pytest.raises(InputError, match=r"sweep\.box"):
        documents.parse(f"sweep: {{box: {{start: {ends}, step: 1e-9}}}}", GameFile, "g.yaml")
