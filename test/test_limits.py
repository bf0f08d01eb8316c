"""Input past a limit is refused."""

import inspect
import typing

import pytest

from swarm.cli.main import app
from swarm.common import documents
from swarm.common.errors import InputError
from swarm.migration import GameFile
from swarm.world.scenario import Scenario


def test_every_numeric_option_has_a_range():
    for command in app.registered_commands:
        word = command.name or command.callback.__name__
        for name, hint in inspect.get_annotations(command.callback).items():
            kind, option = typing.get_args(hint) or (None, None)
            if kind in (int, float, int | None, float | None) and word != "order":
                assert None not in (option.min, option.max), f"{word} --{name}"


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
