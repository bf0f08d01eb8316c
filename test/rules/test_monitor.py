import json
import math
from itertools import combinations, pairwise

import numpy as np
import pytest
import shapely
from flights import box, scenario, states
from shapely import affinity

from swarm.rules.monitor import Monitor, failed
from swarm.rules.verdict import verdict
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import VehicleLimits

ABSENT = (math.nan,) * 3


def monitor_of(count=2, radii=None, **airspace):
    vehicles = [
        VehicleLimits(radius=radius) for radius in ([1.5] * count if radii is None else radii)
    ]
    return Monitor(Airspace(**airspace), Roster.of("abcdefghijkl"[:count], vehicles))


def watch(monitor, path, step=0.1):
    """Feed positions by tick and drone, with the velocities that they imply."""
    path = np.array(path, float)
    moves = np.nan_to_num(np.diff(path, axis=0)) / step
    for tick, now in enumerate(path):
        monitor.step(tick * step, states(now, moves[max(tick - 1, 0)]))
    monitor.finish()
    return monitor.summary()


@pytest.mark.parametrize(
    ("corners", "breaches"),
    [
        ([(0, 0, 0), (0.5, 0, 9), (30, 0, 9), (30, 0.5, 0)], 0),
        ([(0, 0, 0), (0, 0, 9), (30, 0, 9), (30, 0, 2), (30, 0, 9), (0, 0, 9)], 0),
        ([(0, 0, 0), (0, 0, 3), (30, 0, 3), (30, 0, 0)], 1),
        ([(0, 0, 9), (15, 0, 1), (30, 0, 9), (15, 0, 1), (0, 0, 9)], 2),
    ],
)
def test_a_fleet_s_floor_binds_all_but_take_offs_and_landings(corners, breaches):
    monitor = monitor_of(1, bounds={"x": [-9, 40], "y": [-9, 9], "z": [5, 20]}, open_floor=True)
    path = np.vstack([np.linspace(*leg, 30) for leg in pairwise(corners)])
    assert watch(monitor, path[:, None])["collisions"] == breaches


def lines(*drones, step=0.1, seconds=10):
    """Straight flights, each given as its position at half time and its velocity."""
    times = np.arange(0, seconds + step / 2, step)[:, None] - seconds / 2
    paths = [np.array((*at, 0)[:3]) + times * (*velocity, 0) for at, velocity in drones]
    return np.stack(paths, axis=1)


def meet(*drones, step=0.1, **airspace):
    return watch(monitor_of(len(drones), **airspace), lines(*drones, step=step), step)


EAST = ((0, 0), (10, 0))


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("step", [0.02, 0.1, 2.0])
@pytest.mark.parametrize(
    ("other", "kind", "lawful"),
    [
        (((0, 5), (-10, 0)), "head_on", True),
        (((0, -5), (-10, 0)), "head_on", False),
        (((0, 5), (4, 0)), "overtaking", True),  # it is passed on its right
        (((0, -5), (4, 0)), "overtaking", False),
        (((0, -5), (16, 0)), "overtaking", True),
        (((4, 4), (0, 10)), "converging", True),  # it comes from the right, and crosses ahead
        (((-4, -4), (0, 10)), "converging", False),
        (((0, 5), (0, 0)), "stationary", None),
        (((0, 8.9), (-10, 0)), "head_on", None),  # the line of sight turns 17°
    ],
)
def test_kind_side_and_time_at_any_rate(other, kind, lawful, step, side):
    (met,) = meet(EAST, other, step=step, traffic_side=side)["encounters"]
    expected = lawful if side == "right" or lawful is None else not lawful
    assert (met["kind"], met["drones"], met["compliant"]) == (kind, ["a", "b"], expected)
    assert (met["time"], met["distance"]) == pytest.approx((5, math.hypot(*other[0])))


@pytest.mark.parametrize(("bearing", "kind"), [(65, "overtaking"), (75, "converging")])
def test_overtaking_is_from_within_70_degrees_of_the_tail(bearing, kind):
    closing = 3 * np.array([math.cos(math.radians(bearing)), math.sin(math.radians(bearing))])
    assert (
        meet(((0, 0), np.add((5, 0), closing)), ((0, 0), (5, 0)))["encounters"][0]["kind"] == kind
    )


def test_a_pair_that_sets_off_in_line_at_one_speed_is_overtaking():
    path = [[(x + 3 * max(x - 5, 0), 0, 0), (x + 8, 4, 0)] for x in np.arange(0, 20, 0.5)]
    assert [met["kind"] for met in watch(monitor_of(), path)["encounters"]] == ["overtaking"]


def test_a_wide_pass_is_no_encounter_but_sets_the_separation():
    summary = meet(EAST, ((0, 400), (-10, 0)), step=2)
    assert (summary["encounters"], summary["min_separation"]) == ([], pytest.approx(400))


