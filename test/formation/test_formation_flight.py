"""Whole flights, judged from the followers' true positions."""

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

from swarm.common import documents
from swarm.formation.figures import path_figures
from swarm.formation.planner import NoRoute
from swarm.sim import comparison
from swarm.sim.formations import leader_of
from swarm.sim.leader_fields import trap_field
from swarm.sim.pilots import PilotChoice
from swarm.world.scenario import Scenario, load_scenario
from swarm.world.slots import SHAPES

EAST = {"start": [-50, 0, 5], "goal": [50, 0, 15], "count": 5, "spacing": 5, "separation": 3}
LEVEL = {"start": [-50, 0], "goal": [50, 0]}
BAD_LINK = {"delay": 0.3, "loss": 0.3}


def scenario_of(formation=(), **rest):
    data = {"vehicle": {"max_speed": 5}, "formation": EAST | dict(formation), **rest}
    return documents.validate(data, Scenario, "test")


def box(x0, x1, y0, y1):
    return {"polygon": [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]}


def wall(gap, depth=2):
    sides = [box(0, depth, 6 + gap / 2, 40), box(0, depth, -40, 6 - gap / 2)]
    return {"obstacles": sides, "bounds": {"x": [-80, 80], "y": [-40, 40]}}


def fly(scenario, pilot="rules"):
    """The summary, and `tracks[tick, drone]` as (x, y, z)."""
    tracks = []
    simulation = PilotChoice(pilot).simulation([scenario], [0])
    simulation.run(lambda _, states: tracks.append([states[axis].copy() for axis in "xyz"]))
    return simulation.summary(), np.transpose(tracks, (0, 2, 1))


def assert_sound(summary, tracks, lost=()):
    """All arrive untouched, and stay 3 m apart even as seen from above."""
    assert (summary["not_arrived"], summary["collisions"]) == (list(lost), 0)
    assert min(pdist(places[:, :2]).min() for places in tracks) >= 3


@pytest.mark.parametrize("seed", range(5000, 5005))
def test_the_paper_flight_on_unseen_fields(seed):
    field = comparison.cylinder_field(seed)
    summary, tracks = fly(comparison.variant(field, "shipped"))
    assert_sound(summary, tracks)
    assert summary["end_time"] <= 45
    assert summary["formation"]["slot_error"] < 2
    lengths = np.linalg.norm(np.diff(tracks, axis=0), axis=2).sum(axis=0)
    assert summary["formation"]["follower_path"] == pytest.approx(lengths.mean(), abs=0.2)
    for obstacle in field["obstacles"]:
        gaps = np.linalg.norm(tracks[..., :2] - obstacle["center"], axis=2) - obstacle["radius"]
        assert gaps.min() > 1.5


def test_the_network_plans_short_clear_paths():
    fields = [comparison.cylinder_field(seed) for seed in range(6000, 6040)]
    plans = [leader_of(comparison.variant(field, "shipped")).plan for field in fields]
    assert sum(plan.planner == "ddqn" for plan in plans) >= 38
    assert np.mean([path_figures(plan.points)["path"] for plan in plans]) < 107.5
    for field, plan in zip(fields, plans, strict=True):
        line = shapely.LineString(plan.points[:, :2])
        assert plan.points[[0, -1]] == pytest.approx(np.array([[0, 0, 3], [72, 73, 23]]))
        for obstacle in field["obstacles"]:
            assert line.distance(shapely.Point(obstacle["center"])) > obstacle["radius"] + 1.5


def test_the_router_takes_over_in_a_trap_deeper_than_the_network_sees():
    trap = [box(10, 12, -45, 45), box(-70, 12, 43, 45), box(-70, 12, -45, -43)]
    summary, tracks = fly(scenario_of({"start": [-10, 0, 5]}, obstacles=trap, time_limit=200))
    assert summary["formation"]["planner"] == "router"
    assert_sound(summary, tracks)


def test_a_gap_too_narrow_to_fly_is_refused_before_the_flight():
    with pytest.raises(NoRoute, match="no route"):
        leader_of(scenario_of(**wall(3.05, 10)))


