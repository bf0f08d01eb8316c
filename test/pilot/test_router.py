import numpy as np
import pytest
from flights import box, fly_for, scenario, start, tracks, vectors

from swarm.mapping.distance_field import EMPTY_FIELD, clearance
from swarm.mapping.zones import scenario_map
from swarm.onboard.map_worker import load_map
from swarm.planning import router
from swarm.planning.search import Search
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


SMALL = {"vehicle": {"radius": 0.5, "max_speed": 5, "max_accel": 2}, "goal_tolerance": 1}


@pytest.mark.parametrize(
    ("ends", "shape", "most"),
    [
        pytest.param(((-40, 0, 30), (40, 0, 30)), box(0, -35, 1, 35, height=2), 80.5, id="hedge"),
        pytest.param(((-40, 0, 2), (0, 0, 30)), box(-9, -9, 9, 9, height=5), 49, id="roof"),
        pytest.param(((-30, 0), (30, 0)), box(-2, -200, 2, 200, height=12), 61.5, id="wall"),
        pytest.param(((-30, 0), (30, 0)), box(-2, -200, 2, 200, base=8), 61.5, id="bridge"),
        pytest.param(((-30, 0), (30, 0)), box(-2, -40, 2, 40, base=0.9), 107, id="no room under"),
        pytest.param(((0, 0, 3), (0, 0, 20)), box(-5, -5, 9, 9, base=8, height=9), 27, id="slab"),
    ],
)
def test_it_goes_over_under_or_round(ends, shape, most):
    simulation = start(scenario(ends, obstacles=[shape], **SMALL))
    path, summary = vectors(tracks(simulation))[:, 0], simulation.summary()
    assert (summary["arrived"], summary["collisions"]) == (1, 0)
    length = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
    assert length < most


def test_a_drone_within_its_error_of_height_of_a_roof_climbs_away():
    roof, ends = box(-9, -9, 9, 9, height=9), ((0, 0, 10), (30, 0, 5))
    simulation = start(scenario(ends, obstacles=[roof], safety={"height_error": 3}, **SMALL))
    path = vectors(tracks(simulation))[:, 0]
    assert simulation.summary()["arrived"] == 1
    assert path[abs(path[:, 0] - 9).argmin(), 2] > 12.4


def test_a_route_of_more_corners_than_are_held_is_flown_without_a_second_search(monkeypatch):
    walls = [box(4 * k, -9 + 4 * (k % 2), 4 * k + 0.2, 5 + 4 * (k % 2)) for k in range(45)]
    agile = {"radius": 0.5, "max_speed": 5, "max_accel": 100}
    fence, searches = {"x": (-9, 190), "y": (-9, 9)}, []
    monkeypatch.setattr(router, "Search", lambda *job: searches.append(job) or Search(*job))
    flown = scenario(
        ((-5, 0), (185, 0)), obstacles=walls, bounds=fence, time_limit=400, vehicle=agile
    )
    simulation = start(flown, "straight+filter")
    fly_for(simulation, 1)
    assert simulation.pilot.router.routes["length"][0] > 44 * 11
    assert (simulation.run().summary()["arrived"], len(searches)) == (1, 1)


def test_waypoints_are_passed_at_their_heights():
    stops = [(-20, 0, 25), (0, 0, 4), (20, 0)]
    flown = scenario(
        (*ACROSS, {"waypoints": stops}), obstacles=[box(8, -99, 9, 99, height=12)], **SMALL
    )
    path = vectors(tracks(start(flown)))[:, 0]
    assert np.linalg.norm(path[:, None] - [*stops[:2], (40, 0, 10)], axis=2).min(axis=0).max() < 1


def test_a_picture_of_its_own_obstacles_is_no_news_to_a_pilot_unless_it_is_edited():
    flown = scenario(ACROSS, obstacles=[box(0, -9, 1, 9, height=2)])
    known, raw = start(flown).pilot.static_map, scenario_map(flown)
    edited = raw[:-1] + b"\x00"
    stranger = start(scenario(ACROSS)).pilot.static_map
    rooms = [
        clearance(load_map(*given).field, (0.5, 0.0, 10.0), 0.0)
        for given in ((raw, known), (edited, known), (raw, stranger))
    ]
    assert rooms == [8, 0, 0]