def test_a_wrong_side_pass_names_both_drones():
    found = meet(EAST, ((0, -5), (-10, 0)))["violations"]
    assert [(v["kind"], v["drones"]) for v in found] == [
        ("acr_conflict", ["a", "b"]),
        ("wrong_side", ["a", "b"]),
    ]


@pytest.mark.parametrize(("aside", "collisions"), [(0, 1), (2.99, 1), (3.01, 0)])
def test_a_collision_between_two_samples(aside, collisions):
    summary = watch(monitor_of(), [[(-50, 0, 0), (50, aside, 0)], [(50, 0, 0), (-50, aside, 0)]])
    assert (summary["collisions"], summary["min_separation"]) == (collisions, pytest.approx(aside))


def test_each_contact_counts_once():
    gaps = [9, 2, 1, 2, 2.9, 4, 2.5, 2.5, 9]
    assert watch(monitor_of(), [[(0, 0, 0), (gap, 0, 0)] for gap in gaps])["collisions"] == 2


def test_a_touch_that_falls_exactly_on_a_sample_counts_once():
    for before in np.arange(3.1, 30, 0.1):
        path = [[(0, 0, 0), (x, 0, 0)] for x in (before, 0.3 + 0.3, 0.1)]
        assert watch(monitor_of(radii=[0.3, 0.3]), path)["collisions"] == 1


@pytest.mark.parametrize(("above", "judged"), [(4.9, True), (5.1, False)])
def test_the_rules_hold_within_a_layer(above, judged):
    summary = meet(EAST, ((0, -2, above), (-10, 0)))
    assert (bool(summary["encounters"]), bool(summary["acr_conflicts"])) == (judged, judged)
    assert summary["collisions"] == 0


@pytest.mark.parametrize(
    ("above", "factors", "breaches"),
    [(5.9, (2, 2), 1), (6, (2, 2), 0), (3.1, (1, 1), 0), (-8.9, (1, 3), 1), (2.9, (2, 2), 0)],
)
def test_downwash_between_two_samples_by_the_larger_factor(above, factors, breaches):
    monitor = Monitor(Airspace(), Roster.of("ab", [VehicleLimits(downwash=f) for f in factors]))
    summary = watch(
        monitor, [[(-50, 0, 20), (0, 0, 20 + above)], [(50, 0, 20), (0, 0, 20 + above)]]
    )
    assert (summary["downwash_breaches"], summary["collisions"]) == (breaches, abs(above) < 3)
    low, high = "ab" if above > 0 else "ba"
    said = [each["message"] for each in summary["violations"] if each["kind"] == "downwash"]
    assert said == [f"{low} was in the downwash of {high}, {abs(above)} m apart"] * breaches
    assert ("1 downwash violation" in verdict(summary)[1]) == bool(breaches)


def test_collisions_count_across_thin_layers():
    assert meet(EAST, ((0, 0, 2), (-10, 0)), layer_height=1)["collisions"] == 1


def test_pairs_at_rest_and_formation_mates_have_no_conflicts():
    abreast = (EAST, ((0, 4), (10, 0)))
    assert meet(*abreast)["acr_conflicts"] == 101
    assert meet(((0, 0), (0, 0)), ((0, 4), (0.1, 0)))["acr_conflicts"] == 0
    monitor = monitor_of()
    monitor.watched["formation"] = 1
    assert watch(monitor, lines(*abreast))["acr_conflicts"] == 0


@pytest.mark.parametrize(("came_from", "conflicts"), [(-1, False), (1, True)])
def test_a_stopped_drone_keeps_its_course(came_from, conflicts):
    passing = [[(came_from * (t == 0), 0, 0), (30 - t, 5, 0)] for t in range(60)]
    assert bool(watch(monitor_of(), passing)["acr_conflicts"]) == conflicts


@pytest.mark.parametrize(("goal", "waived"), [((0, 0), True), ((0, 12), False)])
def test_the_terminal_zone_waives_rules_at_a_shared_goal_but_no_collision(goal, waived):
    flown = scenario(((-50, 0), (0, 0)), ((50, -2), goal), terminal_zone=25)
    monitor = Monitor(flown, Roster.draw(flown, 0))
    summary = watch(monitor, lines(EAST, ((0, -2), (-10, 0))))
    expected = {"collision"} if waived else {"collision", "acr_conflict", "wrong_side"}
    assert {found["kind"] for found in summary["violations"]} == expected


def test_nothing_is_assumed_of_an_absent_drone():
    path = [[(0, 0, 0), b] for b in [(20, 0, 0), ABSENT, (-20, 0, 0)]]
    summary = watch(monitor_of(), path)
    assert (summary["collisions"], summary["min_separation"]) == (0, 20)