@pytest.mark.parametrize("shape", ["triangle", "v", "diamond", "line", "column", "grid"])
def test_each_shape_closes_up_through_a_door_and_opens_again(shape):
    summary, tracks = fly(scenario_of({"shape": shape}, **wall(5)))
    assert_sound(summary, tracks)
    assert pdist(tracks[-1]) == pytest.approx(pdist(tracks[0]), abs=0.5)


def test_a_change_of_shape_in_flight():
    summary, tracks = fly(scenario_of({"changes": [{"at": 5, "shape": "line"}]}))
    assert_sound(summary, tracks)
    assert np.ptp(tracks[45, :, 0]) == pytest.approx(8.66, abs=0.1)
    assert np.ptp(tracks[180, :, 0]) < 0.2
    assert sorted(tracks[180, :, 1]) == pytest.approx([-10, -5, 0, 5, 10], abs=0.2)


def test_the_separation_holds_for_drones_far_smaller_than_it():
    assert_sound(*fly(scenario_of(vehicle={"radius": 0.3, "max_speed": 5}, **wall(3))))


def test_a_slow_lossy_link():
    scenario = load_scenario("formation")
    data = scenario.model_dump(exclude_unset=True) | {"link": BAD_LINK}
    summary, tracks = fly(documents.validate(data, Scenario, "test"))
    assert_sound(summary, tracks)
    assert summary["end_time"] <= 45


def test_followers_hold_while_the_leader_is_silent():
    link = {"blackouts": [{"drone": "leader", "start": 8, "duration": 6}]}
    summary, tracks = fly(scenario_of(link=link))
    assert_sound(summary, tracks)
    assert np.linalg.norm(tracks[80] - tracks[70], axis=1).min() > 3
    assert tracks[140] == pytest.approx(tracks[95])


@pytest.mark.parametrize("name", ["f1", "f2", "f5"])
@pytest.mark.parametrize("fault", ["frozen", "silent"])
def test_the_rest_carry_on_when_a_mate_drops_out(name, fault):
    data = load_scenario("formation").model_dump(exclude_unset=True) | {"time_limit": 70}
    if fault == "frozen":
        data["formation"]["freeze_at"] = {name: 8}
    else:
        data["link"] = {"blackouts": [{"drone": name, "start": 8}]}
    assert_sound(*fly(documents.validate(data, Scenario, "test")), lost=[name])


@pytest.mark.parametrize("close_up", [True, False])
@pytest.mark.parametrize(
    ("radius", "name", "start"), [(1.5, "f2", 17), (0.5, "f3", 14), (0.5, "f3", 11)]
)
def test_a_follower_that_is_stuck_behind_a_silent_mate_finds_a_way(radius, name, start, close_up):
    data = load_scenario("formation").model_dump(exclude_unset=True) | {"time_limit": 80}
    data["vehicle"]["radius"], data["formation"]["close_up"] = radius, close_up
    data["link"] = {"blackouts": [{"drone": name, "start": start}]}
    summary, _ = fly(documents.validate(data, Scenario, "test"))
    assert (summary["not_arrived"], summary["collisions"]) == ([name], 0)
    assert summary["min_separation"] >= 3


def test_the_leader_waits_for_followers_that_gather_from_anywhere():
    scenario = scenario_of(randomize={"start": 30})
    simulation = PilotChoice("rules").simulation([scenario], [0])
    leader = simulation.formations.flights[0].leader
    leader.gather(np.column_stack([simulation.states[axis] for axis in "xyz"]))
    for _ in range(20):
        simulation.advance(simulation.pilot.command(simulation.listen()))
    assert leader.position[0] < -49.5
    for _ in range(400):
        simulation.advance(simulation.pilot.command(simulation.listen()))
    places = np.column_stack([simulation.states[axis] for axis in "xyz"])
    assert leader.arrived
    assert places == pytest.approx(leader.places, abs=0.1)
    assert simulation.summary()["collisions"] == 0


@pytest.mark.parametrize("side", ["right", "left"])
def test_a_formation_meets_an_intruder_head_on_by_keeping_to_its_side(side):
    drones = [{"name": "a", "start": [50, 0], "goal": [-70, 0], "intruder": True}]
    summary, tracks = fly(scenario_of(LEVEL, drones=drones, traffic_side=side))
    assert_sound(summary, tracks)
    abeam = abs(tracks[:, 1:, 0] - tracks[:, :1, 0]).argmin(axis=0)
    aside = tracks[abeam, range(1, 6), 1] * (1 if side == "right" else -1)
    assert (aside < -3).all()
    assert summary["acr_conflicts"] == 0


