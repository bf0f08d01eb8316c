import math
from itertools import combinations

import numpy as np
import pytest
import shapely
from flights import HEAD_ON, box, least_gap, scenario, vectors

from swarm.common import documents, shipped
from swarm.common.errors import InputError
from swarm.world.placement import overlaps
from swarm.world.roster import Roster
from swarm.world.scenario import Scenario, load_scenario

A = "  - {name: a, start: [0, 0], goal: [50, 0]}\n"
ONE = "drones:\n" + A


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_limt: 5\n" + ONE, "1: time_limt: unknown key; did you mean 'time_limit'?"),
        (ONE + "vehicle:\n  raduis: 1", "4: vehicle.raduis: unknown key; did you mean 'radius'?"),
        (ONE.replace("[0, 0]", "[.nan, 0]"), "2: drones[0].start[0]: input should be a finite"),
        (ONE + "altitude: .inf", "3: altitude: input should be a finite number"),
        (ONE + "vehicle: {max_accel: .nan}", "3: vehicle.max_accel: input should be greater"),
        (ONE + "vehicle: {radius: -1}", "3: vehicle.radius: input should be greater"),
        (ONE + "vehicle: {radius: yes}", "3: vehicle.radius: should be a plain number"),
        (ONE + "link: {loss: 30}", "3: link.loss: input should be less than or equal to 1"),
        (ONE + A.replace("[0, 0]", "[9, 9]"), "3: drones[1].name: duplicate name: 'a'"),
        (ONE + A.replace("a, start: [0", "b, start: [3"), "3: drones[1].start: 'b' overlaps 'a'"),
        (ONE.replace("name: a", "name: uav-1"), "2: drones[0].name: 'uav-1' cannot name a ROS"),
        (ONE.replace(", goal: [50, 0]", ""), "2: drones[0].goal: field required"),
        (ONE.replace("[0, 0]", "[0]"), "2: drones[0].start: needs at least 2 items, not 1"),
        (ONE.replace("[0, 0]", "(0 0)"), "2: drones[0].start: should be a list"),
        ("drones: [a, b]", "1: drones[0]: should be 'key: value' pairs, not 'a'"),
        ("drones: []", "1: drones: "),
        (
            ONE + "obstacles: [{center: [2, 0], radius: 1}]",
            "2: drones[0].start: 'a' is inside obstacles[0]",
        ),
        (
            ONE + "obstacles: [{polygon: [[40, -5], [60, -5], [50, 5]]}]",
            "2: drones[0].goal: 'a' is inside obstacles[0]",
        ),
        (ONE + "bounds: {x: [1, 60], y: [-5, 5]}", "2: drones[0].start: 'a' is out of bounds"),
        (ONE + "bounds: {x: [-1, 40], y: [-5, 5]}", "2: drones[0].goal: 'a' is out of bounds"),
        (ONE + "bounds: {x: [60, -1], y: [-5, 5]}", "3: bounds.x: give the lower end first"),
        (
            ONE.replace("}", ", waypoints: [[9, 0], [9, 9]]}") + "bounds: {x: [0, 50], y: [0, 5]}",
            "2: drones[0].waypoints[1]: 'a' is out of bounds",
        ),
        (ONE + "obstacles: [{center: [9, 9]}]", "3: obstacles[0]: give either center and radius"),
        (
            ONE + "obstacles: [{polygon: [[9, 9], [19, 19], [9, 19], [19, 9]]}]",
            "3: obstacles[0].polygon: not a simple polygon",
        ),
        (ONE + "terminal_zone: 3", "3: terminal_zone: must exceed goal_tolerance"),
        (ONE + "region: {h: 2}", "3: region.h: must lie between"),
        (ONE + "link: {blackouts: [{drone: b, start: 1}]}", "3: link.blackouts[0].drone: no drone"),
        (ONE + "version: 2", "3: version: "),
    ],
)
def test_a_fault_is_named_with_its_line_and_place(text, message):
    with pytest.raises(InputError) as refusal:
        documents.parse(text, Scenario, "s.yaml")
    assert str(refusal.value).startswith(f"s.yaml:{message}")


def test_the_defaults():
    flown = documents.parse(ONE, Scenario, "")
    assert list(flown.vehicle.model_dump().values()) == [1.5, 15, 5, 1, None, 2]
    assert (flown.altitude, flown.layer_height, flown.goal_tolerance) == (10, 5, 3)
    assert (flown.traffic_side, flown.on_arrival, flown.time_limit) == ("right", "hover", 120)
    assert np.isinf(flown.fence()).all()


def test_a_drone_overrides_only_the_limits_that_it_states():
    flown = scenario((*HEAD_ON[0], {"vehicle": {"max_speed": 8}}), vehicle={"radius": 0.5})
    assert (flown.vehicles()[0].radius, flown.vehicles()[0].max_speed) == (0.5, 8)


def test_drones_start_at_rest_where_the_file_says_facing_their_goals():
    first = Roster.draw(scenario(((1, 2), (1, 50)), ((1, 2, 30), (-9, 2))), 7).initial_states()
    assert vectors(first, "x y z vx vy vz").tolist() == [[1, 2, 10, 0, 0, 0], [1, 2, 30, 0, 0, 0]]
    assert first["yaw"] == pytest.approx([math.pi / 2, math.pi])


def test_random_starts_stay_near_apart_and_in_free_space():
    routes = [((x, y), (x, y + 50)) for x in range(0, 20, 4) for y in (2, 6)]
    flown = scenario(
        *routes,
        randomize={"start": 5},
        obstacles=[box(-9, -9, 30, 0)],
        bounds={"x": (0, 99), "y": (-99, 99)},
    )
    drawn = np.stack([Roster.draw(flown, seed).initial_states() for seed in [*range(15), 0]])
    moved = np.linalg.norm(vectors(drawn, "x y") - [route[0] for route in routes], axis=-1)
    assert moved.mean() > 1 and moved.max() <= 5 and drawn["x"].min() >= 0
    assert shapely.distance(shapely.box(-9, -9, 30, 0), shapely.points(vectors(drawn))).min() > 1.5
    assert all(least_gap(np.stack([one, one]), np.full(10, 1.5)) > 0 for one in drawn)
    assert (drawn[0] == drawn[-1]).all() and (drawn[0] != drawn[1]).any()


@pytest.mark.parametrize("name", shipped.names("scenarios"))
def test_a_dumped_scenario_reads_back_the_same(name):
    flown = load_scenario(name)
    assert documents.parse(documents.dump(flown), Scenario, name) == flown


@pytest.mark.parametrize("count", [30, 300])
def test_overlaps_are_those_of_all_pairs(count):
    rng = np.random.default_rng(count)
    centers, radii = rng.uniform(0, (30, 30, 5), (count, 3)), rng.choice([0.2, 3.0], count)
    touching = [
        (a, b)
        for a, b in combinations(range(count), 2)
        if math.dist(centers[a], centers[b]) <= radii[a] + radii[b]
    ]
    assert sorted(set(map(tuple, overlaps(centers, radii).T))) == touching != []