@pytest.mark.parametrize("garbage", [math.nan, math.inf])
def test_a_position_that_is_no_number_hides_nothing_else(garbage):
    monitor = monitor_of(3, bounds={"x": (-99, 99), "y": (-99, 99)})
    for time, (a, b) in enumerate([(50, 20), (garbage, 2), (50, 20)]):
        now = states([(0, 0, 0), (0, 0, 0), (b, 0, 0)])
        now["x"][0] = a
        monitor.step(float(time), now)
    summary = json.loads(json.dumps(monitor.summary(), allow_nan=False))
    assert [v["drones"] for v in summary["violations"] if v["kind"] == "collision"] == [["b", "c"]]


def test_an_obstacle_between_samples_is_hit_when_it_is_reached():
    monitor = monitor_of(1, obstacles=[box(-20, -5, -19.99, 5)])
    (hit,) = watch(monitor, [[(-50, 0, 10)], [(50, 0, 10)]], step=10)["violations"]
    assert (hit["message"], hit["time"]) == ("a hit obstacles[0]", pytest.approx(2.85, abs=1e-3))


def test_every_obstacle_on_one_long_move_counts():
    poles = [{"center": (10 * k, 0), "radius": 1} for k in range(1, 41)]
    assert watch(monitor_of(1, obstacles=poles), [[(0, 0, 9)], [(500, 0, 9)]])["collisions"] == 40


@pytest.mark.parametrize(("z", "collisions"), [(9.4, 1), (9.6, 0)])
def test_flying_over_an_obstacle(z, collisions):
    roof = [{"center": (0, 0), "radius": 5, "height": 8}]
    assert meet(((0, 0, z), (10, 0)), obstacles=roof)["collisions"] == collisions


@pytest.mark.parametrize(("z", "collisions"), [(10.4, 0), (10.6, 1), (21.4, 1), (21.6, 0)])
def test_flying_under_an_obstacle(z, collisions):
    bridge = [{"center": (0, 0), "radius": 5, "base": 12, "height": 20}]
    assert meet(((0, 0, z), (10, 0)), obstacles=bridge)["collisions"] == collisions


def test_each_exit_from_the_bounds_counts_once():
    monitor = monitor_of(1, bounds={"x": (0, 10), "y": (-5, 5), "z": (0, 9)})
    path = [(5, 0, 1), (10, 0, 1), (11, 0, 1), (12, 0, 1), (5, 0, 1), (5, 0, 10)]
    assert watch(monitor, [[at] for at in path])["collisions"] == 2


def test_a_polygon_fence_binds_the_center_between_samples_too():
    corners = [(0, 0), (30, 0), (30, 10), (10, 10), (10, 30), (0, 30)]
    fence, rng = shapely.Polygon(corners), np.random.default_rng(0)
    path = rng.uniform(-2, 25, (300, 2))
    path[0] = 5, 5
    exits = sum(
        fence.contains(shapely.Point(move[0])) and not fence.contains(shapely.LineString(move))
        for move in pairwise(path)
    )
    summary = watch(monitor_of(1, bounds={"polygon": corners}), [[(*at, 9)] for at in path])
    assert [each["message"] for each in summary["violations"]] == ["a left the bounds"] * exits


def test_arrival_needs_room_to_stop():
    flown = scenario(((0, 0), (50, 0)))
    monitor = Monitor(flown, Roster.draw(flown, 0))
    for time, (x, speed) in enumerate([(46.9, 1), (49, 5.6), (48, 5.4), (50, 0)]):
        monitor.step(float(time), states([(x, 0, 10)], (speed, 0, 0)))
        assert failed(monitor.summary()) == (time < 2)  # √(2 · 5 · 3) is 5.48
    assert monitor.watched["arrival"][0] == 2


def test_arrival_needs_the_waypoints_first():
    flown = scenario(((0, 0), (0, 0), {"waypoints": [(50, 0)]}))
    monitor = Monitor(flown, Roster.draw(flown, 0))
    for time, x in enumerate([0, 20, 0, 50, 0]):
        monitor.step(float(time), states([(x, 0, 10)]))
    assert monitor.watched["arrival"][0] == 4


def test_a_goal_given_in_flight_is_reached_at_any_height():
    monitor = monitor_of(1)
    monitor.step(0.0, states([(0, 0, 7)]))
    assert monitor.summary()["arrived"] is None
    monitor.retarget(0, 30, 0)
    monitor.step(1.0, states([(30, 0, 7)]))
    assert monitor.summary()["arrived"] == 1


def test_what_was_not_observed_is_not_called_safe():
    summary = meet(EAST, ((0, 5), (-10, 0)))
    assert verdict(summary) == ("SAFE", "0 collisions, 2 drones, closest 5.00 m")
    assert verdict(summary | {"unobserved": [1]})[0] == "INCOMPLETE"
    assert verdict(summary | {"unobserved": [1], "collisions": 1})[0] == "FAILED"