def test_free_drones_cross_a_formation_lawfully_and_mates_are_no_conflict():
    ends = ([0, 45], [0, -50]), ([12, -55], [12, 50]), ([50, 0], [-70, 0])
    drones = [{"name": f"d{k}", "start": a, "goal": b} for k, (a, b) in enumerate(ends)]
    summary, tracks = fly(scenario_of(LEVEL, drones=drones))
    assert_sound(summary, tracks)
    for encounter in summary["encounters"]:
        assert encounter["compliant"] is not False
        assert any(name.startswith("d") for name in encounter["drones"])


def test_fifty_followers_flow_round_cylinders():
    obstacles = [{"center": at, "radius": 4} for at in ([0, 0], [-8, 18], [10, -14])]
    summary, tracks = fly(scenario_of({"count": 50, "shape": "grid"}, obstacles=obstacles))
    assert summary["drones"] == 50
    assert_sound(summary, tracks)


def test_a_world_flies_the_same_alone_and_in_a_batch():
    scenario = scenario_of(link=BAD_LINK, time_limit=10)
    alone = PilotChoice("rules").simulation([scenario], [1]).run()
    batch = PilotChoice("rules").simulation([scenario] * 2, [0, 1]).run()
    assert batch.states[5:].tolist() == alone.states.tolist() != batch.states[:5].tolist()


def test_the_enhanced_field_flies_more_smoothly_than_the_standard_one():
    methods = ["ddqn+apf", "ddqn+enhanced", "shipped"]
    rows = comparison.compare(None, methods, None, range(1), workers=1)
    standard, *enhanced = (row["follower_raw_smoothness"] for row in rows)
    assert standard > 2 * max(enhanced)


def test_rigid_slots_fly_the_shipped_scenario():
    data = load_scenario("formation").model_dump(exclude_unset=True)
    summary, tracks = fly(comparison.variant(data, "ddqn+enhanced"))
    assert_sound(summary, tracks)
    assert summary["end_time"] <= 35


@pytest.mark.parametrize("close_up", [True, False])
def test_the_field_alone_passes_what_the_leaders_map_lacks(close_up):
    obstacles = [{"center": [-15, 1], "radius": 4}, {"center": [15, -4], "radius": 3}]
    formation = {"hidden_obstacles": [0, 1], "close_up": close_up}
    summary, tracks = fly(scenario_of(formation, obstacles=obstacles))
    assert_sound(summary, tracks)
    flown = summary["formation"]
    assert (flown["planner"], flown["routed"]) == ("direct", 0)
    assert flown["follower_smoothness"] < 2.3
    control = fly(scenario_of(formation | {"apf": {"k_rep": 0}}, obstacles=obstacles))[0]
    assert control["formation"]["routed"] > 0
    assert control["formation"]["follower_smoothness"] > 2.3


@pytest.mark.parametrize("seed", range(7000, 7002))
def test_a_formation_flies_the_networks_path_through_traps(seed):
    summary, tracks = fly(comparison.variant(trap_field(seed), "shipped"))
    assert_sound(summary, tracks)
    assert summary["formation"]["planner"] == "ddqn"


