"""The leader's network alone, on its grid."""

import json

import numpy as np
import pytest
import shapely
from typer.testing import CliRunner

from swarm.cli.main import app
from swarm.formation.grid import PlanningGrid
from swarm.formation.network import Network
from swarm.sim.leader_fields import trap_field
from swarm.sim.leader_scores import Problem, greedy


def swarm(line):
    return CliRunner().invoke(app, line.split())


def test_the_network_gets_through_fields_in_which_greedy_descent_does_not():
    run = swarm("formation --leader --episodes 30 --seed 8000 --workers 1 --json")
    reached = {row["planner"]: row["reached"] for row in json.loads(run.stdout)["results"]}
    assert reached["network"] >= 27
    assert reached["greedy"] < 18


@pytest.mark.parametrize("seed", range(8000, 8008))
@pytest.mark.parametrize("way", [1, -1])
def test_a_walk_joins_its_ends_and_keeps_out_of_the_obstacles(seed, way):
    field = trap_field(seed)
    space, *ends, limits = Problem.of(dict(field))
    grid = PlanningGrid.over(space, *ends[::way], limits)
    walk = (grid if seed % 2 else grid.mirrored()).walk(Network())
    assert walk[[0, -1]] == pytest.approx(np.array(ends[::way]), abs=1e-6)
    assert limits[0] <= walk[:, 2].min() and walk[:, 2].max() <= limits[1]
    points = np.linspace(walk[:-1], walk[1:], 9).reshape(-1, 3)
    for each in field["obstacles"]:
        core = (
            shapely.Polygon(each["polygon"]) if "polygon" in each else shapely.Point(each["center"])
        )
        aside = shapely.distance(core, shapely.points(points[:, :2])) - each.get("radius", 0)
        above = points[:, 2] - each.get("height", np.inf)
        below = each.get("base", -np.inf) - points[:, 2]
        assert np.maximum.reduce([aside, above, below]).min() > 0.3


@pytest.mark.parametrize(("wall", "up"), [({"height": 14}, 1), ({"base": 7}, -1)])
def test_it_crosses_a_wall_that_has_no_way_round(wall, up):
    field = {
        "bounds": {"x": [-20, 80], "y": [-30, 30], "z": [0, 30]},
        "obstacles": [{"polygon": [[30, -99], [31, -99], [31, 99], [30, 99]], **wall}],
        "formation": {"start": [0, 0, 10], "goal": [60, 0, 10], "count": 1},
    }
    grid = PlanningGrid.over(*Problem.of(field))
    assert grid.walk(greedy) is None
    assert (up * (grid.walk(Network())[:, 2] - 10)).max() > 4.5


@pytest.mark.parametrize("line", ["formation --leader", "--leader --method apf", "--fields none"])
def test_options_that_do_not_go_together_are_refused(line):
    run = swarm(f"formation {line}")
    assert run.exit_code and not run.stdout