def onsets(flags):
    return int(flags[0]) + int((flags[1:] & ~flags[:-1]).sum())


def wander(seed):
    """Eight drones of mixed size on smooth random paths, as sampled and 200 times as densely."""
    rng = np.random.default_rng(seed)
    times = np.arange(150)[:, None, None] / 10
    rates, phases = rng.uniform(0.2, 0.9, (8, 3)), rng.uniform(0, 7, (8, 3))
    path = np.sin(times * rates + phases) * (18, 18, 1)
    shares = np.arange(200)[:, None, None] / 200
    dense = np.vstack([*(path[:-1, None] + shares * np.diff(path, axis=0)[:, None]), path[-1:]])
    return rng.uniform(0.5, 2, 8), path, dense


@pytest.mark.parametrize("seed", range(4))
def test_downwash_agrees_with_dense_sampling(seed):
    radii, path, dense = wander(seed)
    layers = np.outer(np.arange(8) * 4.5, (0, 0, 1))
    summary = watch(monitor_of(8, radii), path * (0.3, 0.3, 0.2) + layers)
    dense, breaches = dense * (0.3, 0.3, 0.2) + layers, 0
    for a, b in combinations(range(8), 2):
        stretched = np.linalg.norm((dense[:, b] - dense[:, a]) / (1, 1, 2), axis=1)
        breaches += onsets(stretched < radii[a] + radii[b])
    assert (summary["downwash_breaches"], summary["collisions"]) == (breaches, 0)
    assert breaches > 0


@pytest.mark.parametrize("seed", range(4))
def test_pairs_agree_with_dense_sampling(seed):
    radii, path, dense = wander(seed)
    summary = watch(monitor_of(8, radii), path)
    collisions, least, expected = 0, math.inf, []
    for a, b in combinations(range(8), 2):
        sight = dense[:, b] - dense[:, a]
        gap, size = np.linalg.norm(sight, axis=1), radii[a] + radii[b]
        collisions, least = collisions + onsets(gap <= size), min(least, gap.min())
        edges = np.flatnonzero(np.diff(gap <= 3 * size, prepend=False, append=False))
        for first, last in edges.reshape(-1, 2):
            angles = np.unwrap(np.arctan2(sight[first:last, 1], sight[first:last, 0]))
            turn, closest = math.degrees(angles[-1] - angles[0]), first + gap[first:last].argmin()
            expected.append(([chr(97 + a), chr(97 + b)], closest / 2000, turn))
    assert summary["collisions"] == collisions > 0
    assert summary["min_separation"] == pytest.approx(least, abs=1e-3)
    found = sorted(summary["encounters"], key=lambda met: (met["drones"], met["time"]))
    for met, (drones, time, turn) in zip(found, expected, strict=True):
        assert (met["drones"], met["time"]) == (drones, pytest.approx(time, abs=1e-3))
        if abs(abs(turn) - 30) > 3:
            assert met["compliant"] == (None if abs(turn) < 30 else turn > 0)


def test_conflicts_agree_with_shapely():
    radii, path, _ = wander(5)
    monitor = monitor_of(8, radii)
    moves, expected = np.diff(path, axis=0), 0
    for tick, now in enumerate(path):
        regions = []
        for (x, y, _), (dx, dy, _), radius in zip(now, moves[max(tick - 1, 0)], radii, strict=True):
            cos, sin = np.array([dx, dy]) * radius / math.hypot(dx, dy)
            hexagon = shapely.Polygon(monitor.vertices)
            regions.append(affinity.affine_transform(hexagon, [cos, -sin, sin, cos, x, y]))
        expected += sum(a.intersects(b) and not a.touches(b) for a, b in combinations(regions, 2))
    assert watch(monitor, path)["acr_conflicts"] == expected > 50


@pytest.mark.parametrize("seed", range(3))
def test_obstacle_contacts_agree_with_dense_sampling(seed):
    radii, path, dense = wander(seed)
    hook = [(-12, 14), (12, 14), (12, -14), (-12, -14), (-12, -12), (9, -12), (9, 12), (-12, 12)]
    hook = hook[:: -1 if seed % 2 else 1]
    monitor = monitor_of(8, radii, obstacles=[{"polygon": hook}, {"center": (0, 0), "radius": 3}])
    expected = 0
    for drone, radius in enumerate(radii):
        points = dense[::10, drone, :2]
        expected += onsets(shapely.dwithin(shapely.Polygon(hook), shapely.points(points), radius))
        expected += onsets(np.hypot(*points.T) <= 3 + radius)
    hits = [found for found in watch(monitor, path)["violations"] if "hit" in found["message"]]
    assert len(hits) == expected > 10