def test_smoothness_is_degrees_a_metre():
    angles = np.linspace(0, np.pi, 2000)
    figures = path_figures(20 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))
    assert figures["path"] == pytest.approx(20 * np.pi, rel=1e-4)
    assert figures["smoothness"] == pytest.approx(np.degrees(1 / 20), rel=0.04)
    assert figures["raw_smoothness"] == pytest.approx(np.degrees(1 / 20), rel=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_followers_reach_their_slots_through_changes_of_shape_on_a_slow_link(seed):
    rng = np.random.default_rng(seed)
    shapes, separation = rng.choice(list(SHAPES), 3).tolist(), rng.uniform(2.5, 4)
    changes = [{"at": at, "shape": shape} for at, shape in zip((2, 8), shapes[1:], strict=True)]
    sizes = {"separation": separation, "spacing": 1.6 * separation}
    scenario = scenario_of(
        {"start": [0, 0], "goal": [30, 10], "shape": shapes[0], "changes": changes, **sizes},
        vehicle={"radius": 0.5, "max_speed": 10},
        link={"delay": rng.uniform(0.2, 0.35)},
        faults={"wind": [0.2, 0.2], "gust": 0.3, "lag": 0.1},
        goal_tolerance=1.5,
    )
    summary, _ = fly(scenario)
    assert (summary["not_arrived"], summary["collisions"]) == ([], 0)
    assert summary["min_separation"] > 0.9 * separation


def test_a_shape_that_is_tighter_than_the_error_bounds_opens_out_and_arrives():
    summary, _ = fly(scenario_of(faults={"position_bias": 0.3, "gust": 0.4}))
    assert (summary["not_arrived"], summary["collisions"]) == ([], 0)


def stopping_dead(shape, speed, spacing, delay=0.0):
    formation = {"start": [0, 0], "goal": [30 * speed, 0], "shape": shape, "spacing": spacing}
    formation["freeze_at"] = {"f2": 8.05}
    rest = {"vehicle": {"max_speed": speed}, "link": {"delay": delay}, "time_limit": 14}
    return fly(scenario_of(formation, **rest))[0]["collisions"]


@pytest.mark.parametrize(("speed", "delay"), [(5, 0), (8, 0), (8, 0.2)])
def test_a_column_with_the_manuals_spacing_stops_behind_a_mate_that_stops_dead(speed, delay):
    cruise = 0.85 * speed
    spacing = 3.09 + cruise * (delay + 0.1) + cruise**2 / (2 * 5)
    assert stopping_dead("column", speed, spacing, delay) == 0


def test_followers_swerve_round_a_mate_that_stops_dead_if_they_have_the_room():
    assert (stopping_dead("triangle", 8, 5), stopping_dead("column", 8, 5) > 0) == (0, True)


@pytest.mark.parametrize(
    ("obstacles", "low", "high"),
    [
        pytest.param([box(0, 4, -300, 300) | {"height": 16}], 9.9, 21, id="over"),
        pytest.param([box(0, 4, -300, 300) | {"base": 8}], 3, 10.1, id="under"),
        pytest.param([box(-99, 99, -99, 99) | {"height": 4}], 9.9, 10.1, id="all over a roof"),
        pytest.param([box(0, 4, -6, 6) | {"height": 60}], 9.9, 10.1, id="round"),
        pytest.param(
            [
                box(-20, -16, -300, 300) | {"height": 13},
                box(15, 19, -300, 300) | {"base": 9},
                {"center": [0, 1], "radius": 3},
            ],
            4,
            18,
            id="over, round and under",
        ),
    ],
)
def test_a_formation_crosses_obstacles_with_its_slots_in_step(obstacles, low, high):
    summary, tracks = fly(scenario_of(LEVEL, obstacles=obstacles))
    assert_sound(summary, tracks)
    assert low < tracks[..., 2].min() and tracks[..., 2].max() < high
    assert np.ptp(tracks[..., 2], axis=1).max() < 1 and abs(tracks[..., 1]).max() < 20


def test_a_long_flight_crosses_a_wall_that_is_lower_than_the_networks_cells():
    wall, bounds = box(500, 520, -900, 900) | {"height": 25}, {"x": [-99, 3099], "y": [-999, 999]}
    ends = {"start": [0, 0, 10], "goal": [3000, 0, 10]}
    for heights in ({}, {"z": [0, 40]}):
        plan = leader_of(scenario_of(ends, obstacles=[wall], bounds=bounds | heights)).plan
        assert path_figures(plan.points)["path"] < 3020


def test_a_formation_that_climbs_slowly_goes_round_what_it_could_cross():
    slow = LEVEL | {"vehicle": {"max_climb": 0.2}}
    plan = leader_of(scenario_of(slow, obstacles=[box(0, 4, -25, 25) | {"height": 15}])).plan
    assert np.ptp(plan.points[:, 2]) < 0.1


def test_a_formation_climbs_no_faster_than_its_followers_can():
    steep = {"start": [0, 0, 5], "goal": [10, 0, 45], "vehicle": {"max_climb": 1}}
    summary, tracks = fly(scenario_of(steep))
    assert_sound(summary, tracks)
    assert summary["formation"]["worst_slot_error"] < 0.5
