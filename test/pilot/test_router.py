import numpy as np
import pytest
from flights import box, fly_for, scenario, start, tracks, vectors

from swarm.mapping.distance_field import EMPTY_FIELD
from swarm.planning import router
from swarm.world.obstacles import rasterize
from swarm.world.records import Phase
from swarm.world.schema import Obstacle

ACROSS = ((-40, 0), (40, 0))
FENCE = {"x": (-50, 50), "y": (-30, 30)}
CUP = [box(10, -20, 12, 20), box(-15, 18, 10, 20), box(-15, -20, 10, -18)]
MAZE = [
    box(x, -30 + 8 * (k % 2), x + 1, 22 + 8 * (k % 2)) for k, x in enumerate(range(-30, 31, 12))
]
CAGE = [box(30, -10, 31, 10), box(49, -10, 50, 10), box(30, 9, 50, 10), box(30, -10, 50, -9)]
DOOR = [box(0, -30, 2, 10), box(0, 14, 2, 30)]


def grid_of(shapes):
    return rasterize(tuple(Obstacle(**shape) for shape in shapes), 1.5)


@pytest.mark.parametrize("pilot", ["policy", "straight+filter"])
@pytest.mark.parametrize(
    ("ends", "shapes"),
    [
        pytest.param(ACROSS, CUP, id="toward a trap"),
        pytest.param(((7, 0), (40, 0)), CUP, id="out of a trap"),
        pytest.param(ACROSS, MAZE, id="maze"),
        pytest.param(ACROSS, DOOR, id="narrow door"),
        pytest.param(((-40, 0), (12.1, 0)), CUP, id="goal next to a wall"),
        pytest.param(((8.49, 0), (40, 0)), CUP, id="start next to a wall"),
        pytest.param(((-50, -30), (50, 30)), CUP, id="corners of the fence"),
    ],
)
def test_it_gets_there(ends, shapes, pilot):
    summary = start(scenario(ends, obstacles=shapes, bounds=FENCE), pilot).run().summary()
    assert (summary["arrived"], summary["collisions"]) == (1, 0)


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({"obstacles": CAGE}, id="caged goal"),
        pytest.param({"obstacles": [box(0, -30, 1, 30)], "bounds": FENCE}, id="wall to the fence"),
        pytest.param({"obstacles": [DOOR[0], box(0, 12.5, 2, 30)], "bounds": FENCE}, id="slit"),
        pytest.param({"obstacles": [box(40.1, -9, 45, 9)], "goal_tolerance": 1}, id="no room"),
    ],
)
def test_a_goal_that_cannot_be_reached_is_reported_at_once(settings):
    summary = start(scenario(ACROSS, **settings)).run().summary()
    assert (summary["unreachable"], summary["not_arrived"]) == (["a"], ["a"])
    assert summary["collisions"] == 0 and summary["end_time"] < 5


def test_a_wall_that_appears_is_flown_round():
    simulation = start(scenario(ACROSS, obstacles=CUP))
    simulation.pilot.set_fields(EMPTY_FIELD, None)
    fly_for(simulation, 1.5)
    simulation.pilot.set_map(grid_of(CUP))
    summary = simulation.run().summary()
    assert (summary["arrived"], summary["collisions"]) == (1, 0)


def test_a_stranded_drone_sets_off_when_the_map_opens():
    simulation = start(scenario(ACROSS))
    simulation.pilot.set_map(grid_of(CAGE))
    assert fly_for(simulation, 5)[0]["phase"] == Phase.STRANDED
    simulation.pilot.set_map(grid_of(CAGE[1:]))
    assert fly_for(simulation, 25)[0]["x"] == pytest.approx(40, abs=3)


@pytest.mark.parametrize("after", [2, 30], ids=["in flight", "hovering"])
def test_a_new_goal_is_flown_to_at_the_same_height(after):
    simulation = start(scenario(ACROSS, obstacles=CUP))
    fly_for(simulation, after)
    simulation.pilot.set_goal(0, (0.0, 0.0, 10.0))
    assert vectors(fly_for(simulation, 40)[0]) == pytest.approx([0, 0, 10], abs=0.5)


def test_waypoints_are_flown_in_order():
    stops = [(40, 0), (-40, 25), (-40, 25), (0, 0)]
    simulation = start(scenario(((-40, 0), (-40, 0), {"waypoints": stops}), obstacles=CUP))
    path = vectors(tracks(simulation)[:, 0], "x y")
    gaps = np.linalg.norm(path[:, None] - stops, axis=-1)
    assert gaps.min(axis=0).max() <= 3 and (np.diff(gaps.argmin(axis=0)) >= 0).all()
    assert simulation.summary()["arrived"] == 1


def test_commands_keep_coming_while_a_long_search_runs(monkeypatch):
    monkeypatch.setattr(router, "BUDGET", 2)
    simulation = start(scenario(ACROSS, ((-40, 60), (40, 60)), obstacles=CAGE))
    assert fly_for(simulation, 1)[0]["phase"] != Phase.STRANDED
    assert simulation.states["x"][1] > -39
    assert simulation.run().summary()["unreachable"] == ["a"]
